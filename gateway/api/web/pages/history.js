// Past runs, the newest first.

import { get, path, send } from "../lib/api.js";
import { fill, h, setTitle } from "../lib/dom.js";
import { moment, t } from "../lib/i18n.js";
import { link } from "../lib/routes.js";
import { confirmDeletion, emptyState, iconButton, pagedList } from "../lib/widgets.js";

const REFRESH_MS = 2000;

export function stateBadge(state) {
  return h("span.state", { "data-state": state }, t(state));
}

export function scopeOf({ scope }) {
  const bases = scope?.knowledge_bases ?? [];
  const web = scope?.web ?? !(bases.length || scope?.urls?.length);
  return [web && t("ask.web"), ...bases].filter(Boolean).join(", ");
}

export function deleteRun(run) {
  return confirmDeletion(t("history.delete_title"), t("history.delete_text"), () =>
    send("DELETE", path`runs/${run.id}`),
  );
}

export function runRow(run, onDeleted) {
  const facts = [moment(run.create_time), t(run.request.depth), scopeOf(run.request)].filter(Boolean).join(" · ");
  const remove = async () => (await deleteRun(run)) && onDeleted();
  return h(
    "li",
    { "data-unfinished": !run.end_time && run.id, "data-run-state": run.state },
    h(
      "a.row-main",
      { href: link.run(run.id) },
      h("span.row-title", { dir: "auto" }, run.request.question),
      h("span.hint", facts),
    ),
    stateBadge(run.state),
    onDeleted && h("span.row-action", run.end_time && iconButton("trash", t("history.delete"), remove)),
  );
}

/** Draws the rows of unfinished runs anew when their state changes. One call at a time, and none while unseen. */
export function keepFresh(list, signal, onDeleted) {
  const refresh = async () => {
    for (const row of document.hidden ? [] : list.querySelectorAll("[data-unfinished]")) {
      try {
        const { run } = await get(path`runs/${row.dataset.unfinished}`, {}, signal);
        if (run.state !== row.dataset.runState) row.replaceWith(runRow(run, onDeleted));
      } catch (error) {
        if (error.status === 401) return;
        if (error.status !== 404) break;
        row.remove();
      }
    }
    if (list.isConnected) setTimeout(refresh, REFRESH_MS);
  };
  setTimeout(refresh, REFRESH_MS);
  return list;
}

export async function historyPage(main, route, signal) {
  setTitle(t("nav.history"));
  const redraw = () => historyPage(main, route, signal);
  const load = async (page_token) => {
    const { runs, next_page_token } = await get("runs", { page_token }, signal);
    const rows = runs.map((run) => runRow(run, redraw));
    return [rows, next_page_token];
  };
  const ask = h("a.button.primary", { href: link.ask() }, t("history.first"));
  const list = await pagedList(load, emptyState("clock", t("history.empty"), t("history.empty_text"), ask));
  keepFresh(list, signal, redraw);
  fill(
    main,
    h("div.page", h("header.page-heading", h("div", h("h1", t("nav.history")), h("p.muted", t("history.lede")))), list),
  );
}
