// The report with its other views, the graph and the sources, and the source panel that they all open.

import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { remember } from "../lib/routes.js";
import { failureState, skeleton } from "../lib/widgets.js";
import { Article } from "../report/article.js";
import { bestQuote } from "../report/evidence.js";
import { graphView } from "../report/graph.js";
import { allSources, citedSources } from "../report/references.js";
import { SourcePanel } from "../source/panel.js";

export class Reader {
  article = new Article((sentence, citationId) => this.panel.showSentence(this.article.evidence, sentence, citationId));
  references = h("div");
  graph = h("div", { "data-view": "graph" });
  sources = h("div", { "data-view": "sources" });
  report = null;
  #runId;
  #graphOf;

  constructor(runId, footer, signal) {
    this.#runId = runId;
    this.panel = new SourcePanel({ footer, onChange: (sentence) => this.#point(sentence) });
    const onKey = (event) =>
      event.key === "Escape" && !document.querySelector("dialog[open], :popover-open") && this.panel.close();
    document.addEventListener("keydown", onKey, { signal });
  }

  show(report) {
    const pick = (source) => this.#showSource(source);
    this.report = report;
    this.article.show(report);
    // A sentence that was opened while the run went on has another id now.
    const shown = this.panel.sentence;
    if (shown) this.open([...this.article.evidence.sentences.values()].find(({ text }) => text === shown.text)?.id);
    fill(this.references, citedSources(report.sources, pick));
    fill(this.sources, allSources(report.sources, pick));
  }

  /** Opens the panel at a sentence, if the report has it. */
  open(sentenceId) {
    const sentence = this.article.evidence.sentences.get(sentenceId);
    if (sentence) this.panel.showSentence(this.article.evidence, sentence);
  }

  async loadGraph() {
    const { report } = this;
    if (this.#graphOf === report) return;
    fill(this.graph, skeleton());
    try {
      const { graph } = await get(path`runs/${this.#runId}/graph`, { version: report.version });
      if (report !== this.report) return;
      fill(
        this.graph,
        graphView(graph, (node) => this.#showNode(node)),
      );
      this.#graphOf = report;
    } catch (error) {
      fill(
        this.graph,
        failureState(error, null, () => this.loadGraph()),
      );
    }
  }

  #showNode({ id, kind }) {
    const { citations, sources } = this.article.evidence;
    if (kind === "GRAPH_NODE_KIND_SOURCE") this.#showSource(sources.get(id));
    else if (kind === "GRAPH_NODE_KIND_QUOTE")
      this.panel.showSource(sources.get(citations.get(id).source_id), citations.get(id));
    else this.open(id);
  }

  #showSource(source) {
    const own = this.report.citations.filter((citation) => citation.source_id === source.id);
    this.panel.showSource(source, bestQuote(own));
  }

  #point(sentence) {
    this.article.flag("current", sentence ? [sentence.id] : []);
    remember({ sentence: sentence?.id });
    this.article.nodeOf(sentence?.id)?.scrollIntoView({ block: "nearest" });
  }
}
