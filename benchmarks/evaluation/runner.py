"""Puts questions to the gateway, one at a time, so that the CPU time of the process is that of one run."""

import hashlib
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell._admin import suite
from citewell._client.uploads import upload
from citewell._server import logs
from citewell._server.llm.settings import DEFAULT_PROFILE, Role, load_profiles
from citewell._server.local_models import LocalModelSettings, is_ready
from citewell._server.rpc.calls import open_channel
from citewell._server.settings import Settings

from .records import Record
from .sets import Data, Question


@asynccontextmanager
async def open_suite(state: Path) -> AsyncIterator[grpc.aio.Channel]:
    """All seven servers in this process, with a store of their own and no way to the web."""
    os.environ["CITEWELL_SEARCH_PROVIDERS"] = "none"
    settings = Settings.load(home=state / "home", database_url=None, resume_runs="watched", stop_grace_s=0)
    logs.log_to_file(settings)
    async with suite.run_suite(settings) as address, open_channel(address) as channel:
        yield channel


def models_in_use() -> str:
    profile, settings = load_profiles()[DEFAULT_PROFILE], LocalModelSettings.load()
    language = sorted({profile.model_for(role)[0] for role in Role} - {""})
    local = [model.repository.partition("/")[2] for model in settings.wanted if is_ready(model, settings)]
    return f"language model: {', '.join(language) or 'none'}; local models: {', '.join(local) or 'none'}"


class Runner:
    def __init__(self, channel: grpc.aio.Channel, state: Path, mode: str, all_vectors: bool) -> None:
        self._channel, self._gateway = channel, pb.ResearchServiceStub(channel)
        self._state, self._all_vectors = state, all_vectors
        self._mode = pb.Mode.Value(f"MODE_{mode.upper()}")
        self._bases: dict[tuple[str, int | None], str] = {}
        self._warm: set[str] = set()
        self._local_models = LocalModelSettings.load().local_models
        vectors = "every set" if all_vectors else "across languages only" if self._local_models else "none"
        self._configuration = f"mode: {mode}; {models_in_use()}; vectors: {vectors}"

    async def ask(self, data: Data, question: Question, gold_removed: bool) -> Record:
        base = await self._base(data, data.fold_of(question) if gold_removed else None)
        request = pb.RunRequest(question=question.text, mode=self._mode, scope=pb.Scope(knowledge_bases=[base]))
        # A server loads its models once, so that is no part of what a question costs.
        if data.name not in self._warm:
            self._warm.add(data.name)
            await self._run(request)
        started = time.process_time()
        run = await self._run(request)
        cpu_seconds = time.process_time() - started
        verbatim = [await self._is_verbatim(citation) for citation in run.report.citations]
        last_round = pb.Round()
        if run.rounds:
            last_round = (await self._gateway.GetRound(pb.GetRoundRequest(run_id=run.id, round=run.rounds))).round
        return Record(data.name, question, gold_removed, self._configuration, cpu_seconds, verbatim, run, last_round)

    async def _run(self, request: pb.RunRequest) -> pb.ResearchRun:
        events = [response.event async for response in self._gateway.Run(request)]
        return (await self._gateway.GetRun(pb.GetRunRequest(run_id=events[0].run_id))).run

    async def _is_verbatim(self, citation: pb.Citation) -> bool:
        span = pb.GetSourceRequest(
            source_id=citation.source_id, start=citation.start, max_length=citation.end - citation.start
        )
        return bool(citation.quote) and (await self._gateway.GetSource(span)).text == citation.quote

    async def _base(self, data: Data, without_fold: int | None) -> str:
        """A corpus is filed under its hash, so it is indexed once for all evaluations that share the state."""
        if (data.name, without_fold) not in self._bases:
            vectors = self._all_vectors or (self._local_models and bool(data.set.translation))
            corpus = data.corpus(without_fold).encode()
            folder = f"{hashlib.sha256(corpus).hexdigest()[:12]}{'-vectors' if vectors else ''}"
            path = self._state / "corpora" / folder / "corpus.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.stat().st_size != len(corpus):
                path.write_bytes(corpus)
            base = self._bases[data.name, without_fold] = await upload.sync_documents(self._channel, path)
            if vectors:
                await upload.compute_vectors(self._channel, base)
        return self._bases[data.name, without_fold]
