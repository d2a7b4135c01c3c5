// Which screen is on show. Start at screen.js to see how one works.

import { loadSetup, session, setup, signIn, signOut } from "./api.js";
import { byId, render } from "./dom.js";
import { watchFiles } from "./parts/files.js";
import { banner } from "./parts/verdict.js";
import { Camera } from "./screens/camera.js";
import { Enrol } from "./screens/enrol.js";
import { Folder } from "./screens/folder.js";
import { Identify } from "./screens/identify.js";
import { People } from "./screens/people.js";
import { Person } from "./screens/person.js";
import { SignIn } from "./screens/sign-in.js";

// By address, with the tab that each belongs under.
const SCREENS = {
  identify: [Identify, "identify"],
  enrol: [Enrol, "enrol"],
  folder: [Folder, "enrol"],
  camera: [Camera, "camera"],
  people: [People, "people"],
  person: [Person, "people"],
};

const app = { go, notify, resume };
let route = ""; // of `screen`
let screen = null; // It keeps its state, out of sight, while the user signs in again.
let signInScreen = null;

byId("sign-out").onclick = signOut;
session.onended = askToSignIn;
watchFiles(() => signInScreen ?? screen);
addEventListener("hashchange", arrive);
addEventListener("focus", () => signInScreen || screen?.refresh());
addEventListener("beforeunload", (event) => screen?.state.busy && event.preventDefault());
arrive();

async function arrive() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket && screen && !signInScreen) return open();
  try {
    if (ticket) {
      history.replaceState(null, "", `#${route}`);
      // A link that has been used is no reason to turn out somebody who is signed in.
      await signIn(ticket).catch((error) => session.exists() || Promise.reject(error));
    }
    await (session.exists() ? resume() : askToSignIn());
  } catch (error) {
    askToSignIn(ticket && error.code === "unauthorized" ? { code: "old_link" } : error);
  }
}

async function resume() {
  await loadSetup();
  byId("camera-tab").hidden = !setup.camera;
  signInScreen?.leave();
  signInScreen = null;
  if (!screen || route !== location.hash.slice(1)) return open();
  show(screen);
  screen.refresh();
}

function askToSignIn(reason) {
  document.querySelector("dialog")?.close();
  signInScreen?.leave();
  signInScreen = new SignIn(app);
  signInScreen.start(reason, { formIsKept: Boolean(screen) });
  render(byId("notices"), []);
  show(signInScreen);
}

function go(to, handed, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${to}`);
  open(handed);
}

function open(handed) {
  route = location.hash.slice(1);
  const [name, argument] = route.split("/");
  const exists = Object.hasOwn(SCREENS, name) && (name !== "camera" || setup.camera);
  const [Kind, tab] = exists ? SCREENS[name] : SCREENS.identify;
  for (const link of byId("tabs").children) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  const parting = screen?.parting();
  screen?.leave();
  screen = new Kind(app);
  screen.start(argument, { ...parting, ...handed });
  screen.set({});
  if (!signInScreen) show(screen);
}

function show(shown) {
  byId("tabs").hidden = byId("sign-out").hidden = shown === signInScreen;
  document.querySelector("main").replaceChildren(shown.root);
  scrollTo(0, 0);
  shown.focus();
}

/** Tells how something ended whose screen has been left. Its buttons would act on nothing. */
function notify(verdict) {
  const actions = [{ label: "Close", run: () => render(byId("notices"), []) }];
  const detail = [verdict.detail, verdict.detail && " ", "This is from the screen that you left."];
  if (!signInScreen) render(byId("notices"), [banner({ ...verdict, detail, actions })]);
}
