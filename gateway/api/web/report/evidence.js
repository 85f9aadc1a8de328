// A report's sentences, quotes and sources by id, whether it has been stored or is still streaming.

const DOUBTS = ["VERDICT_PARTIAL", "VERDICT_UNSUPPORTED", "VERDICT_CONTRADICTED", "VERDICT_UNVERIFIABLE"];

export function isDoubtful(sentence) {
  return DOUBTS.includes(sentence.check?.verdict);
}

/** What other sources said of a sentence that has been verified. */
export function secondOpinion({ verification }) {
  return { VERDICT_SUPPORTED: "confirmed", VERDICT_CONTRADICTED: "disputed" }[verification.verdict] ?? "unsettled";
}

export class Evidence {
  sentences = new Map();
  citations = new Map();
  sources = new Map();

  add({ sentences, citations, sources }) {
    for (const sentence of sentences) this.sentences.set(sentence.id, sentence);
    for (const citation of citations) this.citations.set(citation.id, citation);
    for (const source of sources) this.sources.set(source.id, source);
    return this;
  }

  quotesOf(sentence) {
    return sentence.citation_ids.map((id) => this.citations.get(id));
  }

  /** The nearest sentence before (-1) or after (1) this one that has a quote. */
  citedNeighbour(sentence, direction) {
    const ids = [...this.sentences.values()]
      .filter((each) => each.citation_ids.length || each.id === sentence.id)
      .map(({ id }) => id);
    return this.sentences.get(ids[ids.indexOf(sentence.id) + direction]);
  }
}
