// Plain words for each refusal and failure.

import { ServiceError, setup } from "../api.js";
import { named } from "../dom.js";

const CAMERA_FILE =
  "A camera file is a small file that gives the depth camera's picture size and focal lengths. " +
  "The camera's software saves it, often as intrinsics.json.";

// By hint or else by code: a title, and what to do.
const REFUSALS = {
  unreadable: ["This file could not be read", "It is damaged, or it is not a 3D scan."],
  gone: ["This file can no longer be opened", "It was moved or changed after it was chosen. Choose it again."],
  empty: ["This file is empty", "Export the scan again."],
  too_large: ["This is too large", "Crop the scan to the head, or give fewer scans at once."],
  too_many: ["These are too many scans", "Give a few frames of one person."],
  not_depth: ["This is a picture, not a 3D scan", "A photograph has no depth. Use a 3D scanner or a depth camera."],
  no_camera: ["This depth image is waiting for its camera file", `Choose that now, from any folder. ${CAMERA_FILE}`],
  camera: ["The camera file does not fit", "Choose the camera file that belongs to this image, or check the unit."],
  no_companion: [
    "This scan is waiting for the file that holds its points",
    "Choose that now. It lies beside the scan.",
  ],
  not_camera: ["This is not a camera file", CAMERA_FILE],
  no_face: [
    "No face was found",
    "The scan must show the nose and half of the face. If it does, set its unit under Scanner.",
  ],
  multiple_faces: ["There is more than one face", "Scan the person alone."],
  low_quality: ["The scan is not good enough", "Scan the person again."],
  too_far: ["The scan is too rough", "Scan again, closer to the scanner."],
  turned: ["The face is turned away", "Scan again, looking at the scanner."],
  cut_off: ["Part of the face is missing", "Scan again with the whole face in view."],
  occluded: ["Something covers the face", "Scan again without hands, hair or a mask in the way."],
  mixed_burst: ["These scans seem to show different people", "Identify one person at a time."],
  conflict: ["This face does not look like their other scans", "It was not stored."],
  camera_in_use: ["The camera is in use", "Somebody else is being enrolled. Try again when they are done."],
  not_captured: ["The face could not be captured", "Nothing was stored. Start again, with one person at the camera."],
  unfinished: ["The enrolment was not finished in time", "Nothing was stored. Start again when they are at the camera."],
  no_scan: ["There is no scan yet", "Choose at least one scan file."],
  name_taken: ["Somebody else has that name", "Nothing was changed. Add something that tells the two apart."],
  outdated: [
    "This person was changed somewhere else",
    "Nothing was changed from here. Check their record, then try again.",
  ],
  unknown_person: ["This person is no longer enrolled", "They were removed somewhere else, or their time ran out."],
  usage: ["That cannot be used", "Nothing was changed."],
  busy: ["The service is busy", "Nothing was changed. Try again in a moment."],
  timeout: ["The network is too slow", "Nothing was changed. Try again."],
  unreachable: ["The service does not answer", "Check the network and that the service is running, then try again."],
  unauthorized: ["You had been signed out", "So that was not done. Check what is on the screen, then try again."],
  forbidden: ["The service does not allow this", "Ask whoever runs it."],
  wrong_host: ["The service does not answer to this address", "Ask whoever runs it for the right one."],
};
const FAULT = [
  "Something went wrong",
  "Try again. If it happens again, tell whoever runs the service: its log says why.",
];

// For these, the first sentence of the service's own message gives the cause. The rest is advice for programmers.
const HAS_CAUSE = [
  "unreadable",
  "no_companion",
  "too_large",
  "not_depth",
  "no_face",
  "camera",
  "not_camera",
  "mixed_burst",
  "not_captured",
  "usage",
];

/** A verdict. When `changing`, a request that got no answer may still have arrived. */
export function explained(error, { changing = false } = {}) {
  if (error instanceof Error && !(error instanceof ServiceError)) reportError(error);
  const [title, text] = REFUSALS[error.hint] ?? REFUSALS[error.code] ?? FAULT;
  const cause = causeOf(error);
  const isNews = cause.toLowerCase() !== `${title.toLowerCase()}.`;
  const doubt =
    changing && error.code === "unreachable" && "The change may or may not have arrived. Trying again is safe.";
  return {
    tone: ["no_camera", "no_companion"].includes(error.code) ? "warn" : "bad",
    title: error.matches ? named`This face is already enrolled as ${error.matches.name}` : title,
    text,
    detail: doubt || [error.path, isNews && cause].filter(Boolean).join(": "),
  };
}

export const sentences = (text) => text.split(/(?<=\.) (?=[A-Z])/);

function causeOf({ code, message, path }) {
  if (code === "too_large" && !message) return `The limit is ${setup.max_upload / 1e6} MB, or less on some networks.`;
  if (!HAS_CAUSE.includes(code)) return "";
  const reason = path && message.startsWith(`${path}: `) ? message.slice(path.length + 2) : message;
  return sentences(reason)[0].replaceAll("`", "");
}
