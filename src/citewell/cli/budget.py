"""The flags that bound what a run spends."""

import argparse
import re
from typing import TypeVar

from citewell import v1 as pb
from citewell.budgets import FIELDS

B = TypeVar("B", pb.RunBudget, pb.Budget)


def add_budget_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("budget of each run (reaching a bound gives the best report so far)")
    group.add_argument("--max-tokens", metavar="N", type=_whole, help="read and written by the language model")
    group.add_argument("--max-cost", metavar="AMOUNT", type=_amount, help="at the prices in CITEWELL_LLM_PRICES")
    group.add_argument("--max-seconds", metavar="N", type=_amount, help="of work; waiting does not count")
    group.add_argument("--max-pages", metavar="N", type=_whole, help="fetched from the web")


def budget_of(arguments: argparse.Namespace, kind: type[B]) -> B | None:
    given = {name: value for name in FIELDS.values() if (value := getattr(arguments, name)) is not None}
    return kind(**given) if given else None


def _whole(word: str) -> int:
    if not re.fullmatch("[0-9]{1,9}|[0-9]{1,3}([,_][0-9]{3}){1,2}", word.strip()):
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number below a billion, such as 50000")
    return int(word.replace(",", ""))


def _amount(word: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", word.strip()):
        raise argparse.ArgumentTypeError(f"'{word}' is not a plain number, such as 30 or 0.25")
    return float(word)
