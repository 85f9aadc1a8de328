"""Refits the weights of the local judge on the tuning part, and writes them into the validation service."""

import argparse
import sys
from pathlib import Path

import numpy as np

from citewell import v1 as pb
from citewell._server.local_models import LocalModelSettings
from citewell._text.free_text import free_sentence_spans
from citewell.services.validation.checking import LocalJudge, local
from citewell.services.validation.checking.case import Case
from citewell.services.validation.checking.evidence import cut

from .sampling import TUNING, Sample
from .support import labelled_pairs

_PENALTY, _NEWTON_STEPS = 5, 25
# The bar lets this share of the unsupported pairs pass: a little under the target, as other data will differ.
_FALSE_PASSES = 0.095


def fit(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The slopes of a ridge logistic regression."""
    design = np.column_stack([values, np.ones(len(values))])
    penalty, weights = np.diag(_PENALTY * design.var(axis=0) + 1e-6), np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-design @ weights))
        gradient = design.T @ (chances - labels) + penalty @ weights
        weights -= np.linalg.solve((design.T * (chances * (1 - chances))) @ design + penalty, gradient)
    return weights[:-1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation.support_fit", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="default: %(default)s")
    data = parser.parse_args().data
    if not LocalJudge(LocalModelSettings.load()).has_models:
        sys.exit("The fit needs the entailment models; run `citewell models pull`.")
    pairs = [pair for own in labelled_pairs(data, "attribution", Sample(TUNING)) for pair in own]
    # A claim of several sentences has one label for them all, and seldom passes.
    single = [pair for pair in pairs if len(free_sentence_spans(pair.claim)) == 1]
    cases = [(pair, Case(pb.Claim(text=pair.claim), "", {}, cut([pb.Quote(text=pair.evidence)]))) for pair in single]
    found = [(pair, case, local.signals(case)) for pair, case in cases if case.nearest and not case.plain]
    values = np.array([list(signals.values()) for _, _, signals in found])
    labels = np.array([pair.supported for pair, _, _ in found])
    weights = fit(values, labels)
    may_pass = np.array([not local.objection(case, signals) for _, case, signals in found])
    allowed = int(_FALSE_PASSES * sum(not pair.supported for pair in pairs))
    bar = np.sort(values[may_pass & ~labels] @ weights)[::-1][allowed - 1 : allowed + 1].mean()
    lines = [f"# Written by `{parser.prog}`, from {len(pairs)} labelled pairs.", f"bias = {-bar:.3f}"]
    lines += [f"{name} = {weight:.3f}" for name, weight in zip(found[0][2], weights, strict=True)]
    target = Path(local.__file__).with_name("weights.toml")
    target.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
