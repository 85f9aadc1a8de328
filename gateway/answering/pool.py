"""The next actions that a run could take, each with a score."""

from collections.abc import Iterable

from citewell import v1 as pb

from ..researching.found import normalised

# What is left of a lead's score when the next judgement does not propose it again.
_FADING = 0.3
_LEAST_SCORE = 0.02


class Pool:
    def __init__(self) -> None:
        self._leads: dict[tuple[str, str], pb.Lead] = {}
        self._taken: set[tuple[str, str]] = set()

    def offer(self, leads: Iterable[pb.Lead]) -> None:
        for lead in self._leads.values():
            lead.score *= _FADING
        for offered in leads:
            key = _key(offered)
            if key[0] and key not in self._taken and offered.score >= self._leads.get(key, pb.Lead()).score:
                self._leads[key] = pb.Lead()
                self._leads[key].CopyFrom(offered)
        self._leads = {key: lead for key, lead in self._leads.items() if lead.score >= _LEAST_SCORE}

    def take(self, count: int) -> list[pb.Lead]:
        """The best leads. None of them is ever taken again."""
        best = sorted(self._leads, key=lambda key: -self._leads[key].score)[:count]
        self._taken.update(best)
        return [self._leads.pop(key) for key in best]

    def clear(self) -> None:
        self._leads.clear()


def _key(lead: pb.Lead) -> tuple[str, str]:
    return normalised(lead.query.keywords or lead.query.query), lead.uri
