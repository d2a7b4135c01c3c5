// One person's dialog: their face and scans, renaming and removal.

import { call } from "./api.js";
import { byId, confirmed, counted, day, element, isolated, latestOnly } from "./dom.js";
import { announceEnrolment } from "./enrol.js";
import { acceptFiles, scanForm } from "./files.js";
import { showError, showVerdict } from "./verdict.js";
import { Viewer } from "./viewer.js";

const dialog = byId("person");
const verdict = byId("person-verdict");
const nameBox = byId("rename").querySelector("input");
const viewer = new Viewer(byId("person-face"));
const nextSignal = latestOnly();
let person;

acceptFiles(byId("person-drop"), addScans);
byId("remove").onclick = () => attempt(remove);
byId("rename").onsubmit = (event) => {
  event.preventDefault();
  attempt(rename);
};

/** Resolves when the dialog closes, with the person if they were removed. */
export function openPerson(listed) {
  describe(listed);
  viewer.show(byId("person-face"));
  byId("person-scans").replaceChildren();
  dialog.returnValue = "";
  dialog.showModal();
  attempt(load);
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "removed" && person)));
}

async function attempt(work, retry) {
  verdict.replaceChildren();
  try {
    await work();
  } catch (error) {
    showError(verdict, error, retry);
  }
}

function describe(latest) {
  person = latest;
  byId("person-name").textContent = nameBox.value = person.name;
  const facts = { Enrolled: day(person.enrolled), Expires: person.expires && day(person.expires), Notes: person.notes };
  const known = Object.entries(facts).filter(([, value]) => value);
  byId("person-facts").replaceChildren(...known.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
}

async function load() {
  const signal = nextSignal();
  const parts = ["", "/scans", "/face"].map((part) => call("GET", `people/${person.id}${part}`, { signal }));
  const [latest, { scans }, face] = await Promise.all(parts);
  if (latest.name !== person.name) describe(latest);
  person = latest;
  byId("person-scans").replaceChildren(...scans.map(scanRow));
  viewer.show(byId("person-face"), face);
}

function scanRow(scan) {
  const label = scan.file ?? "A scan";
  const onclick = () => attempt(() => removeScan(scan, label));
  return element(
    "li",
    {},
    element("span", {}, label, element("small", {}, `${day(scan.enrolled)}, quality ${Math.round(100 * scan.quality)}%`)),
    person.scans > 1 && element("button", { className: "quiet", ariaLabel: `Remove ${label}`, onclick }, "Remove"),
  );
}

async function rename() {
  describe(await call("PATCH", `people/${person.id}`, { json: { name: nameBox.value.trim() } }));
  showVerdict(verdict, "good", ["Renamed to ", isolated(person.name)]);
}

function addScans(files, overrules = {}) {
  const add = async () => {
    showVerdict(verdict, "working", ["Adding…"]);
    announceEnrolment(verdict, await call("POST", `people/${person.id}/scans`, { form: scanForm(files, overrules) }));
    await load();
  };
  attempt(add, (more) => addScans(files, { ...overrules, ...more }));
}

async function removeScan(scan, label) {
  if (!(await confirmed(["Remove ", isolated(label), "?"], "This cannot be undone. The other scans stay.", "Remove"))) return;
  await call("DELETE", `people/${person.id}/scans/${scan.id}`);
  await load();
  byId("person-drop").querySelector("button").focus();
}

async function remove() {
  const consequence = `Their name and ${counted(person.scans, "scan")} will be erased. This cannot be undone.`;
  if (!(await confirmed(["Remove ", isolated(person.name), "?"], consequence, "Remove"))) return;
  await call("DELETE", `people/${person.id}`);
  dialog.close("removed");
}
