// The face at the service's camera, as far as it has been seen.

import { h } from "../dom.js";

/** Without a picture, an outline shows where it will be. */
export const liveFace = (picture) =>
  h("div", { class: "live-face" }, picture && h("img", { src: picture, alt: "The face at the camera" }));
