"""Reads a chat completion: its text, why it ended, and what it cost."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from .dialect import Habits
from .prompts import estimate_tokens
from .replies import ReasoningFilter, lacks_opening_tag

Message = dict[str, str]
# OpenAI's words for those of other servers.
_FINISH_REASONS = {"refusal": "content_filter", "abort": "error", "insufficient_system_resource": "error"}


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


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class Completion:
    """One reply, gathered from its chunks or from its one body."""

    def __init__(self, habits: Habits, cap: int, on_text: Callable[[str], None] | None = None) -> None:
        self.cap = cap
        self.finish_reason = ""
        self.prompt_tokens = 0
        # Of the text so far, in characters.
        self.length = 0
        self._billed_tokens = 0
        self._ran_on = False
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

    @property
    def output_tokens(self) -> int:
        """As the server bills them, thinking included. An estimate if it does not say."""
        return self._billed_tokens or estimate_tokens(self.written)

    @property
    def reasoning_tokens(self) -> int:
        return 0 if self.written.isspace() else max(0, self.output_tokens - estimate_tokens(self.text))

    @property
    def cut_off_by_thinking(self) -> bool:
        """Whether most of the cap went on thinking, which a server may not show. A stub of text may follow it."""
        if self.finish_reason != "length" or self._ran_on or self.written.isspace():
            return False
        return not self.text or self.output_tokens > 2 * estimate_tokens(self.text)

    def add(self, body: object) -> bool:
        """Whether the model wrote more. Raises ValueError if the body is not part of a chat completion."""
        chunk, before = _Chunk.model_validate(body), len(self._written)
        if usage := chunk.usage:
            self.prompt_tokens = max(self.prompt_tokens, usage.prompt_tokens or 0)
            # Gemini counts thinking in the total alone.
            rest = (usage.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0
            self._billed_tokens = max(self._billed_tokens, usage.completion_tokens or 0, rest)
        for choice in (chunk.choices or [])[:1]:
            if choice.message and not choice.delta:
                self.finish_reason = "stop"
            if choice.finish_reason and self.finish_reason != "content_filter":
                # Gemini adds the cause, as in "content_filter: RECITATION".
                reason = choice.finish_reason.partition(":")[0].lower()
                self.finish_reason = _FINISH_REASONS.get(reason, reason)
            self._read(choice.delta or choice.message or _Content())
        return len(self._written) > before

    def cut_off(self) -> None:
        """For a reply whose text ran on for too long."""
        self.finish_reason, self._ran_on = "length", True

    def use_up_cap(self) -> None:
        """For a server that tells of it with an error."""
        self.finish_reason, self._billed_tokens = "length", self.cap

    def finish(self, *, typed: bool) -> None:
        if typed and lacks_opening_tag(streamed := self.text):
            self._habits.omits_opening_tag = True
            self._filter, self._visible, self.length = ReasoningFilter(opened=True), [], 0
            self._show(self._filter.feed(streamed))
        if self.finish_reason != "length":
            self._show(self._filter.finish())

    def _read(self, content: _Content) -> None:
        if content.refusal:
            self.finish_reason = "content_filter"
        reasoning, text = content.reasoning_content or content.reasoning or "", content.text()
        self._written += filter(None, (str(reasoning), text))
        self._show(self._filter.feed(text))

    def _show(self, text: str) -> None:
        if text:
            self._visible.append(text)
            self.length += len(text)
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
