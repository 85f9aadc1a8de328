// A report on the page: the stored one, or until then the sections and rows that are ready.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { headingText, withCode } from "../lib/text.js";
import { chart } from "./chart.js";
import { contentsOf } from "./contents.js";
import { bestQuote, Evidence, isDoubtful } from "./evidence.js";
import { marksOf } from "./marks.js";
import { Section } from "./section.js";
import { cellsOf, hasValue, rowSentence, sortKey } from "./table.js";

export class Article {
  element = h("article.report");
  evidence = new Evidence();
  #nodes = new Map();
  #sections = new Map();
  #outline = [];
  #hasDrafts = false;

  /** `onPick(sentence, citationId)` hears of a click on a sentence, on a cell or on one of their marks. */
  constructor(onPick) {
    this.element.addEventListener("click", (event) => {
      const target = /** @type {HTMLElement} */ (event.target);
      const mark = target.closest("[data-citation]");
      const clicked = target.closest("[data-sentence], [data-row]");
      // A drag that selects text ends in a click too.
      if (!clicked || target.closest(".sort") || (!mark && !getSelection().isCollapsed)) return;
      // A run-in heading has no quote of its own, so it stands for the sentence that it opens.
      const node = (clicked.matches(".run-in") && clicked.nextElementSibling) || clicked;
      const sentence = this.evidence.sentences.get(node.getAttribute("data-sentence") ?? node.getAttribute("data-row"));
      const words = sentence.cells?.[target.closest("td")?.cellIndex];
      const stating = words && bestQuote(this.evidence.quotesOf(sentence), words);
      onPick(sentence, mark?.getAttribute("data-citation") || stating?.id);
    });
  }

  /** Shows a stored report in place of whatever was there. */
  show(report) {
    this.evidence = new Evidence().add(report);
    this.element.replaceChildren();
    this.element.lang = report.language;
    this.#nodes.clear();
    this.#sections.clear();
    const rows = new Map(report.table?.rows.map((row) => [row.sentence_id, row]));
    for (const each of report.sections) {
      const section = this.#section(each);
      for (const id of each.sentence_ids) this.#add(section, this.evidence.sentences.get(id), rows.get(id));
    }
    for (const each of report.charts) this.#addChart(each);
    const contents = contentsOf(this.element);
    const opening = this.element.querySelector("[data-role$=ANSWER]");
    if (contents) this.element.insertBefore(contents, opening ? opening.nextSibling : this.element.firstChild);
  }

  /** Adds what an event brings. One whose source has been deleted may bring nothing. */
  stream({ text, plan, section, row, answer }) {
    if (plan) [this.#outline, this.element.lang] = [plan.outline, plan.language];
    if (section?.sentence) this.#streamSentence(this.#draftSection(section.section), section);
    if (row?.row) this.#streamRow(row);
    // ANSWER events repeat the sections. They are all that an older run has, if it was stopped while it wrote.
    if (!answer?.section_id || this.#hasDrafts) return;
    const role = this.#sections.size ? "SECTION_ROLE_BODY" : "SECTION_ROLE_ANSWER";
    const heading = answer.sentence || answer.chart ? "" : headingText(text);
    const own = this.#section({ id: answer.section_id, heading, role, parent_id: text.trim().startsWith("###") });
    if (answer.sentence) this.#streamSentence(own, answer);
    if (answer.chart) this.#addChart(answer.chart);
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
    const touched = [...this.#nodes].filter(
      ([, node]) => node.matches(".sentence") && range.intersectsNode(node) && overlaps(node),
    );
    // A triple click on a paragraph that ends in a mark also takes the first letter of the next.
    if (touched.length > 1 && [...overlaps(touched.at(-1)[1])].length === 1) touched.pop();
    return touched.map(([id]) => id);
  }

  /** The section of that id, which is made if it is new. */
  #section(head, rank = this.#sections.size) {
    if (!this.#sections.has(head.id)) {
      const section = new Section(head, rank);
      const later = [...this.#sections.values()].filter((each) => each.rank > rank).sort((a, b) => a.rank - b.rank);
      this.element.insertBefore(section.element, later[0]?.element ?? null);
      this.#sections.set(head.id, section);
    }
    return this.#sections.get(head.id);
  }

  /** Sections are written side by side, and each takes its place in the outline. */
  #draftSection(head) {
    this.#hasDrafts = true;
    const parent = this.#outline.find(({ id }) => id === head.parent_id);
    if (parent) this.#draftSection({ ...parent, role: "SECTION_ROLE_BODY" });
    const place = this.#outline.findIndex(({ id }) => id === head.id);
    return this.#section(head, head.role === "SECTION_ROLE_ANSWER" ? -1 : place < 0 ? Number.MAX_VALUE : place);
  }

  #streamSentence(section, { sentence, citations, sources }) {
    if (this.#nodes.has(sentence.id)) return;
    this.evidence.add({ sentences: [sentence], citations, sources });
    this.#add(section, sentence);
  }

  #streamRow({ row, index, columns, citations, sources }) {
    const list = this.#outline.find((each) => each.kind === "SECTION_KIND_LIST" && `${each.columns}` === `${columns}`);
    const head = { ...(list ?? { id: `rows/${columns}` }), role: "SECTION_ROLE_BODY" };
    const [section, sentence] = [this.#draftSection(head), rowSentence(`${head.id}/row/${index}`, row)];
    if (this.#nodes.has(sentence.id)) return;
    if (!section.table().headings.length) section.table().addHeader([t("table.name"), ...columns]);
    this.evidence.add({ sentences: [sentence], citations, sources });
    this.#add(section, sentence, row, index);
  }

  /** `row` is what was researched for a row of the report's table. */
  #add(section, sentence, row, place) {
    const node =
      sentence.layout === "LAYOUT_TABLE_ROW"
        ? this.#addRow(section.table(), sentence, row, place)
        : section.add(sentence, marksOf(sentence, this.evidence));
    node.classList.add("sentence");
    node.classList.toggle("doubtful", isDoubtful(sentence));
    if (sentence.note) node.dataset.note = sentence.note.kind;
    this.#register(sentence, node);
  }

  #addRow(table, sentence, row, place) {
    const cells = row ? cellsOf(sentence, row, table.headings) : [];
    const marks = marksOf(row ? { ...sentence, citation_ids: [] } : sentence, this.evidence);
    const cellNode = (text, index) => {
      const [own, last] = [cells[index], index === sentence.cells.length - 1];
      const node = h("td", withCode(text), own && marksOf(own, this.evidence), last && marks);
      node.classList.toggle("blank", Boolean(own?.cell.state) && !hasValue(own.cell));
      return own ? this.#register(own, node) : node;
    };
    this.evidence.add({ sentences: cells.filter(Boolean) });
    const keys = sentence.cells.map((text, index) => sortKey(text, cells[index]?.cell));
    return table.addRow(sentence.cells.map(cellNode), keys, place);
  }

  #register({ id }, node) {
    node.dataset.sentence = id;
    this.#nodes.set(id, node);
    return node;
  }

  #addChart(data) {
    let last = this.#nodes.get(data.after_sentence_id)?.closest("section > *");
    while (last?.nextElementSibling?.matches(".chart")) last = last.nextElementSibling;
    const points = data.points.map((point) => ({
      ...point,
      citation_id: bestQuote(this.evidence.quotesOf(point), point.text)?.id,
    }));
    last?.after(chart({ ...data, points }));
  }
}
