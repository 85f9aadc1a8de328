"""Asks the local entailment models, if they are there. They read only English, and they block."""

import math

from citewell import v1 as pb
from citewell._server.local_models import ENTAILMENT, SECOND_ENTAILMENT, LocalModel, LocalModelSettings, is_ready
from citewell.errors import FailedPrecondition

_MODELS = (ENTAILMENT, SECOND_ENTAILMENT)


class Entailment:
    """Serves one call, and remembers what its caller should be told."""

    def __init__(self, settings: LocalModelSettings) -> None:
        self._settings = settings
        self._absent = False
        self._damage: pb.Warning | None = None

    def is_usable(self) -> bool:
        self._absent = not all(is_ready(model, self._settings) for model in _MODELS)
        if self._absent or self._damage:
            return False
        from citewell._server.local_models.runtime import load

        try:
            return all(map(load, _MODELS))
        except FailedPrecondition as error:
            self._damage = pb.Warning(reason=error.reason, message=error.message)
            return False

    def first_opinion(self, premise: str, hypothesis: str) -> tuple[float, float]:
        """The log odds that the premise entails the hypothesis, and that it contradicts it."""
        against, entailed, neither = map(math.exp, _logits(ENTAILMENT, premise, hypothesis))
        return math.log(entailed / (against + neither)), math.log(against / (entailed + neither))

    def second_opinion(self, premise: str, hypothesis: str) -> float:
        """The log odds that the premise entails the hypothesis."""
        entailed, otherwise = _logits(SECOND_ENTAILMENT, premise, hypothesis)
        return entailed - otherwise

    def warnings(self, *, tell_absence: bool) -> list[pb.Warning]:
        if self._absent and tell_absence:
            message = "Only the wording was compared. `citewell models pull` fetches models that weigh the meaning."
            return [pb.Warning(reason="NO_ENTAILMENT_MODEL", message=message)]
        return [self._damage] if self._damage else []


def _logits(model: LocalModel, premise: str, hypothesis: str) -> list[float]:
    from citewell._server.local_models.runtime import load

    return [float(logit) for logit in load(model).run(premise, hypothesis)]
