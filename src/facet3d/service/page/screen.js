// The one way in which the page holds state.
//
// Each visit to a screen makes a new Screen, so nothing is left over from an earlier one. All that it knows is in
// `state`, which only `set` changes, and all that it shows is `view(state)`. It asks the service through `look` and
// `change`, which see to it that a reply never lands on anything but what asked for it.
//
// To add a screen, extend Screen and add it to SCREENS in main.js.

import { h, render } from "./dom.js";
import { ask } from "./parts/question.js";
import { explained } from "./parts/refusals.js";
import { banner } from "./parts/verdict.js";

export class Screen {
  root = document.createElement("section");
  state = {};
  #app;
  #visit = new AbortController();
  #look;
  #said;
  #hasHandedOver = false;

  constructor(app) {
    this.#app = app;
  }

  /** Called with what follows the slash in the address, and with what the screen before handed over. */
  start(argument, handed) {}

  /** Called when what is shown may be out of date: the user is back from another window, or has signed in again. */
  refresh() {}

  /** Called with the files that were chosen or dropped. */
  take(files) {}

  /** What any screen after this one is handed. */
  parting() {
    return {};
  }

  /** The banner to show. */
  verdict() {
    return this.state.verdict;
  }

  /** Aborted when the user leaves. */
  get signal() {
    return this.#visit.signal;
  }

  leave() {
    this.#visit.abort();
  }

  set(changes) {
    this.state = { ...this.state, ...changes };
    if (!this.signal.aborted) this.#draw();
  }

  /** Reads. `work(signal)` gives changes of state, which are dropped if anything has been asked for since. */
  async look(work) {
    this.#look?.abort();
    this.#look = new AbortController();
    const signal = AbortSignal.any([this.#look.signal, this.signal]);
    const changes = await work(signal).catch((error) => signal.aborted || { verdict: explained(error) });
    if (!signal.aborted) this.set(changes);
  }

  /** Changes the gallery, one thing at a time. Leaving does not stop that, so the outcome follows the user. */
  async change(label, work) {
    if (this.state.busy) return;
    this.#look?.abort();
    this.set({ busy: label, verdict: null });
    const changes = await work().catch((error) => this.failed(error));
    this.set({ ...changes, busy: null });
    if (this.signal.aborted && !this.#hasHandedOver && this.verdict()) this.#app.notify(this.verdict());
  }

  /** The changes of state after a change that failed. */
  async failed(error) {
    return { verdict: explained(error, { changing: true }) };
  }

  /** Moves to another screen, unless the user has gone elsewhere. Then only the verdict is passed on. */
  go(route, handed = {}, options = {}) {
    if (this.signal.aborted) return this.set({ verdict: handed.verdict });
    this.#hasHandedOver = true;
    this.#app.go(route, handed, options);
  }

  /** See `ask`. Nobody is asked about a screen that they have left. */
  async ask(question) {
    return this.signal.aborted ? null : ask(question, this.signal);
  }

  /** The place in a view where the banner goes. */
  status() {
    const verdict = this.state.busy ? { tone: "working", title: this.state.busy } : this.verdict();
    return h("div", { role: "status" }, verdict && banner(verdict));
  }

  focus() {
    (this.root.querySelector("[autofocus]") ?? this.root.querySelector("h1"))?.focus({ preventScroll: true });
  }

  #draw() {
    const hadFocus = this.root.contains(document.activeElement);
    render(this.root, [this.view(this.state)]);
    if (hadFocus && !this.root.contains(document.activeElement)) this.focus();
    const shown = this.root.querySelector("[role=status] > .verdict");
    const said = this.state.busy ? "busy" : shown?.textContent; // Progress must not pull the page at every step.
    if (said !== this.#said) shown?.scrollIntoView({ block: "nearest" });
    this.#said = said;
  }
}

export const heading = (title, lead) => [
  h("h1", { tabindex: -1, dir: "auto" }, title),
  h("p", { class: "lead" }, lead),
];
