// A list of sources, each of which opens in the source panel.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { readableAddress } from "../lib/text.js";
import { emptyState } from "../lib/widgets.js";
import { standing } from "../source/standing.js";

function group(title, sources, onPick) {
  const row = (source) => {
    const words = h(
      "span.row-main",
      h("span.row-title", { dir: "auto" }, source.title),
      h("span.hint.address", readableAddress(source.uri)),
    );
    const number = source.reference_number && h("span.number", String(source.reference_number));
    return h("li", h("button.reference", { onclick: () => onPick(source) }, number, words, standing(source)));
  };
  return sources.length && h("section.references", h("h2.eyebrow", title), h("ul", sources.map(row)));
}

export function citedSources(sources, onPick) {
  const cited = sources
    .filter((source) => source.reference_number)
    .sort((a, b) => a.reference_number - b.reference_number);
  return group(t("report.references"), cited, onPick);
}

export function allSources(sources, onPick) {
  if (!sources.length) return emptyState("search", t("report.no_sources"), t("report.no_sources_text"));
  return [
    citedSources(sources, onPick),
    group(
      t("report.also_read"),
      sources.filter((source) => !source.reference_number),
      onPick,
    ),
  ];
}
