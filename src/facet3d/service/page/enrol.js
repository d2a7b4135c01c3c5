// The Enrol section.

import { call } from "./api.js";
import { byId, confirmed, counted, element, isolated } from "./dom.js";
import { acceptFiles, isCamera, scanForm } from "./files.js";
import { showError, showVerdict } from "./verdict.js";
import { Viewer } from "./viewer.js";

const form = byId("enrol-form");
const verdict = byId("enrol-verdict");
const viewer = new Viewer(byId("enrolled-face"));
let chosen = [];

acceptFiles(byId("enrol-drop"), addFiles);
byId("enrol-another").onclick = () => {
  clearEnrolment();
  form.querySelector("input").focus();
};
form.onsubmit = (event) => {
  event.preventDefault();
  enrol();
};

export function addFiles(files) {
  const isAgain = (old) => files.some(({ name, size }) => name === old.name && size === old.size);
  choose([...chosen.filter((old) => !isAgain(old)), ...files]);
}

export function startEnrolment(files) {
  form.reset();
  choose(files);
  location.hash = "enrol";
}

export function clearEnrolment() {
  verdict.replaceChildren();
  byId("enrolled").hidden = true;
  form.hidden = false;
}

/** Says what an enrolment's reply means. */
export function announceEnrolment(area, { name, scans, results }) {
  const added = results.filter((result) => result.added).length;
  let title = [`Added ${counted(added, "scan")} to `, isolated(name)];
  if (added === scans) title = [isolated(name), " is enrolled"];
  if (!added) title = ["Nothing new for ", isolated(name)];
  showVerdict(area, "good", title, { text: `${counted(scans, "scan is", "scans are")} stored.` });
}

function choose(files) {
  chosen = files;
  clearEnrolment();
  byId("enrol-files").replaceChildren(...files.map(fileRow));
}

function fileRow(file) {
  const onclick = () => {
    choose(chosen.filter((other) => other !== file));
    byId("enrol-drop").querySelector("button").focus();
  };
  return element(
    "li",
    {},
    element("span", {}, file.name, isCamera(file) && " (camera file)"),
    element("button", { type: "button", className: "quiet", ariaLabel: `Leave out ${file.name}`, onclick }, "Leave out"),
  );
}

async function enrol(overrules = {}) {
  const fields = Object.fromEntries(new FormData(form));
  fields.name = fields.name.trim();
  clearEnrolment();
  try {
    const upload = scanForm(chosen, { ...fields, ...overrules });
    if (!Object.keys(overrules).length && !(await isMeant(fields.name))) return;
    showVerdict(verdict, "working", ["Enrolling…"]);
    const person = await call("POST", "people", { form: upload });
    form.reset();
    choose([]);
    form.hidden = true;
    byId("enrolled").hidden = false;
    byId("enrol-another").focus({ preventScroll: true });
    announceEnrolment(verdict, person);
    viewer.show(byId("enrolled-face"));
    viewer.show(byId("enrolled-face"), await call("GET", `people/${person.id}/face`));
  } catch (error) {
    showError(verdict, error, (more) => enrol({ ...overrules, ...more }));
  }
}

/** A namesake's scan would let two people pass as one, so a name that is in use is asked about. */
async function isMeant(name) {
  const { people } = await call("POST", "people/search", { json: { text: name, limit: 1000 } });
  if (!people.some((person) => person.name.normalize() === name.normalize())) return true;
  const consequence = "If this is the same person, the scans are added to theirs. If not, choose another name.";
  return confirmed([isolated(name), " is already enrolled"], consequence, "Same person", "primary");
}
