"""Tells, under a report's limits, that a refinement reached its budget or found its model down."""

from collections.abc import Sequence
from itertools import takewhile

from citewell import v1 as pb
from citewell._text.phrases import Phrases

from ..writing import Checked
from .parts import Heading, Line, Part, lines_in, new_line


def with_limit(parts: Sequence[Part], note: Checked, say: Phrases) -> list[Part]:
    """A report whose owner has removed that section is left as it is."""
    for at, part in enumerate(parts, 1):
        if isinstance(part, Heading) and part.section.role == pb.SECTION_ROLE_LIMITS:
            lines = lines_in(takewhile(lambda each: isinstance(each, Line), parts[at:]))
            if all(line.sentence.text != note.draft.text for line in lines):
                kept = [line for line in lines if line.sentence.text != say("note.no_limits")]
                return [*parts[:at], *kept, new_line(note), *parts[at + len(lines) :]]
    return list(parts)
