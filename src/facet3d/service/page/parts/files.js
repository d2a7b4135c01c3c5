// Choosing and dropping files. Each reaches a screen as { file, path }, with the folders that it came in.

import { call, setup } from "../api.js";
import { button, byId, h } from "../dom.js";

export const chooseFiles = () => byId("file-chooser").click();
export const chooseFolder = () => byId("folder-chooser").click();

export const inFolders = (files) => files.some(({ path }) => path.includes("/"));

/** Gives files to the screen that was on show when they were chosen or dropped. */
export function watchFiles(current) {
  for (const input of [byId("file-chooser"), byId("folder-chooser")]) {
    input.onchange = () => {
      const files = [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
      input.value = "";
      if (files.length) current().take(files);
    };
  }
  const ifFiles = (handle) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // Or the browser would leave the page to open the file.
    document.body.classList.toggle("dragging", event.type === "dragover");
    handle?.(event);
  };
  const drop = async ({ dataTransfer }) => {
    if (document.querySelector("dialog")) return;
    const screen = current();
    const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
    screen.take((await Promise.all(items.map(dropped))).flat());
  };
  addEventListener("dragover", ifFiles());
  addEventListener("dragleave", ifFiles());
  addEventListener("drop", ifFiles(drop));
}

function dropped(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? filesIn(entry) : { file, path: file.name };
}

/** What cannot be opened comes without a `file`, and is refused like any other bad scan. */
async function filesIn(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), path }];
    const [reader, entries] = [entry.createReader(), []];
    for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;) entries.push(...some);
    return (await Promise.all(entries.map(filesIn))).flat();
  } catch {
    return [{ path }];
  }
}

export function dropArea(buttons, advice) {
  return h("div", { class: "drop" }, h("p", {}, buttons, h("span", {}, "or drop here")), h("small", {}, advice));
}

export function samples(screen) {
  const offer = ({ label, file: name }, number) =>
    button(label, () =>
      screen.look(async (signal) => {
        const content = await call("GET", `samples/${number}`, { signal, read: "blob" });
        screen.take([{ file: new File([content], name), path: name }]);
      }),
    );
  return setup.samples.length > 0 && h("div", { class: "samples" }, "Or try a sample:", setup.samples.map(offer));
}
