"""The research for one field, as one durable step."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from citewell import v1 as pb
from citewell._server.limits import LONGEST_QUESTION
from citewell._server.usage import Meter

from ..answering import Hops, Hunt
from ..runtime import events
from ..runtime.budget import out_of_time
from ..runtime.context import R, RunContext
from ..runtime.store.entries import Entry
from .asks import Ask


class FieldHunt(Hunt):
    def __init__(self, options: pb.CallOptions, request: pb.RunRequest, ask: Ask) -> None:
        super().__init__(options, request, ask.question[:LONGEST_QUESTION])
        self.wanted = ask.wanted

    def assess_request(self) -> pb.AssessRequest:
        request = super().assess_request()
        request.generated_question = True
        return request


def field_step(
    context: RunContext, hunt: Hunt, number: int, slots: asyncio.Semaphore
) -> asyncio.Task[pb.FieldResearch]:
    """Branches of several steps each would swap their results on replay, so all the hops of a field are one step."""
    name = f"field-{number}"

    async def research() -> pb.FieldResearch:
        async with slots:
            if number > 1 and (warning := out_of_time()):
                return pb.FieldResearch(round=pb.Round(number=number), warnings=[warning])
            meter, inner = Meter(), _WithinAStep(context)
            assessment = await Hops(inner, hunt, f"{name}/").answer()
            record = hunt.record(assessment)
            record.number = number
            usage = meter.usage(*inner.costs)
            return pb.FieldResearch(round=record, assessment=assessment, usage=usage, warnings=inner.heard)

    return context.step(name, pb.STAGE_ANALYSIS, research)


class _WithinAStep(RunContext):
    """Tells the run's watchers what happens, but leaves the record of steps to the one that it runs in."""

    def __init__(self, outer: RunContext) -> None:
        self.services, self._outer = outer.services, outer
        self.costs: list[pb.Usage] = []
        self.heard: list[pb.Warning] = []

    def step(
        self,
        name: str,
        stage: pb.Stage.ValueType,
        work: Callable[[], Awaitable[R]],
        tell: Callable[[R], Sequence[events.Keyed]] = lambda _: (),
    ) -> asyncio.Task[R]:
        async def finish() -> R:
            reply = await work()
            self.costs.append(reply.usage)
            self.heard += reply.warnings
            self.note(Entry(list(tell(reply))))
            return reply

        return asyncio.create_task(finish())

    def note(self, entry: Entry) -> None:
        self._outer.note(entry)
