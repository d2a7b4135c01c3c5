// The boxes for a person's name, notes and expiry, and days as the person at the screen means them.

import { setup } from "../api.js";
import { button, h } from "../dom.js";

const DAY = 24 * 3600 * 1000;

/** A time as a date box holds it: the day that it falls on here. */
export function dayOf(time) {
  if (!time) return "";
  const local = new Date(time);
  return new Date(local - 60_000 * local.getTimezoneOffset()).toISOString().slice(0, 10);
}

/** The first moment of that day here, which may be another day where the service is. */
export const startOf = (day) => (day ? new Date(`${day}T00:00`).toISOString() : null);

/** The time of day is left out if it is midnight. */
export function spelled(time) {
  const timeStyle = +new Date(time) === +new Date(startOf(dayOf(time))) ? undefined : "short";
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
}

export function nameBox(value, edit, { readonly, autofocus } = {}) {
  const limits = {
    required: true,
    maxlength: setup.max_name,
    pattern: ".*\\S.*",
    title: "A name cannot be only spaces.",
  };
  const oninput = (event) => edit({ name: event.target.value });
  return h(
    "label",
    {},
    "Name",
    h("input", { value, oninput, readonly, autofocus, autocomplete: "off", dir: "auto", ...limits }),
  );
}

/** `stored` is the expiry that the person has now, which may lie within today. */
export function detailBoxes({ notes, day }, edit, { readonly, stored } = {}) {
  const isStored = day === dayOf(stored);
  const clear = () => {
    document.getElementById("expiry").value = ""; // A half-typed date has no value, so the state cannot tell.
    edit({ day: "" });
  };
  const onnotes = (event) => edit({ notes: event.target.value });
  const onday = (event) => edit({ day: event.target.value });
  const range = { min: !isStored && dayOf(Date.now() + DAY), max: "2999-12-31" };
  const erased = day.length === 10 && `They will be erased for good on ${spelled(isStored ? stored : startOf(day))}.`;
  return [
    h(
      "label",
      {},
      h("span", {}, "Notes ", h("i", {}, "optional, such as the consent given")),
      h("textarea", { value: notes, oninput: onnotes, readonly, rows: 2, maxlength: setup.max_notes, dir: "auto" }),
    ),
    h(
      "div",
      { class: "inline" },
      h(
        "label",
        {},
        h("span", {}, "Erase automatically on ", h("i", {}, "optional")),
        h("input", { id: "expiry", type: "date", value: day, oninput: onday, readonly, ...range }),
      ),
      button("Clear", clear, { idle: readonly, "aria-label": "Clear the date" }),
      h("small", { class: erased && "caution" }, erased || "Without a date, they stay until somebody removes them."),
    ),
  ];
}

/** What was typed, as the service takes it. */
export const typedDetails = ({ notes, day }) => ({ notes: notes.trim() || null, expires: startOf(day) });
