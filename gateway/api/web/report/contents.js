// The table of contents of a long report.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";

const FEWEST_SECTIONS = 4;

/** Buttons, because the address's fragment already names the page. */
export function contentsOf(article) {
  if (article.querySelectorAll("[data-role$=BODY]").length < FEWEST_SECTIONS) return null;
  const entry = (heading) => {
    const go = () => {
      heading.scrollIntoView();
      heading.focus({ preventScroll: true });
    };
    return h(heading.matches("h3") ? "li.nested" : "li", h("button", { onclick: go }, heading.textContent));
  };
  const headings = [...article.querySelectorAll("section:not([data-role$=ANSWER]) > [tabindex='-1']")];
  const title = t("report.contents");
  return h("nav.contents", { "aria-label": title }, h("p.eyebrow", title), h("ol", headings.map(entry)));
}
