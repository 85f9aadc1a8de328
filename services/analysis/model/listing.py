"""What a language model is shown: passages with a number for each thing that it may pick, and what it says back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from itertools import groupby

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell._server.llm import as_data, estimate_tokens
from citewell._server.privacy import is_private
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.status import NOT_IN_FORCE, stated_status
from citewell._text.terms import terms
from citewell.errors import one_line

from ..brief import Brief
from ..findings import Picked, quotes_of
from ..units import Reading, Unit, words_of

LONGEST_TEXT = 300
# In characters. A page or section up to this size is shown together.
_SHORT = 6000
# Passages further apart than this and their heading have text between them.
_ADJOINING = 120
_PASSAGE_CHARACTERS, _SECTION_CHARACTERS = 2000, 12_000
_PASSAGES_OF_A_PAGE = 200
_TOKENS_OF_A_HEAD = 30
# After this many passages that do not fit, what room is left is not worth filling.
_MOST_MISFITS = 3


def passage_tokens(depth: pb.Depth.ValueType) -> int:
    """The most that one call reads, if the model's context and the run's budget allow it."""
    return {pb.DEPTH_QUICK: 10_000, pb.DEPTH_DEEP: 96_000}.get(depth, 32_000)


def at_most(items: int) -> object:
    """A server that decodes by grammar then stops a small model that would go on for ever. More is no error."""
    return Field(json_schema_extra={"maxItems": items})


class Requests(BaseModel):
    """How every reply ends: what the model wants to see next."""

    queries: list[str] = Field(default=[], json_schema_extra={"maxItems": 3})
    read_sections: list[int] = Field(default=[], json_schema_extra={"maxItems": 4})
    read_pages: list[int] = Field(default=[], json_schema_extra={"maxItems": 4})


class Listing:
    """The best of `readings` that fit in `room` tokens, source by source and in their authors' order."""

    def __init__(self, brief: Brief, readings: Iterable[Reading], room: int, hidden: Set[Unit] = frozenset()) -> None:
        self._brief, self._hidden = brief, hidden
        self.shown = self._fitting(readings, room)
        self.numbered: list[Picked] = []
        by_source = defaultdict(list)
        for reading in self.shown:
            by_source[reading.source.id].append(reading)
        self.text = "\n".join(line for own in by_source.values() for line in self._source_lines(own))

    def picked(self, numbers: Iterable[int]) -> list[Picked]:
        """A number that names nothing gives nothing."""
        return [self.numbered[n - 1] for n in dict.fromkeys(numbers) if 1 <= n <= len(self.numbered)]

    def known(self, numbers: Iterable[int]) -> list[pb.Finding]:
        """The known findings are numbered after the sentences."""
        places = (number - len(self.numbered) - 1 for number in dict.fromkeys(numbers))
        return [self._brief.known[place] for place in places if 0 <= place < len(self._brief.known)]

    @cached_property
    def grounds(self) -> Grounds:
        """Gaps, queries and names are streamed and printed, so they may only use what the model was shown."""
        brief = self._brief
        told = (quote for finding in (*brief.given, *brief.known) for quote in finding.quotes)
        return Grounds(f"{self._asked}\n{evidence_text([*quotes_of(self.numbered), *told])}")

    def grounded(self, texts: Iterable[str]) -> list[str]:
        tidied = (" ".join(text.split()) for text in texts if len(text) <= LONGEST_TEXT)
        return [text for text in dict.fromkeys(tidied) if terms(text) and self.grounds.gives(text)]

    def leads(self, reply: Requests, score: float = 1) -> list[pb.Lead]:
        """A model that has seen private text may put it in any words, so only the asker's own are safe."""
        leads = [self.reading_lead(reading, whole=True) for reading, _ in self.picked(reply.read_pages)]
        leads += [self.reading_lead(reading, whole=False) for reading, _ in self.picked(reply.read_sections)]
        saw_private, asked = any(map(is_private, self._brief.sources.values())), set(words_of(self._asked))
        for position, query in enumerate(reply.queries):
            if terms(text := self.grounds.without_inventions(query[:LONGEST_TEXT])):
                private = saw_private and not asked.issuperset(words_of(text))
                leads.append(self._brief.lead(text, score * 0.9 ** (position + 1), private=private))
        return leads

    def reading_lead(self, reading: Reading, *, whole: bool) -> pb.Lead:
        """Only search knows where a section begins and ends, so the span is a generous one."""
        lead, passage = self._brief.lead(self._brief.part.question[:LONGEST_TEXT], 1, purpose="read"), reading.passage
        lead.query.source_ids.append(passage.source_id)
        lead.query.max_passages = _PASSAGES_OF_A_PAGE
        start = max(0, passage.start - passage.position * _PASSAGE_CHARACTERS)
        lead.query.read.CopyFrom(pb.Span() if whole else pb.Span(start=start, end=passage.end + _SECTION_CHARACTERS))
        return lead

    @cached_property
    def _asked(self) -> str:
        wanted = (f"{each.subject} {each.name} {each.question}" for each in self._brief.request.wanted)
        return "\n".join([self._brief.plan.question, self._brief.part.question, *wanted])

    def _fitting(self, readings: Iterable[Reading], room: int) -> dict[Reading, list[tuple[Unit, str]]]:
        together: dict[tuple[str, ...], list[Reading]] = defaultdict(list)
        notices: dict[str, list[Reading]] = defaultdict(list)
        for reading in self._brief.readings:
            together[reading.source.id,].append(reading)
            together[reading.source.id, _path(reading)].append(reading)
            # The model can only report that a document is not in force if it is shown the words that say so.
            if reading.source.status in NOT_IN_FORCE and stated_status(reading.passage.text):
                notices[reading.source.id].append(reading)
        short = {key: own for key, own in together.items() if sum(len(r.passage.text) for r in own) <= _SHORT}
        shown: dict[Reading, list[tuple[Unit, str]]] = {}
        misfits = 0
        for reading in readings:
            around = short.get((reading.source.id,)) or short.get((reading.source.id, _path(reading)), [])
            for each in (each for each in (reading, *notices[reading.source.id][:1], *around) if each not in shown):
                lines = self._lines(each)
                cost = estimate_tokens("\n[1000] ".join([_path(each), *(text for _, text in lines)]))
                if lines and (cost := cost + _TOKENS_OF_A_HEAD) <= room:
                    shown[each], room = lines, room - cost
                elif lines and shown and each is reading and (misfits := misfits + 1) == _MOST_MISFITS:
                    return shown
        return shown

    def _lines(self, reading: Reading) -> list[tuple[Unit, str]]:
        units = [unit for unit in reading.units if unit not in self._hidden]
        return [(unit, _shown(unit, before)) for before, unit in zip([None, *units], units, strict=False)]

    def _source_lines(self, readings: Sequence[Reading]) -> Iterable[str]:
        source, end = readings[0].source, 0
        facts = [f"tier {source.tier}"]
        facts.append(str(source.publish_time.ToDatetime().date()) if source.HasField("publish_time") else "undated")
        facts += [pb.DocumentStatus.Name(source.status).rpartition("_")[2].lower()] if source.status else []
        yield f"<source>\nTitle: {as_data(one_line(source.title, LONGEST_TEXT))} ({', '.join(facts)})"
        for path, own in groupby(sorted(readings, key=lambda reading: reading.passage.start), key=_path):
            yield f"Under: {as_data(path)}"
            for reading in own:
                yield from ["…"] * (reading.passage.start - end > _ADJOINING + len(path))
                end = reading.passage.end
                for unit, text in self.shown[reading]:
                    self.numbered.append((reading, unit))
                    yield f"[{len(self.numbered)}] {text}"
        yield "</source>"


def tagged(tag: str, lines: Iterable[str], longest: int = LONGEST_TEXT) -> list[str]:
    """Untrusted lines between tags, or nothing if there are none."""
    items = [f"- {as_data(one_line(line, longest))}" for line in lines]
    return [f"<{tag}>", *items, f"</{tag}>"] if items else []


def _path(reading: Reading) -> str:
    path = dict.fromkeys(one_line(heading, 120) for heading in (*reading.headings, reading.topic))
    return " > ".join(heading for heading in path if heading != reading.title) or one_line(reading.title, 120)


def _shown(unit: Unit, before: Unit | None) -> str:
    if unit.quote.kind == pb.BLOCK_KIND_CODE:
        return f"(code)\n{as_data(unit.text)}"
    opens_table = unit.table_header and (before is None or before.block != unit.block)
    return f"(table)\n{as_data(unit.with_header)}" if opens_table else as_data(unit.text)
