// The research as its tree of questions: what is asked, searched and found, and which parts came later.

import { fill, h } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { withCode } from "../lib/text.js";
import { describeSearch } from "./timeline.js";

// From here up, the server counts a sub-question as answered.
const ANSWERED = 0.5;

class Part {
  children = h("ol");
  #tick = h("span.tick", { role: "img" });
  #counts = h("summary.hint");
  #searches = h("ul");
  #gaps = h("ul");
  #record = h("details", { hidden: true }, this.#counts, this.#searches, this.#gaps);
  #now = h("p.hint.now", { dir: "auto" });
  #totals = { search: 0, passage: 0, found: 0 };
  #score;
  #working = true;

  constructor(question, isAdded) {
    const words = h("p", { dir: "auto" }, withCode(question), isAdded && h("span.added", t("plan.added")));
    this.element = h("li", this.#tick, h("div", words, this.#now, this.#record, this.children));
    this.#draw();
  }

  searched(search) {
    const [query, outcome] = describeSearch(search);
    this.#totals.search++;
    this.#totals.passage += search.passages;
    this.#searches.append(h("li.hint", { dir: "auto" }, h("q", query), ` ${outcome}`));
    fill(this.#now, icon("search"), h("span", query));
    this.#draw();
  }

  read({ coverage: { score, gaps }, new_findings }) {
    this.#score = Math.max(score, this.#score ?? 0);
    this.#totals.found += new_findings;
    const missing = gaps.map((gap) => h("li.hint", { dir: "auto" }, t("plan.gap", { gap })));
    fill(this.#gaps, missing);
    this.#draw();
  }

  settle() {
    this.#working = false;
    this.#draw();
  }

  #draw() {
    const settled = this.#score === undefined ? "pending" : this.#score > 0 ? "partly" : "open";
    const state = this.#score >= ANSWERED ? "answered" : this.#working ? "working" : settled;
    const totals = Object.entries(this.#totals).filter(([, n]) => n);
    this.element.dataset.state = state;
    this.#tick.ariaLabel = this.#tick.title = t(`plan.${state}`);
    fill(this.#tick, state === "answered" && icon("check"));
    fill(this.#counts, totals.map(([noun, n]) => count(noun, n).replace(" ", "\u00a0")).join(", "), icon("down"));
    this.#record.hidden = !totals.length;
    this.#now.hidden = !this.#working || !this.#totals.search;
  }
}

export class PlanView {
  #list = h("ol.plan");
  element = h("section", { hidden: true }, h("h2.eyebrow", t("plan.title")), this.#list);
  #parts = new Map();
  #outline = [];

  apply({ plan, search, thought, progress, finished }) {
    if (plan) this.#grow(plan);
    if (search) this.#partOf(search.query.sub_question_id)?.searched(search);
    if (thought?.coverage) this.#partOf(thought.coverage.sub_question_id)?.read(thought);
    if (!finished && progress?.stage !== "STAGE_REPORTING") return;
    // A section is written once its own questions are researched; the report, once all are.
    const sections = this.#outline.filter(({ id }) => progress?.section_ids.includes(id));
    const ids = sections.length ? sections.flatMap((section) => section.sub_question_ids) : [...this.#parts.keys()];
    const done = ids.map((id) => this.#parts.get(id)?.element);
    for (const part of this.#parts.values()) if (done.some((each) => each?.contains(part.element))) part.settle();
  }

  /** The plan is sent whole each time, and only grows. */
  #grow({ sub_questions, outline }) {
    const isRevision = this.#parts.size > 0;
    for (const { id, question, parent_id } of sub_questions.filter((each) => !this.#parts.has(each.id))) {
      this.#parts.set(id, new Part(question, isRevision));
      (this.#parts.get(parent_id)?.children ?? this.#list).append(this.#parts.get(id).element);
    }
    this.#outline = outline;
    this.element.hidden = !this.#parts.size;
  }

  /** Work that the plan does not list, such as a chain of hops, has an id that goes on from its part's. */
  #partOf(id) {
    if (!id) return this.#parts.values().next().value;
    return this.#parts.get(id) ?? this.#parts.get(id.split(".")[0]);
  }
}
