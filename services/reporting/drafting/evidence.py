"""Numbers findings for a writer, and turns the numbers that it cites back into quotes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from citewell import v1 as pb
from citewell._reports.evidence import distinct_quotes, place
from citewell._server.llm import as_data, estimate_tokens
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.markup import quote_text, table_cells
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words, terms

_FORMULA = re.compile(r"[^\n=]{1,60} = [^\n]{1,80} [-+*/×] [^\n]{1,80}")
_TOKENS_OF_A_LABEL = 8
_OUTDATED = {
    pb.DOCUMENT_STATUS_DRAFT: "draft",
    pb.DOCUMENT_STATUS_SUPERSEDED: "superseded",
    pb.DOCUMENT_STATUS_REJECTED: "rejected",
    pb.DOCUMENT_STATUS_RETRACTED: "retracted",
    pb.DOCUMENT_STATUS_WITHDRAWN: "withdrawn",
}


def caveats(sources: Iterable[pb.Source], say: Phrases) -> dict[str, str]:
    """The status of each source that is not in force, by its id."""
    return {each.id: say(f"draft.status_{_OUTDATED[each.status]}") for each in sources if each.status in _OUTDATED}


class Evidence:
    """As many of the leading findings as fit in `room` tokens. `parts` says what each was found for."""

    def __init__(
        self,
        findings: Sequence[pb.Finding],
        room: int,
        *,
        with_code: bool = True,
        sources: Iterable[pb.Source] = (),
        question: str = "",
        parts: Sequence[str] = (),
    ) -> None:
        self._items: list[list[pb.Quote]] = []
        # Each item's code that is not shown. The report so far may have taken a name or a figure from it.
        self._unshown: list[list[pb.Quote]] = []
        self._entries: list[str] = []
        self._names: list[str] = []
        self._question = question
        # The parts of the findings that did not fit.
        self.left_out: set[str] = set()
        standings = {source.id: _standing(source) for source in sources}
        groups: dict[str, list[tuple[pb.Finding, list[pb.Quote]]]] = {}
        for finding, part in zip(findings, parts or [""] * len(findings), strict=True):
            quotes = list(finding.quotes) if with_code else _without_code(finding.quotes)
            text = shown([*quotes, *finding.contradicting], standings) + part * (part not in groups)
            if (cost := estimate_tokens(text) + _TOKENS_OF_A_LABEL) > room:
                self.left_out.add(part)
            elif any(quote.kind != pb.BLOCK_KIND_TERM for quote in quotes):
                room -= cost
                groups.setdefault(part, []).append((finding, quotes))
        for part, group in groups.items():
            # A quote under a heading such as "Restrictions" may not name its subject.
            self._entries += [f"Found for: {as_data(part)}"] * bool(part)
            for finding, quotes in group:
                number = len(self._items) + 1
                remarks = "shows that the question's premise is false; " * finding.refutes_premise
                remarks += f"{finding.independent_sources} sources agree; " * (finding.independent_sources > 1)
                self._entries.append(f"[{number}] {remarks}{shown(quotes, standings)}")
                for other, quote in enumerate(finding.contradicting, number + 1):
                    self._entries.append(f"[{other}] disagrees with {number}; {shown([quote], standings)}")
                self._items += [quotes, *([quote] for quote in finding.contradicting)]
                code = [q for q in finding.quotes if q.kind == pb.BLOCK_KIND_CODE and q not in quotes]
                self._unshown += [code, *([] for _ in finding.contradicting)]
                self._names += [finding.subject or str(number)] * (1 + len(finding.contradicting))
        whole = [[*quotes, *code] for quotes, code in zip(self._items, self._unshown, strict=True)]
        self._grounds = [Grounds(evidence_text(quotes)) for quotes in whole]
        self._places = {number: set(map(place, quotes)) for number, quotes in enumerate(whole, 1)}

    def prompt(self) -> str:
        return "\n".join(["<evidence>", *self._entries, "</evidence>"])

    def numbers(self, quotes: Iterable[pb.Quote]) -> list[int]:
        """The fewest that give all these quotes. None if one is not shown, since the rest would not suffice."""
        wanted, numbers = set(map(place, quotes)), []
        items = {number: places for number, places in self._places.items() if places & wanted}
        while wanted:
            best = max(items, key=lambda n: (len(items[n] & wanted), -len(items[n])), default=0)
            if not best or wanted.isdisjoint(items[best]):
                return []
            numbers.append(best)
            wanted -= items[best]
        return sorted(numbers)

    def names(self, numbers: Iterable[int]) -> list[str]:
        """What the cited findings are about, for counting them."""
        return [self._names[number - 1] for number in numbers if 1 <= number <= len(self._names)]

    def quotes(self, numbers: Iterable[int]) -> list[pb.Quote]:
        """A number that names no evidence gives no quote."""
        cited = (quote for number in numbers if 1 <= number <= len(self._items) for quote in self._items[number - 1])
        return distinct_quotes(cited)

    def code(self, numbers: Iterable[int] | None = None) -> list[pb.Quote]:
        quotes = self.quotes(range(1, len(self._items) + 1) if numbers is None else numbers)
        return [quote for quote in quotes if quote.kind == pb.BLOCK_KIND_CODE]

    def grounds(self, quotes: Sequence[pb.Quote]) -> Grounds:
        return Grounds(f"{self._question}\n{evidence_text(quotes)}")

    def quotes_for(self, text: str, numbers: Sequence[int]) -> list[pb.Quote]:
        """The cited quotes, and those of the evidence that a name in the text was plainly taken from."""
        cited = self.quotes(numbers)
        if not cited:
            return []
        borrowed = [
            next((n for n, grounds in enumerate(self._grounds, 1) if not grounds.missing_names(f"`{name}`")), 0)
            for name in self.grounds(cited).missing_names(text)
        ]
        numbers = [number for number in (*numbers, *borrowed) if 1 <= number <= len(self._items)]
        quotes = self.quotes(numbers)
        for code in (quote for number in numbers for quote in self._unshown[number - 1]):
            quotes += [code] * (_lacking(text, [*quotes, code]) < _lacking(text, quotes))
        return quotes

    def quotes_for_row(self, text: str, numbers: Sequence[int]) -> list[pb.Quote]:
        """Less the sources' rows that it neither names nor takes a word from."""
        cited, said = self.quotes_for(text, numbers), set(terms(text))
        tables = ([quote for quote in item if quote.kind == pb.BLOCK_KIND_TABLE] for item in self._items)
        # A finding's first row is its table's header.
        rows = [row for table in tables for row in table[1:] if row in cited]
        unnamed = [row for row in rows if not said.issuperset(terms("".join(table_cells(row.text, row.markup)[:1])))]
        kept = [quote for quote in cited if quote not in unnamed]
        if len(unnamed) == len(rows):
            return cited
        # What the row says and only another row has, it took from there.
        rest = said.difference(terms(evidence_text(kept)))
        return [quote for quote in cited if quote in kept or rest.intersection(terms(quote.text))]


def shown(quotes: Sequence[pb.Quote], standings: Mapping[str, str] = {}) -> str:
    """Quotes as a prompt gives them, each run under its source's title, date and status, and its headings."""
    parts: list[str] = []
    above, in_table = "", False
    for quote in quotes:
        where = " > ".join(dict.fromkeys([*quote.context[:1], *quote.context[-2:]]))
        where += standings.get(quote.source_id, "")
        if where != above:
            parts.append(f"({where})")
        is_row, text = quote.kind == pb.BLOCK_KIND_TABLE, quote_text(quote)
        goes_on, above, in_table = is_row and in_table and where == above, where, is_row
        if goes_on:
            parts[-1] += f"{text}\n"
            continue
        if quote.kind in (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TABLE):
            text = f"\n{'Code' if quote.kind == pb.BLOCK_KIND_CODE else 'Table'}:\n{text}\n"
        parts.append(f"{text}:" if quote.kind == pb.BLOCK_KIND_TERM else text)
    return as_data(" ".join(parts).strip())


def _lacking(text: str, quotes: Sequence[pb.Quote]) -> int:
    grounds = Grounds(evidence_text(quotes))
    return len(grounds.missing_names(text)) + len(grounds.missing_figures(text))


def _without_code(quotes: Sequence[pb.Quote]) -> list[pb.Quote]:
    """Less the code, and less a few words that only announce it. A formula is part of its sentence, and stays."""
    kept: list[pb.Quote] = []
    for quote, following in pairwise([*quotes, pb.Quote()]):
        if quote.kind == pb.BLOCK_KIND_CODE:
            kept += [quote] if _is_formula(quote) else []
        elif _is_formula(following) or not (quote.text.endswith(":") and count_words(quote.text) < 6):
            kept.append(quote)
    return kept


def _is_formula(quote: pb.Quote) -> bool:
    return quote.kind == pb.BLOCK_KIND_CODE and _FORMULA.fullmatch(quote.text.strip()) is not None


def _standing(source: pb.Source) -> str:
    date = source.publish_time.ToDatetime().date().isoformat() if source.HasField("publish_time") else ""
    status = "in force" if source.status == pb.DOCUMENT_STATUS_CURRENT else _OUTDATED.get(source.status, "")
    return "".join(f"; {fact}" for fact in (date, status) if fact)
