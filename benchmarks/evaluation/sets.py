"""The question sets, and their corpora with and without the gold passages."""

import json
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .sampling import read_lines

# Taking out the gold passages of all questions at once would leave a small corpus nothing to be misled by.
_MOST_REMOVED = 0.2


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: list[str]
    gold_ids: list[str]
    type: str


@dataclass(frozen=True)
class QuestionSet:
    title: str
    folder: str
    recall_target: float | None = None
    f1_target: float | None = None
    questions: str = "questions.jsonl"
    # The same questions in the corpus's language. Their answers count too, and search needs vectors.
    translation: str | None = None


SETS = {
    "hotpotqa": QuestionSet("HotpotQA", "hotpotqa", 0.95, f1_target=0.50),
    "musique": QuestionSet("MuSiQue", "musique", 0.78),
    "cmrc": QuestionSet("CMRC", "cmrc2018", 0.98),
    "xquad-zh": QuestionSet(
        "XQuAD, Chinese over English", "xquad", 0.85, questions="questions_zh.jsonl", translation="questions_en.jsonl"
    ),
    "xquad-en": QuestionSet("XQuAD, English", "xquad", questions="questions_en.jsonl"),
}


class Data:
    """One set, read from the data folder."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.set = name, SETS[name]
        self._folder = folder / self.set.folder

    @cached_property
    def questions(self) -> list[Question]:
        translated = read_lines(self._folder / self.set.translation) if self.set.translation else []
        also = {line["id"]: line["answers"] for line in translated}
        return [
            Question(
                line["id"], line["question"], line["answers"] + also.get(line["id"], []), line["gold_ids"], line["type"]
            )
            for line in read_lines(self._folder / self.set.questions)
        ]

    def fold_of(self, question: Question) -> int:
        """The questions of one fold share a corpus that lacks the gold passages of them all."""
        return zlib.crc32(min(question.gold_ids).encode()) % self._folds

    def corpus(self, without_fold: int | None) -> str:
        removed = {id_ for each in self.questions if self.fold_of(each) == without_fold for id_ in each.gold_ids}
        kept = (passage for passage in self._passages if passage["id"] not in removed)
        return "".join(json.dumps(passage, ensure_ascii=False) + "\n" for passage in kept)

    @cached_property
    def _passages(self) -> list[dict[str, Any]]:
        return read_lines(self._folder / "corpus.jsonl")

    @cached_property
    def _folds(self) -> int:
        gold = {id_ for question in self.questions for id_ in question.gold_ids}
        return math.ceil(len(gold) / len(self._passages) / _MOST_REMOVED)
