// A source's stored text around a quote, with the quote marked.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { CODE_SPAN, indexOfCodePoint } from "../lib/text.js";

// Code points fetched on each side of a quote, and blocks shown at a time.
const REACH = 100_000;
const BLOCKS = 30;
// The line under a table's header, and a cell with the bars around it.
const RULE = /^[ |:]*-[ |:-]*$/;
const CELL = /(\s*\|? *)((?:\\.|`[^`\n]*`|[^|\n])*)((?:\|\s*$)?\n?)/g;

let cached = {};

async function textAround(sourceId, { start, end }) {
  const from = Math.max(0, Math.floor(start / REACH) - 1) * REACH;
  const query = { start: from, max_length: (Math.ceil(end / REACH) + 1) * REACH - from };
  const key = JSON.stringify([sourceId, query]);
  const text = cached.key === key ? cached.text : (await get(path`sources/${sourceId}`, query)).text;
  cached = { key, text };
  return { text, start: indexOfCodePoint(text, start - from), end: indexOfCodePoint(text, end - from) };
}

/** Cuts text into paragraphs, headings, tables and code, as {kind, from, to}, leaving no character out. */
function blocksOf(text) {
  const blocks = [];
  let [position, fence, open] = [0, "", false];
  for (const line of text.split(/(?<=\n)/)) {
    const ticks = line.match(/^\s*(`{3,})[^`]*$/)?.[1];
    let kind = fence
      ? "code"
      : /^#{1,6} /.test(line)
        ? "heading"
        : line.startsWith("|")
          ? "table"
          : line.trim()
            ? "prose"
            : "syntax";
    if (ticks && (!fence || ticks.length >= fence.length)) [kind, fence] = ["syntax", fence ? "" : ticks];
    if (kind === "prose" && line.includes("|") && blocks.at(-1)?.kind === "table") kind = "table";
    const startsItem = kind === "prose" && /^\s*([-*+]|\d+[.)]) /.test(line);
    if (open && blocks.at(-1).kind === kind && !startsItem) blocks.at(-1).to += line.length;
    else blocks.push({ kind, from: position, to: position + line.length });
    open = kind !== "heading";
    // Markdown lets a table do without its outer bars.
    if (kind === "prose" && line.includes("|") && RULE.test(line.trimEnd())) blocks.at(-1).kind = "table";
    position += line.length;
  }
  return blocks;
}

/** A block's stretches, as [selector, from, to]. Markup characters stay in the page, unseen. */
function stretchesOf(text, { kind, from, to }) {
  if (kind !== "prose" && kind !== "heading") return [["span", from, to]];
  let position = kind === "heading" ? text.indexOf(" ", from) + 1 : from;
  const stretches = [["span.syntax", from, position]];
  for (const span of text.slice(from, to).matchAll(CODE_SPAN)) {
    const [start, end, ticks] = [from + span.index, from + span.index + span[0].length, span[1].length];
    stretches.push(["span", position, start], ["span.syntax", start, start + ticks]);
    stretches.push(["code", start + ticks, end - ticks], ["span.syntax", end - ticks, end]);
    position = end;
  }
  return [...stretches, ["span", position, to]];
}

/** The stretches as nodes, with those of the quote in a mark. */
function marked({ text, start, end }, stretches) {
  const between = (low, high) =>
    stretches
      .map(([selector, from, to]) => [selector, text.slice(Math.max(from, low), Math.min(to, high))])
      .filter(([, words]) => words)
      .map(([selector, words]) => h(selector, words));
  const quoted = between(start, end);
  return [between(0, start), quoted.length && h("mark", quoted), between(end, text.length)];
}

function cellNodes(around, line, from, tag) {
  const cellNode = ({ 0: all, 1: before, 2: words, index }) => {
    const [start, end] = [from + index + before.length, from + index + before.length + words.length];
    const inner = stretchesOf(around.text, { kind: "prose", from: start, to: end });
    const stretches = [["span.syntax", from + index, start], ...inner, ["span.syntax", end, from + index + all.length]];
    return h(tag, marked(around, stretches));
  };
  return [...line.matchAll(CELL)].filter(([all]) => all).map(cellNode);
}

function tableNode(around, { from, to }) {
  const lines = around.text.slice(from, to).split(/(?<=\n)/);
  const hasHeader = RULE.test(lines[1]?.trimEnd() ?? "");
  let position = from;
  const rows = lines.map((line, index) => {
    position += line.length;
    const cells = cellNodes(around, line, position - line.length, hasHeader && !index ? "th" : "td");
    return h(hasHeader && index === 1 ? "tr.syntax" : "tr", cells);
  });
  return h("table", { dir: "auto" }, rows);
}

function blockNode(around, block) {
  if (block.kind === "table") return tableNode(around, block);
  return h(`div.${block.kind}`, { dir: "auto" }, marked(around, stretchesOf(around.text, block)));
}

/** Resolves to the text as an element, and to whether the quote is what the snapshot holds at its offsets. */
export async function snapshotView(sourceId, citation = { start: 0, end: 0, quote: "" }) {
  const around = await textAround(sourceId, citation);
  const blocks = blocksOf(around.text);
  let first = Math.max(0, blocks.findIndex((block) => block.to > around.start) - BLOCKS);
  let last = blocks.findLastIndex((block) => block.from <= around.end) + BLOCKS;
  const nodes = (from, to) => blocks.slice(from, to).map((block) => blockNode(around, block));
  const earlier = h("button.button.small", { hidden: first === 0 }, t("source.earlier"));
  const later = h("button.button.small", { hidden: last >= blocks.length }, t("source.later"));
  earlier.addEventListener("click", () => {
    const from = Math.max(0, first - 2 * BLOCKS);
    earlier.after(...nodes(from, first));
    earlier.hidden = (first = from) === 0;
  });
  later.addEventListener("click", () => {
    later.before(...nodes(last, (last += 2 * BLOCKS)));
    later.hidden = last >= blocks.length;
  });
  const element = h("div.snapshot", earlier, nodes(first, last), later);
  return { element, matches: around.text.slice(around.start, around.end) === citation.quote };
}
