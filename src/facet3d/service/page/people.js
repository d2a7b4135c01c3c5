// The People section: a list to search and page through.

import { call } from "./api.js";
import { byId, counted, element, isolated, latestOnly } from "./dom.js";
import { openPerson } from "./person.js";
import { showError, showVerdict } from "./verdict.js";

const PAGE = 25;
const verdict = byId("people-verdict");
const nextSignal = latestOnly();
let offset = 0;

byId("search").oninput = () => listPeople(0);
byId("previous").onclick = () => listPeople(offset - PAGE);
byId("next").onclick = () => listPeople(offset + PAGE);

export async function listPeople(from = offset) {
  const text = byId("search").value.trim();
  verdict.replaceChildren();
  try {
    const json = { text, offset: from, limit: PAGE };
    const { people, total, next } = await call("POST", "people/search", { json, signal: nextSignal() });
    if (!people.length && from) return await listPeople(from - PAGE);
    offset = from;
    byId("people-count").textContent = summary(total, text);
    byId("people-list").replaceChildren(...people.map(row));
    byId("pager").hidden = total <= PAGE;
    byId("range").textContent = `${(from + 1).toLocaleString()} to ${(from + people.length).toLocaleString()}`;
    byId("previous").disabled = !from;
    byId("next").disabled = next === null;
  } catch (error) {
    showError(verdict, error);
  }
}

function summary(total, text) {
  if (text) return total ? `${counted(total, "person", "people")} found.` : "Nobody has a name like that.";
  return total ? `${counted(total, "person is", "people are")} enrolled.` : "Nobody is enrolled yet. Start under Enrol.";
}

function row(person) {
  const content = [element("b", {}, isolated(person.name)), element("small", {}, counted(person.scans, "scan"))];
  return element("li", {}, element("button", { id: `person-${person.id}`, onclick: () => visit(person) }, ...content));
}

async function visit(person) {
  const removed = await openPerson(person);
  await listPeople();
  if (removed) showVerdict(verdict, "good", [isolated(removed.name), " was removed"], { text: "Their scans are erased." });
  (byId(`person-${person.id}`) ?? byId("people-view").querySelector("h1")).focus({ preventScroll: true });
}
