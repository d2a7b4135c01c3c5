// Views are trees made by `h`, and `render` makes the page match one. Text only ever goes in as text.

const PROPERTIES = /^(on.*|value|defaultValue|style|shown)$/; // All else is an attribute.
const drawn = new WeakMap();

export const byId = (id) => document.getElementById(id);

/** A child that is false, null or undefined shows nothing, and keeps its place for the ones after it. */
export const h = (tag, attributes = {}, ...children) => ({ tag, attributes, children: children.flat(Infinity) });

/** Elements stay while their tag and `key` do, and with them the focus and whatever is half typed. */
export function render(parent, views) {
  const before = drawn.get(parent) ?? [];
  const after = views.map((view, place) => {
    const old = before[place];
    const stays = old && old.view?.tag === view?.tag && old.view?.attributes?.key === view?.attributes?.key;
    const node = stays ? old.node : view?.tag ? document.createElement(view.tag) : new Text();
    if (view?.tag) update(node, stays ? old.view.attributes : {}, view);
    else if (node.data !== String(view || "")) node.data = view || "";
    if (!old) parent.append(node);
    else if (!stays) old.node.replaceWith(node);
    return { view, node };
  });
  for (const { node } of before.slice(after.length)) node.remove();
  drawn.set(parent, after);
}

function update(node, old, { attributes, children }) {
  render(node, children);
  for (const name of Object.keys({ ...old, ...attributes })) {
    const value = attributes[name];
    if (name === "key" || value === (name === "value" ? node.value : old[name])) continue;
    if (PROPERTIES.test(name)) node[name] = value ?? null;
    else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

/** An idle button ignores clicks. Unlike a disabled one, it keeps the keyboard's focus. */
export function button(label, run, { idle = false, ...attributes } = {}) {
  return h(
    "button",
    { type: "button", "aria-disabled": Boolean(idle), onclick: () => idle || run(), ...attributes },
    label,
  );
}

export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, children);
}

/** named`Add to ${name}` keeps a name from changing the direction of the sentence around it. */
export const named = (texts, ...names) =>
  texts.flatMap((text, place) => (place ? [h("bdi", {}, names[place - 1]), text] : [text]));

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

export const percent = (share) => `${Math.round(100 * share)}%`;
