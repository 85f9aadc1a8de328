"""Holds what a model planned for one part to what the asker said."""

import re
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.angles import search_cues
from citewell._text.grounding import Grounds
from citewell._text.language import detect_language
from citewell._text.terms import terms

_LONGEST_TEXT = 300
# The digits of UTF-8 or SHA-256 state nothing.
_NAME_WITH_DIGITS = re.compile(r"\b[A-Z]{2,8}-\d{1,5}\b(?![.,]\d|%)")


class Asked:
    """A plan is streamed before there is any evidence, so its only figures and links are the asker's."""

    def __init__(self, *texts: str) -> None:
        self._text = "\n".join(texts)
        self._grounds = Grounds(self._text)

    def cleaned(self, text: str) -> str:
        """Less what it invents."""
        cleaned = self._grounds_for(text).without_inventions(text[:_LONGEST_TEXT])
        return cleaned if terms(cleaned) else ""

    def whole(self, text: str) -> str:
        """The text if it invents nothing. Cutting a figure out of prose would garble it."""
        line = " ".join(text.split())
        return line if len(line) <= _LONGEST_TEXT and self._grounds_for(line).gives_figures_and_links(line) else ""

    def _grounds_for(self, text: str) -> Grounds:
        names = _NAME_WITH_DIGITS.findall(text[:_LONGEST_TEXT])
        return Grounds("\n".join([self._text, *names])) if names else self._grounds


def checked_part(
    question: str, searches: Sequence[str], angle: pb.Angle.ValueType, plan: pb.Plan, asked: Asked, *, background: bool
) -> tuple[pb.SubQuestion, list[pb.Query]] | None:
    """`searches` are the English one and the one in the question's language. None if neither can be used."""
    searches = [text for text in dict.fromkeys(map(asked.cleaned, searches)) if text]
    if not searches:
        return None
    question = asked.whole(question) or searches[-1]
    languages = (detect_language(searches[0]), detect_language(plan.question))
    queries = [
        pb.Query(
            query=text,
            purpose=question,
            priority=1 + background + 2 * position,
            angle=angle,
            language=languages[position],
            cues=search_cues(angle, languages[position]),
            prefer_official=True,
        )
        for position, text in enumerate(searches)
    ]
    return pb.SubQuestion(question=question, angle=angle, keywords=searches, background=background), queries
