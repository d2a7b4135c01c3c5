// Enrolling a folder of people. The names are shown first, and whatever is refused is listed with its reason.

import { namesakes } from "../api.js";
import { button, counted, form, h, named } from "../dom.js";
import { detailBoxes, typedDetails } from "../parts/details.js";
import { store } from "../parts/enrolling.js";
import { chooseFolder, dropArea, inFolders } from "../parts/files.js";
import { explained } from "../parts/refusals.js";
import { scannerSettings } from "../parts/scanner.js";
import { joined, sortOut, stemOf } from "../parts/scans.js";
import { Screen, heading } from "../screen.js";

const PREVIEWED = 6;
// Where a person's name comes from. Each gives it for a path, or nothing.
const NAMINGS = {
  inner: ["The folders inside it", (parts) => parts.length > 2 && parts[1]],
  outer: ["The folder itself", (parts) => parts.length > 1 && parts[0]],
  file: ["Each file's name", (parts) => stemOf(parts.at(-1))],
};
// These are about one person, so the others can still be tried.
const PERSONAL = ["usage", "name_taken", "outdated", "unknown_person"];

const NO_RESULTS = { done: 0, enrolled: 0, added: 0, refused: [], stopping: false, verdict: null };

export class Folder extends Screen {
  // `people` is a list of [name, scans], and `done` says how far along it the work has got.
  state = { scans: [], others: [], naming: "inner", people: [], notes: "", day: "", ...NO_RESULTS };

  start(_, { files }) {
    if (files) this.take(files);
  }

  take(files) {
    if (this.state.busy) return;
    this.set({ verdict: { tone: "working", title: "Looking through the files…" } });
    this.look(async () => {
      const given = await sortOut(files);
      const { scans, faults, others } = given;
      // A camera file that comes later is remembered, and the work starts again with it.
      if (!scans.length && !inFolders(files)) return faults.length ? { verdict: explained(faults[0]) } : NO_RESULTS;
      const paths = scans.map(({ path }) => path.split("/"));
      const isOneTree = new Set(paths.map(([top]) => top)).size === 1 && paths.some((parts) => parts.length > 2);
      const naming = isOneTree ? "inner" : inFolders(scans) ? "outer" : "file";
      const verdict = scans.length
        ? null
        : { tone: "bad", title: "There are no scans in this folder", text: "Choose another." };
      return { ...grouped(joined(scans, given), naming), others, ...NO_RESULTS, verdict };
    });
  }

  run() {
    this.change("Starting…", async () => {
      const { people } = this.state;
      this.set({ stopping: false });
      while (this.state.done < people.length && !this.state.stopping && !this.signal.aborted) {
        const [name, scans] = people[this.state.done];
        this.set({ busy: [`Person ${this.state.done + 1} of ${people.length.toLocaleString()}: `, named`${name}`] });
        const outcome = await this.#enrol(name, scans);
        const { done, enrolled, added, refused } = this.state;
        this.set({
          done: done + 1,
          enrolled: enrolled + outcome.enrolled,
          added: added + outcome.added,
          refused: [...refused, ...outcome.refused],
        });
      }
      return { verdict: this.#summary(this.state) };
    });
  }

  /** Nothing is ever overruled here: what needs a decision is left for somebody to enrol alone. */
  async #enrol(name, scans) {
    const { people, same } = await namesakes(name);
    if (people.length && !same) {
      const reason = named`${people[0].name} is already enrolled, and the names differ only in accents, capitals or spacing`;
      return { enrolled: 0, added: 0, refused: scans.map(({ path }) => ({ path, reason })) };
    }
    const { stored, added, refused, failure } = await store(same ?? { name, details: typedDetails(this.state) }, scans);
    if (failure && !PERSONAL.includes(failure.code)) throw failure;
    const reasonFor = ({ id }) => {
      const error = refused.find((scan) => scan.id === id)?.refusal ?? failure;
      return error
        ? explained(error).title
        : "Not tried, because an earlier scan in this folder has somebody else's face";
    };
    const left = scans.filter(({ id }) => !stored.includes(id));
    return {
      enrolled: Number(stored.length > 0),
      added,
      refused: left.map((scan) => ({ path: scan.path, reason: reasonFor(scan) })),
    };
  }

  #summary({ people, done, enrolled, added, refused }) {
    const title = `${done < people.length ? "Stopped: " : ""}${enrolled.toLocaleString()} of ${counted(people.length, "person", "people")} enrolled`;
    const text = `${counted(added, "new scan was", "new scans were")} stored${refused.length ? `, and ${refused.length.toLocaleString()} refused` : ""}.`;
    const detail = done < people.length && "Giving the folder again skips what is stored already.";
    const actions = [{ label: "See the people", run: () => this.go("people") }];
    return { tone: enrolled === people.length && !refused.length ? "good" : "warn", title, text, detail, actions };
  }

  view(state) {
    const { people, scans, others, done, busy, refused } = state;
    const placed = people.reduce((sum, [, theirs]) => sum + theirs.length, 0);
    const unplaced = scans.length > placed ? scans.filter(({ path }) => !nameFor(path, state.naming)) : [];
    const passedOver = [
      ...unplaced.map(({ path }) => ({ path, reason: "Not in a person's folder" })),
      ...others.map(({ path }) => ({ path, reason: "Not a scan" })),
    ];
    const isBegun = done > 0 || Boolean(busy);
    return h(
      "div",
      { class: "narrow stack" },
      h(
        "div",
        {},
        heading("Enrol a folder of people", "Each person has a folder with their name, and has agreed to be enrolled."),
      ),
      !busy && dropArea(button("Choose a folder", chooseFolder), "Such as staff/Ada Lovelace/1.ply"),
      scans.length > 0 && !isBegun && this.#plan(state, placed),
      this.status(),
      isBegun && done < people.length && this.#progress(state),
      refused.length > 0 &&
        h(
          "section",
          { class: "card" },
          h("h2", {}, "Refused"),
          fileList(refused, "Refused"),
          h("small", {}, "To decide about one of these, enrol that person alone."),
        ),
      passedOver.length > 0 &&
        !busy &&
        h(
          "details",
          {},
          h("summary", {}, `${counted(passedOver.length, "file is", "files are")} passed over`),
          fileList(passedOver, "Passed over"),
        ),
    );
  }

  #plan({ people, scans, naming, notes, day }, placed) {
    const onchange = (event) => this.set(grouped(scans, event.target.value));
    const options = Object.entries(NAMINGS).map(([value, [label]]) => h("option", { value }, label));
    const row = ([name, theirs]) =>
      h("li", {}, h("b", {}, named`${name}`), h("small", {}, counted(theirs.length, "scan")));
    return form(
      { class: "card stack" },
      () => people.length > 0 && this.run(),
      h("h2", {}, `${counted(people.length, "person", "people")}, ${counted(placed, "scan")}`),
      h("label", {}, "The names come from", h("select", { value: naming, onchange }, options)),
      h("ul", { class: "rows", "aria-label": "Names" }, people.slice(0, PREVIEWED).map(row)),
      people.length > PREVIEWED && h("small", {}, `and ${(people.length - PREVIEWED).toLocaleString()} more`),
      scannerSettings(() => this.set({})),
      detailBoxes({ notes, day }, (changes) => this.set(changes)),
      h(
        "small",
        {},
        "Somebody who is enrolled already keeps their own notes and date, and gets the scans that have their face.",
      ),
      h(
        "button",
        { class: "primary", "aria-disabled": !people.length },
        `Enrol ${counted(people.length, "person", "people")}`,
      ),
    );
  }

  #progress({ people, done, busy, stopping }) {
    const control = busy
      ? button("Stop", () => this.set({ stopping: true }), { idle: stopping })
      : button("Continue", () => this.run(), { class: "primary" });
    return h(
      "div",
      { class: "spread" },
      h("progress", { max: people.length, value: done, "aria-label": "People done" }),
      control,
    );
  }
}

// macOS stores accents apart from their letters.
const nameFor = (path, naming) => NAMINGS[naming][1](path.normalize().split("/"));

function grouped(scans, naming) {
  const people = [...Map.groupBy(scans, ({ path }) => nameFor(path, naming))].filter(([name]) => name);
  return { scans, naming, people };
}

function fileList(files, label) {
  const row = ({ path, reason }) => h("li", {}, h("span", {}, named`${path}`, h("small", {}, reason)));
  return h("ul", { class: "rows", "aria-label": label }, files.map(row));
}
