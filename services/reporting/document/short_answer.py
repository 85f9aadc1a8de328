"""Lays out a short answer: the answer in its heading, then the chain of quotes that leads to it."""

from collections.abc import Iterable

from citewell import v1 as pb
from citewell._text.phrases import Phrases

from ..arranging.arrangement import both_sides
from ..drafting.evidence import caveats
from ..drafting.quoting import quoted
from .parts import note, verbatim

# With less of the question than this, a chain is about something else.
_RELATED_COVERAGE = 0.35


class ShortAnswer:
    def __init__(self, run: pb.ArrangeReportRequest) -> None:
        guess, say = run.answer, Phrases(run.plan.language)
        by_model = guess.signals.method == pb.ANSWER_METHOD_LANGUAGE_MODEL
        self.answered = run.assessment.answered and bool(guess.text)
        related = by_model or guess.signals.coverage >= _RELATED_COVERAGE
        chain = [link for link in guess.chain if link.quotes] if self.answered or related else []
        # The links that say whether the answer is disputed, or the premise false.
        self.lead = chain[-1:] if by_model else sorted(chain, key=lambda link: not link.contradicting)
        if self.answered and not by_model and not guess.signals.names_missing:
            # Beside an answer, the words that its quotes lack are mostly synonyms.
            for coverage in run.coverage:
                coverage.ClearField("gaps")
        quotes = map(verbatim, quoted(chain, run.plan.question, caveats=caveats(run.sources, say)))
        sides = both_sides([link for link in chain if link.contradicting], run.sources, say)
        self.sections = [
            _section("answer", say("answer.heading", text=guess.text), pb.SECTION_ROLE_ANSWER, quotes)
            if self.answered
            else _section("known", say("answer.known"), pb.SECTION_ROLE_BODY, quotes),
            _section("disagreement", say("heading.disagreement"), pb.SECTION_ROLE_DISAGREEMENT, map(verbatim, sides)),
            _section("limits", "", pb.SECTION_ROLE_LIMITS, (note(say(key)) for key in _doubts(guess) if self.answered)),
        ]


def _section(
    id_: str, heading: str, role: pb.SectionRole.ValueType, sentences: Iterable[pb.CheckedDraft]
) -> pb.WrittenSection:
    return pb.WrittenSection(brief=pb.SectionBrief(id=id_, heading=heading, role=role), sentences=sentences)


def _doubts(guess: pb.ShortAnswer) -> list[str]:
    """The phrases that say how it was picked, unless by a model that read the quotes."""
    how = {pb.ANSWER_METHOD_MEANING: ["answer.by_meaning"], pb.ANSWER_METHOD_WORDS: ["answer.by_words"]}
    is_local = guess.signals.method in (pb.ANSWER_METHOD_WORDS, pb.ANSWER_METHOD_READER)
    is_drawn = is_local and guess.signals.type in (pb.ANSWER_TYPE_CHOICE, pb.ANSWER_TYPE_YES_NO)
    return ["answer.whole"] * guess.whole + (["answer.by_rule"] if is_drawn else how.get(guess.signals.method, []))
