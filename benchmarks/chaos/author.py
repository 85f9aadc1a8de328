"""Documents, and a model that words each attempt at them differently and notes what it is paid for."""

import itertools
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.support.model_replies import a_plan, all_stated
from tests.support.scripted_model import Hang, Reply, Request

PARTS = {
    "Keeping warm": "How do sea otters keep warm?",
    "Finding food": "How do sea otters find food?",
}
FACTS = (
    "Sea otters keep warm with the densest fur of any mammal.",
    "Sea otters keep warm by trapping a layer of air next to the skin.",
    "Sea otters keep warm by eating a quarter of their weight every day.",
    "Sea otters keep warm only while hours of grooming leave their coat clean.",
    "Sea otters find food by diving to the floor of shallow coastal waters.",
    "Sea otters find food in murky water with their sensitive whiskers.",
    "Sea otters find food under boulders, which they turn over with their paws.",
    "Sea otters find food in mud, where they dig for clams.",
)
_OPENINGS = ("Notably", "Indeed", "Moreover", "Importantly", "Typically", "Overall", "Also")
PLAN, SUMMARY = "plan", "summary"


def write_documents(folder: Path) -> Path:
    folder.mkdir()
    for number, fact in enumerate(FACTS):
        (folder / f"otters-{number}.md").write_text(f"# Sea otters\n\n{fact}\n")
    return folder


def question(number: int) -> str:
    return f"How do sea otters keep warm and find food? (case {number})"


@dataclass(frozen=True)
class Payment:
    # PLAN, SUMMARY, a part's question for its analysis, or its heading for its text.
    purpose: str
    time: float
    request: Request


class Author:
    def __init__(self, seed: int, pace_s: float) -> None:
        self.payments: dict[int, list[Payment]] = defaultdict(list)
        # The cases whose planning never ends.
        self.stalled: set[int] = set()
        self._random, self._pace_s = random.Random(seed), pace_s
        self._openings = itertools.cycle(_OPENINGS)

    def __call__(self, request: Request) -> object:
        if request.wants("stated"):
            return all_stated()
        if not (case := re.search(r"\(case (\d+)\)", request.user)):
            return {"sentences": []}
        number = int(case[1])
        self.payments[number].append(Payment(_purpose(request), time.time(), request))
        if number in self.stalled:
            return Hang()
        time.sleep(self._pace_s * self._random.uniform(0.5, 1.5))
        if request.wants("headings"):
            return a_plan(
                "sea otters", *((heading, asked, asked) for heading, asked in PARTS.items()), domain="science"
            )
        if request.wants("findings"):
            topic = " ".join(_purpose(request).rstrip("?").split()[-2:])
            picks = re.findall(rf"(?m)^\[(\d+)\] Sea otters {topic}", request.user)
            return {"findings": [[int(pick)] for pick in picks], "coverage": "full"}
        return self._write(request)

    def _write(self, request: Request) -> Reply:
        evidence, _, written = request.user.partition("<written>")
        facts = sorted((fact for fact in FACTS if fact in evidence), key=evidence.index)
        opening = next(self._openings)
        lines = [f"{opening}, s{fact[1:]} [{n}]\n\n" for n, fact in enumerate(facts, 1) if fact[1:] not in written]
        return Reply("".join(lines[:4]), tokens_per_second=40 / self._pace_s if self._pace_s else None)


def _purpose(request: Request) -> str:
    if request.wants("headings"):
        return PLAN
    named = re.search(r"<part>(.*?)</part>|<section>(.*?)[:<]", request.user)
    return named[1] or named[2] if named else SUMMARY
