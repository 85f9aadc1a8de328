// The plan's sub-questions, ticked off as the evidence comes in.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { withCode } from "../lib/text.js";

// From here up, the server counts a sub-question as answered.
const ANSWERED = 0.5;

export class PlanView {
  #list = h("ol.plan");
  element = h("section", { hidden: true }, h("h2.eyebrow", t("plan.title")), this.#list);
  #parts = [];
  #coverage = new Map();
  #researching = false;

  apply(event) {
    // A plan's searches begin before its first round is announced.
    if (event.plan) [this.#parts, this.#coverage, this.#researching] = [event.plan.sub_questions, new Map(), true];
    else if (event.thought?.coverage)
      this.#coverage.set(event.thought.coverage.sub_question_id || this.#parts[0]?.id, event.thought.coverage.score);
    else if (event.progress) this.#researching = event.progress.round > 0;
    else if (event.finished || event.pause) this.#researching = false;
    else return;
    this.element.hidden = !this.#parts.length;
    fill(
      this.#list,
      this.#parts.map((part) => this.#item(part)),
    );
  }

  #item({ id, question }) {
    const score = this.#coverage.get(id);
    const settled = score === undefined ? "pending" : score > 0 ? "partly" : "open";
    const state = score >= ANSWERED ? "answered" : this.#researching ? "working" : settled;
    const tick = h(
      "span.tick",
      { role: "img", "aria-label": t(`plan.${state}`), title: t(`plan.${state}`) },
      state === "answered" && icon("check"),
    );
    return h("li", { "data-state": state }, tick, h("span", { dir: "auto" }, withCode(question)));
  }
}
