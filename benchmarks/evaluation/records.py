"""One question's run, as it is saved for reading failures and for fitting."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import unquote

from google.protobuf.json_format import MessageToDict, ParseDict

from citewell import v1 as pb

from . import scoring
from .sampling import read_lines
from .sets import Question


@dataclass(frozen=True)
class Record:
    set: str
    question: Question
    gold_removed: bool
    configuration: str
    cpu_seconds: float
    # For each citation, whether it equals the stored text at its offsets.
    verbatim: list[bool]
    run: pb.ResearchRun
    last_round: pb.Round

    @property
    def recall(self) -> float:
        """Of the gold passages, among the first five sources."""
        first = {unquote(source.uri.rpartition("#")[2]) for source in self.run.report.sources[:5]}
        return len(first.intersection(self.question.gold_ids)) / len(set(self.question.gold_ids))

    @property
    def f1(self) -> float:
        return scoring.f1(self.run.report.answer, self.question.answers)

    @property
    def right(self) -> bool:
        return scoring.is_right(self.run.report.answer, self.question.answers)

    def as_line(self) -> str:
        line = {
            **vars(self),
            "question": asdict(self.question),
            "answer": self.run.report.answer,
            "right": self.right,
            "recall": self.recall,
            "run": MessageToDict(self.run, preserving_proto_field_name=True),
            "last_round": MessageToDict(self.last_round, preserving_proto_field_name=True),
        }
        return json.dumps(line, ensure_ascii=False) + "\n"


def load(paths: Iterable[Path]) -> list[Record]:
    return [
        Record(
            line["set"],
            Question(**line["question"]),
            line["gold_removed"],
            line["configuration"],
            line["cpu_seconds"],
            line["verbatim"],
            ParseDict(line["run"], pb.ResearchRun(), ignore_unknown_fields=True),
            ParseDict(line["last_round"], pb.Round(), ignore_unknown_fields=True),
        )
        for path in paths
        for line in read_lines(path)
    ]
