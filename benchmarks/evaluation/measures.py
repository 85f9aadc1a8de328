"""From records to the rows of the table."""

from collections.abc import Iterator, Sequence

from citewell import v1 as pb

from .records import Record
from .rows import Row, auroc, bootstrap, mean, proportion
from .scoring import calibration_error
from .sets import SETS


def measure(records: Sequence[Record]) -> list[Row]:
    by_set = {name: found for name in SETS if (found := [record for record in records if record.set == name])}
    rows = [row for name, found in by_set.items() for row in _answers(name, _gold_in(found))]
    # The targets hold for a set alone as they do for all together.
    groups = {SETS[name].title: found for name, found in by_set.items()}
    if len(groups) > 1:
        groups = {"all sets": list(records), **groups}
    for rows_of in (_abstention, _calibration):
        rows += [row for title, found in groups.items() for row in rows_of(title, found)]
    rows += [
        *_calibration("answered runs only", [record for record in records if record.run.report.answered]),
        Row("quotes that are verbatim", proportion([ok for record in records for ok in record.verbatim]), at_least=1),
        Row("runs that succeeded", proportion([r.run.state == pb.RUN_STATE_SUCCEEDED for r in records]), at_least=1),
        Row("CPU-seconds a question", mean([record.cpu_seconds for record in records]), at_most=5),
    ]
    return [row for row in rows if row.estimate.n]


def scored(records: Sequence[Record]) -> list[tuple[float, bool]]:
    return [(record.run.report.confidence.score, record.right) for record in records]


def _gold_in(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if not record.gold_removed]


def _answers(name: str, records: Sequence[Record]) -> Iterator[Row]:
    about = SETS[name]
    yield Row(f"recall@5: {about.title}", mean([record.recall for record in records]), at_least=about.recall_target)
    short = [record for record in records if record.run.request.mode == pb.MODE_ANSWER]
    yield Row(f"answer F1: {about.title}", mean([record.f1 for record in short]), at_least=about.f1_target)
    if not short:
        yield Row(f"opening holds the answer: {about.title}", proportion([record.right for record in records]))


def _abstention(title: str, records: Sequence[Record]) -> Iterator[Row]:
    """A run that failed has neither abstained nor answered."""
    removed = [record.run for record in records if record.gold_removed]
    abstained = [run.state == pb.RUN_STATE_SUCCEEDED and not run.report.answered for run in removed]
    answered = [record.run.report.answered for record in _gold_in(records)]
    yield Row(f"gold removed, abstains: {title}", proportion(abstained), at_least=0.8)
    yield Row(f"gold left in, answers: {title}", proportion(answered), at_least=0.8)


def _calibration(title: str, records: Sequence[Record]) -> Iterator[Row]:
    yield Row(f"confidence ECE: {title}", bootstrap(scored(records), calibration_error), at_most=0.08)
    yield Row(f"confidence AUROC: {title}", bootstrap(scored(records), auroc), at_least=0.75)
