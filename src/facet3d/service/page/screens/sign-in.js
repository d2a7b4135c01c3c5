// Signing in, for the first time or because a session has ended.

import { signIn } from "../api.js";
import { form, h } from "../dom.js";
import { explained } from "../parts/refusals.js";
import { Screen, heading } from "../screen.js";

const REASONS = {
  unauthorized: ["You have been signed out", "The service was restarted, or your sign-in ran out."],
  old_link: ["That link no longer works", "A link signs in once, within ten minutes. Sign in with the key instead."],
};
const PROBLEMS = {
  unauthorized: ["That is not the key", "A key that the service made itself changes each time it starts."],
  forbidden: ["That key cannot sign in here", "Use an administrator's key."],
};

function worded(error, words) {
  const [title, text] = words[error.code] ?? [];
  return title ? { tone: "warn", title, text } : explained(error);
}

export class SignIn extends Screen {
  #resume;

  constructor(app) {
    super(app);
    this.#resume = app.resume;
  }

  start(reason, { formIsKept }) {
    this.set({ key: "", formIsKept, verdict: reason && worded(reason, REASONS) });
  }

  submit() {
    // A header takes nothing else, and no key holds anything else.
    const key = this.state.key.replace(/[^!-~]/g, "");
    this.change("Signing in…", () => signIn(key).then(this.#resume));
  }

  async failed(error) {
    return { verdict: worded(error, PROBLEMS) };
  }

  view({ key, formIsKept }) {
    const box = { type: "password", autocomplete: "current-password", required: true, autofocus: true };
    return h(
      "div",
      { class: "narrow" },
      heading("Sign in", "Paste the key that was shown when the service started, or the one you were given."),
      this.status(),
      form(
        { class: "card stack" },
        () => this.submit(),
        h(
          "label",
          {},
          "Key",
          h("input", { value: key, oninput: (event) => this.set({ key: event.target.value }), ...box }),
        ),
        formIsKept && h("small", {}, "What you had typed and chosen is kept, and comes back when you sign in."),
        h("button", { class: "primary" }, "Sign in"),
      ),
    );
  }
}
