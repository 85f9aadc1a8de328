"""Puts the gateway together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from citewell._server.rpc.serving import Binding
from citewell._server.settings import Settings
from citewell._server.telemetry import metrics

from .api.knowledge import KnowledgeProxy
from .api.replies import expire_pauses_forever
from .api.servicer import ResearchServicer
from .api.stored_templates import TemplateServicer
from .runtime.context import RunContext
from .runtime.executor import Executor
from .runtime.services import open_services
from .runtime.store.deletion import Deleter
from .runtime.store.owners import Owners
from .runtime.store.store import Store
from .runtime.tasks import in_background


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    store = Store(settings)
    with closing(store.database), metrics.RUNS.read_by(Owners(store).count_by_state):
        async with open_services(settings) as services:
            executor = Executor(settings, store, services, _research)
            deleter = Deleter(store, services)
            servicer = ResearchServicer(store, services, executor, deleter)
            async with executor.running(), in_background(expire_pauses_forever(store), deleter.sweep_forever()):
                yield [
                    Binding("ResearchService", servicer, on_drain=servicer.drain),
                    Binding("KnowledgeService", KnowledgeProxy(services.search_channel)),
                    Binding("TemplateService", TemplateServicer(store.database)),
                ]


async def _research(context: RunContext) -> None:
    """Imported late, so that a command which executes no run does not pay for the engine."""
    from .research.run import run

    await run(context)
