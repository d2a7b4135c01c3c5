// Signing in, and moving between the sections.

import { isSignedIn, signIn, signOut } from "./api.js";
import { byId } from "./dom.js";
import { addFiles, clearEnrolment } from "./enrol.js";
import { offerSamples } from "./files.js";
import { clearIdentification, identify } from "./identify.js";
import { listPeople } from "./people.js";

// Each starts afresh, since an earlier result may show somebody who has been removed since.
const SECTIONS = { identify: clearIdentification, enrol: clearEnrolment, people: listPeople };

const SIGN_IN_PROBLEMS = {
  unauthorized: "That is not the key. A key that the service made itself changes each time it starts.",
  forbidden: "That key cannot sign in here. Use the administrator's key.",
  unreachable: "The service does not answer. Check that it is still running.",
};

byId("sign-out").onclick = signOut;
byId("sign-in-form").onsubmit = async (event) => {
  event.preventDefault();
  // A header takes nothing else, and no key holds anything else.
  const key = byId("key").value.replace(/[^!-~]/g, "");
  byId("key").value = "";
  try {
    await signIn(key);
    start();
  } catch (error) {
    byId("sign-in-problem").textContent = SIGN_IN_PROBLEMS[error.code] ?? error.message;
  }
};

addEventListener("hashchange", () => (location.hash.startsWith("#ticket=") ? start() : showSection()));
start();

async function start() {
  await redeemTicket();
  showSection();
  if (isSignedIn()) await offerSamples([[byId("identify-samples"), identify], [byId("enrol-samples"), addFiles]]);
}

async function redeemTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", location.pathname);
  await signIn(ticket).catch(() => (byId("sign-in-problem").textContent = "That link has been used, or is too old."));
}

function showSection() {
  const asked = location.hash.slice(1);
  const name = !isSignedIn() ? "sign-in" : Object.hasOwn(SECTIONS, asked) ? asked : "identify";
  const view = byId(`${name}-view`);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const section of document.querySelectorAll("main > section")) section.hidden = section !== view;
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  byId("tabs").hidden = byId("sign-out").hidden = !isSignedIn();
  (isSignedIn() ? view.querySelector("h1") : byId("key")).focus();
  SECTIONS[name]?.();
}
