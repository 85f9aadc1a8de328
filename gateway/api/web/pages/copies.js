// Finds the stored documents of which chosen files may be newer copies, and asks what to do with them.

import { listAll, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { readableAddress, webAddress } from "../lib/text.js";
import { dialog, field, select } from "../lib/widgets.js";

/** A browser tells only the part of a file's path that was picked, so one path may be the end of the other. */
function mayBeSame(name, uri) {
  const [one, other] = [`/${name}`, `/${readableAddress(uri)}`];
  return one.endsWith(other) || other.endsWith(one);
}

function lastPart(name) {
  return name.slice(name.lastIndexOf("/") + 1);
}

/** Resolves to the files, each with the name to store it under; or to null if the user cancels. */
export async function withStoredNames(base, files) {
  const uris = (await listAll(path`knowledge-bases/${base}/documents`, "documents")).map(({ uri }) => uri);
  const [stored, chosen] = [new Set(uris), new Set(files.map(({ name }) => name))];
  const others = uris.filter((uri) => !chosen.has(uri) && !webAddress(uri));
  const byName = Map.groupBy(others, (uri) => lastPart(readableAddress(uri)));
  const pickers = new Map();
  for (const { name } of files.filter((each) => !stored.has(each.name))) {
    const namesakes = byName.get(lastPart(name)) ?? [];
    const older = namesakes.filter((uri) => mayBeSame(name, uri));
    if (!older.length) continue;
    // No two files replace the same document.
    byName.set(
      lastPart(name),
      namesakes.filter((uri) => !older.includes(uri)),
    );
    const choices = older.map((uri) => [uri, t("upload.replace", { name: readableAddress(uri) })]);
    pickers.set(name, select([...choices, [name, t("upload.keep_both")]], older.length > 1 ? name : older[0]));
  }
  const body = [h("p.muted", t("upload.copies_text")), [...pickers].map(([name, picker]) => field(name, picker))];
  if (pickers.size && !(await dialog({ title: t("upload.copies"), body, confirm: t("common.continue") }))) return null;
  return files.map(({ name, file }) => ({ name: pickers.get(name)?.value ?? name, file }));
}
