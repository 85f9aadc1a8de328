// The little markup that report text has, and offsets into text.

import { h } from "./dom.js";

export const CODE_SPAN = /(?<!`)(`{1,3})(?!`)([\s\S]{1,300}?)(?<!`)\1(?!`)/g;

/** Text as nodes, with what stands in backticks as code. */
export function withCode(text) {
  const nodes = [];
  let position = 0;
  for (const span of text.matchAll(CODE_SPAN)) {
    nodes.push(text.slice(position, span.index), h("code", span[2]));
    position = span.index + span[0].length;
  }
  return [...nodes, text.slice(position)];
}

/** The words of a Markdown heading, as a run streams it. Backslashes in code are not escapes. */
export function headingText(markdown) {
  const codeOrEscape = new RegExp(`${CODE_SPAN.source}|\\\\([!-/:-@[-\`{-~])`, "g");
  return markdown
    .trim()
    .replace(/^#+ /, "")
    .replace(codeOrEscape, (all, _ticks, _code, escaped) => escaped ?? all);
}

/** The server counts code points, and JavaScript UTF-16 units. */
export function indexOfCodePoint(text, offset) {
  let index = 0;
  for (let seen = 0; seen < offset && index < text.length; seen++) index += text.codePointAt(index) > 0xffff ? 2 : 1;
  return index;
}

/** Only web addresses become links: a source's URI is whatever its uploader said. */
export function webAddress(uri, anchor = "") {
  if (!/^https?:\/\//i.test(uri) || !URL.canParse(uri)) return null;
  const url = new URL(uri);
  if (anchor) url.hash = anchor;
  return url.href;
}

export function readableAddress(uri) {
  const bare = uri.replace(/^https?:\/\/(www\.)?/i, "");
  try {
    return decodeURI(bare);
  } catch {
    return bare;
  }
}
