// The screen beside the camera. Nobody attends it, so it keeps its key, and connects again whatever happens.

import { call, listen } from "../api.js";
import { byId, form, h, named, render } from "../dom.js";
import { liveFace } from "../parts/live.js";
import { banner } from "../parts/verdict.js";

const KEY = "facet3d-kiosk-key";
const RETRY_MS = 1000;

const REFUSALS = {
  unauthorized: ["This key does not work", "It is mistyped, or it was revoked. Ask for a new one."],
  forbidden: ["This is not a device's key", "The kiosk keeps its key in the browser, so it takes no other kind."],
};

// `seen` is the stream's state, or null while there is no stream. `asking` is for a key.
let shown = { seen: undefined, picture: null, asking: false, typed: "", refusal: null };
let running = new AbortController();

addEventListener("hashchange", arrive);
arrive();

function arrive() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  history.replaceState(null, "", location.pathname);
  run(given ?? localStorage.getItem(KEY));
}

async function run(given) {
  running.abort();
  const { signal } = (running = new AbortController());
  const key = given?.replace(/[^!-~]/g, ""); // A header takes nothing else.
  show({ seen: undefined, picture: null, asking: !key, typed: "", refusal: null });
  while (key && !signal.aborted) {
    try {
      if ((await call("GET", "key", { key, signal })).role !== "device") throw { code: "forbidden" };
      localStorage.setItem(KEY, key);
      for await (const { name, data } of listen("GET", "live/events?faces=true", { key, signal })) {
        if (name === "state") show({ seen: data });
        if (name === "face") show(data);
      }
    } catch (error) {
      if (error.code in REFUSALS) return show({ seen: null, picture: null, asking: true, refusal: error.code });
    }
    if (!signal.aborted) show({ seen: null, picture: null });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function show(changes) {
  shown = { ...shown, ...changes };
  render(byId("kiosk"), [shown.asking ? keyForm(shown) : screen(shown)]);
}

function words(seen) {
  if (seen === undefined) return { title: "Starting…" };
  if (!seen) return { tone: "warn", title: "Out of service", text: "There is no connection. Trying again…" };
  const { working, present, decision, prompt, say } = seen;
  if (!working) return { tone: "warn", title: "Out of service", text: "The camera is not working. Please ask for help." };
  if (prompt) return { tone: prompt === "done" && "good", title: say, text: prompt !== "done" && "You are being enrolled." };
  if (decision?.status === "match") return { tone: "good", title: named`Welcome, ${decision.name}` };
  if (decision) {
    const title = decision.status === "ambiguous" ? "Not sure who you are" : "Not recognised";
    return { tone: "bad", title, text: "Step away and try again, or ask for help." };
  }
  return { title: say ?? (present ? "Look at the camera" : "Step up to the camera") };
}

function screen({ seen, picture }) {
  const { tone, title, text } = words(seen);
  return h(
    "div",
    { key: "screen", class: `kiosk ${tone || ""}` },
    liveFace(picture),
    h(
      "div",
      { class: "words" },
      h("div", { class: "words", role: "status" }, h("h1", {}, title), text && h("p", {}, text)),
      Boolean(seen?.prompt) && h("progress", { value: seen.progress, "aria-label": "Enrolment" }),
    ),
    h("small", {}, seen?.note),
  );
}

function keyForm({ typed, refusal }) {
  const [title, text] = REFUSALS[refusal] ?? [];
  const box = { type: "password", autocomplete: "off", required: true, autofocus: true };
  return h(
    "div",
    { key: "form", class: "narrow" },
    h("h1", {}, "Set up this kiosk"),
    h("p", { class: "lead" }, "Paste a device's key. This browser keeps it, and starts without asking next time."),
    h("div", { role: "status" }, title && banner({ tone: "warn", title, text })),
    form(
      { class: "card stack" },
      () => run(typed),
      h("label", {}, "Key", h("input", { value: typed, oninput: ({ target }) => show({ typed: target.value }), ...box })),
      h("small", {}, "Whoever runs the service makes one with: ", h("code", {}, "facet3d keys add GALLERY kiosk")),
      h("button", { class: "primary" }, "Start"),
    ),
  );
}
