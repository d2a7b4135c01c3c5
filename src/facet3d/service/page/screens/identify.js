// Who is this? Scans that are given together are frames of one attempt.

import { call, refusal } from "../api.js";
import { button, counted, h, named } from "../dom.js";
import { remedy } from "../parts/enrolling.js";
import { chooseFiles, dropArea, samples } from "../parts/files.js";
import { explained } from "../parts/refusals.js";
import { scannerSettings } from "../parts/scanner.js";
import { joined, labelled, sortOut, upload } from "../parts/scans.js";
import { Screen, heading } from "../screen.js";
import { evidence } from "./evidence.js";

// All of an attempt but its scans. Each attempt starts from this.
const NO_ANSWER = { found: null, compared: null, enrolledFace: null, pose: null, verdict: null };
const LOOKING = { ...NO_ANSWER, verdict: { tone: "working", title: "Looking…" } };
const CAMERA_KEPT = { tone: "good", title: "That is a camera file", text: "Now choose a depth image." };
const WORTH_REPEATING = ["unreachable", "unauthorized", "busy", "timeout"];

export class Identify extends Screen {
  state = { scans: [], ...NO_ANSWER };

  take(files) {
    const waiting = this.state.scans.filter((scan) => scan.refusal);
    this.set(LOOKING);
    this.look(async (signal) => {
      const given = await sortOut(files);
      signal.throwIfAborted();
      if (given.faults.length) return { verdict: explained(given.faults[0]) };
      // Without a scan, the files are for the scans that wait for them.
      const attempt = joined(given.scans.length ? given.scans : waiting, given);
      if (attempt.length) return this.identify(labelled(attempt));
      return { scans: [], verdict: given.cameras.length ? CAMERA_KEPT : explained(refusal("no_scan")) };
    });
  }

  identify(scans, nearest = false) {
    this.set({ scans: scans.map((scan) => ({ ...scan, refusal: null })), ...LOOKING });
    this.look(async (signal) => {
      try {
        const found = await upload("identify", scans, { pictures: true, nearest }, signal);
        const refused = found.left_out.map(({ path }) => path);
        const used = scans
          .filter(({ label }) => !refused.includes(label))
          .map((scan) => ({ ...scan, nearest, label: null, refusal: null }));
        this.set({ found, verdict: this.#answer(found, used) });
        // Showing a stranger beside somebody would suggest that they are that person.
        if (found.status !== "unknown" || found.near_miss) this.compare(found.candidates[0]);
      } catch (error) {
        signal.throwIfAborted();
        const again = WORTH_REPEATING.includes(error.code) && {
          label: "Try again",
          run: () => this.identify(scans, nearest),
          style: "primary",
        };
        const actions = [again, remedy(error, () => this.identify(scans, true))];
        return { scans: scans.map((scan) => ({ ...scan, refusal: error })), verdict: { ...explained(error), actions } };
      }
    });
  }

  compare(compared) {
    this.set({ compared, enrolledFace: null });
    this.look(async (signal) => ({
      enrolledFace: await call("GET", `people/${compared.id}/face`, { signal }).catch(() => false),
    }));
  }

  #answer({ status, near_miss, candidates: [best, second], paths }, scans) {
    const some = scans.length < paths.length ? `${scans.length} of ` : "";
    const source = paths.length > 1 ? `${some}${counted(paths.length, "scan")}` : paths[0];
    const scanAgain = { label: "Scan again", run: chooseFiles, style: "primary" };
    if (status === "match") {
      const actions = [{ label: "Open their record", run: () => this.go(`person/${best.id}`) }];
      return { tone: "good", title: named`This is ${best.name}`, text: named`Recognised from ${source}.`, actions };
    }
    if (status === "ambiguous") {
      const text = named`${best.name} and ${second.name} match about equally well. Scan again, or check that nobody is enrolled twice.`;
      return { tone: "warn", title: "Too close to call", text, actions: [scanAgain] };
    }
    if (near_miss) {
      const text = named`Going by ${source}, this face is like that of ${best.name}, but not enough to be sure. Scan again, close up and looking at the scanner.`;
      const actions = [
        scanAgain,
        { label: named`Add to ${best.name}…`, run: () => this.#addTo(best, scans) },
        { label: "Enrol as somebody new…", run: () => this.#enrolDespite(best, scans), style: "quiet" },
      ];
      return { tone: "warn", title: named`Not sure: this may be ${best.name}`, text, actions };
    }
    const text = best
      ? named`Going by ${source}, this is nobody who is enrolled. If they should be known, scan again.`
      : "Nobody is enrolled yet.";
    const enrol = { label: "Enrol this person", run: () => this.go("enrol", { scans }) };
    return { tone: "plain", title: "Not recognised", text, actions: [best && { ...scanAgain, style: null }, enrol] };
  }

  async #addTo({ id, name }, scans) {
    const lines = [
      named`Do so only if you know in another way, such as from an ID card, that this is ${name}. Otherwise a stranger may be taken for them from now on.`,
    ];
    const question = {
      title: named`Add this face to ${name}?`,
      lines,
      choices: [{ label: named`This is ${name}`, style: "primary" }],
    };
    if (await this.ask(question)) this.go(`person/${id}`, { scans, send: true });
  }

  async #enrolDespite({ name }, scans) {
    const lines = [
      named`If this is ${name}, they would be enrolled twice, and might then be recognised under neither name.`,
    ];
    const question = {
      title: named`Is this somebody other than ${name}?`,
      lines,
      choices: [{ label: "Yes, somebody else", style: "danger" }],
    };
    if (await this.ask(question)) this.go("enrol", { scans });
  }

  view({ scans, found }) {
    const advice =
      "A 3D file such as PLY or OBJ, or a depth image. Several frames of one person, given together, are surer than one.";
    return h(
      "div",
      {},
      heading("Who is this?", "Give a 3D scan of a face to look for it among the enrolled people."),
      h(
        "div",
        { class: "stack" },
        dropArea(button("Choose scans", chooseFiles, { class: "primary" }), advice),
        samples(this),
        scannerSettings(() => (scans.length ? this.identify(scans) : this.set({}))),
        this.status(),
        found &&
          evidence(
            this.state,
            (candidate) => this.compare(candidate),
            (pose) => this.set({ pose }),
          ),
      ),
    );
  }
}
