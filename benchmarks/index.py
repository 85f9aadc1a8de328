"""Indexes a synthetic corpus through the search service, and times searches before, during and after its vectors.

    python -m benchmarks.index [--passages 100000]
    python -m benchmarks.index --recall FOLDER [--questions FILE]    # corpus.jsonl and questions.jsonl

The text is Zipf-distributed made-up words and the vectors are synthetic, so the first form says nothing about quality.
The second gives recall@5 on real questions, with the local models if they are pulled and not turned off.
Both use CITEWELL_DATABASE_URL if it is set.
"""

import argparse
import asyncio
import json
import os
import resource
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from unittest import mock

import grpc
import numpy as np

from citewell import v1 as pb
from citewell._admin.suite import run_server
from citewell._client.uploads import upload
from citewell._server.auth.tls import open_service_channel
from citewell._server.settings import Settings
from citewell.services.search.readers.pool import ParserPool
from citewell.services.search.vectors.embedders import Embedders

VOCABULARY = 100_000
WORDS_IN_A_PASSAGE = 90
PASSAGES_IN_A_FILE = 1000
DIMENSIONS = 384
QUERIES = 300


class Words:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
        self._words = np.array(["".join(parts) for parts in self._random.choice(syllables, (VOCABULARY, 3))], object)
        # The commonest words of a real text are stop words, which are never indexed.
        weights = 1 / np.arange(20, VOCABULARY + 20)
        self._limits = np.cumsum(weights / weights.sum())[:-1]

    def take(self, count: int) -> str:
        return " ".join(self._words[np.searchsorted(self._limits, self._random.random(count))])


class SyntheticEmbedder:
    """Clusters of random vectors, in place of a model."""

    name, batch_size = "synthetic", 256

    def __init__(self) -> None:
        self._random = np.random.default_rng(1)
        self._centres = self._random.standard_normal((500, DIMENSIONS))

    async def embed(self, texts: Sequence[str], _threads: object = None) -> list[list[float]]:
        centres = self._centres[[zlib.crc32(text.encode()) % len(self._centres) for text in texts]]
        return list((centres + self._random.standard_normal(centres.shape)).tolist())


def write_corpus(folder: Path, passages: int, words: Words) -> None:
    """Each passage is a source of its own, which costs the most."""
    folder.mkdir()
    for start in range(0, passages, PASSAGES_IN_A_FILE):
        numbers = range(start, min(passages, start + PASSAGES_IN_A_FILE))
        lines = [{"id": str(n), "title": words.take(3), "text": words.take(WORDS_IN_A_PASSAGE) + "."} for n in numbers]
        (folder / f"{start}.jsonl").write_text("\n".join(map(json.dumps, lines)))


@asynccontextmanager
async def search_service(home: Path) -> AsyncIterator[grpc.aio.Channel]:
    settings = Settings.load(home=home, resume_runs="watched")
    async with (
        run_server("search", "127.0.0.1:0", settings) as address,
        open_service_channel(address, settings) as channel,
    ):
        yield channel


async def search(channel: grpc.aio.Channel, base: str, text: str) -> pb.SearchResponse:
    request = pb.SearchRequest(scope=pb.Scope(knowledge_bases=[base]), queries=[pb.Query(query=text)])
    request.options.run_id = "benchmark"
    response: pb.SearchResponse = await pb.SearchServiceStub(channel).Search(request)
    if response.warnings:
        raise SystemExit(response.warnings[0].message)
    return response


async def time_searches(label: str, channel: grpc.aio.Channel, base: str, texts: Iterator[str]) -> None:
    times, cpu = [], time.process_time()
    for text in texts:
        started = time.perf_counter()
        if not (await search(channel, base, text)).passages:
            raise SystemExit(f"Nothing was found for '{text}'.")
        times.append((time.perf_counter() - started) * 1000)
    if len(times) >= 20:
        p50, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        each = (time.process_time() - cpu) * 1000 / len(times)
        print(f"search, {label}: p50 {p50:.1f} ms, p95 {p95:.1f} ms, {each:.1f} ms of CPU each ({len(times)} queries)")


def peak_mb(who: int) -> int:
    return resource.getrusage(who).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)


async def measure_speed(folder: Path, passages: int) -> None:
    words, embedder = Words(), SyntheticEmbedder()
    write_corpus(folder / "corpus", passages, words)
    queries = [words.take(2 + number % 7) for number in range(QUERIES)]
    with mock.patch.multiple(Embedders, default=lambda _: embedder, named=lambda _, _name: embedder):
        async with search_service(folder / "home") as channel:
            started, cpu = time.perf_counter(), time.process_time()
            base = await upload.sync_documents(channel, folder / "corpus")
            elapsed, memory = time.perf_counter() - started, peak_mb(resource.RUSAGE_SELF)
            stored = (await search(channel, base, queries[0])).statistics.passage_count
            print(f"full text: {stored:,} passages in {elapsed:.1f} s")
            print(f"  without the parsers: {time.process_time() - cpu:.1f} s of CPU, peak {memory} MB")
            await time_searches("full text", channel, base, iter(queries))

            started = time.perf_counter()
            vectors = asyncio.create_task(upload.compute_vectors(channel, base))
            await time_searches("while vectors are added", channel, base, (q for q in queries if not vectors.done()))
            await vectors
            print(f"synthetic vectors of {DIMENSIONS} numbers: {time.perf_counter() - started:.1f} s")
            await time_searches("full text and vectors", channel, base, iter(queries))
            await remove(channel, base)
    parsers = f"{ParserPool().size} parsers of up to {peak_mb(resource.RUSAGE_CHILDREN)} MB"
    parsers += f" that took {os.times().children_user + os.times().children_system:.1f} s of CPU"
    print(f"peak {peak_mb(resource.RUSAGE_SELF)} MB in all, beside {parsers}")


async def measure_recall(home: Path, data: Path, questions_file: str) -> None:
    questions = [json.loads(line) for line in (data / questions_file).read_text("utf-8").splitlines()]
    async with search_service(home) as channel:
        base = await upload.sync_documents(channel, data / "corpus.jsonl")
        model = await upload.compute_vectors(channel, base)
        recalls = []
        for question in questions:
            sources = (await search(channel, base, question["question"])).sources[:5]
            found = {source.uri.rpartition("#")[2] for source in sources}
            recalls.append(len(found.intersection(question["gold_ids"])) / len(question["gold_ids"]))
        await remove(channel, base)
    margin = 1.96 * statistics.stdev(recalls) / len(recalls) ** 0.5
    print(f"recall@5 {statistics.mean(recalls):.3f} ± {margin:.3f} ({len(recalls)} questions, {model or 'no vectors'})")


async def remove(channel: grpc.aio.Channel, base: str) -> None:
    if os.environ.get("CITEWELL_DATABASE_URL"):
        stub = pb.KnowledgeServiceStub(channel)
        await pb.SearchServiceStub(channel).ReleasePins(pb.ReleasePinsRequest(run_id="benchmark"))
        await stub.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name=base))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--recall", type=Path, metavar="FOLDER")
    parser.add_argument("--questions", default="questions.jsonl", metavar="FILE")
    arguments = parser.parse_args()
    os.environ["CITEWELL_SEARCH_PROVIDERS"] = "none"
    with tempfile.TemporaryDirectory(prefix="citewell-index-") as folder:
        if arguments.recall:
            asyncio.run(measure_recall(Path(folder), arguments.recall, arguments.questions))
        else:
            os.environ["CITEWELL_RERANK_BUDGET_S"] = "0"
            asyncio.run(measure_speed(Path(folder), arguments.passages))


if __name__ == "__main__":
    main()
