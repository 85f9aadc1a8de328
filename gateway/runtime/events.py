"""What a run tells its watchers. Each event comes with a key that is the same whenever the run is replayed."""

import hashlib
from collections.abc import Iterable
from typing import Any

from citewell import v1 as pb
from citewell.errors import CitewellError, one_line

Keyed = tuple[str, pb.Event]

_LONGEST_LINE = 600
_STAGE_TEXTS = {
    pb.STAGE_INTENT: "Planning",
    pb.STAGE_SEARCH: "Searching",
    pb.STAGE_VALIDATION: "Grading sources",
    pb.STAGE_ANALYSIS: "Reading",
    pb.STAGE_CONFIDENCE: "Weighing the evidence",
    pb.STAGE_REPORTING: "Writing the report",
}


def started(question: str) -> Keyed:
    return "started", told(pb.EVENT_KIND_STARTED, f"Researching: {question}")


def progress(stage: pb.Stage.ValueType, number: int, max_rounds: int) -> Keyed:
    text = _STAGE_TEXTS[stage] + (f" (round {number} of at most {max_rounds})" if number else "")
    event = told(pb.EVENT_KIND_PROGRESS, text, progress=pb.Progress(stage=stage, round=number, max_rounds=max_rounds))
    return f"progress/{number}/{stage}", event


def hop_progress(prefix: str, stage: pb.Stage.ValueType, hop: int, most: int) -> Keyed:
    event = told(
        pb.EVENT_KIND_PROGRESS,
        f"{_STAGE_TEXTS[stage]} (hop {hop} of at most {most})",
        progress=pb.Progress(stage=stage, round=1, max_rounds=most),
    )
    return f"progress/{prefix}hop-{hop}/{stage}", event


def planned(plan: pb.Plan) -> Keyed:
    questions = " | ".join(sub_question.question for sub_question in plan.sub_questions)
    event = told(
        pb.EVENT_KIND_PLAN, f"Planned {_count(len(plan.sub_questions), 'sub-question')}: {questions}", plan=plan
    )
    return "plan", event


def searched(step: str, number: int, found: pb.SearchResponse) -> list[Keyed]:
    source_of = {passage.id: passage.source_id for passage in found.passages}
    keyed = []
    for index, result in enumerate(found.results):
        sources = len({source_of[hit.passage_id] for hit in result.hits})
        outcome = f"{_count(len(result.hits), 'passage')} from {_count(sources, 'source')}" if sources else "nothing"
        event = told(
            pb.EVENT_KIND_SEARCH,
            f'Searched "{one_line(result.query.query, 200)}": {outcome}',
            search=pb.SearchSummary(query=result.query, round=number, passages=len(result.hits), sources=sources),
        )
        keyed.append((f"{step}/{index}", event))
    return keyed


def graded(number: int, grades: pb.GradeSourcesResponse) -> Keyed:
    gate, text = grades.gate, f"Kept {_count(len(grades.admitted), 'source')}"
    if grades.rejected:
        text += f", turned away {len(grades.rejected)}"
    if not gate.passed:
        text += (
            f"; the quality gate asks for {gate.sources_required} independent ones,"
            f" {gate.strong_sources_required} of them in tiers 1-2, and has {gate.sources} and {gate.strong_sources}"
        )
    return f"graded/{number}", told(pb.EVENT_KIND_THINK, text, thought=pb.Thought(round=number, gate=gate))


def analysed(number: int, sub_question: pb.SubQuestion, analysis: pb.AnalyzeResponse) -> Keyed:
    added, coverage = len(analysis.findings), analysis.coverage
    outcome = f"{_count(added, 'new finding')}, coverage {coverage.score:.2f}"
    event = told(
        pb.EVENT_KIND_THINK,
        f'Read for "{one_line(sub_question.question, 200)}": {outcome}',
        thought=pb.Thought(round=number, coverage=coverage, new_findings=added),
    )
    return f"analysed/{number}/{sub_question.id}", event


def judged(step: str, hop: int, judgement: pb.FindAnswerResponse) -> Keyed:
    """It leaves the guess out, which may yet be withheld."""
    chain = judgement.answer.chain
    titles = " → ".join(one_line(title, 80) for link in chain for title in link.quotes[0].context[:1])
    text = f"Hop {hop}: " + (f"the best chain is {titles}" if chain else "no passage bears on the question")
    coverage = pb.Coverage(score=judgement.answer.signals.coverage)
    event = told(
        pb.EVENT_KIND_THINK,
        f"{text}; {_count(len(judgement.leads), 'lead')}" if judgement.leads else text,
        thought=pb.Thought(round=1, coverage=coverage, new_findings=len(chain)),
    )
    return step, event


def round_ended(record: pb.Round) -> Keyed:
    text = f"Round {record.number}: confidence {record.confidence.score:.2f}. {record.decision.explanation}"
    event = told(
        pb.EVENT_KIND_ROUND,
        text,
        round=pb.RoundSummary(round=record.number, confidence=record.confidence, decision=record.decision),
    )
    return f"round/{record.number}", event


def answer(index: int, text: str, part: pb.AnswerPart) -> Keyed:
    return f"answer/{index}", pb.Event(kind=pb.EVENT_KIND_ANSWER, text=text, answer=part)


def warned(warnings: Iterable[pb.Warning]) -> list[Keyed]:
    """The key is made of what a warning says, so that one which every step repeats is told once."""
    keyed = []
    for warning in warnings:
        event = told(pb.EVENT_KIND_WARNING, warning.message, warning=warning)
        digest = hashlib.sha256(f"{warning.reason}\n{warning.message}".encode()).hexdigest()[:32]
        keyed.append((f"warning/{digest}", event))
    return keyed


def succeeded(report: pb.Report) -> Keyed:
    text = f"Finished with confidence {report.confidence.score:.2f}."
    outcome = pb.Outcome(state=pb.RUN_STATE_SUCCEEDED, answered=report.answered, confidence=report.confidence)
    outcome.report_version = report.version
    return _finished(text if report.answered else "Finished: the sources do not answer the question.", outcome)


def failed(error: CitewellError) -> Keyed:
    cause = pb.RunError(code=error.code.value[0], reason=error.reason, message=error.message)
    return _finished(f"Failed: {error.message}", pb.Outcome(state=pb.RUN_STATE_FAILED, error=cause))


def cancelled() -> Keyed:
    return _finished("Cancelled.", pb.Outcome(state=pb.RUN_STATE_CANCELLED))


def apply(run: pb.ResearchRun, event: pb.Event) -> None:
    """Brings a run up to date with its next event."""
    run.last_sequence = event.sequence
    match event.kind:
        case pb.EVENT_KIND_PROGRESS:
            run.state = pb.RUN_STATE_RUNNING
        case pb.EVENT_KIND_PLAN:
            run.plan.CopyFrom(event.plan)
        case pb.EVENT_KIND_THINK if event.thought.restated_question:
            run.restated_question = event.thought.restated_question
        case pb.EVENT_KIND_ROUND:
            run.rounds = event.round.round
        case pb.EVENT_KIND_WARNING:
            run.warnings.append(event.warning)
        case pb.EVENT_KIND_WAITING:
            run.state = pb.RUN_STATE_WAITING
            run.pause.CopyFrom(event.pause)
        case pb.EVENT_KIND_RESUMED:
            run.state = pb.RUN_STATE_QUEUED
            run.ClearField("pause")
            run.exchanges.append(event.exchange)
        case pb.EVENT_KIND_FINISHED:
            run.ClearField("pause")
            run.state = event.finished.state
            run.end_time.CopyFrom(event.time)
            if event.finished.HasField("error"):
                run.error.CopyFrom(event.finished.error)


def _finished(text: str, outcome: pb.Outcome) -> Keyed:
    return "finished", told(pb.EVENT_KIND_FINISHED, text, finished=outcome)


def told(kind: pb.EventKind.ValueType, text: str, **payload: Any) -> pb.Event:
    """An event whose text is one line for a person."""
    return pb.Event(kind=kind, text=one_line(text, _LONGEST_LINE), **payload)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
