"""Knows the sections that Citewell adds to a report by itself. A template that had them would get them twice."""

from collections.abc import Sequence

from citewell._text.phrases import Phrases, languages

from .skeleton import Node

_ADDED = (
    *("heading.answer", "heading.related", "heading.disagreement", "heading.looked_for", "heading.limits"),
    *("heading.confidence", "heading.references", "answer.known", "chart.heading", "export.quotes"),
)


def without_own_sections(roots: Sequence[Node]) -> list[Node]:
    """Only Citewell's reports are changed: in another's, a section "Confidence" or "Quotes" is its author's."""
    for say in map(Phrases, languages()):
        if any(root.heading.text == say("heading.limits") for root in roots):
            return [root for root in roots if not _is_added(root, say)]
    return list(roots)


def _is_added(node: Node, say: Phrases) -> bool:
    heading = node.heading.text
    if heading == say("heading.method"):
        return say("note.queries") in node.heading.opening
    return heading in map(say, _ADDED) or heading.startswith(say("answer.heading", text=""))
