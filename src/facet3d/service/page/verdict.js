// The banner that says what happened, and plain words for each refusal.

import { element } from "./dom.js";

const SIGNS = { good: "✓", warn: "!", bad: "!", plain: "?", working: "" };

// By hint or else by code: a title, and what to do.
const REFUSALS = {
  unreadable: ["This file could not be read", "It is damaged, or it is not a 3D scan."],
  empty: ["This file is empty", "Export the scan again."],
  too_large: ["This is too large", "Crop the scan to the head, or give fewer scans at once."],
  not_depth: ["This is a picture, not a 3D scan", "A photograph has no depth. Use a 3D scanner or a depth camera."],
  camera: ["The camera file is missing or does not fit", "Choose the depth image and its camera file together."],
  no_face: ["No face was found", "The scan must show the nose and at least half of the face."],
  multiple_faces: ["There is more than one face", "Scan the person alone."],
  low_quality: ["The scan is not good enough", "Scan the person again."],
  too_far: ["The scan is too rough", "Scan again, closer to the scanner."],
  turned: ["The face is turned away", "Scan again, looking at the scanner."],
  cut_off: ["Part of the face is missing", "Scan again with the whole face in view."],
  occluded: ["Something covers the face", "Scan again without hands, hair or a mask in the way."],
  mixed_burst: ["These scans seem to show different people", "Identify one person at a time."],
  conflict: ["The face and the name do not go together", "Nothing was added."],
  folder: ["This is a folder", "Open it, and drop the scans of one person."],
  no_scan: ["There is no scan yet", "Choose at least one scan file."],
  name_taken: ["Somebody else has that name", ""],
  unknown_person: ["No longer in the gallery", "This was removed elsewhere."],
  usage: ["That cannot be used", ""],
  busy: ["The service is busy", "Try again in a moment."],
  unreachable: ["The service does not answer", "Check that it is still running, then try again."],
};

// For these, the service's own message would only repeat the words above.
const SAID_ALREADY = ["no_face", "multiple_faces", "low_quality", "empty", "busy"];

// The service's own message names options of the command line, in a last sentence that is left out here.
const COMMAND_LINE_ADVICE = /\. (?:(?!\. ).)*--[a-z](?:(?!\. ).)*$/;

/** `title` is a list of texts and elements; `action` is [label, function]. */
export function showVerdict(area, tone, title, { text, detail, action } = {}) {
  const banner = element(
    "div",
    { className: `verdict ${tone}` },
    element("span", { className: "sign", ariaHidden: "true" }, SIGNS[tone]),
    element("div", {}, element("h2", {}, ...title), text && element("p", {}, text), detail && element("small", {}, detail)),
    action && element("button", { type: "button", onclick: action[1] }, action[0]),
  );
  area.replaceChildren(banner);
  banner.scrollIntoView({ block: "nearest" });
}

/** With `retry(fields)`, a refusal that the user may overrule gets a button for that. */
export function showError(area, error, retry) {
  if (error.name === "AbortError") return;
  const [title, text] = REFUSALS[error.hint] ?? REFUSALS[error.code] ?? ["Something went wrong", ""];
  const overrules = {
    multiple_faces: ["Use the nearest face", () => retry({ nearest: true })],
    conflict: ["Enrol anyway", () => retry({ force: true })],
  };
  const detail = SAID_ALREADY.includes(error.code) ? error.path : error.message.replace(COMMAND_LINE_ADVICE, ".");
  showVerdict(area, "bad", [title], { text, detail, action: retry && overrules[error.code] });
}
