// The Identify section.

import { call } from "./api.js";
import { byId, counted, isolated, latestOnly } from "./dom.js";
import { startEnrolment } from "./enrol.js";
import { hideEvidence, showEvidence } from "./evidence.js";
import { acceptFiles, scanForm } from "./files.js";
import { showError, showVerdict } from "./verdict.js";

const verdict = byId("identify-verdict");
const nextSignal = latestOnly();

acceptFiles(byId("identify-drop"), identify);

export async function identify(files, overrules = {}) {
  clearIdentification();
  showVerdict(verdict, "working", ["Looking…"]);
  try {
    const form = scanForm(files, { pictures: true, ...overrules });
    const found = await call("POST", "identify", { form, signal: nextSignal() });
    showEvidence(found);
    announce(found, files);
  } catch (error) {
    showError(verdict, error, (more) => identify(files, more));
  }
}

export function clearIdentification() {
  nextSignal();
  verdict.replaceChildren();
  hideEvidence();
}

function announce({ status, name, candidates, path, paths }, files) {
  const source = paths.length > 1 ? `${counted(paths.length, "scan")}, taken together` : path;
  if (status === "match") {
    showVerdict(verdict, "good", ["This is ", isolated(name)], { text: `Recognised from ${source}.` });
  } else if (status === "ambiguous") {
    const text = "Two people match about equally well. Scan again, or check that nobody is enrolled twice.";
    showVerdict(verdict, "warn", ["Too close to call"], { text });
  } else {
    const text = candidates.length ? `Nobody who is enrolled matches ${source}.` : "Nobody is enrolled yet.";
    showVerdict(verdict, "plain", ["Not recognised"], { text, action: ["Enrol this person", () => startEnrolment(files)] });
  }
}
