// Storing scans under a name: the requests, and the tray of files that Enrol and a person's screen share.

import { refusal } from "../api.js";
import { button, counted, h, named } from "../dom.js";
import { Screen } from "../screen.js";
import { chooseFiles, dropArea, samples } from "./files.js";
import { explained } from "./refusals.js";
import { scannerSettings } from "./scanner.js";
import { CAMERA_FAULTS, joined, labelled, lacksCamera, sortOut, upload } from "./scans.js";

/**
 * Each scan goes in a request of its own, so that each has its own answer and an override cannot cover another.
 * `target` is a person as shown, or a new `name`; its `details` go with the first scan that is accepted.
 * Gives the `person` as they now are, if they exist, the ids of the scans `stored`, how many of those were `added`,
 * the scans `refused`, and any `failure` that was not about a scan.
 */
export async function store(target, scans, progress = () => {}) {
  const outcome = { person: target.id ? target : null, stored: [], added: 0, refused: [] };
  for (const [done, scan] of scans.entries()) {
    progress(done);
    const { id, name, revision } = outcome.person ?? target;
    const fields = { careful: true, nearest: scan.nearest, override: scan.override, ...(id ? { revision } : { name }) };
    try {
      const details = outcome.stored.length ? {} : target.details;
      const { results, ...person } = await upload(id ? `people/${id}/scans` : "people", [scan], {
        ...fields,
        ...details,
      });
      Object.assign(outcome, { person, added: outcome.added + results[0].added });
      outcome.stored.push(scan.id);
    } catch (error) {
      if (!error.path) return { ...outcome, failure: error };
      outcome.refused.push({ ...scan, refusal: error });
      if (error.code === "conflict" && !id) break; // A poorer scan of the same face might slip through.
    }
  }
  return outcome;
}

export function storedVerdict({ person, added }, isNew) {
  let title = [`Added ${counted(added, "scan")} to `, named`${person.name}`];
  if (isNew) title = named`${person.name} is enrolled`;
  else if (!added) title = named`${person.name} had that scan already`;
  return { tone: "good", title, text: `${counted(person.scans, "scan is", "scans are")} stored.` };
}

/** The button, if any, that deals with a refused scan. */
export function remedy({ code }, useNearest) {
  if (CAMERA_FAULTS.includes(code)) return { label: "Choose the camera file", run: chooseFiles, style: "primary" };
  if (code === "no_companion") return { label: "Choose the file", run: chooseFiles, style: "primary" };
  return code === "multiple_faces" && { label: "Use the nearest face", run: useNearest };
}

/** A screen with `scans` in its state. It supplies `target()`, and says what follows in `stored` and `storedElsewhere`. */
export class Enrolling extends Screen {
  async take(files) {
    try {
      const given = await sortOut(files);
      const scans = joined([...this.state.scans, ...given.scans], given);
      this.set({ scans, verdict: given.faults.length ? explained(given.faults[0]) : null });
      // Files can be dropped anywhere, and the list may be out of sight.
      if (!this.verdict()) this.root.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
    } catch (error) {
      this.set({ verdict: explained(error) });
    }
  }

  /** Sends every scan that has not been refused, and gives the changes of state. */
  async send(target) {
    const scans = this.state.scans.filter((scan) => !scan.refusal);
    if (!scans.length) throw refusal("no_scan");
    const outcome = await store(target, scans, (done) =>
      this.set({ busy: `Storing scan ${done + 1} of ${scans.length}…` }),
    );
    const refused = new Map(outcome.refused.map((scan) => [scan.id, scan]));
    // From the state as it is now, which has the files that were added meanwhile.
    const left = this.state.scans
      .filter(({ id }) => !outcome.stored.includes(id))
      .map((scan) => refused.get(scan.id) ?? scan);
    this.set({ scans: left });
    return this.stored(outcome, target);
  }

  scanAgain() {
    chooseFiles();
  }

  /** A refusal, and any consent to overrule it, holds only for what was on the screen then. */
  afresh() {
    return this.state.scans.map((scan) => ({ ...scan, refusal: null, override: null }));
  }

  verdict() {
    return this.state.verdict ?? this.refusalVerdict();
  }

  /** Of the refused scans, the one that most needs a decision. */
  refusalVerdict() {
    const refused = labelled(this.state.scans).filter((scan) => scan.refusal);
    const scan = refused.find(({ refusal }) => refusal.code === "conflict") ?? refused[0];
    if (!scan) return null;
    if (scan.refusal.code === "conflict") return this.#conflictVerdict(scan);
    return { ...explained(scan.refusal), actions: [remedy(scan.refusal, () => this.#resend(scan, { nearest: true }))] };
  }

  #conflictVerdict(scan) {
    const [{ matches }, { name, id }] = [scan.refusal, this.target()];
    const scanAgain = () => {
      this.#leaveOut(scan);
      this.scanAgain();
    };
    return {
      tone: "warn",
      title: matches ? explained(scan.refusal).title : named`This does not look like ${name}`,
      text: named`${scan.title ?? scan.label} was not stored under ${name}.`,
      actions: [
        matches && { label: named`Add to ${matches.name}`, run: () => this.#addTo(matches, scan), style: "primary" },
        { label: "Scan again", run: scanAgain, style: !matches && "primary" },
        {
          label: id ? named`Add to ${name} anyway…` : named`Enrol as ${name} anyway…`,
          run: () => this.#overrule(scan),
          style: "quiet",
        },
      ],
    };
  }

  async #overrule(scan) {
    const [{ matches, override }, { name }] = [scan.refusal, this.target()];
    const harm = matches
      ? named`It has the face of ${matches.name}. Unless these are two people who look alike, such as twins, ${matches.name} may be taken for ${name} from now on.`
      : named`If it shows somebody else, they may be taken for ${name} from now on.`;
    const question = {
      title: named`Store ${scan.title?.toLowerCase() ?? scan.label} under ${name}?`,
      lines: [harm, "This covers this one scan, and no other."],
      choices: [{ label: named`Store under ${name}`, style: "danger" }],
    };
    if (await this.ask(question)) this.#resend(scan, { override });
  }

  #resend({ id }, consent) {
    const scans = this.state.scans.map((scan) => (scan.id === id ? { ...scan, ...consent, refusal: null } : scan));
    this.set({ scans });
    this.change("Storing…", () => this.send(this.target()));
  }

  #addTo(person, scan) {
    this.change(named`Adding to ${person.name}…`, async () => {
      const outcome = await store(person, [scan]);
      const error = outcome.failure ?? outcome.refused[0]?.refusal;
      if (error) return { verdict: explained(error, { changing: true }) };
      this.#leaveOut(scan);
      // Other scans may have been taken for the same person, who is now at another revision.
      const update = (other) => ({ ...other, refusal: { ...other.refusal, matches: outcome.person } });
      this.set({
        scans: this.state.scans.map((other) => (other.refusal?.matches?.id === person.id ? update(other) : other)),
      });
      return this.storedElsewhere(outcome);
    });
  }

  #leaveOut({ id }) {
    this.set({ scans: this.state.scans.filter((scan) => scan.id !== id), verdict: null });
  }

  tray(advice, ...moreButtons) {
    const { scans, busy } = this.state;
    const row = (scan) => {
      const { title, text } = scan.refusal ? explained(scan.refusal) : {};
      const note = title
        ? [title, ". ", !scan.refusal.matches && text]
        : lacksCamera(scan) && "A depth image needs its camera file too.";
      return h(
        "li",
        { key: scan.id },
        h("span", {}, named`${scan.label}`, note && h("small", { class: title ? "problem" : "caution" }, note)),
        button("Leave out", () => this.#leaveOut(scan), {
          idle: busy,
          class: "quiet",
          "aria-label": `Leave out ${scan.label}`,
        }),
      );
    };
    return [
      dropArea([button("Choose scans", chooseFiles), moreButtons], advice),
      samples(this),
      scans.length > 0 && h("ul", { class: "rows chosen", "aria-label": "Chosen files" }, labelled(scans).map(row)),
      scannerSettings(() => this.set(busy ? {} : { scans: this.afresh() })),
    ];
  }
}
