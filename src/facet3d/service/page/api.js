// Calls to the service. The tab keeps a session that expires, and never the key itself.

const SESSION = "facet3d-session";
const SILENCE_MS = 6000; // A stream gives a sign of life every second or two.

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

/** `read` says how to take the reply, and null leaves it unread. Every failure but an abort is a ServiceError. */
export async function call(method, path, { form, json, signal, key, read = "json" } = {}) {
  const held = sessionStorage.getItem(SESSION);
  const headers = { Authorization: `Bearer ${key ?? held}`, ...(json && { "Content-Type": "application/json" }) };
  let response;
  try {
    response = await fetch(`v1/${path}`, { method, headers, signal, body: form ?? JSON.stringify(json) });
    if (response.ok) return read ? await response[read]() : response;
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

/** The events of a stream, as { name, data }. EventSource would need the key in the URL. */
export async function* listen(method, path, { key, signal }) {
  const ending = new AbortController();
  const watch = () => setTimeout(() => ending.abort(refusal("unreachable")), SILENCE_MS);
  let [watchdog, rest] = [watch(), ""];
  try {
    const { body } = await call(method, path, { key, signal: AbortSignal.any([signal, ending.signal]), read: null });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done; ) {
      clearTimeout(watchdog);
      watchdog = watch();
      const blocks = (rest + chunk.value).split("\n\n");
      rest = blocks.pop();
      for (const [, name, data] of blocks.map((block) => block.match(/^event: (.*)\ndata: (.*)$/)).filter(Boolean))
        yield { name, data: JSON.parse(data) };
    }
  } catch (error) {
    throw signal.aborted || error instanceof ServiceError ? error : refusal("unreachable");
  } finally {
    clearTimeout(watchdog);
    ending.abort();
  }
}

/** Whose name differs from this one at most in accents, letter case and spacing. One who has it exactly is `same`. */
export async function namesakes(name) {
  const { people } = await call("POST", "people/search", { json: { text: name, whole: true } });
  return { people, same: people.find((person) => person.name.trim().normalize() === name.trim().normalize()) };
}
