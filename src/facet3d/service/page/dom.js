// Small helpers for building the page. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** A name, kept from changing the direction of the sentence around it. */
export const isolated = (name) => element("bdi", {}, name);

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** Gives a signal for each attempt and aborts the one before, so a late reply never replaces a newer one. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** Whether the user agrees. `question` is a list of texts and elements. */
export function confirmed(question, consequence, action, style = "danger") {
  const dialog = byId("confirm");
  byId("question").replaceChildren(...question);
  byId("consequence").textContent = consequence;
  Object.assign(byId("agree"), { textContent: action, className: style });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
