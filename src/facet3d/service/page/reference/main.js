// Shows the OpenAPI document as a page. Swagger UI and Redoc would need a looser Content-Security-Policy.

import { byId, h, render } from "../dom.js";

const { info, paths, components, "x-errors": errors } = await (await fetch("openapi.json")).json();

const LIMITS = {
  minimum: (least) => `from ${least}`,
  exclusiveMinimum: (bound) => `above ${bound}`,
  maximum: (most) => `up to ${most.toLocaleString("en")}`,
  exclusiveMaximum: (bound) => `below ${bound}`,
  maxLength: (most) => `up to ${most.toLocaleString("en")} characters`,
  maxItems: (most) => `up to ${most} of them`,
};

const resolved = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").pop()] : schema);
const choices = (schema) => (schema.anyOf ?? [schema]).map(resolved);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
const paragraph = (text) => (text.startsWith("## ") ? h("h2", {}, text.slice(3)) : h("p", {}, prose(text)));

function typeOf(schema) {
  const names = choices(schema).map(({ type, format, items, enum: values, const: only }) => {
    if (items) return `list of ${typeOf(items)}`;
    return only?.toString() ?? values?.join(" | ") ?? (format === "binary" ? "file" : (format ?? type));
  });
  return names.join(" or ");
}

function field(name, schema, required) {
  const inner = choices(schema)
    .map((one) => resolved(one.items ?? one))
    .find((one) => one.properties);
  const limits = choices(schema).flatMap((one) =>
    Object.keys(LIMITS)
      .filter((key) => key in one)
      .map((key) => LIMITS[key](one[key])),
  );
  const hasDefault = String(schema.default ?? "") !== "";
  const facts = [typeOf(schema), ...limits, !required && (hasDefault ? `default ${schema.default}` : "optional")];
  return h(
    "li",
    {},
    h("code", {}, name),
    h("i", {}, facts.filter(Boolean).join(", ")),
    prose(schema.description),
    inner && fields(inner),
  );
}

function fields({ properties = {}, required = [] }) {
  return h(
    "ul",
    { class: "fields" },
    Object.entries(properties).map(([name, schema]) => field(name, schema, required.includes(name))),
  );
}

function bodies(title, { content = {} } = {}) {
  return Object.entries(content).map(([type, { schema }]) =>
    choices(schema).map((one, index) => [
      h("h3", {}, index ? "Or, for a device's key" : `${title} (${type})`),
      type.startsWith("multipart/") && h("small", {}, "For a list, repeat the field. For null, leave it out."),
      fields(one),
    ]),
  );
}

function route(method, path, { description, parameters = [], requestBody, responses, "x-codeSamples": [example] }) {
  const [first, ...rest] = description.split("\n\n");
  const successes = Object.keys(responses).filter((status) => status.startsWith("2"));
  return h(
    "details",
    { class: "card" },
    h("summary", {}, h("code", {}, `${method.toUpperCase()} ${path}`), h("span", {}, prose(first))),
    rest.map(paragraph),
    h("pre", { tabindex: 0 }, example.source),
    parameters.length > 0 && [
      h("h3", {}, "In the URL"),
      h(
        "ul",
        { class: "fields" },
        parameters.map(({ name, schema, required }) => field(name, schema, required)),
      ),
    ],
    bodies("Request", requestBody),
    bodies(`Reply ${successes.join(" or ")}`, responses[successes[0]]),
    successes.length > 1 && successes.map((status) => h("small", {}, `${status}: ${responses[status].description}`)),
  );
}

const errorRow = ({ status, codes, description }) =>
  h(
    "li",
    {},
    h("b", {}, status),
    h(
      "span",
      {},
      codes.map((code) => [h("code", {}, code), " "]),
    ),
    h("span", {}, prose(description)),
  );

render(byId("reference"), [
  ...info.description.trim().split("\n\n").map(paragraph),
  h("ul", { class: "errors card" }, errors.map(errorRow)),
  h("details", { class: "card" }, h("summary", {}, "The fields of a refusal"), fields(components.schemas.Failure)),
  h("h2", {}, "Routes"),
  ...Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => route(method, path, operation)),
  ),
]);
