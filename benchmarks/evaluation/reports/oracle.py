"""A scripted reader and writer who know the labels. They miss nothing, so what a report lacks the engine has lost."""

import re
from collections.abc import Sequence

from citewell._text.sentences import split_sentences
from tests.support.scripted_model import Request

from .facts import Fact

PROFILE = "oracle"
_ENTRY = re.compile(r"(?ms)^\[(\d+)\] (.*?)(?=^\[\d+\] |^Under: |^Found for: |^</source>|^</evidence>)")
# The title and heading that a writer is shown before a quote.
_PLACE = re.compile(r"^(?:[^(;]*; )*\(.*?\) (?=\S)", re.DOTALL)


def settings(url: str) -> dict[str, str]:
    """A profile that has a model for reading and writing only: the labels must not shape the plan or the check."""
    own = {"BASE_URL": url, "MODEL_ANALYSIS": PROFILE, "MODEL_WRITING": PROFILE, "CONTEXT_TOKENS": "128000"}
    return {f"CITEWELL_LLM_PROFILE_{PROFILE.upper()}_{name}": value for name, value in own.items()}


def sentences_of(text: str) -> list[str]:
    return [sentence for line in text.splitlines() for sentence in split_sentences(line)]


class Oracle:
    def __init__(self) -> None:
        self.begin(())

    def begin(self, facts: Sequence[Fact]) -> None:
        self._facts = facts
        self.shown: set[Fact] = set()
        self.given: set[Fact] = set()

    def __call__(self, request: Request) -> dict | str:
        entries = [(int(number), text.strip()) for number, text in _ENTRY.findall(request.user)]
        if request.wants("findings"):
            return self._read(entries)
        if request.wants("certainty"):
            return self._answer(entries)
        # It repairs nothing.
        return {"sentences": []} if request.schema_name else self._write(entries)

    def _seen(self, entries: Sequence[tuple[int, str]]) -> list[list[int]]:
        """The numbers that state each fact, those first that no call has picked yet."""
        texts = [text for _, text in entries]
        found = {fact: places for fact in self._facts if (places := fact.places_in(texts))}
        ordered = sorted(found, key=self.shown.__contains__)
        self.shown.update(found)
        return [[entries[place][0] for place in found[fact]] for fact in ordered]

    def _read(self, entries: Sequence[tuple[int, str]]) -> dict:
        findings = self._seen(entries)
        coverage = "full" if len(self.shown) == len(self._facts) else "some" if self.shown else "none"
        return {"findings": findings, "needed": len(findings), "coverage": coverage}

    def _answer(self, entries: Sequence[tuple[int, str]]) -> dict:
        """The hops of a question of fact: it gives its chain, and no short answer."""
        return {"sentences": [number for numbers in self._seen(entries) for number in numbers], "certainty": "open"}

    def _write(self, entries: Sequence[tuple[int, str]]) -> str:
        lines = []
        for number, text in entries:
            sentences = sentences_of(_PLACE.sub("", text))
            found = {fact: places for fact in self._facts if (places := fact.places_in(sentences))}
            self.given.update(found)
            lines += [f"{sentences[n]} [{number}]" for n in sorted({n for places in found.values() for n in places})]
        # An empty reply would count as an outage.
        return "\n\n".join(lines) or f"{sentences_of(_PLACE.sub('', entries[0][1]))[0]} [{entries[0][0]}]"
