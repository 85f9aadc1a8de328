// Draws a chart from its points. Each point leads to the table row, and so the quote, that states it.

import { h, svg } from "../lib/dom.js";
import { withCode } from "../lib/text.js";

/** Maps a value to 0..100 on an axis that includes zero. */
function scaleOf(points) {
  const values = points.map(({ value }) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return (value) => (100 * (value - low)) / (high - low || 1);
}

function leadsTo(point) {
  return {
    "data-row": point.sentence_id,
    "data-citation": point.citation_id ?? "",
  };
}

function bars(points, scale) {
  const bar = (point) => {
    const [from, to] = [scale(Math.min(0, point.value)), scale(Math.max(0, point.value))];
    const track = h("span.track", h("span.bar", { "--from": `${from}%`, "--length": `${to - from}%` }));
    return h(
      "button.point",
      leadsTo(point),
      h("span.point-label", withCode(point.label)),
      track,
      h("span.point-value", point.text),
    );
  };
  return h("div.bars", points.map(bar));
}

function line(points, scale) {
  const corners = points.map((point, index) => `${(100 * (index + 0.5)) / points.length},${100 - scale(point.value)}`);
  const zero = 100 - scale(0);
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("line", { x1: 0, x2: 100, y1: zero, y2: zero }),
    svg("polyline", { points: corners.join(" ") }),
  );
  const column = (point) =>
    h(
      "button.point",
      leadsTo(point),
      h("span.point-label", point.label),
      h("span.column", h("span.dot", { "--height": `${scale(point.value)}%` }, h("span.point-value", point.text))),
    );
  return h("div.line-scroller", h("div.line", { "--points": points.length }, plot, points.map(column)));
}

export function chart({ title, unit, kind, points }) {
  const draw = kind === "CHART_KIND_LINE" ? line : bars;
  return h(
    "figure.chart",
    h(
      "figcaption",
      withCode(title),
      ![title, points[0]?.text ?? ""].some((text) => text.includes(unit)) && h("span.hint", unit),
    ),
    draw(points, scaleOf(points)),
  );
}
