"""Fits the confidence service's weights on the tuning part, and checks them on each set that a fit leaves out."""

import argparse
import asyncio
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from citewell import v1 as pb
from citewell._server.local_models import LocalModelSettings
from citewell.errors import CitewellError
from citewell.services.confidence import fits

from . import options, records
from .fitting import Example, as_toml, fit_all
from .records import Record
from .rows import Row, auroc, bootstrap, proportion, table
from .runner import open_suite
from .sampling import TUNING, Sample, part_of
from .scoring import calibration_error
from .sets import SETS


async def collect(arguments: argparse.Namespace) -> list[Record]:
    """With the local models, unless they are off, and without them; never with a language model."""
    options.require_data(arguments.data, arguments.sets)
    for name in [name for name in os.environ if name.startswith("CITEWELL_LLM_")]:
        del os.environ[name]
    found = []
    with options.saving(arguments.save) as saved:
        for local_models in ("on", "off") if LocalModelSettings.load().local_models else ("off",):
            os.environ["CITEWELL_LOCAL_MODELS"] = local_models
            async with open_suite(arguments.state) as channel:
                found += await options.run_questions(channel, arguments, Sample(TUNING, arguments.size), saved)
    return found


def examples_of(runs: Sequence[Record]) -> list[Example]:
    """Of the tuning part. A question that was answered by the same method with and without models counts once."""
    examples = {}
    for run in runs:
        example = Example.of(run)
        # Words cannot cross languages, so such a run says nothing of how well they work.
        hopeless = SETS[run.set].translation and example.method == pb.ANSWER_METHOD_WORDS
        if part_of(run.question.id) == TUNING and not hopeless:
            examples[run.set, run.question.id, run.gold_removed, example.method] = example
    return list(examples.values())


def left_out_rows(examples: Sequence[Example]) -> Iterator[Row]:
    """How each set fares under weights that were fitted on the others alone."""
    for name, about in SETS.items():
        for method, fit in fit_all([each for each in examples if each.set != name]).items():
            own = [each for each in examples if (each.set, each.method) == (name, method)]
            if own:
                way = pb.AnswerMethod.Name(method).removeprefix("ANSWER_METHOD_").lower()
                yield from _rows(f"{about.title}, by {way}", own, fit)


def _rows(title: str, examples: Sequence[Example], fit: fits.Fit) -> Iterator[Row]:
    outcomes = [(each, bool(each.factors) and fit.answers(each.factors)) for each in examples]
    scored = [(fit.right.chance(each.factors), each.right) if given else (0.0, False) for each, given in outcomes]
    yield Row(
        f"{title}: abstains", proportion([not given for each, given in outcomes if not each.gold_in]), at_least=0.8
    )
    yield Row(f"{title}: answers", proportion([given for each, given in outcomes if each.gold_in]), at_least=0.8)
    yield Row(f"{title}: ECE", bootstrap(scored, calibration_error), at_most=0.08)
    yield Row(f"{title}: AUROC", bootstrap(scored, auroc), at_least=0.75)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation.calibrate", description=__doc__)
    options.add_arguments(parser, list(SETS))
    shipped = Path(fits.__file__).with_name(fits.WEIGHTS_FILE)
    parser.add_argument("--output", type=Path, default=shipped, metavar="FILE", help="default: the service's own file")
    parser.set_defaults(mode="answer", gold="both")
    arguments = parser.parse_args()
    try:
        runs = records.load(arguments.load) if arguments.load else asyncio.run(collect(arguments))
        examples = examples_of([run for run in runs if run.set in arguments.sets])
        if not (fitted := fit_all(examples)):
            sys.exit("There are too few runs of the tuning part to fit anything; the weights are unchanged.")
        arguments.output.write_text(as_toml({**fits.shipped_fits(), **fitted}), encoding="utf-8")
    except (CitewellError, OSError) as error:
        sys.exit(str(error))
    print(f"Fitted {', '.join(map(pb.AnswerMethod.Name, fitted))} on {len(examples)} runs: {arguments.output}")
    print(f"\nEach set under weights fitted without it:\n\n{table(list(left_out_rows(examples)))}")


if __name__ == "__main__":
    main()
