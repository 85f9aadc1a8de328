"""What every action starts from, and the steps that several of them take."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from citewell import v1 as pb

from ..runtime import events
from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from ..runtime.store.store import Store
from ..writing import Checked
from .held import Held
from .parts import Part, parts_of


@dataclass
class Job:
    run: pb.ResearchRun
    context: RunContext
    store: Store
    # The version that the request refers to.
    base: pb.Report

    @property
    def wish(self) -> pb.RefineRequest:
        return self.run.refinement

    @property
    def question(self) -> str:
        return self.run.restated_question or self.run.request.question

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.base)

    @cached_property
    def options(self) -> pb.CallOptions:
        return pb.CallOptions(run_id=self.run.id, model_profile=self.wish.model_profile)

    async def held(self) -> Held:
        return await Held.load(self.context, self.store, self.wish.run_id, self.base)

    def begin(self, stage: pb.Stage.ValueType) -> None:
        self.context.emit(Entry([events.progress(stage, 0, 0)]))

    def writing_step(
        self, name: str, work: Callable[[], Awaitable[pb.CheckedDrafts]]
    ) -> asyncio.Task[pb.CheckedDrafts]:
        return self.context.step(
            name, pb.STAGE_REPORTING, lambda: self.context.retrying(work, "reporting or validation")
        )


def recorded(outcomes: list[Checked], usage: pb.Usage, warnings: list[pb.Warning]) -> pb.CheckedDrafts:
    drafts, checks = [each.draft for each in outcomes], [each.check for each in outcomes]
    return pb.CheckedDrafts(drafts=drafts, checks=checks, usage=usage, warnings=warnings)


def outcomes_in(record: pb.CheckedDrafts) -> list[Checked]:
    return list(map(Checked, record.drafts, record.checks))
