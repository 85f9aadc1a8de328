"""The model calls of one step."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from citewell import v1 as pb
from citewell.telemetry.model_calls import ModelCall, model_call

from .allowance import Allowance
from .chat import Completion, Dialect, Habits, Message, was_cut
from .endpoint import Endpoint, Target
from .errors import BudgetReached, ModelUnavailable, ReplyCutOff
from .failures import Failure, Kind
from .prompts import estimate_tokens
from .replies import Beginning, UnusableReply, parse_reply
from .schema import response_format, shape_instruction
from .settings import Profile, Role

if TYPE_CHECKING:
    from .transport import Transport

T = TypeVar("T", bound=BaseModel)

_PATH = "/chat/completions"
# Kept free for the chat template, the reply's shape and a request for repair.
_OVERHEAD_TOKENS = 400


@dataclass(frozen=True)
class _Request:
    messages: list[Message]
    max_tokens: int
    schema: dict[str, Any] | None = None
    on_text: Callable[[str], None] | None = None
    beginning: Beginning[Any] | None = None

    @property
    def prompt(self) -> str:
        return "\n".join(message["content"] for message in self.messages)

    def is_streamed_in(self, dialect: Dialect) -> bool:
        return self.schema is None or (self.beginning is not None and dialect.stream_typed)


class ModelSession:
    """Calls one model within one budget, and adds up what that cost. Calls may run side by side."""

    def __init__(self, endpoint: Endpoint, profile: Profile, role: Role, habits: Habits, budget: pb.Budget) -> None:
        self.usage = pb.Usage()
        self._endpoint = endpoint
        self._profile = profile
        self._target = Target(profile, *profile.model_for(role))
        self._habits = habits
        self._allowance = Allowance(budget, profile, self._target.model, self.usage)

    def room(self, system: str, max_tokens: int) -> int:
        """Tokens left for the user message."""
        return max(0, self._profile.context_tokens - estimate_tokens(system) - max_tokens - _OVERHEAD_TOKENS)

    async def ask(
        self,
        system: str,
        user: str,
        *,
        into: type[T],
        max_tokens: int,
        early: tuple[str, Callable[[T], None]] | None = None,
    ) -> T:
        """The model's reply as an `into`. A reply that is not one is sent back once for repair.

        `early` names a field, and a function that may get what stands before it while the rest is being written.
        """
        self._check_fit(system, user, max_tokens)
        messages = _messages(f"{system}\n\n{shape_instruction(into)}", user)
        beginning = Beginning(into, *early) if early else None
        reply = await self._complete(_Request(messages, max_tokens, response_format(into), beginning=beginning))
        try:
            return _typed(reply, into)
        except UnusableReply as problem:
            messages = self._for_repair(messages, reply, str(problem), max_tokens)
        reply = await self._complete(_Request(messages, max_tokens, response_format(into)))
        try:
            return _typed(reply, into)
        except UnusableReply as problem:
            raise ModelUnavailable(f"The model's reply was unusable twice. {problem}") from None

    async def stream(self, system: str, user: str, *, max_tokens: int) -> AsyncGenerator[str, None]:
        """The reply's text as it is written. ModelUnavailable and ReplyCutOff may follow some pieces."""
        self._check_fit(system, user, max_tokens)
        # A task reads ahead, so that a slow consumer holds no slot: it may be waiting for a model call itself.
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        request = _Request(_messages(system, user), max_tokens, on_text=pieces.put_nowait)
        reading = asyncio.create_task(self._complete(request))
        reading.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            reply = reading.result()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
        if not reply.text:
            raise ModelUnavailable("The model's reply was empty.")
        if reply.finish_reason == "length":
            raise ReplyCutOff

    def _check_fit(self, system: str, user: str, max_tokens: int) -> None:
        needed, context = estimate_tokens(system) + estimate_tokens(user) + max_tokens, self._profile.context_tokens
        if needed > context:
            variable = self._profile.variable("context_tokens")
            raise ModelUnavailable(f"The prompt and its reply need {needed:,} tokens, and {variable} is {context:,}.")

    def _for_repair(self, messages: list[Message], reply: Completion, problem: str, max_tokens: int) -> list[Message]:
        """The model is shown its reply if there is room, and otherwise only told what was wrong."""
        system, user = (message["content"] for message in messages)
        complaint = f"Your last reply could not be used. {problem} Reply again, with only the JSON object."
        if reply.text and reply.finish_reason != "length" and self.room(system + user + reply.text, max_tokens):
            return [*messages, {"role": "assistant", "content": reply.text}, {"role": "user", "content": complaint}]
        return _messages(system, f"{user}\n\n{complaint}")

    async def _complete(self, request: _Request) -> Completion:
        """Reasoning counts against the cap on a reply, so a model that is seen to reason gets a higher one."""
        allowance = self._profile.reasoning_tokens
        extra = allowance if self._habits.reasons else 0
        reply = await self._call(request, extra)
        if reply.finish_reason == "length" and (self._habits.reasons or not reply.text):
            if extra < allowance and not (request.on_text and reply.text):
                reply = await self._call(request, allowance)
                # Hidden reasoning is only a guess until the higher cap has helped.
                self._habits.reasons |= bool(reply.text)
            if reply.finish_reason == "length" and not reply.text:
                variable = self._profile.variable("reasoning_tokens")
                raise ModelUnavailable(f"The model spent its whole reply on reasoning. Raise {variable}.")
        if reply.finish_reason == "content_filter":
            raise ModelUnavailable("The model refused to answer, or its provider filtered the reply.")
        if was_cut(request.prompt, reply.prompt_tokens):
            raise ModelUnavailable(
                f"The model's server read only {reply.prompt_tokens:,} tokens of a longer prompt. "
                f"Give it a larger context, or lower {self._profile.variable('context_tokens')}."
            )
        return reply

    async def _call(self, request: _Request, extra: int) -> Completion:
        """The reply itself must be affordable; the `extra` for reasoning shrinks to what is left."""
        prompt_tokens, wanted = estimate_tokens(request.prompt), request.max_tokens + extra
        affordable, bound = self._allowance.longest_reply(prompt_tokens)
        if affordable < request.max_tokens:
            raise BudgetReached(bound)
        cap = int(min(wanted, affordable))
        async with self._allowance.holding(prompt_tokens, cap):
            reply = await self._endpoint.call(self._target, lambda transport: self._negotiate(transport, request, cap))
        if cap < wanted and reply.finish_reason == "length" and not reply.text:
            raise BudgetReached(bound)
        return reply

    async def _negotiate(self, transport: "Transport", request: _Request, cap: int) -> Completion:
        """A plainer dialect is remembered only once it has worked: a 400 may have had another cause."""
        known = dialect = self._habits.dialect
        while True:
            try:
                reply = await self._send(transport, request, cap, dialect)
            except Failure as failure:
                typed, streamed = request.schema is not None, request.is_streamed_in(dialect)
                plainer = dialect.after_refusal(str(failure), typed=typed, streamed=streamed)
                if failure.kind is not Kind.BAD_REQUEST or plainer is None:
                    raise
                dialect = plainer
            else:
                if dialect != known:
                    self._habits.dialect = dialect
                return reply

    async def _send(self, transport: "Transport", request: _Request, cap: int, dialect: Dialect) -> Completion:
        body = {"model": self._target.model, "messages": request.messages}
        body |= dialect.body(cap, request.schema, streamed=request.is_streamed_in(dialect))
        body = {name: value for name, value in (body | self._profile.extra_body).items() if value is not None}
        with model_call("chat", self._target.model, self._profile.base_url) as call:
            call.asked(request.messages, cap, typed=request.schema is not None)
            return await self._exchange(transport, request, body, call)

    async def _exchange(
        self, transport: "Transport", request: _Request, body: dict[str, Any], call: ModelCall
    ) -> Completion:
        reply = Completion(self._habits, request.on_text)
        self.usage.model_calls += 1

        def read(chunk: object) -> None:
            reply.add(chunk)
            if request.beginning:
                request.beginning.read(reply.text)

        try:
            if body.get("stream"):
                await transport.stream(_PATH, body, read)
            else:
                await transport.post(_PATH, body, reply.add)
            if request.beginning and body.get("stream") and not (reply.finish_reason or reply.written):
                raise Failure(Kind.BAD_REQUEST, "the stream was empty")
            if reply.finish_reason in ("", "error"):
                raise Failure(Kind.PASSING, "the reply ended early")
        except Failure as failure:
            if request.on_text and reply.text:
                # The caller has the first part already, and another try would word it differently.
                raise ModelUnavailable(f"The model's reply broke off ({failure}).") from None
            raise
        finally:
            if reply.finish_reason or reply.written:
                sent = reply.prompt_tokens or estimate_tokens(request.prompt)
                written = reply.completion_tokens or estimate_tokens(reply.written)
                self.usage.prompt_tokens += sent
                self.usage.completion_tokens += written
                cost = self._profile.cost(self._target.model, sent, written)
                self.usage.cost += cost
                call.used(sent, written, cost)
        reply.finish(typed=request.schema is not None)
        call.answered(reply.text, reply.finish_reason)
        return reply


def _messages(system: str, user: str) -> list[Message]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def _typed(reply: Completion, into: type[T]) -> T:
    try:
        return parse_reply(reply.text, into)
    except UnusableReply:
        if reply.finish_reason == "length":
            raise UnusableReply("It ran past the token limit, and must be shorter.") from None
        raise
