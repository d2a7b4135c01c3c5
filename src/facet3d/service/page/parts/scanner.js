// What this browser remembers of the desk's scanner: its camera file, and its unit. Neither says anything of a person.

import { button, h } from "../dom.js";

const STORED = "facet3d-scanner";
const LARGEST_KEPT = 131_072; // Bytes. A recording's metadata can be more than a browser stores.
// In mm.
const UNITS = [
  ["", "Find it automatically (mm, cm or m)"],
  ["25.4", "Inches"],
  ["0.25", "0.25 mm, as on a RealSense L515"],
  ["0.1", "0.1 mm, as on a RealSense D405"],
  ["other", "Another unit"],
];

const recalled = () => JSON.parse(localStorage.getItem(STORED)) ?? {};
const remember = (changes) => localStorage.setItem(STORED, JSON.stringify({ ...recalled(), ...changes }));

/** One that is too large to keep still replaces the last, which is now the wrong one. */
export async function rememberCamera(file) {
  const bytes = file.size <= LARGEST_KEPT && [...new Uint8Array(await file.arrayBuffer())];
  remember({ camera: bytes ? { name: file.name, bytes } : null });
}

export function rememberedCamera() {
  const { camera } = recalled();
  return camera && new File([new Uint8Array(camera.bytes)], camera.name);
}

/** The millimetres in one unit of a file, or 0 if the service is to find that out. */
export function unit() {
  const { choice, other } = recalled();
  return Math.max(Number(choice === "other" ? other : choice) || 0, 0);
}

/** The summary always says what is set, since that applies to every scan. `changed` is called after each change. */
export function scannerSettings(changed) {
  const { camera, choice = "", other = "" } = recalled();
  const set = (changes) => {
    remember(changes);
    changed();
  };
  const summary = [camera && `camera file ${camera.name}`, unit() && `unit ${unit()} mm`].filter(Boolean).join(", ");
  const options = UNITS.map(([value, label]) => h("option", { value }, label));
  const size = { type: "number", min: 0, step: "any", onchange: (event) => set({ other: event.target.value }) };
  return h(
    "details",
    { class: "scanner" },
    h("summary", {}, `Scanner: ${summary || "automatic"}`),
    h(
      "div",
      { class: "stack" },
      h(
        "label",
        {},
        "Unit of the scans",
        h("select", { value: choice, onchange: (event) => set({ choice: event.target.value }) }, options),
      ),
      choice === "other" && h("label", {}, "Millimetres in one unit", h("input", { ...size, defaultValue: other })),
      h(
        "p",
        { class: "spread" },
        camera
          ? [
              h("span", {}, `Depth images that come without a camera file use ${camera.name}.`),
              button("Forget it", () => set({ camera: null })),
            ]
          : h(
              "small",
              {},
              "A depth image needs its camera file, such as intrinsics.json. Choose it like a scan, and it is remembered.",
            ),
      ),
    ),
  );
}
