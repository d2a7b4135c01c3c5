// Calls to the service. The tab keeps a session that expires, and never the key itself.

const SESSION = "facet3d-session";

// A proxy in front of the service answers in its own way.
const PROXY_CODES = { 408: "timeout", 413: "too_large", 429: "busy" };

export class ServiceError extends Error {
  /** Takes a refusal as the service sends it. */
  constructor({ error: { code, message = "", hint }, path, matches, override }) {
    super(message);
    Object.assign(this, { code, hint, path, matches, override });
  }
}

export const refusal = (code, path) => new ServiceError({ error: { code }, path });

export const session = { exists: () => sessionStorage.getItem(SESSION) !== null, onended() {} };

/** What this service reads and allows, from `GET /v1/setup`. */
export const setup = {};

export async function loadSetup() {
  Object.assign(setup, await call("GET", "setup"));
}

export async function signIn(key) {
  sessionStorage.setItem(SESSION, (await call("POST", "session", { key })).session);
}

export async function signOut() {
  await call("DELETE", "session").catch(() => {});
  sessionStorage.removeItem(SESSION);
  history.replaceState(null, "", location.pathname);
  location.reload(); // Leaves no face or name on the screen or in memory.
}

/** `read` says how to take the reply. Every failure but an abort is a ServiceError. */
export async function call(method, path, { form, json, signal, key, read = "json" } = {}) {
  const held = sessionStorage.getItem(SESSION);
  const headers = { Authorization: `Bearer ${key ?? held}`, ...(json && { "Content-Type": "application/json" }) };
  let response;
  try {
    response = await fetch(`v1/${path}`, { method, headers, signal, body: form ?? JSON.stringify(json) });
    if (response.ok) return await response[read]();
  } catch (error) {
    throw signal?.aborted ? error : refusal("unreachable");
  }
  const reply = await response.json().catch(() => null);
  const error = reply?.error?.code ? new ServiceError(reply) : refusal(PROXY_CODES[response.status] ?? "unreachable");
  if (error.code === "unauthorized" && key === undefined && held && held === sessionStorage.getItem(SESSION)) {
    sessionStorage.removeItem(SESSION);
    session.onended(error);
  }
  throw error;
}

/** Whose name differs from this one at most in accents, letter case and spacing. One who has it exactly is `same`. */
export async function namesakes(name) {
  const { people } = await call("POST", "people/search", { json: { text: name, whole: true } });
  return { people, same: people.find((person) => person.name.trim().normalize() === name.trim().normalize()) };
}
