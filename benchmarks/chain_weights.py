"""Fits the weights of a chain's links on the tuning part of the question sets, and prints them.

    python -m benchmarks.chain_weights DATA [--size N]

It needs the local models. Put the result in services/analysis/values/chains.py, then run `make calibrate`.
"""

import argparse
import asyncio
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import numpy as np

from citewell import v1 as pb
from citewell._admin.suite import run_server
from citewell._client.uploads.upload import sync_documents
from citewell._server.auth.tls import open_service_channel
from citewell._server.limits import resolve_limits
from citewell._server.local_models import LocalModelSettings
from citewell._server.settings import Settings
from citewell.gateway.research.nodes import lookup_plan, new_node
from citewell.gateway.research.state import NodeState
from citewell.services.analysis.brief import Brief
from citewell.services.analysis.small_models import SmallModels
from citewell.services.analysis.values.chains import WITH_RERANKER, End, First, Links, Next, Weights, find_chains, score
from citewell.services.analysis.values.local import read_values
from citewell.services.analysis.values.lookup import Clue, Lookup, Row

from .evaluation.sampling import TUNING, part_of
from .evaluation.sets import Data

_SETS = ("hotpotqa", "musique", "xquad-en", "cmrc")
_STEPS, _PULL_TO_ZERO = 700, 0.1
# Ending too soon loses a gold passage; going on only adds a quote.
_WEIGHT_OF_ENDING = 0.6


@dataclass
class Choice:
    """The measurements of each option, and which options are right."""

    options: list[Sequence[float]]
    right: list[bool]
    weight: float = 1


@dataclass
class Examples:
    firsts: list[Choice] = field(default_factory=list)
    steps: list[Choice] = field(default_factory=list)

    def add(self, clues: Sequence[Clue], links: Links, gold_ids: Sequence[str]) -> None:
        if gold := [clue for clue in clues if clue.source.uri.rpartition("#")[2] in gold_ids]:
            self.firsts.append(Choice([links.first(clue) for clue in clues], [clue in gold for clue in clues]))
            self.steps += _steps(clues, links, gold, complete=len(gold) >= len(gold_ids))

    def weights(self) -> Weights:
        step = _fit(self.steps)
        return Weights(First(*_fit(self.firsts)), Next(*step[: len(Next._fields)]), End(*step[len(Next._fields) :]))


def _steps(clues: Sequence[Clue], links: Links, gold: list[Clue], *, complete: bool) -> Iterator[Choice]:
    """Walks through the gold passages, the likeliest first. Each step's first option is to end the chain."""
    chain: tuple[Clue, ...] = (max(gold, key=lambda clue: score(WITH_RERANKER.first, links.first(clue))),)
    while (left := [clue for clue in gold if clue not in chain]) or complete:
        rest = [clue for clue in clues if clue not in chain]
        options: list[Sequence[float]] = [[0.0] * len(Next._fields) + list(links.end(chain))]
        options += [list(links.next(chain, clue)) + [0.0] * len(End._fields) for clue in rest]
        yield Choice(options, [not left, *(clue in left for clue in rest)], 1 if left else _WEIGHT_OF_ENDING)
        if not left:
            return
        chain += (max(left, key=lambda clue: score(WITH_RERANKER.next, links.next(chain, clue))),)


def _fit(choices: Sequence[Choice]) -> list[float]:
    """Raises the softmax probability of the right options, by Adam."""
    measured = np.array([option for choice in choices for option in choice.options], float)
    right = np.array([each for choice in choices for each in choice.right], float)
    group = np.repeat(np.arange(len(choices)), [len(choice.right) for choice in choices])
    importance = np.array([choice.weight for choice in choices])[group]
    weights, mean, square = np.zeros((3, measured.shape[1]))
    for step in range(1, _STEPS):
        odds = np.exp(np.clip(measured @ weights, -40, 40))
        error = odds / np.bincount(group, odds)[group] - odds * right / np.bincount(group, odds * right)[group]
        slope = measured.T @ (importance * error) + _PULL_TO_ZERO * weights
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        rate = 0.1 * (1 - step / _STEPS) / (1 - 0.9**step)
        weights = weights - rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return [round(float(weight), 1) for weight in weights]


async def _last_lookup(channel: grpc.aio.Channel, base: str, question: str, models: SmallModels) -> Lookup:
    """All that the hops find for a question, with today's weights."""
    request = pb.RunRequest(scope=pb.Scope(knowledge_bases=[base], web=False), limits=resolve_limits())
    plan = lookup_plan(pb.Plan(question=question), [question])
    state = NodeState(new_node(request, plan, plan.sub_questions[0], goal=pb.GOAL_VALUES), pb.CallOptions())
    while state.leads and state.round < request.limits.max_rounds:
        for search in state.begin_round():
            state.evidence.add(await pb.SearchServiceStub(channel).Search(search))
        state.add_grades(pb.GradeSourcesResponse(admitted=state.evidence.sources.values()))
        state.add_analysis(read_values(Row(Brief(state.analysis_request()), [pb.WantedValue()]), models))
    return Row(Brief(state.analysis_request()), [pb.WantedValue()]).lookups[0]


async def _main(folder: Path, size: int, home: Path) -> None:
    models, reranked, by_words = SmallModels(LocalModelSettings.load()), Examples(), Examples()
    if not models.can_read:
        raise SystemExit("Run `citewell models pull` first.")
    settings = Settings.load(home=home, database_url=None, resume_runs="watched", stop_grace_s=0)
    async with (
        run_server("search", "127.0.0.1:0", settings) as address,
        open_service_channel(address, settings) as channel,
    ):
        for data in (Data(folder, name) for name in _SETS):
            base = await sync_documents(channel, folder / data.set.folder / "corpus.jsonl")
            for question in [each for each in data.questions if part_of(each.id) == TUNING][:size]:
                lookup = await _last_lookup(channel, base, question.text, models)
                links = Links(lookup, lookup.clues)
                by_words.add(lookup.clues, links, question.gold_ids)
                if lookup.question.language == "en":
                    find_chains(lookup, models)
                    reranked.add(
                        [clue for clue in lookup.clues if clue.relevance is not None], links, question.gold_ids
                    )
    print(f"WITH_RERANKER = {reranked.weights()}\nBY_WORDS = {by_words.weights()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of question sets")
    parser.add_argument("--size", type=int, default=150, help="the most questions of each set")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(_main(arguments.data, arguments.size, Path(scratch)))
