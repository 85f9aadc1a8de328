"""What is traced and counted for one request to a model, by OpenTelemetry's conventions for generative AI."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal
from urllib.parse import urlsplit

from . import metrics, tracing
from .operations import Outcome, timed


class ModelCall:
    def __init__(self, model: str, attributes: tracing.Attributes) -> None:
        self._model, self._attributes = model, attributes

    def asked(self, messages: Sequence[Mapping[str, str]], max_tokens: int, *, typed: bool) -> None:
        self._attributes |= {"gen_ai.request.max_tokens": max_tokens, "gen_ai.output.type": "json" if typed else "text"}
        if tracing.records_content():
            sent = [_message(message["role"], message["content"]) for message in messages]
            self._attributes["gen_ai.input.messages"] = json.dumps(sent, ensure_ascii=False)

    def answered(self, text: str, finish_reason: str) -> None:
        self._attributes["gen_ai.response.finish_reasons"] = [finish_reason or "error"]
        if tracing.records_content():
            reply = _message("assistant", text) | {"finish_reason": finish_reason or "error"}
            self._attributes["gen_ai.output.messages"] = json.dumps([reply], ensure_ascii=False)

    def used(self, input_tokens: int, output_tokens: int = 0, cost: float = 0) -> None:
        for kind, tokens in (("input", input_tokens), ("output", output_tokens)):
            if tokens:
                self._attributes[f"gen_ai.usage.{kind}_tokens"] = tokens
                metrics.TOKENS.add(tokens, self._model, kind)
        if cost:
            self._attributes["citewell.cost"] = cost
            metrics.COST.add(cost, self._model)


@contextmanager
def model_call(operation: Literal["chat", "embeddings"], model: str, base_url: str) -> Iterator[ModelCall]:
    url, outcome = urlsplit(base_url), Outcome()
    attributes: tracing.Attributes = {
        "gen_ai.operation.name": operation,
        # The conventions name the API that is spoken; server.address tells who answers.
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": model,
        "server.address": url.hostname or "",
        "server.port": url.port or (443 if url.scheme == "https" else 80),
    }
    try:
        with tracing.span(f"{operation} {model}", "CLIENT", attributes), timed(attributes, outcome):
            yield ModelCall(model, attributes)
    finally:
        metrics.MODEL_SECONDS.add(outcome.seconds, model, outcome.name)


def _message(role: str, text: str) -> dict[str, object]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}
