// What an identification rests on: the faces, their difference, and the candidates against the threshold.

import { call } from "./api.js";
import { byId, element, isolated, latestOnly } from "./dom.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer(byId("probe-face"), byId("candidate-face"));
const nextSignal = latestOnly();

// Rounded down, so that a near miss never reads as the threshold itself.
const shown = (score) => (Math.floor(10 * score) / 10).toFixed(1);

export function hideEvidence() {
  nextSignal();
  byId("evidence").hidden = true;
}

export function showEvidence({ face, candidates, threshold, notes, paths }) {
  byId("evidence").hidden = false;
  byId("evidence").classList.toggle("alone", !candidates.length);
  viewer.show(byId("probe-face"), face);
  caption("probe-caption", "This scan", `Quality ${Math.round(100 * face.quality)}%`);
  byId("notes").replaceChildren(...notes.map((note) => element("small", {}, note)));
  // With several scans, the notes say which were left out.
  Object.assign(byId("small-print"), { hidden: !notes.length, open: paths.length > 1 });
  const odds = Number((10 ** threshold).toPrecision(2)).toLocaleString();
  byId("threshold").textContent =
    `A match must pass the line at ${shown(threshold)}: an estimated 1 in ${odds} pairs of strangers are that alike. ` +
    "Choose a person to compare faces.";

  const rows = candidates.map((candidate) => row(candidate, threshold));
  byId("candidates").replaceChildren(...rows.map((button) => element("li", {}, button)));
  rows[0]?.click();
}

function row(candidate, threshold) {
  const passes = candidate.score >= threshold;
  const bar = element("span", { className: "bar", role: "img", ariaLabel: `${passes ? "above" : "below"} the line` });
  bar.style.setProperty("--score", `${Math.min((50 * candidate.score) / threshold, 100)}%`); // The line is halfway.
  const button = element(
    "button",
    { className: passes ? "passes" : "", onclick: () => compareWith(candidate, button) },
    element("span", { className: "name" }, isolated(candidate.name)),
    element("span", { className: "score" }, shown(candidate.score)),
    bar,
  );
  return button;
}

async function compareWith({ id, name, difference }, chosen) {
  for (const button of byId("candidates").querySelectorAll("button")) button.ariaPressed = button === chosen;
  caption("candidate-caption", name, "As enrolled");
  Object.assign(byId("difference"), { src: difference ?? "data:,", hidden: !difference });
  viewer.show(byId("candidate-face"));
  try {
    viewer.show(byId("candidate-face"), await call("GET", `people/${id}/face`, { signal: nextSignal() }));
  } catch (error) {
    if (error.name !== "AbortError") caption("candidate-caption", name, "Could not be loaded");
  }
}

function caption(id, title, text) {
  byId(id).replaceChildren(element("b", { dir: "auto" }, title), text);
}
