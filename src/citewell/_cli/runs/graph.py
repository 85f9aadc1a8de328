"""`runs graph`: prints an inference graph as indented text, or saves it."""

import argparse
from collections.abc import Iterator

from citewell import v1 as pb
from citewell._cli import output, terminal
from citewell._cli.connection import connect
from citewell._cli.stored_runs import whole_id
from citewell._client.files import check_output
from citewell._client.follower import CALL_TIMEOUT_S
from citewell._reports.json_form import as_json
from citewell.errors import one_line

_LONGEST_TEXT = 300


async def graph(arguments: argparse.Namespace) -> None:
    if path := arguments.output:
        check_output(path, (".svg", ".json"))
    async with connect(arguments) as channel:
        run_id = await whole_id(channel, arguments.run_id)
        request = pb.GetInferenceGraphRequest(run_id=run_id, version=arguments.version, sentence_id=arguments.sentence)
        found = await pb.ResearchServiceStub(channel).GetInferenceGraph(request, timeout=CALL_TIMEOUT_S)
    if not found.graph.nodes:
        terminal.tell("The report draws no conclusion from its sources.")
    if path:
        output.write_file(path, found.svg if path.suffix.lower() == ".svg" else as_json(found.graph))
    if arguments.json:
        output.print_json(found.graph)
    else:
        output.print_lines([str(path)] if path else _lines(found.graph))


def _lines(graph: pb.InferenceGraph) -> Iterator[str]:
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
