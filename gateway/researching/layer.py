"""Which part of a plan is being researched."""

from collections.abc import Sequence
from dataclasses import dataclass

from citewell import v1 as pb


@dataclass(frozen=True)
class Layer:
    """By default, the whole plan at once."""

    # The ids of the sub-questions of each layer so far. The last are this one's.
    begun: tuple[frozenset[str], ...] = ()
    count: int = 1
    first_round: int = 1

    def next(self, sections: Sequence[pb.OutlineSection], count: int, first_round: int) -> "Layer":
        own = frozenset(id_ for section in sections for id_ in section.sub_question_ids)
        return Layer((*self.begun, own), count, first_round)

    @property
    def progress(self) -> float:
        """The share of the layers that have begun."""
        return len(self.begun) / self.count if self.begun else 1

    def holds(self, sub_question_id: str) -> bool:
        return not self.begun or sub_question_id in self.begun[-1]

    def so_far(self, plan: pb.Plan) -> pb.Plan:
        """The plan without the sub-questions of later layers."""
        part = pb.Plan()
        part.CopyFrom(plan)
        if self.progress < 1:
            del part.sub_questions[:]
            part.sub_questions.extend(each for each in plan.sub_questions if any(each.id in ids for ids in self.begun))
        return part
