"""The servers that a run meets: a site, a search engine, and a chat and embedding model. They note what is asked."""

import base64
import heapq
import json
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import tiktoken

from tests.support import scripted_model, web
from tests.support.scripted_model import CHARACTERS_PER_TOKEN, Raw, Reply, ScriptedModel

from .manual import Manual

PAGE_S, SEARCH_S, FIRST_TOKEN_S, TOKENS_PER_S = 0.3, 0.5, 0.5, 50
Script = Callable[[scripted_model.Request], tuple[str, str]]


def count_tokens(text: str) -> int:
    return len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))


@dataclass(frozen=True)
class Call:
    purpose: str
    prompt: str
    reply: str
    start: float
    end: float


class World:
    """Until `begin`, it answers at once, and from a site that is only for warming up."""

    def __init__(self, manual: Manual, script: Script, *, calls_at_once: int = 1000, instant: bool = False) -> None:
        self._manual, self._script, self._instant = manual, script, instant
        self._warming_up = True
        self._slots_free_at, self._lock = [0.0] * calls_at_once, threading.Lock()
        self.calls: list[Call] = []
        self.embedding_tokens = 0
        self.site, self._warm_up_site, self.engine = web.Site(), web.Site(), web.Site()
        self.site.fallback = self._warm_up_site.fallback = self._page
        self.engine.route("/search", self._search)
        self.model = ScriptedModel(self._answer, embed=None)
        self.hosts = f"127.0.0.1:{self.site.port},127.0.0.1:{self._warm_up_site.port}"

    def __enter__(self) -> "World":
        self._servers = ExitStack()
        for server in (self.site, self._warm_up_site, self.engine, self.model):
            self._servers.enter_context(server)
        return self

    def __exit__(self, *_error: object) -> None:
        self._servers.close()

    def begin(self) -> None:
        """Forgets what was asked so far."""
        self._warming_up, self.embedding_tokens = False, 0
        for noted in (self.calls, self.site.requests, self.engine.requests, self.model.requests):
            noted.clear()

    @property
    def pages_read(self) -> set[str]:
        return {request.path for request in self.site.requests if request.path[1:] in self._manual.texts}

    @property
    def _has_delays(self) -> bool:
        return not (self._instant or self._warming_up)

    def _wait(self, request: web.Request, seconds: float) -> None:
        if self._has_delays:
            time.sleep(max(0, request.time + seconds - time.monotonic()))

    def _page(self, request: web.Request) -> web.Response:
        self._wait(request, PAGE_S)
        if request.path[1:] not in self._manual.texts:
            return web.Response(status=404)
        return web.Response((self._manual.folder / request.path[1:]).read_bytes())

    def _search(self, request: web.Request) -> web.Response:
        site = self._warm_up_site if self._warming_up else self.site
        hits = self._manual.search(request.params["q"], warming_up=self._warming_up)
        self._wait(request, SEARCH_S)
        results = [{"url": f"{site.url}/{path}", "title": title, "content": text} for path, title, text in hits]
        return web.as_json({"query": request.params["q"], "results": results})

    def _answer(self, request: scripted_model.Request) -> Reply | Raw:
        if request.path.endswith("/embeddings"):
            return self._embed(request.body["input"])
        purpose, text = self._script(request)
        if not self._has_delays:
            self.calls.append(Call(purpose, request.prompt, text, request.arrived, request.arrived))
            return Reply(text)
        writing_s = max(1, count_tokens(text)) / TOKENS_PER_S
        with self._lock:
            start = max(request.arrived, self._slots_free_at[0])
            heapq.heapreplace(self._slots_free_at, end := start + FIRST_TOKEN_S + writing_s)
        self.calls.append(Call(purpose, request.prompt, text, start, end))
        # The server counts tokens by characters; this rate makes the reply last as long as its real tokens do.
        rate = len(text) / CHARACTERS_PER_TOKEN / writing_s
        return Reply(text, delay=start + FIRST_TOKEN_S - time.monotonic(), tokens_per_second=rate)

    def _embed(self, inputs: list[list[int]]) -> Raw:
        """Takes no time beyond the computing. Only gpt-researcher asks, and it sends tokens."""
        tokens, decode = sum(map(len, inputs)), tiktoken.get_encoding("cl100k_base").decode
        with self._lock:
            self.embedding_tokens += tokens
        vectors = (base64.b64encode(self._manual.vector(decode(each)).tobytes()).decode() for each in inputs)
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return Raw(json.dumps({"data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}))
