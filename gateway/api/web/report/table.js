// A table of a report, which can be sorted by any column, and the cells of one that was researched cell by cell.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { withCode } from "../lib/text.js";

const FIGURE = /^(\D*?)([-−]?\d{1,3}(?:,\d{3})+(?:\.\d+)?|[-−]?\d+(?:\.\d+)?)(\D*)$/;
const WITH_VALUE = ["CELL_STATE_FILLED", "CELL_STATE_DISPUTED", "CELL_STATE_GIVEN"];
const NEXT_ORDER = { none: "ascending", ascending: "descending", descending: "none" };
const collator = new Intl.Collator(undefined, { numeric: true });

export function hasValue(cell) {
  return WITH_VALUE.includes(cell.state);
}

/** A row of a ROW event, as the sentence that will print it. */
export function rowSentence(id, row) {
  const cells = [row.name, ...row.cells.map((cell) => t(cell.state, cell))];
  const citation_ids = [...new Set([...row.citation_ids, ...row.cells.flatMap((cell) => cell.citation_ids)])];
  return { id, layout: "LAYOUT_TABLE_ROW", cells, text: cells.join(" | "), citation_ids };
}

/** The row's name and each of its cells, in the shape of sentences. A name that has no quote is null. */
export function cellsOf(sentence, row, headings) {
  const name = { id: `${sentence.id}.0`, text: row.name, citation_ids: row.citation_ids, cell: {} };
  const shaped = (cell, index) => ({
    id: `${sentence.id}.${index + 1}`,
    text: `${[row.name, headings[index + 1]].filter(Boolean).join(" · ")}: ${sentence.cells[index + 1]}`,
    citation_ids: [...new Set([...cell.citation_ids, ...cell.contradicting_citation_ids])],
    confidence: cell.confidence,
    cell,
  });
  return [row.citation_ids.length ? name : null, ...row.cells.map(shaped)];
}

/** What a cell is sorted by: [number, unit], or [null, text]. An empty cell has null. */
export function sortKey(text, cell) {
  if (!text.trim() || (cell?.state && !hasValue(cell))) return null;
  if (typeof cell?.value === "number") return [cell.value, ""];
  const words = typeof cell?.value === "string" ? cell.value : text;
  const [, before, digits, after] = words.match(FIGURE) ?? [];
  if (!digits || /\p{L}/u.test(before)) return [null, words];
  return [Number(digits.replace("−", "-").replaceAll(",", "")), `${before}${after}`.trim().replace(/s$/, "")];
}

/** Figures come first, and are compared only with those of their own unit. */
function compareKeys([a, aWords], [b, bWords]) {
  return Number(a === null) - Number(b === null) || collator.compare(aWords, bWords) || a - b;
}

export class Table {
  #head = h("thead");
  #body = h("tbody");
  element = h("div.table", { tabindex: 0 }, h("table", this.#head, this.#body));
  headings = [];
  #rows = new Map();
  #column = 0;
  #order = "none";

  addHeader(headings, marks) {
    this.headings = headings;
    const cell = (text, index) =>
      h(
        "th",
        { scope: "col" },
        h(
          "button.sort",
          { title: t("table.sort"), onclick: () => this.#sortBy(index) },
          h("span", withCode(text)),
          icon("down"),
        ),
        index === headings.length - 1 && marks,
      );
    return this.#head.appendChild(h("tr", headings.map(cell)));
  }

  /** `place` is where the row stands while the table is not sorted. */
  addRow(cells, keys, place = this.#rows.size) {
    const row = h("tr", cells);
    this.#rows.set(row, { keys, place });
    let before = this.#body.lastElementChild;
    while (before && this.#compare(before, row) > 0) before = before.previousElementSibling;
    return this.#body.insertBefore(row, before ? before.nextSibling : this.#body.firstChild);
  }

  #sortBy(column) {
    this.#order = NEXT_ORDER[column === this.#column ? this.#order : "none"];
    this.#column = column;
    for (const cell of this.#head.rows[0].cells) cell.ariaSort = cell.cellIndex === column ? this.#order : null;
    this.#body.append(...[...this.#rows.keys()].sort((a, b) => this.#compare(a, b)));
  }

  #compare(one, other) {
    const [a, b] = [this.#rows.get(one), this.#rows.get(other)];
    if (this.#order === "none") return a.place - b.place;
    const [x, y] = [a.keys[this.#column], b.keys[this.#column]];
    const byKey = x && y ? compareKeys(x, y) * (this.#order === "ascending" ? 1 : -1) : Number(!x) - Number(!y);
    return byKey || a.place - b.place;
  }
}
