// Sends chosen or dropped files and folders to a knowledge base.

import { messageOf, path, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { isWanted, MAX_FILE_BYTES } from "../lib/wanted.js";
import { toast } from "../lib/widgets.js";
import { withStoredNames } from "./copies.js";

const AT_ONCE = 3;
const MOST_NAMED = 20;

export function documentRoute(base, name) {
  return path`knowledge-bases/${base}/documents/${name}`;
}

async function filesUnder(entry) {
  if (entry.isFile)
    return [{ name: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader();
  const found = [];
  // A folder's entries come in batches, and an empty one ends them.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(await Promise.all(batch.map(filesUnder)));
  }
  return found.flat(2);
}

async function droppedFiles({ items }) {
  const reading = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? filesUnder(entry) : { name: file.name, file };
    });
  return (await Promise.all(reading)).flat();
}

/** Resolves to why the file is not searchable, or to "". */
async function upload(base, { name, file }) {
  if (file.size > MAX_FILE_BYTES) return t("upload.too_large", { name });
  try {
    return (await (await send("PUT", documentRoute(base, name), { body: file })).json()).document.problem;
  } catch (error) {
    return `${name}: ${messageOf(error)}`;
  }
}

export function uploader(base, onUploaded, signal) {
  const [status, problems] = [h("div.upload-status", { role: "status" }), h("ul.upload-problems")];
  const sendAll = async (found) => {
    const [wanted, skipped] = [[], []];
    for (const one of found) ((await isWanted(one)) ? wanted : skipped).push(one);
    const files = await withStoredNames(base, wanted);
    if (!files) return;
    const progress = h("progress", { max: files.length, value: 0, "aria-label": t("upload.sending") });
    const waiting = files.values();
    // Uploads go on while the user looks at other pages, but not once the tab is closed.
    const warn = (event) => event.preventDefault();
    let stored = 0;
    const work = async () => {
      for (const file of waiting) {
        const problem = await upload(base, file);
        if (problem) problems.append(h("li.problem", icon("alert"), problem));
        else stored++;
        progress.value++;
      }
    };
    problems.replaceChildren();
    fill(status, t("upload.sending"), progress);
    addEventListener("beforeunload", warn);
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    removeEventListener("beforeunload", warn);
    const names = skipped.slice(0, MOST_NAMED).map(({ name }) => name);
    if (skipped.length > MOST_NAMED) names.push("…");
    const outcome = [
      t("upload.done", { documents: count("document", stored) }),
      skipped.length && t("upload.skipped", { n: skipped.length, names: names.join(", ") }),
    ];
    if (signal.aborted) return toast(outcome[0]);
    await onUploaded();
    fill(status, outcome.filter(Boolean).join(" "));
  };
  const accept = (finding) => finding.then(sendAll).catch((error) => toast(messageOf(error)));
  const picker = (label, properties) => {
    const onchange = () => {
      accept(Promise.resolve([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }))));
      input.value = "";
    };
    const input = h("input.unseen", { type: "file", onchange, ...properties });
    return h("label.button", input, label);
  };
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type === "drop") accept(droppedFiles(event.dataTransfer));
  };
  const zone = h(
    "div.dropzone",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    h("span.empty-icon", icon("upload")),
    h("strong", t("upload.title")),
    h("p.hint", t("upload.formats")),
    h(
      "div.buttons",
      picker(t("upload.files"), { multiple: true }),
      picker(t("upload.folder"), { webkitdirectory: true }),
    ),
  );
  return h("section.uploader", zone, status, problems);
}
