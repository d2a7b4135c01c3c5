// The banner that says what happened.

import { button, h } from "../dom.js";

const SIGNS = { good: "✓", warn: "!", bad: "!", plain: "?", working: "" };

/** Each of `actions` has a `label`, a `run` and perhaps a `style`. The safest comes first. */
export function banner({ tone, title, text, detail, actions = [] }) {
  const buttons = actions
    .filter(Boolean)
    .map(({ label, run, style, autofocus }) => button(label, run, { class: style, autofocus }));
  return h(
    "div",
    { class: `verdict ${tone}` },
    h("span", { class: "sign", "aria-hidden": true }, SIGNS[tone]),
    h(
      "div",
      {},
      h("h2", {}, title),
      text && h("p", {}, text),
      detail && h("small", {}, detail),
      buttons.length > 0 && h("div", { class: "actions" }, buttons),
    ),
  );
}
