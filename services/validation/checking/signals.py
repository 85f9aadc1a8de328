"""What is measured about a statement, and the fitted weights that turn it into a support."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from .case import Case
from .entailment import Entailment
from .evidence import as_text

# In characters: what the models read. The small one does best with little, and a statement may need much.
_WIDE, _NARROW = 900, 280


@dataclass(frozen=True)
class Meaning:
    """All in log odds."""

    wide: float
    narrow: float
    second: float
    contradicted: float

    @property
    def entailed(self) -> float:
        """What both models grant."""
        return min(max(self.wide, self.narrow), self.second)


def read_meaning(case: Case, entailment: Entailment) -> Meaning:
    wide, narrow = (as_text(case.shortlist.window(length)) for length in (_WIDE, _NARROW))
    on_wide = entailment.first_opinion(wide, case.text)
    on_narrow = on_wide if narrow == wide else entailment.first_opinion(narrow, case.text)
    return Meaning(on_wide[0], on_narrow[0], entailment.second_opinion(wide, case.text), min(on_wide[1], on_narrow[1]))


def signals(case: Case, meaning: Meaning | None) -> dict[str, float]:
    absences = case.absences
    found = {
        "coverage": case.coverage,
        "nearest_coverage": case.shortlist.coverage(case.shortlist.ranked[:1]),
        "lacks_specifics": float(bool(absences.figures or absences.names or absences.counts)),
    }
    return found | ({"wide": meaning.wide, "narrow": meaning.narrow, "second": meaning.second} if meaning else {})


def weigh(case: Case, meaning: Meaning | None) -> float:
    """Log odds, of which 0 is the bar for a pass."""
    weights = _weights()["meaning" if meaning else "wording"]
    return weights["bias"] + sum(weights[name] * value for name, value in signals(case, meaning).items())


@functools.cache
def _weights() -> Mapping[str, Mapping[str, float]]:
    return tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))
