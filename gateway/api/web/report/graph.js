// The inference graph: conclusions, premises, quotes and sources in columns, joined by curves.

import { fill, h, svg } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { withCode } from "../lib/text.js";
import { emptyState } from "../lib/widgets.js";

const COLUMNS = {
  GRAPH_NODE_KIND_CONCLUSION: "conclusions",
  GRAPH_NODE_KIND_PREMISE: "premises",
  GRAPH_NODE_KIND_QUOTE: "quotes",
  GRAPH_NODE_KIND_SOURCE: "sources",
};

/** The nodes that `id` rests on, and those that rest on it. */
function lineage(id, edges) {
  const reach = (from, to) => {
    const found = new Set([id]);
    for (const each of found) for (const edge of edges) if (edge[from] === each) found.add(edge[to]);
    return [...found];
  };
  return new Set([...reach("from_id", "to_id"), ...reach("to_id", "from_id")]);
}

function curve(from, to) {
  const middle = (node) => node.offsetTop + node.offsetHeight / 2;
  const [x1, y1, y2] = [from.offsetLeft + from.offsetWidth, middle(from), middle(to)];
  if (from.offsetLeft === to.offsetLeft) return `M${x1} ${y1}C${x1 + 24} ${y1} ${x1 + 24} ${y2} ${x1} ${y2}`;
  const bend = (x1 + to.offsetLeft) / 2;
  return `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${to.offsetLeft} ${y2}`;
}

/** `onPick(node)` hears of a click on a node. */
export function graphView({ nodes, edges }, onPick) {
  if (!nodes.length) return emptyState("split", t("graph.empty"), t("graph.empty_text"));
  const buttons = new Map();
  const paths = edges.map(() => svg("path"));
  const trace = (id) => {
    const lit = id && lineage(id, edges);
    for (const [each, button] of buttons) button.classList.toggle("faded", Boolean(lit) && !lit.has(each));
    for (const [index, edge] of edges.entries())
      paths[index].classList.toggle("lit", Boolean(lit) && lit.has(edge.from_id) && lit.has(edge.to_id));
  };
  const button = (node) => {
    const [on, off] = [() => trace(node.id), () => trace(null)];
    const properties = {
      onclick: () => onPick(node),
      onpointerenter: on,
      onfocus: on,
      onpointerleave: off,
      onblur: off,
    };
    buttons.set(node.id, h("button.node", properties, h("span", { dir: "auto" }, withCode(node.text))));
    return buttons.get(node.id);
  };
  const columns = Object.entries(COLUMNS).map(([kind, name]) => {
    const own = nodes.filter((node) => node.kind === kind);
    return own.length && h(`section.${name}`, h("h2.eyebrow", t(`graph.${name}`)), h("div.nodes", own.map(button)));
  });
  const graph = fill(h("div.graph"), svg("svg", { "aria-hidden": "true" }, paths), columns);
  const join = () => {
    for (const [index, edge] of edges.entries())
      paths[index].setAttribute("d", curve(buttons.get(edge.from_id), buttons.get(edge.to_id)));
  };
  new ResizeObserver(join).observe(graph);
  return [h("p.muted", t("graph.lede")), h("div.graph-scroller", graph)];
}
