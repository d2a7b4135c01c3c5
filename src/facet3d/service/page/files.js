// Choosing scan files, and packing them for the service.

import { ServiceError, call, download } from "./api.js";
import { element } from "./dom.js";

const CAMERA_ENDING = /(\.json|_metadata\.csv)$/i;
const takers = new Map();
const folders = new WeakSet();

export const isCamera = (file) => CAMERA_ENDING.test(file.name);

/** Calls `take(files)` for files that are chosen in `area`, or dropped anywhere while it is in view. */
export function acceptFiles(area, take) {
  const input = area.querySelector("input");
  area.querySelector("button").onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
  takers.set(area, take);
}

/** Fills each area of `offers`, a list of [area, take], with a button for each of the service's samples. */
export async function offerSamples(offers) {
  const { samples } = await call("GET", "samples");
  for (const [area, take] of offers) {
    const buttons = samples.map(({ label, file }, number) =>
      element("button", { type: "button", onclick: async () => take([await download(`samples/${number}`, file)]) }, label),
    );
    area.replaceChildren("Or try a sample:", ...buttons);
    area.hidden = !samples.length;
  }
}

export function scanForm(files, fields) {
  if (files.some((file) => folders.has(file))) throw new ServiceError({ code: "folder", message: "" });
  const scans = files.filter((file) => !isCamera(file));
  if (!scans.length) throw new ServiceError({ code: "no_scan", message: "" });
  const form = new FormData();
  for (const scan of scans) form.append("scan", scan);
  for (const camera of camerasFor(scans, files.filter(isCamera))) form.append("camera", camera);
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

/** Several camera files are paired with the images that they are named after. */
function camerasFor(scans, cameras) {
  const stem = (file) => file.name.replace(isCamera(file) ? CAMERA_ENDING : /\.[^.]*$/, "");
  const paired = scans.map((scan) => cameras.find((camera) => stem(camera) === stem(scan)));
  if (paired.every(Boolean)) return paired;
  if (cameras.length > 1) throw new ServiceError({ code: "camera", message: "There are several camera files." });
  return cameras;
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault(); // Or the browser would leave the page to open the file.
  document.body.classList.remove("dragging");
  const inView = [...takers.keys()].find((area) => area.closest("section, dialog").offsetWidth);
  takers.get(inView)?.([...event.dataTransfer.items].filter(({ kind }) => kind === "file").map(dropped));
});

/** A folder arrives as a file, and only fails once it is sent. */
function dropped(item) {
  const file = item.getAsFile();
  if (item.webkitGetAsEntry()?.isDirectory) folders.add(file);
  return file;
}
