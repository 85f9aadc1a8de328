// Sets a report's sections and sentences on the page, one at a time, so that streaming and stored reports look alike.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { headingText, withCode } from "../lib/text.js";
import { chart } from "./chart.js";
import { Evidence, isDoubtful, secondOpinion } from "./evidence.js";

const ENDS_UNSPACED = /[\p{Script=Han}。！？：；”）]$/u;

export class Article {
  element = h("article.report");
  evidence = new Evidence();
  #nodes = new Map();
  #section;
  // The paragraph or list item that an inline sentence goes on in, and the sentence before it.
  #line;
  #previous;

  /** `onPick(sentence, citationId)` hears of a click on a sentence or on one of its marks. */
  constructor(onPick) {
    this.element.addEventListener("click", (event) => {
      const mark = event.target.closest("[data-citation]");
      const clicked = event.target.closest("[data-sentence], [data-row]");
      // A drag that selects text ends in a click too.
      if (!clicked || (!mark && !getSelection().isCollapsed)) return;
      // A run-in heading has no quote of its own, so it stands for the sentence that it opens.
      const { dataset } = (clicked.matches(".run-in") && clicked.nextElementSibling) || clicked;
      onPick(this.evidence.sentences.get(dataset.sentence ?? dataset.row), mark?.dataset.citation || undefined);
    });
  }

  /** Shows a stored report in place of whatever was there. */
  show(report) {
    this.evidence = new Evidence().add(report);
    this.element.replaceChildren();
    this.element.lang = report.language;
    this.#nodes.clear();
    for (const section of report.sections) {
      this.#addSection(section);
      for (const id of section.sentence_ids) this.#addSentence(this.evidence.sentences.get(id));
    }
    for (const each of report.charts) this.#addChart(each);
  }

  /** Adds the piece that an ANSWER event brings. */
  stream({ text, answer }) {
    if (answer.sentence) {
      this.evidence.add({ ...answer, sentences: [answer.sentence] });
      this.#addSentence(answer.sentence);
    } else if (answer.chart) {
      this.#addChart(answer.chart);
    } else if (answer.section_id) {
      const role = this.element.children.length ? "SECTION_ROLE_BODY" : "SECTION_ROLE_ANSWER";
      this.#addSection({ heading: headingText(text), role, parent_id: text.trim().startsWith("###") });
    }
  }

  nodeOf(sentenceId) {
    return this.#nodes.get(sentenceId);
  }

  /** Gives a class to these sentences, and takes it from all others. */
  flag(name, sentenceIds) {
    const flagged = new Set(sentenceIds);
    for (const [id, node] of this.#nodes) node.classList.toggle(name, flagged.has(id));
  }

  /** The sentences of which a range holds at least one character. */
  sentencesIn(range) {
    const overlaps = (node) => {
      const part = new Range();
      part.selectNodeContents(node);
      if (part.compareBoundaryPoints(Range.START_TO_START, range) < 0)
        part.setStart(range.startContainer, range.startOffset);
      if (part.compareBoundaryPoints(Range.END_TO_END, range) > 0) part.setEnd(range.endContainer, range.endOffset);
      return part.toString().trim();
    };
    const touched = [...this.#nodes].filter(([, node]) => range.intersectsNode(node) && overlaps(node));
    // A triple click on a paragraph that ends in a mark also takes the first letter of the next.
    if (touched.length > 1 && [...overlaps(touched.at(-1)[1])].length === 1) touched.pop();
    return touched.map(([id]) => id);
  }

  #addSection({ heading, role, parent_id: nested }) {
    const title = heading && h(nested ? "h3" : "h2", withCode(heading));
    this.#section = h(nested ? "section.nested" : "section", { "data-role": role }, title);
    this.#line = this.#previous = null;
    this.element.append(this.#section);
  }

  #addSentence(sentence) {
    if (!this.#section) this.#addSection({});
    const node = this.#place(sentence, this.#marks(sentence));
    node.classList.add("sentence");
    node.classList.toggle("doubtful", isDoubtful(sentence));
    node.dataset.sentence = sentence.id;
    this.#nodes.set(sentence.id, node);
    this.#previous = sentence;
  }

  #addChart(data) {
    let last = this.#nodes.get(data.after_sentence_id)?.closest("section > *");
    while (last?.nextElementSibling?.matches(".chart")) last = last.nextElementSibling;
    last?.after(chart(data));
  }

  #marks(sentence) {
    const firstQuotes = new Map(
      this.evidence
        .quotesOf(sentence)
        .toReversed()
        .map((quote) => [quote.source_id, quote]),
    );
    const cited = [...firstQuotes.values()].map((quote) => ({
      quote,
      source: this.evidence.sources.get(quote.source_id),
    }));
    const mark = (label, name, citation = "") =>
      h("button.mark", { "data-citation": citation, "aria-label": name, title: name }, label);
    const marks = cited
      .sort((a, b) => a.source.reference_number - b.source.reference_number)
      .map(({ quote, source: { reference_number: n, title } }) =>
        mark(String(n), t("report.mark", { n, title }), quote.id),
      );
    if (sentence.kind === "SENTENCE_KIND_INFERENCE") marks.push(mark("†", t("check.inference")));
    if (sentence.verification) {
      const outcome = secondOpinion(sentence);
      marks.push(mark({ confirmed: "✓", disputed: "≠", unsettled: "?" }[outcome], t(`check.${outcome}`)));
    }
    if (isDoubtful(sentence)) marks.push(mark("!", t(sentence.check.verdict)));
    // The word joiner keeps the marks on the line of the last word.
    return marks.length && h("span.marks", "\u2060", marks);
  }

  #place(sentence, marks) {
    const { layout, text } = sentence;
    const line = this.#line;
    this.#line = null;
    const subheading = this.#section.matches(".nested") ? "h4" : "h3";
    if (layout === "LAYOUT_SUBHEADING") return this.#section.appendChild(h(subheading, withCode(text), marks));
    if (layout === "LAYOUT_CODE")
      return this.#section.appendChild(h("div.code", h("pre", { tabindex: 0 }, h("code", text)), marks));
    if (layout === "LAYOUT_TABLE_HEADER" || layout === "LAYOUT_TABLE_ROW") return this.#addRow(sentence, marks);
    if (layout === "LAYOUT_INLINE" && line) {
      this.#line = line;
      line.append(ENDS_UNSPACED.test(this.#previous.text) ? "" : " ");
    } else {
      this.#line =
        layout === "LAYOUT_LIST_ITEM" ? this.#addItem(sentence) : this.#section.appendChild(h("p", { dir: "auto" }));
    }
    return this.#line.appendChild(
      h(layout === "LAYOUT_RUN_IN_HEADING" ? "strong.run-in" : "span", withCode(text), marks),
    );
  }

  #addItem({ step }) {
    const tag = step ? "ol" : "ul";
    const list = this.#section.lastElementChild?.matches(tag)
      ? this.#section.lastElementChild
      : this.#section.appendChild(h(tag));
    return list.appendChild(h("li", { value: step || null, dir: "auto" }));
  }

  #addRow({ layout, cells }, marks) {
    const header = layout === "LAYOUT_TABLE_HEADER";
    if (header || !this.#section.lastElementChild?.matches(".table"))
      this.#section.append(h("div.table", { tabindex: 0 }, h("table")));
    const cell = (text, index) =>
      h(header ? "th" : "td", { scope: header && "col" }, withCode(text), index === cells.length - 1 && marks);
    return this.#section.lastElementChild.firstChild.appendChild(h("tr", cells.map(cell)));
  }
}
