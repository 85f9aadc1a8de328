"""The flags that bound what a run spends."""

import argparse
import re

from citewell._cli import values


def add_budget_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("budget of each run (reaching a bound gives the best report so far)")
    group.add_argument("--max-tokens", metavar="N", type=values.whole(), help="read and written by the language model")
    group.add_argument("--max-cost", metavar="AMOUNT", type=_amount, help="at the prices in CITEWELL_LLM_PRICES")
    group.add_argument("--max-seconds", metavar="N", type=_amount, help="of work; waiting does not count")
    group.add_argument("--max-pages", metavar="N", type=values.whole(), help="fetched from the web")


def _amount(word: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", word.strip()):
        raise argparse.ArgumentTypeError(f"'{word}' is not a plain number, such as 30 or 0.25")
    return float(word)
