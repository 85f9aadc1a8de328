// A report's sentences, cells, quotes and sources by id, whether it has been stored or is still streaming.

const DOUBTS = ["VERDICT_PARTIAL", "VERDICT_UNSUPPORTED", "VERDICT_CONTRADICTED", "VERDICT_UNVERIFIABLE"];

export function isDoubtful(sentence) {
  return DOUBTS.includes(sentence.check?.verdict);
}

/** What other sources said of a sentence that has been verified. */
export function secondOpinion({ verification }) {
  return { VERDICT_SUPPORTED: "confirmed", VERDICT_CONTRADICTED: "disputed" }[verification.verdict] ?? "unsettled";
}

function wordsOf(text) {
  return new Set(text.toLowerCase().match(/\p{sc=Han}|[^\s\p{P}\p{S}\p{sc=Han}]+/gu));
}

/**
 * The quote to show first for these words: the one that has most of them. Others may only say what "it" is. A row of
 * a source's table is quoted with its header, which says nothing alone.
 */
export function bestQuote(quotes, text = "") {
  // Reports of the first release do not give the kind.
  const rows = quotes.filter(({ kind, quote }) => kind === "BLOCK_KIND_TABLE" || quote.startsWith("|"));
  const headers = [...Map.groupBy(rows, (row) => row.source_id).values()]
    .filter((own) => own.length > 1)
    .map((own) => own.reduce((first, row) => (row.start < first.start ? row : first)));
  const telling = quotes.filter((quote) => !headers.includes(quote));
  const wanted = wordsOf(text);
  const shared = telling.map(({ quote }) => [...wordsOf(quote)].filter((word) => wanted.has(word)).length);
  return telling[shared.indexOf(Math.max(...shared))];
}

/** What a sentence or a cell states. */
export function statedBy({ cell, text }) {
  return cell?.text || text;
}

export class Evidence {
  /** A cell of the report's table is shown as a sentence is, and has `cell` set. */
  sentences = new Map();
  citations = new Map();
  sources = new Map();

  add({ sentences = [], citations = [], sources = [] }) {
    for (const sentence of sentences) this.sentences.set(sentence.id, sentence);
    for (const citation of citations) this.citations.set(citation.id, citation);
    for (const source of sources) this.sources.set(source.id, source);
    return this;
  }

  /** Of a sentence, a cell or a chart's point. */
  quotesOf({ citation_ids }) {
    return citation_ids.map((id) => this.citations.get(id));
  }

  /** The nearest sentence before (-1) or after (1) this one that has a quote; from a cell, the nearest cell. */
  citedNeighbour(sentence, direction) {
    const ids = [...this.sentences.values()]
      .filter((each) => (each.citation_ids.length && !each.cell === !sentence.cell) || each.id === sentence.id)
      .map(({ id }) => id);
    return this.sentences.get(ids[ids.indexOf(sentence.id) + direction]);
  }
}
