"""What only a refinement tells its watchers."""

from citewell import v1 as pb
from citewell.errors import one_line

from ..runtime.events import Keyed, succeeded, told


def started(action: str, run_id: str, version: int) -> Keyed:
    return "started", pb.Event(kind=pb.EVENT_KIND_STARTED, text=f"Refining version {version} of run {run_id}: {action}")


def verified(sentence: pb.Sentence, outcome: str) -> Keyed:
    text = f"Sentence {sentence.id} is {outcome}: “{one_line(sentence.text, 200)}”"
    return f"verified/{sentence.id}", pb.Event(kind=pb.EVENT_KIND_THINK, text=text, thought=pb.Thought(round=1))


def refined(report: pb.Report, summary: str) -> Keyed:
    key, event = succeeded(report)
    return key, told(event.kind, f"Saved as version {report.version}. {summary}", finished=event.finished)
