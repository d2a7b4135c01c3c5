// Shows the OpenAPI document as a page.

import { byId, element } from "./dom.js";

const { paths, components } = await (await fetch("openapi.json")).json();

const resolved = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").pop()] : schema);
const choices = (schema) => (schema.anyOf ?? [schema]).map(resolved);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function typeOf(schema) {
  const names = choices(schema).map(({ type, format, items, enum: values }) => {
    if (items) return `list of ${typeOf(items)}`;
    return values?.join(" | ") ?? (format === "binary" ? "file" : (format ?? type));
  });
  return names.join(" or ");
}

function field(name, schema, required) {
  const inner = choices(schema).map((one) => resolved(one.items ?? one)).find((one) => one.properties);
  const kind = element("i", {}, typeOf(schema), !required && ", optional");
  return element("li", {}, element("code", {}, name), kind, ...prose(schema.description), inner && fields(inner));
}

function fields({ properties = {}, required = [] }) {
  const rows = Object.entries(properties).map(([name, schema]) => field(name, schema, required.includes(name)));
  return element("ul", { className: "fields" }, ...rows);
}

function bodies(title, { content = {} } = {}) {
  return Object.entries(content).flatMap(([type, { schema }]) =>
    choices(schema).flatMap((one, index) => [element("h3", {}, `${index ? "Or" : title} (${type})`), fields(one)]),
  );
}

function route(method, path, { description, parameters = [], requestBody, responses }) {
  const [first, ...rest] = description.split("\n\n");
  const rows = parameters.map(({ name, schema, required }) => field(name, schema, required));
  return element(
    "details",
    { className: "card" },
    element("summary", {}, element("code", {}, `${method.toUpperCase()} ${path}`), element("span", {}, ...prose(first))),
    ...rest.map((text) => element("p", {}, ...prose(text))),
    ...(rows.length ? [element("h3", {}, "In the URL"), element("ul", { className: "fields" }, ...rows)] : []),
    ...bodies("Request", requestBody),
    ...bodies("Reply", responses[200]),
    ...bodies("Refusal", responses["4XX"]),
  );
}

for (const [path, operations] of Object.entries(paths)) {
  byId("routes").append(...Object.entries(operations).map(([method, operation]) => route(method, path, operation)));
}
