"""Chooses among findings: no repeats, the best for the opening, as many as there is room for."""

from collections.abc import Iterable, Sequence

from citewell import v1 as pb
from citewell._text.terms import count_words, terms

_SAME_SENTENCE = 0.75
# A point goes to the section that answers the question before one that gives background.
_CORE_ADVANTAGE = 1.25
_WORDS_PER_CODE_LINE = 3
_CLOSE_TO_THE_TOP, _WORTH_WITH_CODE = 3, 0.8
_MAIN_POINTS = 4
_ENOUGH_TO_OPEN = 40
_WORTH_OF_THE_BEST = 0.9
_MOST_FINDINGS_FOR_ANSWER = 15
# A writer is more concise than its quotes, so it is given more words than it is to write.
QUOTED_WORDS_PER_WRITTEN = 3.2


def distinct(findings: Iterable[pb.Finding], plan: pb.Plan, *, whole: bool) -> list[pb.Finding]:
    """The findings, the most relevant first, less those that repeat an earlier one.

    One that will be quoted `whole` may share no sentence. One that will be rewritten may, if it has two of its own.
    """
    advantage = {part.id: _CORE_ADVANTAGE for part in plan.sub_questions if not part.background}
    if whole and plan.strategy == pb.STRATEGY_COMPARISON and plan.sub_questions:
        # What compares the two is rare, and worth more there than as a description of one.
        advantage[plan.sub_questions[0].id] = 10
    said = Said()
    ranked = sorted(findings, key=lambda f: -f.relevance * advantage.get(f.sub_question_id, 1))
    return [finding for finding in ranked if said.take(finding, whole=whole)]


def _own_words(finding: pb.Finding) -> list[str]:
    """Its quotes, less the term and the table's header, which other findings may share."""
    rows = [quote.text for quote in finding.quotes if quote.kind == pb.BLOCK_KIND_TABLE]
    others = [quote.text for quote in finding.quotes if quote.kind not in (pb.BLOCK_KIND_TERM, pb.BLOCK_KIND_TABLE)]
    return others + (rows[1:] or rows)


class Said:
    def __init__(self) -> None:
        self._with_term: dict[str, list[frozenset[str]]] = {}

    def take(self, finding: pb.Finding, *, whole: bool) -> bool:
        """Notes what a finding says, unless it is a repeat."""
        if self.has(finding, whole=whole):
            return False
        for sentence in (*_own_words(finding), *(quote.text for quote in finding.contradicting)):
            self.add(sentence)
        return True

    def has(self, finding: pb.Finding, *, whole: bool) -> bool:
        sentences = _own_words(finding)
        repeated = sum(map(self.holds, sentences))
        own = len(sentences) - repeated
        return not own or (repeated > 0 and (whole or own < 2))

    def add(self, sentence: str) -> None:
        wording = frozenset(terms(sentence) or [sentence])
        for term in wording:
            self._with_term.setdefault(term, []).append(wording)

    def holds(self, sentence: str) -> bool:
        wording = frozenset(terms(sentence) or [sentence])
        # A near copy must hold one of the rarest terms, so only those are looked up.
        rarest = sorted((self._with_term.get(term, []) for term in wording), key=len)[: len(wording) // 4 + 1]
        return any(len(wording & other) >= _SAME_SENTENCE * len(wording | other) for found in rarest for other in found)


def length(finding: pb.Finding) -> int:
    return sum(
        _WORDS_PER_CODE_LINE * (quote.text.count("\n") + 1)
        if quote.kind == pb.BLOCK_KIND_CODE
        else count_words(quote.text)
        for quote in finding.quotes
    )


def within_words(findings: Sequence[pb.Finding], words: float) -> list[pb.Finding]:
    """The leading findings that fit, and always the first."""
    chosen: list[pb.Finding] = []
    for finding in findings:
        if not chosen or length(finding) <= words:
            chosen.append(finding)
            words -= length(finding)
    return chosen


def lead_findings(findings: Sequence[pb.Finding], plan: pb.Plan, words: int) -> list[pb.Finding]:
    """What an extractive report opens with: the best for each part of the question."""
    answering = [p for p in plan.sub_questions if not p.background and any(f.sub_question_id == p.id for f in findings)]
    if plan.strategy == pb.STRATEGY_COMPARISON and answering[:1] == plan.sub_questions[:1]:
        answering = answering[:1]
    lead: list[pb.Finding] = []
    for part in answering:
        own = [finding for finding in findings if finding.sub_question_id == part.id]
        if plan.kind == pb.QUESTION_KIND_BEST_PRACTICE:
            lead += _main_points(own)
        else:
            strong = [finding for finding in own if finding.relevance >= _WORTH_OF_THE_BEST * own[0].relevance]
            if plan.kind == pb.QUESTION_KIND_IMPLEMENTATION:
                strong = _with_an_example(own[0], own[:_CLOSE_TO_THE_TOP]) or strong
            most = 1 if plan.kind == pb.QUESTION_KIND_FACT or length(own[0]) >= _ENOUGH_TO_OPEN else 2
            if len(rows := [finding for finding in strong if _is_row_beside(finding, own[0])]) > 1:
                lead += in_reading_order(rows)
                continue
            lead += in_reading_order(within_words(strong, words / len(answering))[:most])
    return lead


def _with_an_example(best: pb.Finding, leading: Sequence[pb.Finding]) -> list[pb.Finding]:
    """Whoever asks how wants to see it done, so a close second that shows it comes first."""
    close = (finding for finding in leading if finding.relevance >= _WORTH_WITH_CODE * best.relevance)
    return [f for f in close if any(q.kind == pb.BLOCK_KIND_CODE or q.step for q in f.quotes)][:1]


def _is_row_beside(finding: pb.Finding, best: pb.Finding) -> bool:
    """Rows of one table that answer equally well are cases of one answer."""
    return best.quotes[-1].kind == pb.BLOCK_KIND_TABLE and finding.quotes[:-1] == best.quotes[:-1] != []


def _main_points(advice: Sequence[pb.Finding]) -> list[pb.Finding]:
    """The best advice that needs no code, and no more than half of it."""
    in_prose = [f for f in advice if all(quote.kind != pb.BLOCK_KIND_CODE for quote in f.quotes)] or advice
    return by_topic(in_prose[: min(_MAIN_POINTS, (len(advice) + 1) // 2)])


def by_topic(findings: Sequence[pb.Finding]) -> list[pb.Finding]:
    """Topic by topic, the most relevant topic first. Separate pieces of advice build on nothing."""
    order = {topic: n for n, topic in enumerate(dict.fromkeys(finding.topic for finding in findings))}
    return sorted(in_reading_order(findings), key=lambda finding: order[finding.topic])


def in_reading_order(findings: Sequence[pb.Finding]) -> list[pb.Finding]:
    """Source by source, the most relevant source first, and within each in the order that its author chose."""
    order = {source: n for n, source in enumerate(dict.fromkeys(f.quotes[0].source_id for f in findings))}
    return sorted(findings, key=lambda finding: (order[finding.quotes[0].source_id], finding.quotes[-1].start))


def across_sections(body: Sequence[pb.SectionBrief]) -> list[pb.Finding]:
    """Each section's best finding, then each one's second best, and so on."""
    ranked = sorted(
        ((rank, f) for section in body for rank, f in enumerate(section.findings)), key=lambda pair: pair[0]
    )
    most = max(_MOST_FINDINGS_FOR_ANSWER, 2 * len(body))
    return sorted((finding for _, finding in ranked[:most]), key=lambda f: not f.refutes_premise)
