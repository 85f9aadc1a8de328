"""The chat completions wire format, and the ways in which servers differ over it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import BaseModel

from .replies import ReasoningFilter, lacks_opening_tag

Message = dict[str, str]
_TEMPERATURE = 0.2
_ABOUT_THE_FORMAT = re.compile("response_format|json_schema", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """What a model's server accepts. It starts at the best case and is learned from refusals."""

    json_mode: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    cap_name: str = "max_tokens"
    temperature: bool = True
    stream_usage: bool = True
    stream_typed: bool = True

    def body(self, cap: int, schema: dict[str, Any] | None, *, streamed: bool) -> dict[str, Any]:
        body: dict[str, Any] = {self.cap_name: cap}
        if self.temperature:
            body["temperature"] = _TEMPERATURE
        if streamed:
            body["stream"] = True
            if self.stream_usage:
                body["stream_options"] = {"include_usage": True}
        if schema and self.json_mode != "prompt":
            body["response_format"] = schema if self.json_mode == "json_schema" else {"type": "json_object"}
        return body

    def after_refusal(self, complaint: str, *, typed: bool, streamed: bool) -> Self | None:
        """The next thing to try after a 400, if anything is left."""
        if self.cap_name == "max_tokens" and "max_completion_tokens" in complaint:
            return replace(self, cap_name="max_completion_tokens")
        if self.temperature and "temperature" in complaint.lower():
            return replace(self, temperature=False)
        if not typed:
            return replace(self, stream_usage=False) if self.stream_usage else None
        if streamed and ("stream" in complaint.lower() or not _ABOUT_THE_FORMAT.search(complaint)):
            return replace(self, stream_typed=False)
        if self.json_mode == "prompt":
            return None
        return replace(self, json_mode="json_object" if self.json_mode == "json_schema" else "prompt")


@dataclass
class Habits:
    """What this process has learned about one model."""

    dialect: Dialect = Dialect()
    reasons: bool = False
    omits_opening_tag: bool = False


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Content(BaseModel):
    content: Any = None
    reasoning_content: Any = None
    reasoning: Any = None
    refusal: Any = None

    def text(self) -> str:
        if isinstance(self.content, list):
            parts = (_Part.model_validate(_encodable(part)) for part in self.content)
            return "".join(part.text for part in parts if part.type == "text")
        return _encodable(self.content) if isinstance(self.content, str) else ""


class _Choice(BaseModel):
    message: _Content | None = None
    delta: _Content | None = None
    finish_reason: str | None = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class Completion:
    """One reply, gathered from its chunks or from its one body."""

    def __init__(self, habits: Habits, on_text: Callable[[str], None] | None = None) -> None:
        self.finish_reason = ""
        self.prompt_tokens = 0
        self.completion_tokens = 0
        self._habits = habits
        self._on_text = on_text
        self._filter = ReasoningFilter(opened=habits.omits_opening_tag)
        self._visible: list[str] = []
        self._written: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._visible)

    @property
    def written(self) -> str:
        """All that the model wrote, reasoning included."""
        return "".join(self._written)

    def add(self, body: object) -> None:
        """Raises ValueError if the body is not part of a chat completion."""
        chunk = _Chunk.model_validate(body)
        if usage := chunk.usage:
            self.prompt_tokens = max(0, usage.prompt_tokens or 0)
            self.completion_tokens = max(0, usage.completion_tokens or 0)
            if usage.completion_tokens_details and usage.completion_tokens_details.reasoning_tokens:
                self._habits.reasons = True
        for choice in (chunk.choices or [])[:1]:
            if choice.message and not choice.delta:
                self.finish_reason = "stop"
            if self.finish_reason != "content_filter":
                self.finish_reason = choice.finish_reason or self.finish_reason
            self._read(choice.delta or choice.message or _Content())

    def finish(self, *, typed: bool) -> None:
        if typed and lacks_opening_tag(streamed := self.text):
            self._habits.omits_opening_tag = self._habits.reasons = True
            self._filter, self._visible = ReasoningFilter(opened=True), []
            self._show(self._filter.feed(streamed))
        if self.finish_reason != "length":
            self._show(self._filter.finish())

    def _read(self, content: _Content) -> None:
        if content.refusal:
            self.finish_reason = "content_filter"
        reasoning, text = content.reasoning_content or content.reasoning or "", content.text()
        self._written += (str(reasoning), text)
        self._show(self._filter.feed(text))
        if reasoning or self._filter.saw_reasoning:
            self._habits.reasons = True

    def _show(self, text: str) -> None:
        if text:
            self._visible.append(text)
            if self._on_text:
                self._on_text(text)


def _encodable(value: Any) -> Any:
    """Half a surrogate pair is valid JSON, but no protobuf string or database takes it, nor a NUL."""
    return value.encode("utf-8", "replace").decode().replace("\0", "") if isinstance(value, str) else value


def was_cut(prompt: str, counted: int) -> bool:
    """Ollama drops what exceeds its context and answers 200. The only sign is the number of tokens it counted."""
    if counted < 1000:
        return False
    pieces = len(re.findall(r"[A-Za-z]+|[^\x00-\x7f]{1,2}", prompt))
    fills_a_context = any((size & (size - 1)) == 0 for size in (counted, counted + 1))
    return counted < min(pieces, len(prompt) / 4) * (1.0 if fills_a_context else 0.7)
