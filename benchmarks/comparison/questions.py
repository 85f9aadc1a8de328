"""The questions, with the plan that the scripted model gives for each, and their key facts."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Part:
    heading: str
    question: str
    query: str


@dataclass(frozen=True)
class Question:
    text: str
    subject: str
    parts: tuple[Part, ...]
    facts: tuple[str, ...]

    def facts_in(self, text: str) -> list[str]:
        """The two sides mark up and space a page's text differently, so only letters and digits count."""
        letters = _letters(text)
        return [fact for fact in self.facts if _letters(fact) in letters]


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]+", "", text.lower())


def _question(entry: dict) -> Question:
    parts = tuple(Part(*part.split(" | ")) for part in entry["parts"])
    return Question(entry["text"], entry["subject"], parts, tuple(entry.get("facts", ())))


_FILE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TEN = [_question(entry) for entry in _FILE["questions"]]
FIVE = [question for question in TEN if question.facts]
WARM_UP = _question(_FILE["warm_up"])
