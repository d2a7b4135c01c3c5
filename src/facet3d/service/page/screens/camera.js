// Enrolling somebody at the service's camera. Their face arrives as a file, and from there on this is Enrol.

import { listen, refusal, ServiceError } from "../api.js";
import { button, h, named } from "../dom.js";
import { liveFace } from "../parts/live.js";
import { heading } from "../screen.js";
import { Enrol } from "./enrol.js";

const FILE_NAME = "camera.face";
const CANCELLED = { tone: "plain", title: "Cancelled", text: "Nothing was stored." };

export class Camera extends Enrol {
  route = "camera";
  #capturing = new AbortController();

  start() {}

  take() {}

  /** A face is not kept for another name: it may be the person before's. */
  edit(changes) {
    if ("name" in changes) this.set({ scans: [], picture: null });
    super.edit(changes);
  }

  needsScans() {
    return false;
  }

  scanAgain() {
    this.submit();
  }

  /** The face is kept after a failure, so that trying again does not need the person again. */
  async send(target) {
    if (!this.state.scans.length) {
      const file = await this.#capture();
      if (!file) return { verdict: this.signal.aborted ? null : CANCELLED };
      this.set({ scans: [{ id: FILE_NAME, file, path: FILE_NAME, title: "The face" }] });
    }
    return super.send(target);
  }

  /** The capture lasts as long as its stream, so cancelling, leaving and closing the tab all end it. */
  async #capture() {
    this.#capturing = new AbortController();
    const signal = AbortSignal.any([this.#capturing.signal, this.signal]);
    let file = null;
    this.set({ seen: {}, picture: null });
    this.focus();
    try {
      for await (const { name, data } of listen("POST", "live/enrolment", { signal })) {
        if (name === "state") this.set({ seen: data });
        if (name === "face") this.set(data);
        if (name === "captured") file = new File([Uint8Array.from(atob(data.face), (c) => c.charCodeAt(0))], FILE_NAME);
        if (name === "refused") throw Object.assign(new ServiceError(data), { code: "not_captured", hint: null });
      }
      if (!file) throw refusal("unfinished");
    } catch (error) {
      if (!signal.aborted) throw error;
      file = null;
    } finally {
      this.set({ seen: null, picture: file && this.state.picture });
    }
    return file;
  }

  view(state) {
    return h(
      "div",
      { class: "narrow" },
      heading("Enrol at the camera", "Their face is stored until they are removed, so ask for their agreement first."),
      state.seen ? this.#guidance(state) : [this.#form(state), this.status()],
    );
  }

  #form({ picture, scans }) {
    const advice = h(
      "small",
      {},
      "They stand at the camera and follow the prompts, which the ",
      h("a", { href: "kiosk", target: "_blank" }, "kiosk"),
      " shows too. Nobody is recognised meanwhile.",
    );
    return this.personForm(scans.length ? liveFace(picture) : advice, scans.length ? "Enrol" : "Scan and enrol");
  }

  #guidance({ seen: { working, say, prompt, progress, note }, picture, name }) {
    const words = working === false ? "The camera is not working" : prompt ? say : "Starting…";
    return h(
      "div",
      { class: "card stack guidance" },
      h("p", {}, named`Enrolling ${name}`),
      liveFace(prompt && picture),
      h("div", { role: "status" }, h("h2", {}, words)),
      h("progress", { value: progress ?? 0, "aria-label": "Progress" }),
      button("Cancel", () => this.#capturing.abort(), { autofocus: true }),
      note && h("small", {}, note),
    );
  }
}
