// A question that must be answered before anything else is done.

import { h, render } from "../dom.js";

/** Resolves with the `value` of the choice that was made, which is true unless given, or with null. */
export function ask({ title, lines, choices }, signal) {
  const dialog = document.createElement("dialog");
  const offer = ({ label, style }, place) =>
    // The second half of a double click was not aimed at this button.
    h("button", { class: style, type: "button", onclick: (event) => event.detail > 1 || dialog.close(place) }, label);
  render(dialog, [
    h("h2", { id: "question" }, title),
    ...lines.filter(Boolean).map((line) => h("p", {}, line)),
    h(
      "div",
      { class: "actions" },
      h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel"),
      choices.map(offer),
    ),
  ]);
  dialog.setAttribute("aria-labelledby", "question");
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    const close = () => {
      const choice = choices[dialog.returnValue];
      dialog.remove();
      resolve(choice ? (choice.value ?? true) : null);
    };
    dialog.onclose = close;
    signal.addEventListener("abort", close);
  });
}
