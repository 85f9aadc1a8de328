"""Refits the weights of the local check on the tuning part, and writes them into the validation service."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from citewell import v1 as pb
from citewell._server.local_models import LocalModelSettings
from citewell.services.validation.checking import Entailment, signals
from citewell.services.validation.checking.case import Case
from citewell.services.validation.checking.evidence import cut

from .sampling import TUNING, Sample
from .support import LABELLED, labelled_pairs

_PENALTY, _NEWTON_STEPS = 5, 25
# The bar is the score that this share of supported pairs reach, among those with all their figures and names found.
_PASSING = {"wording": 0.7, "meaning": 0.8}


@dataclass(frozen=True)
class Example:
    set: str
    supported: bool
    # For each table of weights.
    signals: dict[str, dict[str, float]]


def examples(data: Path, size: int | None, entailment: Entailment) -> list[Example]:
    found = []
    for name in LABELLED:
        for pair in [pair for pairs in labelled_pairs(data, name, Sample(TUNING)) for pair in pairs][:size]:
            case = Case(pair.claim, cut(pb.Quote(text=pair.evidence), 0))
            if case.nearest:
                tables = {"wording": None, "meaning": signals.read_meaning(case, entailment)}
                found.append(Example(name, pair.supported, {t: signals.signals(case, m) for t, m in tables.items()}))
    return found


def fit(found: Sequence[Example], table: str) -> dict[str, float]:
    """A ridge logistic regression. Each set has its own bias, so that its share of true claims teaches nothing."""
    names = list(found[0].signals[table])
    values = np.array([[each.signals[table][name] for name in names] for each in found])
    design = np.column_stack([values, [[each.set == name for name in LABELLED] for each in found]])
    labels = np.array([each.supported for each in found])
    penalty = np.diag([*(_PENALTY * values.var(axis=0) + 1e-6), *[0.001] * len(LABELLED)])
    weights = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-design @ weights))
        gradient = design.T @ (chances - labels) + penalty @ weights
        weights -= np.linalg.solve((design.T * (chances * (1 - chances))) @ design + penalty, gradient)
    scores = values @ weights[: len(names)]
    bar = np.quantile(scores[labels & (values[:, names.index("lacks_specifics")] == 0)], 1 - _PASSING[table])
    return {"bias": -float(bar), **dict(zip(names, map(float, weights), strict=False))}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation.support_fit", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="default: %(default)s")
    parser.add_argument("--size", type=int, default=400, metavar="N", help="pairs of each set (default: %(default)s)")
    arguments = parser.parse_args()
    entailment = Entailment(LocalModelSettings.load())
    if not entailment.is_usable():
        sys.exit("The fit needs the entailment models; run `citewell models pull`.")
    found = examples(arguments.data, arguments.size, entailment)
    lines = [f"# Written by `{parser.prog}`, from {len(found)} labelled pairs."]
    for table in _PASSING:
        lines += ["", f"[{table}]", *(f"{name} = {weight:.3f}" for name, weight in fit(found, table).items())]
    target = Path(signals.__file__).with_name("weights.toml")
    target.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
