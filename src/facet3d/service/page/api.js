// Calls to the service. The tab keeps a session that expires, and never the key itself.

const SESSION = "facet3d-session";

export class ServiceError extends Error {
  constructor({ code, message, hint }, path) {
    super(message);
    Object.assign(this, { code, hint, path });
  }
}

export const isSignedIn = () => sessionStorage.getItem(SESSION) !== null;

export async function signIn(key) {
  const { session } = await call("POST", "session", { key });
  sessionStorage.setItem(SESSION, session);
}

export async function signOut() {
  await call("DELETE", "session").finally(forget);
}

export async function call(method, path, options) {
  return (await send(method, path, options)).json();
}

export async function download(path, name) {
  return new File([await (await send("GET", path)).blob()], name);
}

async function send(method, path, { form, json, signal, key } = {}) {
  const headers = { Authorization: `Bearer ${key ?? sessionStorage.getItem(SESSION)}` };
  if (json) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(`v1/${path}`, { method, headers, signal, body: form ?? JSON.stringify(json) });
  } catch (error) {
    throw signal?.aborted ? error : new ServiceError({ code: "unreachable", message: "" });
  }
  if (response.ok) return response;
  if (response.status === 401 && key === undefined) forget();
  // A proxy in front of the service answers in its own way.
  const reply = await response.json().catch(() => ({ error: { message: `Status ${response.status}.` } }));
  throw new ServiceError(reply.error, reply.path);
}

/** Reloading leaves no face or name on the screen or in memory. */
function forget() {
  sessionStorage.removeItem(SESSION);
  location.reload();
}
