"""The events of a steered run."""

from collections.abc import Sequence

from citewell import v1 as pb

from ..runtime.events import Keyed, progress, told

_REPLIES = {
    "accepted": "Going on.",
    "answers": "Going on with the answers.",
    "revise_comment": "Planning again from the remarks.",
    "revise_outline": "Planning again from the edited outline.",
}


def waiting(pause: pb.Pause) -> Keyed:
    if pause.HasField("review"):
        text = f"Waiting for a review of the outline: {' | '.join(s.heading for s in pause.review.plan.outline)}"
    else:
        text = f"Waiting for answers: {' '.join(pause.clarification.questions)}"
    return f"waiting/{pause.number}", told(pb.EVENT_KIND_WAITING, text, pause=pause)


def resumed(pause: pb.Pause, feedback: pb.Feedback) -> Keyed:
    text, exchange = _REPLIES[feedback.WhichOneof("action") or ""], pb.Exchange(pause=pause, feedback=feedback)
    return f"resumed/{pause.number}", told(pb.EVENT_KIND_RESUMED, text, exchange=exchange)


def planning(replies: int, max_rounds: int) -> Keyed:
    """Told again after each reply, which makes the run RUNNING again."""
    key, event = progress(pb.STAGE_INTENT, 0, max_rounds)
    return f"{key}/{replies}" if replies else key, event


def restated(question: str) -> Keyed:
    text = f"Read as: {question}"
    return "restated", told(pb.EVENT_KIND_THINK, text, thought=pb.Thought(restated_question=question))


def writing(layer: int, layers: int, briefs: Sequence[pb.SectionBrief]) -> Keyed:
    text = f"Writing layer {layer} of {layers}: {' | '.join(b.heading for b in briefs)}"
    begun = pb.Progress(stage=pb.STAGE_REPORTING, section_ids=[brief.id for brief in briefs])
    return f"progress/layer-{layer}", told(pb.EVENT_KIND_PROGRESS, text, progress=begun)


def written(brief: pb.SectionBrief) -> Keyed:
    """For a section that was begun early. Its text waits for its turn."""
    text = f'Wrote "{brief.heading}"'
    thought = pb.Thought(written_section_id=brief.id)
    return f"written/{brief.id}", told(pb.EVENT_KIND_THINK, text, thought=thought)
