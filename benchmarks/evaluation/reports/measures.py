"""Has the reports written, and gives their rows of the table."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import StatisticsError, correlation

import grpc

from citewell import v1 as pb
from citewell._client.uploads import upload
from tests.support.scripted_model import ScriptedModel

from ..rows import Row, bootstrap, mean, proportion
from ..sampling import Sample
from . import oracle
from .abstention import ABSTENTION, measure_abstention
from .funnel import STAGES, findable_facts, stages_reached
from .sets import REPORT_SETS, ReportSet, Topic, topics_in


@contextmanager
def oracle_profile() -> Iterator[oracle.Oracle]:
    """Adds the funnel's model profile. It must be entered before the suite starts."""
    with ScriptedModel(script := oracle.Oracle()) as model:
        names = filter(None, (os.environ.get("CITEWELL_LLM_PROFILES"), oracle.PROFILE))
        os.environ.update(oracle.settings(model.env["CITEWELL_LLM_BASE_URL"]), CITEWELL_LLM_PROFILES=",".join(names))
        yield script


async def measure_reports(
    channel: grpc.aio.Channel, data: Path, names: Sequence[str], sample: Sample, script: oracle.Oracle | None
) -> list[Row]:
    """Without a script there is no funnel."""
    rows: list[Row] = []
    for name in names:
        if name == ABSTENTION:
            rows += await measure_abstention(channel, sample)
            continue
        topics = sample.of(topics_in(data / name), key=lambda topic: topic.id)
        print(f"{name}: {len(topics)} reports", file=sys.stderr)
        bases = {path: await upload.sync_documents(channel, path) for path in {topic.corpus for topic in topics}}
        asker = _Asker(pb.ResearchServiceStub(channel), REPORT_SETS[name], bases)
        rows += [*await asker.scores(topics), *(await asker.funnel(topics, script) if script else ())]
    return rows


class _Asker:
    def __init__(self, gateway: pb.ResearchServiceStub, of_set: ReportSet, bases: dict[Path, str]) -> None:
        self._gateway, self._set, self._bases = gateway, of_set, bases

    async def scores(self, topics: Sequence[Topic]) -> list[Row]:
        title, reports = self._set.title, [(await self._run(topic)).report for topic in topics]
        scores = list(map(self._set.score, topics, reports))
        cited = [sum(bool(source.reference_number) for source in report.sources) for report in reports]
        confidences = [report.confidence.score for report in reports]
        return [
            Row(f"{title}: {self._set.measure}", mean(scores), at_least=self._set.target),
            Row(f"{title}: sources cited", mean(cited)),
            Row(
                f"{title}: correlation of confidence with that score",
                bootstrap([*zip(confidences, scores, strict=True)], _r),
            ),
        ]

    async def funnel(self, topics: Sequence[Topic], script: oracle.Oracle) -> list[Row]:
        outcomes: dict[str, list[bool]] = {stage: [] for stage in STAGES}
        for topic in topics:
            if facts := findable_facts(topic):
                script.begin(facts)
                run = await self._run(topic, oracle.PROFILE)
                for stage, reached in zip(STAGES, await stages_reached(self._gateway, run, facts, script), strict=True):
                    outcomes[stage] += [fact in reached for fact in facts]
        return [
            Row(f"{self._set.title}, scripted reader: facts {stage}", proportion(reached))
            for stage, reached in outcomes.items()
            if reached
        ]

    async def _run(self, topic: Topic, profile: str = "") -> pb.ResearchRun:
        scope = pb.Scope(knowledge_bases=[self._bases[topic.corpus]])
        request = pb.RunRequest(question=topic.question, depth=self._set.depth, scope=scope, model_profile=profile)
        events = [response.event async for response in self._gateway.Run(request)]
        run = (await self._gateway.GetRun(pb.GetRunRequest(run_id=events[0].run_id))).run
        if run.state != pb.RUN_STATE_SUCCEEDED or (profile and run.report.model_unavailable):
            sys.exit(f"The run on {topic.id} cannot be scored: {run.error.message or list(run.warnings)}")
        return run


def _r(pairs: Sequence[tuple[float, float]]) -> float:
    try:
        return correlation(*zip(*pairs, strict=True))
    except StatisticsError:
        return float("nan")
