"""The ways in which servers differ over a chat completion's request, and what is learned of each."""

import re
import statistics
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel

from .failures import Failure, Kind
from .schema import response_format

_TEMPERATURE = 0.2
_ANY_SERVERS_CAP = 4096
_REPLIES_REMEMBERED = 9
_ABOUT_THE_FORMAT = re.compile("response_format|json.schema|json mode")
_ABOUT_THE_EFFORT = re.compile("reasoning.?effort|thinking.level|not support thinking|think value")
_STREAMS_ONLY = re.compile("non-streaming|only supports? stream")


@dataclass(frozen=True)
class Wish:
    """What a call would ask of a server that takes everything."""

    # The cap on the reply may be lowered as far as `least_tokens`, which leaves no room for thinking.
    cap: int
    least_tokens: int
    into: type[BaseModel] | None
    streamed: bool
    effort: str | None


@dataclass(frozen=True)
class Dialect:
    """What a model's server accepts. It starts at the best case and is learned from refusals."""

    json_mode: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    max_items: bool = True
    cap_name: str = "max_tokens"
    highest_cap: int | None = None
    temperature: bool = True
    refused_efforts: frozenset[str | None] = frozenset()
    streaming: Literal["as_wished", "text_only", "never", "always"] = "as_wished"
    stream_usage: bool = True

    def cap(self, wish: Wish) -> int:
        return max(wish.least_tokens, min(wish.cap, self.highest_cap or wish.cap))

    def body(self, wish: Wish) -> dict[str, Any]:
        body: dict[str, Any] = {self.cap_name: self.cap(wish)}
        if self.temperature:
            body["temperature"] = _TEMPERATURE
        if self._sends_effort(wish):
            body["reasoning_effort"] = wish.effort
        if self._streams(wish):
            body["stream"] = True
            if self.stream_usage:
                body["stream_options"] = {"include_usage": True}
        if wish.into and self.json_mode == "json_schema":
            body["response_format"] = response_format(wish.into, max_items=self.max_items)
        elif wish.into and self.json_mode == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body

    def after_refusal(self, failure: Failure, wish: Wish) -> "tuple[Dialect, Wish] | None":
        """The next thing to try, if anything is left. What holds for this request alone changes the wish."""
        complaint, cap = str(failure).lower(), self.cap(wish)
        is_refusal = failure.kind is Kind.BAD_REQUEST
        if is_refusal and self.cap_name == "max_tokens" and "max_completion_tokens" in complaint:
            return replace(self, cap_name="max_completion_tokens"), wish
        if failure.blames_the_cap and cap > wish.least_tokens:
            # Servers word their limits in many ways, but most are powers of two.
            lower = 1 << (cap - 1).bit_length() - 1
            return (replace(self, highest_cap=lower), wish) if is_refusal else (self, replace(wish, cap=lower))
        plainer = is_refusal and (self._as_told(complaint, wish) or self._by_guess(complaint, wish))
        return (plainer, wish) if plainer else None

    def _as_told(self, complaint: str, wish: Wish) -> "Dialect | None":
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self._sends_effort(wish) and _ABOUT_THE_EFFORT.search(complaint):
            return replace(self, refused_efforts=self.refused_efforts | {wish.effort})
        if wish.into and self.max_items and "maxitems" in complaint:
            return replace(self, max_items=False)
        if self.streaming in ("as_wished", "text_only") and _STREAMS_ONLY.search(complaint):
            return replace(self, streaming="always")
        if self._streams(wish) and self.stream_usage and "stream_options" in complaint:
            return replace(self, stream_usage=False)
        if self._streams(wish) and self.streaming != "always" and "stream" in complaint:
            return replace(self, streaming="text_only" if wish.into else "never")
        return None

    def _by_guess(self, complaint: str, wish: Wish) -> "Dialect | None":
        if not wish.into and self._streams(wish) and self.stream_usage:
            return replace(self, stream_usage=False)
        if wish.into and wish.streamed and self.streaming == "as_wished" and not _ABOUT_THE_FORMAT.search(complaint):
            return replace(self, streaming="text_only")
        if wish.into and self.json_mode != "prompt":
            return replace(self, json_mode="json_object" if self.json_mode == "json_schema" else "prompt")
        # No guess has helped, so none is kept.
        return (
            Dialect(highest_cap=_ANY_SERVERS_CAP) if self.cap(wish) > max(_ANY_SERVERS_CAP, wish.least_tokens) else None
        )

    def _sends_effort(self, wish: Wish) -> bool:
        return wish.effort is not None and wish.effort not in self.refused_efforts

    def _streams(self, wish: Wish) -> bool:
        streams = {"as_wished": wish.streamed, "text_only": not wish.into, "never": False, "always": True}
        return streams[self.streaming]


@dataclass
class Habits:
    """What this process has learned about one model."""

    dialect: Dialect = Dialect()
    # The most tokens that it has spent on thinking in one reply.
    longest_reasoning: int = 0
    omits_opening_tag: bool = False
    slow: bool = False
    _recent_reasoning: dict[str | None, list[int]] = field(default_factory=dict)

    def note_reasoning(self, effort: str | None, tokens: int) -> None:
        self.longest_reasoning = max(self.longest_reasoning, tokens)
        self._recent_reasoning[effort] = [*self._recent_reasoning.get(effort, ()), tokens][-_REPLIES_REMEMBERED:]

    def usual_reasoning(self, effort: str | None) -> int:
        """The median, so that one long thought does not bar every later call on a small budget."""
        return statistics.median_low(self._recent_reasoning.get(effort, [0]))
