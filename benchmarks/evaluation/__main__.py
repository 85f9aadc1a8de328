"""Runs the real services on public data, with the configured models, and prints one table."""

import argparse
import asyncio
import sys
from pathlib import Path

from citewell.errors import CitewellError

from . import options, records
from .measures import measure, scored
from .plot import reliability_plot
from .records import Record
from .reports import ABSTENTION, REPORT_SETS, measure_reports, oracle_profile
from .rows import Row, table
from .runner import models_in_use, open_suite
from .sampling import HELD_OUT, TUNING, Sample, part_of
from .sets import SETS
from .support import measure_support


async def evaluate(arguments: argparse.Namespace) -> tuple[list[Record], list[Row]]:
    if arguments.load:
        saved = records.load(arguments.load)
        return [r for r in saved if r.set in arguments.sets and part_of(r.question.id) == arguments.part], []
    options.require_data(arguments.data, [name for name in arguments.sets if name != ABSTENTION])
    sample = Sample(arguments.part, arguments.size)
    for_reports = [name for name in arguments.sets if name in (*REPORT_SETS, ABSTENTION)]
    with oracle_profile() as oracle:
        async with open_suite(arguments.state) as channel:
            with options.saving(arguments.save) as saved:
                runs = await options.run_questions(channel, arguments, sample, saved)
            rows = await measure_support(channel, arguments.data, sample) if options.SUPPORT in arguments.sets else []
            script = None if arguments.no_funnel else oracle
            return runs, [*rows, *await measure_reports(channel, arguments.data, for_reports, sample, script)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    options.add_arguments(parser, [*SETS, options.SUPPORT, *REPORT_SETS, ABSTENTION])
    parser.add_argument("--part", choices=(HELD_OUT, TUNING), default=HELD_OUT, help="default: %(default)s")
    parser.add_argument("--mode", choices=("answer", "report"), default="answer", help="default: %(default)s")
    parser.add_argument("--gold", choices=("in", "removed", "both"), default="both", help="default: both")
    parser.add_argument("--no-funnel", action="store_true", help="do not follow facts with the scripted reader")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="write the reliability plot, as SVG")
    arguments = parser.parse_args()
    try:
        runs, other_rows = asyncio.run(evaluate(arguments))
        if not runs and not other_rows:
            sys.exit(f"There is no question of the {arguments.part} part to measure.")
        for configuration in sorted({run.configuration for run in runs} or {models_in_use()}):
            print(f"Part: {arguments.part}; {configuration}")
        print(f"\n{table([*measure(runs), *other_rows])}")
        if arguments.plot:
            answers = scored([run for run in runs if run.run.report.answered])
            arguments.plot.write_text(reliability_plot(answers), encoding="utf-8")
    except (CitewellError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
