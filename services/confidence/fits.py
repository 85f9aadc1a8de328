"""The weights that `make calibrate` fitted, one set for each method of answering."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from citewell import v1 as pb

WEIGHTS_FILE = "weights.toml"
_REFUSING_MARGIN = -12


@dataclass(frozen=True)
class Logistic:
    # The log-odds when every factor is at its mean.
    bias: float
    weights: dict[str, float]
    means: dict[str, float]

    def effects(self, factors: Mapping[str, float]) -> dict[str, float]:
        """A factor that was not measured counts as average."""
        return {
            name: weight * (factors[name] - self.means[name])
            for name, weight in self.weights.items()
            if math.isfinite(factors.get(name, math.nan))
        }

    def chance(self, factors: Mapping[str, float]) -> float:
        return 0.5 + 0.5 * math.tanh((self.bias + sum(self.effects(factors).values())) / 2)


@dataclass(frozen=True)
class Fit:
    # Whether the sources hold the answer at all. Below the threshold, the answer is withheld.
    present: Logistic
    threshold: float
    # Whether an answer that is given is right.
    right: Logistic

    def answers(self, factors: Mapping[str, float]) -> bool:
        return not reader_refuses(factors) and self.present.chance(factors) >= self.threshold


def reader_refuses(factors: Mapping[str, float]) -> bool:
    """The fit learns from missing passages. This catches a passage that is on the subject, but silent on the point."""
    return factors.get("reader_margin", 0) < _REFUSING_MARGIN


Fits = Mapping[pb.AnswerMethod.ValueType, Fit]


def parse_fits(text: str) -> Fits:
    return {
        pb.AnswerMethod.Value(method): Fit(Logistic(**fit["present"]), fit["threshold"], Logistic(**fit["right"]))
        for method, fit in tomllib.loads(text).items()
    }


def shipped_fits() -> Fits:
    return parse_fits((files(__package__) / WEIGHTS_FILE).read_text("utf-8"))
