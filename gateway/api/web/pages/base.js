// One knowledge base: its documents, and a place to drop more.

import { get, path, send } from "../lib/api.js";
import { fill, h, setTitle } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { readableAddress } from "../lib/text.js";
import { confirmDeletion, iconButton, pagedList } from "../lib/widgets.js";
import { tierBadge } from "../source/standing.js";
import { sizeOf } from "./library.js";
import { documentRoute, uploader } from "./upload.js";

function documentRow(name, stored, refresh) {
  const remove = async () => {
    const work = () => send("DELETE", documentRoute(name, stored.uri));
    if (await confirmDeletion(t("base.remove_title", { name: stored.title }), t("base.delete_text"), work)) refresh();
  };
  const facts = stored.problem
    ? h("span.problem", stored.problem)
    : h("span.hint", `${readableAddress(stored.uri)} · ${count("passage", stored.passage_count)}`);
  return h(
    "li",
    icon(stored.problem ? "alert" : "file"),
    h("div.row-main", h("span.row-title", { dir: "auto" }, stored.title || stored.uri), facts),
    iconButton("trash", t("base.remove", { name: stored.title }), remove),
  );
}

export async function basePage(main, { id: name }, signal) {
  setTitle(name);
  const [facts, documents] = [h("p.muted.base-facts"), h("div")];
  const load = async (page_token) => {
    const page = await get(path`knowledge-bases/${name}/documents`, { page_token }, signal);
    return [page.documents.map((stored) => documentRow(name, stored, refresh)), page.next_page_token];
  };
  const refresh = async () => {
    const { knowledge_base: base } = await get(path`knowledge-bases/${name}`, {}, signal);
    fill(documents, await pagedList(load, null));
    fill(facts, tierBadge(base.tier), [base.description, sizeOf(base)].filter(Boolean).join(" · "));
  };
  const remove = async () => {
    const work = () => send("DELETE", path`knowledge-bases/${name}`);
    if (await confirmDeletion(t("base.remove_title", { name }), t("base.delete_text"), work))
      location.hash = link.library();
  };
  await refresh();
  const heading = h(
    "header.page-heading",
    h("div", h("a.eyebrow", { href: link.library() }, t("nav.library")), h("h1", name), facts),
    h(
      "div.buttons",
      iconButton("trash", t("base.delete"), remove),
      h(
        "a.button.primary",
        { href: `${link.ask()}?${new URLSearchParams({ base: name })}` },
        t("base.ask"),
        icon("arrow"),
      ),
    ),
  );
  fill(main, h("div.page", heading, uploader(name, refresh, signal), documents));
}
