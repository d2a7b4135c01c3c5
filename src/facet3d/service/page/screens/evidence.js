// What an identification rests on: the faces, their difference, and the candidates against the threshold.

import { ServiceError } from "../api.js";
import { button, h, named, percent } from "../dom.js";
import { face, turningAdvice } from "../parts/face.js";
import { explained, sentences } from "../parts/refusals.js";

const MOST_DECIMALS = 8;
const forEverybody = (note) =>
  sentences(note)
    .filter((sentence) => !/(--|`)[a-z]/.test(sentence))
    .join(" ");

export function evidence({ found, compared, enrolledFace, pose }, compare, turn) {
  const leftOut = found.left_out.map((refusal) =>
    h("li", {}, named`${refusal.path}: `, explained(new ServiceError(refusal)).title),
  );
  const notes = found.notes.filter((note) => !found.left_out.some(({ error }) => note.includes(error.message)));
  return h(
    "div",
    { class: "evidence" },
    leftOut.length > 0 && h("section", { class: "card whole" }, h("h2", {}, "Left out"), h("ul", {}, leftOut)),
    h(
      "section",
      { class: found.candidates.length ? "card" : "card whole" },
      h("h2", {}, "Faces"),
      h(
        "div",
        { class: "faces" },
        figure(face(found.face, pose, turn), "This scan", `Quality ${percent(found.face.quality)}`),
        compared && comparison(compared, enrolledFace, found.threshold, face(enrolledFace, pose, turn)),
      ),
      turningAdvice(pose, turn),
    ),
    found.candidates.length > 0 && candidates(found, compared, compare),
    notes.length > 0 &&
      h(
        "details",
        { class: "whole" },
        h("summary", {}, "Notes on this result"),
        notes.map((note) => h("small", {}, forEverybody(note))),
      ),
  );
}

const figure = (picture, title, text) =>
  h("figure", {}, picture, h("figcaption", {}, h("b", { dir: "auto" }, title), text));

function comparison({ name, score, difference }, enrolledFace, threshold, picture) {
  const standing = score >= threshold ? "As enrolled" : "As enrolled. Not a match";
  const map = h("img", { src: difference, alt: "Map of the difference between the two faces, in millimetres" });
  const key = "White: the same. Red: this scan stands out further. Blue: it lies further back. Grey: not seen in both.";
  return [
    figure(picture, name, enrolledFace === false ? "The picture could not be loaded" : standing),
    difference && figure(map, "Difference", key),
  ];
}

function candidates({ candidates, threshold, status }, compared, compare) {
  const shown = withEnoughDecimals(
    threshold,
    candidates.map(({ score }) => score),
  );
  const odds = Number((10 ** threshold).toPrecision(2)).toLocaleString();
  const row = (candidate) => {
    const passes = candidate.score >= threshold;
    const style = `--score: ${Math.min((50 * candidate.score) / threshold, 100)}%`; // The line is halfway.
    const content = [
      h("span", { class: "name" }, named`${candidate.name}`),
      h("span", { class: "score" }, shown(candidate.score)),
      h("span", { class: "bar", role: "img", "aria-label": `${passes ? "above" : "below"} the line`, style }),
    ];
    return h(
      "li",
      {},
      button(content, () => compare(candidate), {
        class: passes && "passes",
        "aria-pressed": String(candidate === compared),
      }),
    );
  };
  return h(
    "section",
    { class: "card" },
    h("h2", {}, status === "unknown" ? "Closest, not a match" : "Closest people"),
    h("ol", { class: "candidates" }, candidates.map(row)),
    h(
      "small",
      {},
      `A match must reach the line at ${shown(threshold)}: an estimated 1 in ${odds} pairs of strangers are that alike. Choose a person to compare faces.`,
    ),
  );
}

/** Formats numbers so that no score reads the same as the threshold. */
function withEnoughDecimals(threshold, scores) {
  let decimals = 1;
  const shown = (score) => score.toFixed(decimals);
  while (decimals < MOST_DECIMALS && scores.some((score) => shown(score) === shown(threshold))) decimals++;
  return shown;
}
