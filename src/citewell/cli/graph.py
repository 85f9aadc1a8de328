"""An inference graph as indented text."""

from collections.abc import Iterator

from citewell import v1 as pb
from citewell.errors import one_line

_LONGEST_TEXT = 300


def graph_lines(graph: pb.InferenceGraph) -> Iterator[str]:
    """Each conclusion, with what it rests on below it."""
    nodes = {node.id: node for node in graph.nodes}
    bearers: dict[str, list[pb.GraphNode]] = {id_: [] for id_ in nodes}
    for edge in graph.edges:
        bearers[edge.from_id].append(nodes[edge.to_id])
    for conclusion in (node for node in graph.nodes if node.kind == pb.GRAPH_NODE_KIND_CONCLUSION):
        waiting, seen = [(conclusion, 0)], set()
        while waiting:
            node, depth = waiting.pop()
            yield "  " * depth + _line(node)
            if node.id not in seen:
                seen.add(node.id)
                waiting += [(bearer, depth + 1) for bearer in reversed(bearers[node.id])]


def _line(node: pb.GraphNode) -> str:
    kind = pb.GraphNodeKind.Name(node.kind).removeprefix("GRAPH_NODE_KIND_").lower()
    name = f"[{node.reference_number}]" if node.kind == pb.GRAPH_NODE_KIND_SOURCE else node.id
    return f"{kind} {name}{f' (p. {node.page})' if node.page else ''}: {one_line(node.text, _LONGEST_TEXT)}"
