// The list of people, to search, sort and page through.

import { call, setup } from "../api.js";
import { button, counted, h, named } from "../dom.js";
import { spelled } from "../parts/details.js";
import { inFolders } from "../parts/files.js";
import { Screen, heading } from "../screen.js";

const PAGE = 25;
const TYPING_PAUSE = 120; // ms. A search reads every name, so it is not made for each letter.
const ORDERS = { name: "By name", newest: "Newest first", oldest: "Oldest first", expiry: "Soonest erased first" };

export class People extends Screen {
  // `page` is the answer to `page.query`, which lags behind `query` while a search is under way.
  state = { query: { text: "", order: "name", offset: 0 }, page: null };

  /** Coming back from a person, the list is as it was left. */
  async start(_, { query, visited, verdict }) {
    if (visited) this.set({ query: query ?? this.state.query, visited });
    await this.list({}, { verdict });
    if (visited && !this.signal.aborted) this.root.querySelector("[autofocus]")?.focus();
  }

  parting() {
    return { query: this.state.query };
  }

  refresh() {
    this.list({});
  }

  take(files) {
    if (inFolders(files)) this.go("folder", { files });
  }

  list(changes, { verdict = null, pause = 0 } = {}) {
    this.set({ query: { ...this.state.query, ...changes }, verdict });
    return this.look(async (signal) => {
      await new Promise((resolve) => setTimeout(resolve, pause));
      const search = (query) => call("POST", "people/search", { json: { ...query, limit: PAGE }, signal });
      let { query } = this.state;
      let page = await search(query);
      if (page.total && !page.people.length) {
        // Its people have been removed.
        query = { ...query, offset: PAGE * Math.floor((page.total - 1) / PAGE) };
        page = await search(query);
      }
      return { query, page: { ...page, query } };
    });
  }

  view({ query, page, visited, verdict }) {
    const oninput = (event) => this.list({ text: event.target.value, offset: 0 }, { pause: TYPING_PAUSE });
    const onchange = (event) => this.list({ order: event.target.value, offset: 0 });
    const box = {
      type: "search",
      placeholder: "Search by name",
      "aria-label": "Search by name",
      maxlength: setup.max_name,
      autocomplete: "off",
    };
    const shown = verdict?.tone === "bad" ? null : page; // It would be the answer to another question.
    const row = ({ id, name, scans, expires }) => {
      const facts = h("small", {}, counted(scans, "scan"), expires && `, until ${spelled(expires)}`);
      return h(
        "li",
        { key: id },
        h("a", { href: `#person/${id}`, autofocus: id === visited }, h("b", {}, named`${name}`), facts),
      );
    };
    return h(
      "div",
      { class: "narrow" },
      heading("People", h("span", { role: "status" }, shown ? summary(shown) : "\u00a0")),
      h(
        "div",
        { class: "finding" },
        h("input", { value: query.text, oninput, ...box }),
        h(
          "select",
          { value: query.order, onchange, "aria-label": "Order" },
          Object.entries(ORDERS).map(([value, label]) => h("option", { value }, label)),
        ),
      ),
      this.status(),
      verdict?.tone === "bad" && button("Try again", () => this.refresh(), { class: "primary" }),
      shown?.total > 0 && h("ul", { class: "people card" }, shown.people.map(row)),
      shown?.total > PAGE && this.#pager(shown),
    );
  }

  #pager({ query: { offset }, people, next }) {
    return h(
      "div",
      { class: "spread pager" },
      button("Previous", () => this.list({ offset: Math.max(offset - PAGE, 0) }), { idle: !offset }),
      `${(offset + 1).toLocaleString()} to ${(offset + people.length).toLocaleString()}`,
      button("Next", () => this.list({ offset: next }), { idle: next === null }),
    );
  }
}

function summary({ total, query }) {
  if (query.text.trim()) return total ? `${counted(total, "person", "people")} found.` : "Nobody has a name like that.";
  return total
    ? `${counted(total, "person is", "people are")} enrolled.`
    : "Nobody is enrolled yet. Start under Enrol.";
}
