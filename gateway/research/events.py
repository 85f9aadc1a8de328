"""What research tells its watchers. Each event comes with a key that is the same whenever the run is replayed."""

from citewell import v1 as pb
from citewell.errors import one_line

from ..runtime.events import Keyed as Keyed
from ..runtime.events import told

_STAGES = {
    pb.STAGE_INTENT: "Planning",
    pb.STAGE_SEARCH: "Searching",
    pb.STAGE_VALIDATION: "Grading sources",
    pb.STAGE_ANALYSIS: "Reading",
    pb.STAGE_CONFIDENCE: "Weighing the evidence",
    pb.STAGE_REPORTING: "Writing the report",
}
_REPLIES = {
    "accepted": "Going on.",
    "answers": "Going on with the answers.",
    "revise_comment": "Planning again from the remarks.",
    "revise_outline": "Planning again from the edited outline.",
}


def progress(stage: pb.Stage.ValueType, number: int = 0, most: int = 0, *, is_hop: bool = False) -> Keyed:
    """Told when the first node reaches that stage of that round."""
    unit = "hop" if is_hop else "round"
    text = _STAGES[stage] + (f" ({unit} {number} of at most {most})" if number else "")
    reached = pb.Progress(stage=stage, round=1 if is_hop else number, max_rounds=most)
    return f"stage/{unit}-{number}/{stage}", told(pb.EVENT_KIND_PROGRESS, text, progress=reached)


def planning(replies: int, max_rounds: int) -> Keyed:
    """Told again after each reply, which makes the run RUNNING again."""
    key, event = progress(pb.STAGE_INTENT, 0, max_rounds)
    return f"{key}/{replies}", event


def planned(plan: pb.Plan, revision: str = "") -> Keyed:
    questions = " | ".join(sub_question.question for sub_question in plan.sub_questions)
    text = f"{'The plan now has' if revision else 'Planned'} {_count(len(plan.sub_questions), 'sub-question')}"
    return f"plan/{revision}", told(pb.EVENT_KIND_PLAN, f"{text}: {questions}", plan=plan)


def searched(step: str, number: int, found: pb.SearchResponse, child_id: str = "") -> list[Keyed]:
    source_of = {passage.id: passage.source_id for passage in found.passages}
    keyed = []
    for index, result in enumerate(found.results):
        sources = len({source_of[hit.passage_id] for hit in result.hits})
        outcome = f"{_count(len(result.hits), 'passage')} from {_count(sources, 'source')}" if sources else "nothing"
        action = "Read on" if result.query.HasField("read") else f'Searched "{one_line(result.query.query, 200)}"'
        summary = pb.SearchSummary(query=result.query, round=number, passages=len(result.hits), sources=sources)
        summary.query.sub_question_id = child_id or result.query.sub_question_id
        keyed.append((f"{step}/{index}", told(pb.EVENT_KIND_SEARCH, f"{action}: {outcome}", search=summary)))
    return keyed


def graded(step: str, number: int, grades: pb.GradeSourcesResponse) -> Keyed:
    gate, text = grades.gate, f"Kept {_count(len(grades.admitted), 'source')}"
    if grades.rejected:
        text += f", turned away {len(grades.rejected)}"
    if not gate.passed:
        text += (
            f"; the quality gate asks for {gate.sources_required} independent ones,"
            f" {gate.strong_sources_required} of them in tiers 1-2, and has {gate.sources} and {gate.strong_sources}"
        )
    return step, told(pb.EVENT_KIND_THINK, text, thought=pb.Thought(round=number, gate=gate))


def analyzed(step: str, node: pb.Node, number: int, analysis: pb.AnalyzeResponse) -> list[Keyed]:
    """It leaves a guess out, which may yet be withheld."""
    thought = pb.Thought(round=number, coverage=analysis.coverage, new_findings=len(analysis.findings))
    thought.coverage.sub_question_id = node.question.id
    if node.goal != pb.GOAL_VALUES:
        outcome = f"{_count(len(analysis.findings), 'new finding')}, coverage {analysis.coverage.score:.2f}"
        text = f'Read for "{one_line(node.question.question, 200)}": {outcome}'
    elif node.generated_question:
        return []
    else:
        titles = " → ".join(one_line(title, 80) for link in analysis.findings for title in link.quotes[0].context[:1])
        text = f"Hop {number}: " + (f"the best chain is {titles}" if titles else "no passage bears on the question")
        text += f"; {_count(len(analysis.leads), 'lead')}" * bool(analysis.leads)
        thought.round = 1
    return [(step, told(pb.EVENT_KIND_THINK, text, thought=thought))]


def round_ended(record: pb.Round) -> Keyed:
    text = f"Round {record.number}: confidence {record.confidence.score:.2f}. {record.decision.explanation}"
    summary = pb.RoundSummary(round=record.number, confidence=record.confidence, decision=record.decision)
    return f"round-ended/{record.number}", told(pb.EVENT_KIND_ROUND, text, round=summary)


def writing(section: pb.OutlineSection) -> Keyed:
    begun = pb.Progress(stage=pb.STAGE_REPORTING, section_ids=[section.id])
    return f"writing/{section.id}", told(pb.EVENT_KIND_PROGRESS, f'Writing "{section.heading}"', progress=begun)


def answer(index: int, text: str, part: pb.AnswerPart) -> Keyed:
    return f"answer/{index}", pb.Event(kind=pb.EVENT_KIND_ANSWER, text=text, answer=part)


def waiting(pause: pb.Pause) -> Keyed:
    if pause.HasField("review"):
        text = f"Waiting for a review of the outline: {' | '.join(s.heading for s in pause.review.plan.outline)}"
    else:
        text = f"Waiting for answers: {' '.join(pause.clarification.questions)}"
    return f"waiting/{pause.number}", told(pb.EVENT_KIND_WAITING, text, pause=pause)


def resumed(pause: pb.Pause, feedback: pb.Feedback) -> Keyed:
    text, exchange = _REPLIES[feedback.WhichOneof("action") or ""], pb.Exchange(pause=pause, feedback=feedback)
    return f"resumed/{pause.number}", told(pb.EVENT_KIND_RESUMED, text, exchange=exchange)


def restated(question: str) -> Keyed:
    return "restated", told(pb.EVENT_KIND_THINK, f"Read as: {question}", thought=pb.Thought(restated_question=question))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
