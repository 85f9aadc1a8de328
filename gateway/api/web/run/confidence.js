// The confidence after each round, against the run's target.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";

// A score that was not fitted to data only ranks, so it is never called high.
export function levelOf({ score = 0, calibrated = false } = {}) {
  return score >= 0.75 && calibrated ? "high" : score >= 0.5 ? "moderate" : "low";
}

export class ConfidenceView {
  #rounds = h("ol.rounds");
  #decision = h("p.hint");
  #target;

  constructor(target) {
    this.#target = target;
    const aim = target && h("span.hint", t("confidence.target", { score: target.toFixed(2) }));
    this.element = h(
      "section",
      { hidden: true },
      h("div.list-heading", h("h2.eyebrow", t("confidence.title")), aim),
      this.#rounds,
      this.#decision,
    );
  }

  apply({ round }) {
    if (!round) return;
    const score = round.confidence?.score ?? 0;
    const level = levelOf(round.confidence);
    const meter = h("span.meter", { "--score": score, "--target": this.#target, "data-level": level });
    this.#rounds.append(
      h(
        "li",
        { title: round.confidence?.reason },
        h("span", t("confidence.round", { n: round.round })),
        meter,
        h("b", score.toFixed(2)),
      ),
    );
    this.#decision.textContent = t(round.decision?.reason);
    this.element.hidden = false;
  }
}
