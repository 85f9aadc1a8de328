"""How a report's conclusions rest on premises, quotes and sources."""

from citewell import v1 as pb
from citewell.errors import NotFound

from .links import quote_link, source_link
from .parts import Parts


def inference_graph(report: pb.Report, sentence_id: str = "") -> pb.InferenceGraph:
    parts = Parts(report)
    if sentence_id and sentence_id not in parts.sentences:
        message = f"Version {report.version} of the report has no sentence '{sentence_id}'."
        raise NotFound(message, reason="SENTENCE_NOT_FOUND")
    conclusions = {sentence_id} if sentence_id else _conclusions(report)
    order = {sentence.id: index for index, sentence in enumerate(report.sentences)}
    nodes: dict[str, pb.GraphNode] = {}
    edges: dict[tuple[str, str], None] = {}
    # Only an earlier sentence can be a premise. So there is no cycle, and one pass backwards finds them all.
    wanted, rests_on = set(conclusions), {}
    for sentence in reversed(report.sentences):
        if sentence.id in wanted:
            rests_on[sentence.id] = [i for i in sentence.premise_ids if order.get(i, len(order)) < order[sentence.id]]
            wanted.update(rests_on[sentence.id])
    for sentence in (each for each in report.sentences if each.id in wanted):
        kind = pb.GRAPH_NODE_KIND_CONCLUSION if sentence.id in conclusions else pb.GRAPH_NODE_KIND_PREMISE
        nodes[sentence.id] = pb.GraphNode(id=sentence.id, kind=kind, text=sentence.text)
        stated = {id_ for premise in rests_on[sentence.id] for id_ in parts.sentences[premise].citation_ids}
        quotes = [parts.citations[id_] for id_ in sentence.citation_ids if id_ not in stated]
        edges |= dict.fromkeys((sentence.id, id_) for id_ in (*rests_on[sentence.id], *(each.id for each in quotes)))
        for citation in quotes:
            source = parts.source_of(citation)
            nodes[citation.id], nodes[source.id] = _quote_node(citation, source), _source_node(source)
            edges[citation.id, source.id] = None
    return pb.InferenceGraph(nodes=nodes.values(), edges=[pb.GraphEdge(from_id=a, to_id=b) for a, b in edges])


def _conclusions(report: pb.Report) -> set[str]:
    opening = {i for section in report.sections if section.role == pb.SECTION_ROLE_ANSWER for i in section.sentence_ids}
    return {
        sentence.id
        for sentence in report.sentences
        if sentence.kind == pb.SENTENCE_KIND_INFERENCE or (sentence.id in opening and sentence.citation_ids)
    }


def _quote_node(citation: pb.Citation, source: pb.Source) -> pb.GraphNode:
    return pb.GraphNode(
        id=citation.id,
        kind=pb.GRAPH_NODE_KIND_QUOTE,
        text=citation.quote,
        link=quote_link(citation, source),
        reference_number=source.reference_number,
        page=citation.page,
    )


def _source_node(source: pb.Source) -> pb.GraphNode:
    return pb.GraphNode(
        id=source.id,
        kind=pb.GRAPH_NODE_KIND_SOURCE,
        text=source.title,
        link=source_link(source),
        reference_number=source.reference_number,
    )
