"""The events of a steered run."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell.errors import one_line

from ..events import Keyed, progress

_LONGEST_LINE = 600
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
    event = pb.Event(kind=pb.EVENT_KIND_WAITING, text=one_line(text, _LONGEST_LINE), pause=pause)
    return f"waiting/{pause.number}", event


def resumed(pause: pb.Pause, feedback: pb.Feedback) -> Keyed:
    text, exchange = _REPLIES[feedback.WhichOneof("action") or ""], pb.Exchange(pause=pause, feedback=feedback)
    return f"resumed/{pause.number}", pb.Event(kind=pb.EVENT_KIND_RESUMED, text=text, exchange=exchange)


def planning(replies: int, max_rounds: int) -> Keyed:
    """Told again after each reply, which makes the run RUNNING again."""
    key, event = progress(pb.STAGE_INTENT, 0, max_rounds)
    return f"{key}/{replies}" if replies else key, event


def restated(question: str) -> Keyed:
    text = one_line(f"Read as: {question}", _LONGEST_LINE)
    return "restated", pb.Event(kind=pb.EVENT_KIND_THINK, text=text, thought=pb.Thought(restated_question=question))


def writing(layer: int, layers: int, briefs: Sequence[pb.SectionBrief]) -> Keyed:
    text = one_line(f"Writing layer {layer} of {layers}: {' | '.join(b.heading for b in briefs)}", _LONGEST_LINE)
    told = pb.Progress(stage=pb.STAGE_REPORTING, section_ids=[brief.id for brief in briefs])
    return f"progress/layer-{layer}", pb.Event(kind=pb.EVENT_KIND_PROGRESS, text=text, progress=told)


def written(brief: pb.SectionBrief) -> Keyed:
    """For a section that was begun early. Its text waits for its turn."""
    text = one_line(f'Wrote "{brief.heading}"', _LONGEST_LINE)
    thought = pb.Thought(written_section_id=brief.id)
    return f"written/{brief.id}", pb.Event(kind=pb.EVENT_KIND_THINK, text=text, thought=thought)
