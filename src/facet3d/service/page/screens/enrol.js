// Enrolling one person. It ends on their record, so the next person always gets a new form.

import { namesakes, refusal } from "../api.js";
import { button, counted, form, h, named } from "../dom.js";
import { detailBoxes, nameBox, spelled, typedDetails } from "../parts/details.js";
import { Enrolling, storedVerdict } from "../parts/enrolling.js";
import { chooseFolder, inFolders } from "../parts/files.js";
import { explained } from "../parts/refusals.js";
import { heading } from "../screen.js";

const NO_DETAILS = { notes: "", day: "" };

export class Enrol extends Enrolling {
  route = "enrol";
  // `tried` is what was typed for the last attempt, and `target` whom that turned out to mean.
  state = { name: "", ...NO_DETAILS, scans: [], tried: null, target: null, setAside: null };

  start(_, { scans = [] }) {
    this.set({ scans });
  }

  take(files) {
    return inFolders(files) ? this.go("folder", { files }) : super.take(files);
  }

  target() {
    return this.state.target;
  }

  /** After an attempt, another name may be another person, who must not inherit a consent note or an erase date. */
  edit(changes) {
    const { tried } = this.state;
    if (tried && "name" in changes) {
      const inherited = Object.keys(NO_DETAILS).filter((field) => tried[field] && tried[field] === this.state[field]);
      const cleared = Object.fromEntries(inherited.map((field) => [field, ""]));
      this.set({ ...changes, ...cleared, tried: null, setAside: inherited.length ? tried : null });
    }
    this.set({ ...changes, scans: this.afresh(), target: null, verdict: null });
  }

  needsScans() {
    return !this.state.scans.length;
  }

  submit() {
    this.change("Checking the name…", async () => {
      this.set({ scans: this.afresh(), setAside: null });
      if (this.needsScans()) throw refusal("no_scan");
      const [name, details] = [this.state.name.trim(), typedDetails(this.state)];
      this.set({ tried: { name, notes: this.state.notes, day: this.state.day } });
      const meant = await this.#whoIsMeant(name, details);
      if (!meant) return {};
      this.set({ target: { ...meant, details } });
      return this.send(this.state.target);
    });
  }

  /** A namesake's scan would let two people pass as one, and a second record would split one person in two. */
  async #whoIsMeant(name, details) {
    const { people, same } = await namesakes(name);
    const known = same ?? people[0];
    if (!known) return { name };
    const advice = same
      ? "If this is somebody else, cancel and add something to the name that tells them apart."
      : named`That differs from ${name} only in accents, capitals or spacing.`;
    return this.ask({
      title: named`${known.name} is already enrolled`,
      lines: [advice, "If this is the same person, the scans are added to theirs.", ...changesTo(known, details)],
      choices: [
        !same && { label: "Somebody else", value: { name } },
        { label: "Same person", value: known, style: "primary" },
      ].filter(Boolean),
    });
  }

  stored(outcome, target) {
    const { person, failure } = outcome;
    if (!outcome.stored.length) return { verdict: failure && explained(failure, { changing: true }) };
    const detail =
      target.id &&
      changesTo(target, target.details).length > 0 &&
      "Their notes or erase date were changed as you confirmed.";
    return this.#finish(person, { ...storedVerdict(outcome, !target.id), detail }, this.state.scans, failure);
  }

  storedElsewhere(outcome) {
    const { notes, day } = this.state;
    const detail = (notes || day) && "Their notes and erase date are as they were. You can change them below.";
    return this.#finish(outcome.person, { ...storedVerdict(outcome), detail }, this.afresh());
  }

  #finish(person, verdict, scans, failure) {
    const text = scans.length
      ? `${verdict.text} ${counted(scans.length, "other file is", "other files are")} not.`
      : verdict.text;
    this.go(`person/${person.id}`, { person, verdict: { ...verdict, text }, scans, failure, from: this.route });
  }

  view() {
    const tray = this.tray(
      "One scan is enough; two or three are better. A folder enrols many people at once.",
      button("Choose a folder", chooseFolder),
    );
    return h(
      "div",
      { class: "narrow" },
      heading("Enrol a person", "Their face is stored until they are removed, so ask for their agreement first."),
      this.personForm(tray, "Enrol"),
      this.status(),
    );
  }

  /** `source` shows where the scans come from. */
  personForm(source, label) {
    const { name, busy, setAside, scans, notes, day } = this.state;
    const edit = (changes) => this.edit(changes);
    const putBack = () => this.set({ notes: setAside.notes, day: setAside.day, setAside: null });
    const readonly = Boolean(busy);
    return form(
      { class: "card stack" },
      () => this.submit(),
      nameBox(name, edit, { readonly, autofocus: true }),
      source,
      setAside &&
        h(
          "p",
          { class: "spread caution" },
          h("span", {}, named`The notes and date typed for ${setAside.name} were cleared.`),
          button("Put them back", putBack),
        ),
      detailBoxes({ notes, day }, edit, { readonly }),
      h(
        "div",
        { class: "actions" },
        h("button", { class: "primary wide", "aria-disabled": readonly }, label),
        button("Start again", () => this.go(this.route, {}, { replace: true }), {
          idle: busy || !(name || notes || day || scans.length),
        }),
      ),
    );
  }
}

/** In words, how typed details would replace a person's own. */
function changesTo({ notes, expires }, typed) {
  const isNewDay = typed.expires && +new Date(typed.expires) !== +new Date(expires);
  return [
    typed.notes &&
      typed.notes !== notes &&
      (notes
        ? named`Their notes change from “${notes}” to “${typed.notes}”.`
        : named`Their notes become “${typed.notes}”.`),
    isNewDay && `They will be erased on ${spelled(typed.expires)}${expires ? `, and not on ${spelled(expires)}` : ""}.`,
  ].filter(Boolean);
}
