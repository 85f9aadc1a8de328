// The marks after a sentence or a cell: its sources, and how it stands.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { bestQuote, isDoubtful, secondOpinion, statedBy } from "./evidence.js";

function mark(label, name, citation = "") {
  return h("button.mark", { "data-citation": citation, "aria-label": name, title: name }, label);
}

/** Sources are numbered only when the report is finished. */
function sourceMark({ quote, source: { reference_number: n, title } }) {
  return n ? mark(String(n), t("report.mark", { n, title }), quote.id) : mark("•", title, quote.id);
}

export function marksOf(sentence, evidence) {
  const marks = [...Map.groupBy(evidence.quotesOf(sentence), (quote) => quote.source_id)]
    .map(([id, quotes]) => ({ quote: bestQuote(quotes, statedBy(sentence)), source: evidence.sources.get(id) }))
    .sort((a, b) => a.source.reference_number - b.source.reference_number)
    .map(sourceMark);
  if (sentence.kind === "SENTENCE_KIND_INFERENCE") marks.push(mark("†", t("check.inference")));
  if (sentence.verification) {
    const outcome = secondOpinion(sentence);
    marks.push(mark({ confirmed: "✓", disputed: "≠", unsettled: "?" }[outcome], t(`check.${outcome}`)));
  }
  if (isDoubtful(sentence)) marks.push(mark("!", t(sentence.check.verdict)));
  // The word joiner keeps the marks on the line of the last word.
  return marks.length && h("span.marks", "\u2060", marks);
}
