// One person's record. Every change names the revision on the screen, so one made from an outdated screen is refused.

import { call, namesakes, refusal } from "../api.js";
import { button, counted, form, h, named, percent } from "../dom.js";
import { dayOf, detailBoxes, nameBox, spelled, typedDetails } from "../parts/details.js";
import { Enrolling, storedVerdict } from "../parts/enrolling.js";
import { face, turningAdvice } from "../parts/face.js";
import { explained } from "../parts/refusals.js";
import { banner } from "../parts/verdict.js";
import { heading } from "../screen.js";

export class Person extends Enrolling {
  // `kept` are their stored scans, and `faces` those scans' pictures by id. `edits` is what has been typed over.
  // `success` is a second banner, and `unread` says why the record could not be fetched.
  state = { person: null, kept: [], faces: {}, chosen: null, pose: null, edits: {}, scans: [] };

  /** An enrolment hands over its `verdict`, and a near miss its `scans` to `send`. */
  start(id, { query, person = null, verdict, scans = [], send, failure, from = "enrol" }) {
    const another = { label: "Enrol another person", run: () => this.go(from), style: "primary", autofocus: true };
    const success = verdict && { ...verdict, actions: [another] };
    this.set({
      id: encodeURIComponent(id),
      query,
      person,
      scans,
      success,
      verdict: failure && explained(failure, { changing: true }),
    });
    if (!send) return this.refresh();
    this.change("Storing…", async () => {
      this.#show(await this.#read());
      return this.send(this.state.person);
    });
  }

  take(files) {
    if (this.state.person) super.take(files);
  }

  verdict() {
    return super.verdict() ?? this.state.unread;
  }

  parting() {
    return { query: this.state.query, visited: this.state.id };
  }

  /** What has been typed must be judged against the record that it was typed over, so then that stays. */
  refresh() {
    const isInUse = () => this.state.busy || Object.keys(this.state.edits).length > 0;
    if (isInUse()) return;
    this.look(async (signal) => {
      try {
        const record = await this.#read(signal);
        if (!isInUse()) this.#show(record);
      } catch (error) {
        const actions = [{ label: "Try again", run: () => this.refresh() }];
        return this.#ifGone(error) ?? { unread: !signal.aborted && { ...explained(error), actions } };
      }
    });
  }

  /** The person is read before their scans, so the revision is never newer than anything shown. */
  async #read(signal) {
    const person = await call("GET", `people/${this.state.id}`, { signal });
    const { scans: kept } = await call("GET", `people/${this.state.id}/scans`, { signal });
    return { person, kept };
  }

  #show({ person, kept }) {
    this.set({ person, kept, unread: null });
    this.#loadFaces(kept);
  }

  /** One after another, so that a large record does not crowd out the doors. A picture that fails is no fault. */
  async #loadFaces(kept) {
    for (const { id } of kept) {
      if (this.state.kept !== kept || this.signal.aborted) return;
      if (this.state.faces[id]) continue;
      const surface = await call("GET", `people/${this.state.id}/face?scan_id=${id}`, { signal: this.signal }).catch(
        () => false,
      );
      this.set({ faces: { ...this.state.faces, [id]: surface } });
    }
  }

  #ifGone(error) {
    return error.code === "unknown_person" ? { person: null, scans: [], verdict: explained(error) } : null;
  }

  /** After a change that was made, a failure to show it must not read as a failure to make it. */
  async #reload() {
    await this.#read().then(
      (record) => this.#show(record),
      () => {},
    );
  }

  change(label, work) {
    this.set({ success: null });
    return super.change(label, work);
  }

  async failed(error) {
    if (error.code !== "outdated") return this.#ifGone(error) ?? super.failed(error);
    await this.#reload();
    const { person, edits } = this.state;
    const now = {
      name: person.name,
      notes: person.notes ?? "none",
      day: person.expires ? spelled(person.expires) : "none",
    };
    const labels = { name: "name", notes: "notes", day: "erase date" };
    const detail = Object.keys(edits).map((field) => [`Stored ${labels[field]}: `, named`${now[field]}. `]);
    return { verdict: { ...explained(error), detail: detail.length > 0 && detail } };
  }

  target() {
    return this.state.person;
  }

  async stored(outcome) {
    if (outcome.stored.length) await this.#reload();
    const changes = outcome.stored.length > 0 && this.storedElsewhere(outcome);
    return { ...changes, ...(outcome.failure && (await this.failed(outcome.failure))) };
  }

  /** Beside a refusal of another scan, a success has a banner of its own. */
  storedElsewhere(outcome) {
    return { [this.refusalVerdict() || outcome.failure ? "success" : "verdict"]: storedVerdict(outcome) };
  }

  save() {
    const { person, edits } = this.state;
    this.change("Saving…", async () => {
      const { notes, expires } = typedDetails({ notes: "", day: "", ...edits });
      const json = {
        revision: person.revision,
        name: edits.name?.trim(),
        ...("notes" in edits && { notes }),
        ...("day" in edits && { expires }),
      };
      if (json.name && !(await this.#isNameMeant(json.name))) return {};
      const saved = await call("PATCH", `people/${person.id}`, { json });
      return { person: saved, edits: {}, verdict: { tone: "good", title: "Saved" } };
    });
  }

  async #isNameMeant(name) {
    const { people, same } = await namesakes(name);
    const other = people.find(({ id }) => id !== this.state.person.id);
    if (same && same.id !== this.state.person.id) throw refusal("name_taken");
    if (!other) return true;
    const lines = [
      named`That differs from ${name} only in accents, capitals or spacing, so the two will be hard to tell apart.`,
    ];
    return this.ask({
      title: named`${other.name} is already enrolled`,
      lines,
      choices: [{ label: "Rename anyway", style: "danger" }],
    });
  }

  async removeScan({ id }, label) {
    const { person } = this.state;
    const lines = [`This cannot be undone. ${counted(person.scans - 1, "other scan stays", "other scans stay")}.`];
    if (
      !(await this.ask({
        title: named`Remove ${label} of ${person.name}?`,
        lines,
        choices: [{ label: "Remove", style: "danger" }],
      }))
    )
      return;
    this.change("Removing…", async () => {
      await call("DELETE", `people/${person.id}/scans/${id}?revision=${person.revision}`);
      await this.#reload();
      return { verdict: { tone: "good", title: "The scan was removed" } };
    });
  }

  async remove() {
    const { person } = this.state;
    const lines = [`Their name, notes and ${counted(person.scans, "scan")} will be erased. This cannot be undone.`];
    if (
      !(await this.ask({
        title: named`Remove ${person.name}?`,
        lines,
        choices: [{ label: "Remove", style: "danger" }],
      }))
    )
      return;
    this.change("Removing…", async () => {
      await call("DELETE", `people/${person.id}?revision=${person.revision}`);
      const verdict = { tone: "good", title: named`${person.name} was removed`, text: "Their scans are erased." };
      this.go("people", { verdict }, { replace: true });
    });
  }

  view({ person, success, scans, busy }) {
    const back = h("a", { href: "#people", class: "back" }, "‹ People");
    if (!person) return h("div", { class: "record" }, back, heading("Record", ""), null, this.status());
    const add = () => {
      if (busy) return;
      this.set({ scans: this.afresh() });
      this.change("Storing…", () => this.send(person));
    };
    return h(
      "div",
      { class: "record" },
      back,
      heading(person.name, `Enrolled on ${spelled(person.enrolled)}`),
      success && banner(success),
      this.status(),
      h("div", { class: "person" }, this.#scansCard(this.state), this.#detailsCard(this.state)),
      h(
        "section",
        { class: "card stack" },
        h("h2", {}, "Add scans"),
        this.tray("More scans, from other days or angles, make them easier to recognise."),
        scans.length > 0 &&
          button([`Add ${counted(scans.length, "scan")} to `, named`${person.name}`], add, {
            class: "primary",
            idle: busy,
          }),
      ),
      button("Remove person", () => this.remove(), { class: "danger", idle: busy }),
    );
  }

  #detailsCard({ person, edits, busy }) {
    const stored = { name: person.name, notes: person.notes ?? "", day: dayOf(person.expires) };
    const typed = { ...stored, ...edits };
    const edit = (changes) => {
      const differing = Object.entries({ ...edits, ...changes }).filter(([field, value]) => value !== stored[field]);
      this.set({ edits: Object.fromEntries(differing), verdict: null });
    };
    const [readonly, isEdited] = [Boolean(busy), Object.keys(edits).length > 0];
    return form(
      { class: "card stack" },
      () => isEdited && this.save(),
      h("h2", {}, "Details"),
      nameBox(typed.name, edit, { readonly }),
      detailBoxes(typed, edit, { readonly, stored: person.expires }),
      h(
        "div",
        { class: "actions" },
        h("button", { class: "primary", "aria-disabled": readonly || !isEdited }, "Save"),
        button("Undo", () => edit(stored), { idle: busy || !isEdited }),
        isEdited && h("small", { class: "caution" }, "Not saved yet"),
      ),
    );
  }

  #scansCard({ kept, faces, chosen, pose, busy }) {
    const shown = kept.find(({ id }) => id === chosen) ?? kept[0];
    const turn = (pose) => this.set({ pose });
    const row = (scan, place) => {
      const label = `scan ${place + 1}`;
      const facts = [scan.file && named`${scan.file}, `, `quality ${percent(scan.quality)}`];
      const about = h(
        "span",
        {},
        h("b", {}, `Scan ${place + 1}`),
        h("small", {}, facts),
        h("small", {}, spelled(scan.enrolled)),
      );
      return h(
        "li",
        { key: scan.id },
        button([face(faces[scan.id]), about], () => this.set({ chosen: scan.id }), {
          class: "scan",
          "aria-pressed": String(scan === shown),
        }),
        kept.length > 1 &&
          button("Remove", () => this.removeScan(scan, label), {
            class: "quiet",
            idle: busy,
            "aria-label": `Remove ${label}`,
          }),
      );
    };
    return h(
      "section",
      { class: "card stack" },
      h("h2", {}, "Scans"),
      h(
        "figure",
        { class: "single" },
        face(faces[shown?.id], pose, turn),
        faces[shown?.id] === false && h("figcaption", {}, "The picture could not be loaded."),
      ),
      turningAdvice(pose, turn),
      h("ul", { class: "rows", "aria-label": "Scans" }, kept.map(row)),
    );
  }
}
