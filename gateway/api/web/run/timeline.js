// What a run has done, as it does it. The list follows its end unless the reader has scrolled up.

import { h } from "../lib/dom.js";
import { clock, count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { headingText, withCode } from "../lib/text.js";

const NEAR_END_PX = 24;

/** [what was searched for, what it found] */
export function describeSearch({ query, passages, sources }) {
  const found = { passages: count("passage", passages), sources: count("source", sources) };
  return [query.read ? t("timeline.read_on") : query.query, t(sources ? "timeline.found" : "timeline.nothing", found)];
}

export class Timeline {
  #list = h("ol");
  #scroller = h(
    "div.timeline",
    { tabindex: 0, role: "log", "aria-live": "off", "aria-label": t("timeline.title") },
    this.#list,
  );
  #latest = h(
    "button.button.small.latest",
    { hidden: true, onclick: () => this.#follow(true) },
    icon("down"),
    t("timeline.latest"),
  );
  element = h("section.timeline-box", h("h2.eyebrow", t("timeline.title")), this.#scroller, this.#latest);
  #questions = new Map();
  #sections = new Set();
  #following = true;
  #lastTop = 0;

  constructor() {
    this.#scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
      // Entries may have been added since the scroll, so only a move upwards counts as leaving the end.
      if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) this.#following = true;
      else if (scrollTop < this.#lastTop) this.#following = false;
      this.#lastTop = scrollTop;
      this.#latest.hidden = this.#following;
    });
    const observer = new ResizeObserver(() => this.#follow(this.#following));
    observer.observe(this.#list);
    observer.observe(this.#scroller);
  }

  apply(event) {
    const entry = this.#describe(event);
    if (!entry) return;
    const [kind, text, detail] = entry;
    const head = h(
      "div.entry-head",
      h("span.entry-kind", t(`timeline.${kind}`)),
      h("time", { datetime: event.time }, clock(event.time)),
    );
    this.#list.append(
      h("li", { "data-kind": kind }, head, h("p", { dir: "auto" }, withCode(text)), detail && h("p.hint", detail)),
    );
  }

  #follow(following) {
    this.#following = following;
    if (following) this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  /** [kind, text, detail], worded from the payload where it can be, because an event's own text is English. */
  #describe({ kind, text, plan, search, thought, round, section, row, answer, warning, pause, exchange, finished }) {
    if (thought?.restated_question) return ["think", t("run.restated", { question: thought.restated_question })];
    if (plan) return this.#planned(plan);
    if (search) return ["search", ...describeSearch(search)];
    if (row) return ["answer", t("run.rows", row), row.row?.name];
    if (section?.sentence) return this.#section(section.section.id, section.section.heading);
    if (thought?.written_section_id) return null;
    if (thought) return ["think", ...this.#thought(thought, text)];
    if (round) {
      const score = (round.confidence?.score ?? 0).toFixed(2);
      return ["think", t("timeline.round", { n: round.round, score }), t(round.decision?.reason)];
    }
    if (answer?.section_id && !answer.sentence && !answer.chart)
      return this.#section(answer.section_id, headingText(text));
    if (warning) return ["warning", warning.message];
    if (pause) return ["pause", t(pause.review ? "timeline.outline" : "timeline.questions")];
    if (exchange) {
      const { revise_comment, answers } = exchange.feedback;
      return ["you", t("timeline.replied"), revise_comment ?? answers?.texts.filter(Boolean).join(" · ")];
    }
    if (finished) {
      const { state, error, report_version: n } = finished;
      const succeeded = state === "RUN_STATE_SUCCEEDED";
      return [succeeded ? "answer" : "stopped", t(state), n > 1 ? t("report.version", { n }) : error?.message];
    }
    return kind === "EVENT_KIND_THINK" ? ["think", text] : null;
  }

  #planned({ sub_questions }) {
    const isFirst = !this.#questions.size;
    const added = sub_questions.filter(({ id }) => !this.#questions.has(id));
    for (const { id, question } of added) this.#questions.set(id, question);
    if (!added.length) return null;
    const parts = count("part", added.length);
    if (isFirst) return ["think", t("timeline.planned", { parts })];
    return ["think", t("timeline.replanned", { parts }), added.map(({ question }) => question).join(" · ")];
  }

  /** Sections that follow one another share an entry. */
  #section(id, heading) {
    if (!heading || this.#sections.has(id)) return null;
    this.#sections.add(id);
    const headings = this.#list.lastElementChild?.querySelector(".headings");
    if (!headings) return ["answer", t("timeline.writing"), h("span.headings", withCode(heading))];
    headings.append(" · ", ...withCode(heading));
    return null;
  }

  #thought({ gate, coverage, new_findings }, text) {
    if (gate) {
      const sources = count("independent", gate.sources);
      return [t("timeline.graded", { sources }), !gate.passed && t("timeline.gate", gate)];
    }
    if (!this.#questions.has(coverage?.sub_question_id)) return [text];
    const read = { findings: count("finding", new_findings), score: coverage.score.toFixed(2) };
    return [this.#questions.get(coverage.sub_question_id), t("timeline.read", read)];
  }
}
