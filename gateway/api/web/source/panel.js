// The panel that shows what a sentence rests on.

import { messageOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { day, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { readableAddress, webAddress, withCode } from "../lib/text.js";
import { iconButton, skeleton } from "../lib/widgets.js";
import { bestQuote, isDoubtful, secondOpinion, statedBy } from "../report/evidence.js";
import { hasValue } from "../report/table.js";
import { snapshotView } from "./snapshot.js";
import { standing } from "./standing.js";

function verdictLine(sentence) {
  const { verdict, method, remedy } = sentence.check;
  const doubtful = isDoubtful(sentence);
  const inferred = sentence.kind === "SENTENCE_KIND_INFERENCE" && t("check.inference");
  const words = doubtful ? [t(verdict)] : [inferred || t(method), t(remedy)];
  return h(
    `p.verdict.${doubtful ? "doubtful" : "sound"}`,
    icon(doubtful ? "alert" : "check"),
    h("span", words.join(" ")),
  );
}

/** A cell that has quotes but no value says why; one with a value, how far it can be relied on. */
function cellLines({ state, confidence }) {
  return [
    state === "CELL_STATE_DISPUTED" && h("p.verdict.disputed", icon("alert"), t("check.disputed")),
    hasValue({ state }) && confidence && h("p.hint", t("confidence.of_cell", { score: confidence.score.toFixed(2) })),
    confidence?.reason && h("p.hint", { dir: "auto" }, confidence.reason),
  ];
}

function whyNoQuote(sentence) {
  if (sentence.cell) return sentence.confidence?.reason || t("source.no_cell");
  if (isDoubtful(sentence)) return t("source.none");
  if (sentence.layout === "LAYOUT_TABLE_ROW") return t("source.no_row");
  return t(sentence.check?.method === "CHECK_METHOD_RECORD" ? "source.record" : "source.connective");
}

function confidenceLine({ score, reason }) {
  return h(
    "details.sentence-confidence.hint",
    h("summary", t("confidence.of", { score: score.toFixed(2) }), h("span.why", t("confidence.why"), icon("down"))),
    h("p", t("confidence.alone")),
    h("p", { dir: "auto" }, reason),
  );
}

function sourceCard(source, citation) {
  const href = webAddress(source.uri, citation?.anchor);
  const address = h("span.address", readableAddress(source.uri));
  const reasons = [
    ...source.tier_reasons,
    source.snapshot_time && t("source.stored", { day: day(source.snapshot_time) }),
  ];
  return h(
    "div.source-card",
    h(
      "h3",
      { dir: "auto" },
      source.reference_number && h("span.number", String(source.reference_number)),
      h("span", source.title),
    ),
    href
      ? h("a.origin", { href, target: "_blank", rel: "noopener noreferrer" }, address, icon("external"))
      : h("span.origin", address),
    source.deleted && h("p.hint", t("source.deleted")),
    h(
      "details",
      h("summary", standing(source, citation?.page), h("span.why", t("source.why"), icon("down"))),
      h(
        "ul",
        [source.authors.join(", "), ...reasons].filter(Boolean).map((line) => h("li", line)),
      ),
    ),
  );
}

export class SourcePanel {
  element = h("aside.source-panel", { hidden: true, tabindex: -1, "aria-label": t("source.title") });
  #evidence;
  #sentence;
  #opener;

  /** `onChange(sentence)` hears which sentence is shown, if any; `footer(sentence)` gives what can be done with it. */
  constructor({ onChange, footer }) {
    this.onChange = onChange;
    this.footer = footer;
    this.element.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && this.#sentence && !event.altKey && !event.metaKey && !event.shiftKey) this.#step(step);
    });
  }

  get sentence() {
    return this.#sentence;
  }

  showSentence(evidence, sentence, citationId = "") {
    this.#evidence = evidence;
    const quotes = evidence.quotesOf(sentence);
    const citation = evidence.citations.get(citationId) ?? bestQuote(quotes, statedBy(sentence));
    const tab = (quote, index) => {
      const properties = {
        "aria-pressed": String(quote === citation),
        onclick: () => this.showSentence(evidence, sentence, quote.id),
      };
      const disagrees = sentence.cell?.contradicting_citation_ids?.includes(quote.id);
      return h("button.chip", properties, t(disagrees ? "source.other_quote" : "source.quote", { n: index + 1 }));
    };
    const premise = (id) =>
      h(
        "li",
        h(
          "button",
          { onclick: () => this.showSentence(evidence, evidence.sentences.get(id)) },
          withCode(evidence.sentences.get(id).text),
        ),
      );
    const premises = (sentence.premise_ids ?? []).filter((id) => evidence.sentences.has(id));
    const claim = h(
      "div.claim",
      h(
        "p.claim-text",
        { dir: "auto" },
        sentence.layout === "LAYOUT_CODE" ? h("code", sentence.text) : withCode(sentence.text),
      ),
      sentence.check && (citation || isDoubtful(sentence)) && verdictLine(sentence),
      citation &&
        (sentence.cell ? cellLines(sentence.cell) : sentence.confidence && confidenceLine(sentence.confidence)),
      sentence.verification && this.#secondOpinion(sentence),
      sentence.formulas?.map((formula) => h("p.hint", t("check.formula"), h("code", formula))),
      premises.length && h("ul.premises", { "aria-label": t("graph.premises") }, premises.map(premise)),
      quotes.length > 1 && h("div.quote-tabs", quotes.map(tab)),
    );
    const body = citation
      ? this.#source(evidence.sources.get(citation.source_id), citation)
      : h("p.no-source", whyNoQuote(sentence));
    this.#open(sentence, claim, body, this.footer(sentence));
  }

  showSource(source, citation) {
    this.#open(null, this.#source(source, citation));
  }

  close() {
    if (this.element.hidden) return;
    const hadFocus = this.element.contains(document.activeElement);
    const mark = this.#sentence && document.querySelector(".report .current .mark");
    this.element.hidden = true;
    this.onChange((this.#sentence = null));
    if (hadFocus) (mark?.checkVisibility() ? mark : this.#opener)?.focus({ preventScroll: true });
  }

  #open(sentence, ...parts) {
    if (!this.element.contains(document.activeElement)) this.#opener = document.activeElement;
    const bar = h(
      "header",
      h("h2.eyebrow", t("source.title")),
      sentence && [
        iconButton("up", t("source.previous"), () => this.#step(-1)),
        iconButton("down", t("source.next"), () => this.#step(1)),
      ],
      iconButton("close", t("common.close"), () => this.close()),
    );
    fill(this.element, bar, parts).hidden = false;
    this.element.focus({ preventScroll: true });
    this.onChange((this.#sentence = sentence));
  }

  #secondOpinion(sentence) {
    const [outcome, { quote }] = [secondOpinion(sentence), sentence.verification];
    const source = outcome !== "unsettled" && this.#evidence.sources.get(quote?.source_id);
    const read =
      source &&
      h("button.hint", { onclick: () => this.showSource(source, { ...quote, quote: quote.text }) }, t("check.read"));
    return h(
      `p.verdict.${outcome}`,
      icon(outcome === "confirmed" ? "check" : "alert"),
      h("span", t(`check.${outcome}`)),
      read,
    );
  }

  #step(direction) {
    const next = this.#evidence.citedNeighbour(this.#sentence, direction);
    if (next) this.showSentence(this.#evidence, next);
  }

  #source(source, citation) {
    const scroller = h(
      "div.snapshot-scroller",
      { tabindex: 0, role: "region", "aria-label": t("source.text") },
      skeleton(),
    );
    const quoteAlone = (cause) =>
      fill(scroller, h("div.snapshot", h("p.problem", cause), citation && h("div.prose", h("mark", citation.quote))));
    const show = ({ element, matches }) => {
      if (!matches) return quoteAlone(t("source.mismatch"));
      const marks = [...fill(scroller, element).querySelectorAll("mark")].filter((mark) => mark.offsetHeight);
      if (!marks.length) return;
      const { top } = marks[0].getBoundingClientRect();
      const room = scroller.clientHeight - (marks.at(-1).getBoundingClientRect().bottom - top);
      scroller.scrollTop += top - scroller.getBoundingClientRect().top - Math.max(24, room * 0.4);
    };
    snapshotView(source.id, citation).then(show, (error) => quoteAlone(messageOf(error)));
    return [sourceCard(source, citation), scroller];
  }
}
