"""Lays out a short answer: the answer in its heading, then the chain of quotes that leads to it."""

from citewell import v1 as pb
from citewell._text.phrases import Phrases
from citewell.errors import one_line

from .notes import Record

_LONGEST_TITLE = 200
# With less of the question than this, a chain is about something else.
_RELATED_COVERAGE = 0.35


def arrange_short_answer(request: pb.ArrangeReportRequest) -> pb.ReportLayout:
    plan, guess, say = request.plan, request.answer, Phrases(request.plan.language)
    by_model = guess.signals.method == pb.ANSWER_METHOD_LANGUAGE_MODEL
    answered = request.assessment.answered and bool(guess.text)
    related = by_model or guess.signals.coverage >= _RELATED_COVERAGE
    chain = list(guess.chain) if answered or related else []
    if answered and not by_model and not guess.signals.names_missing:
        # Beside an answer, the words that its quotes lack are mostly synonyms.
        for coverage in request.coverage:
            coverage.ClearField("gaps")
    record = Record(request, chain, extractive=False)
    answer = pb.SectionBrief(id="answer", heading=say("heading.answer"), role=pb.SECTION_ROLE_ANSWER)
    answer.notes.extend(record.opening(chain[-1:] if by_model else sorted(chain, key=lambda f: not f.contradicting)))
    sections, limits = [answer], record.limits()
    if answered:
        answer.heading = say("answer.heading", text=guess.text)
        answer.findings.extend(chain)
        _add_limit(limits, say("answer.whole") if guess.whole else "", say)
        _add_limit(limits, _how_it_was_picked(guess.signals, say), say)
    elif chain:
        sections.append(pb.SectionBrief(id="known", heading=say("answer.known"), role=pb.SECTION_ROLE_BODY))
        sections[-1].findings.extend(chain)
    sections += [*record.disagreements(), limits, *record.method(academic=False), record.confidence()]
    return pb.ReportLayout(
        question=plan.question,
        title=one_line(plan.question, _LONGEST_TITLE),
        language=plan.language,
        sections=sections,
    )


def _how_it_was_picked(signals: pb.AnswerSignals, say: Phrases) -> str:
    if signals.method in (pb.ANSWER_METHOD_LANGUAGE_MODEL, pb.ANSWER_METHOD_TABLE):
        return ""
    if signals.method == pb.ANSWER_METHOD_MEANING:
        return say("answer.by_meaning")
    if signals.type != pb.ANSWER_TYPE_SPAN:
        return say("answer.by_rule")
    return say("answer.by_words") if signals.method == pb.ANSWER_METHOD_WORDS else ""


def _add_limit(limits: pb.SectionBrief, text: str, say: Phrases) -> None:
    if text:
        notes = [note for note in limits.notes if note.text != say("note.no_limits")]
        del limits.notes[:]
        limits.notes.extend([*notes, pb.Draft(text=text, layout=pb.LAYOUT_LIST_ITEM)])
