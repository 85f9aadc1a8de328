"""Reading what a model wrote: without its reasoning, and as typed JSON."""

import json
import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

T = TypeVar("T", bound=BaseModel)

_OPENING_TAGS = ("<think>", "<thinking>")
_CLOSING_TAG = re.compile("</think(?:ing)?>")
_OBJECT_START = re.compile(r'\{\s*["}]')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.S)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.S)


class UnusableReply(Exception):
    """Its message is worded for the model, which gets one chance to do better."""


class ReasoningFilter:
    """Takes a leading <think> block out of text that arrives in pieces. A later one is the reply's own text.

    Some chat templates write the opening tag themselves; `opened` holds text back until the closing one.
    """

    def __init__(self, *, opened: bool = False) -> None:
        self._saw_reasoning = False
        self._inside = opened
        self._passing = False
        self._held = ""

    def feed(self, piece: str) -> str:
        if self._passing:
            return piece
        searched = max(0, len(self._held) - len("</thinking>"))
        self._held = (self._held + piece).lstrip()
        if self._held.startswith(_OPENING_TAGS):
            self._inside = self._saw_reasoning = True
        if self._inside:
            if not (end := _CLOSING_TAG.search(self._held, searched)):
                return ""
            self._held, self._inside, self._saw_reasoning = self._held[end.end() :].lstrip(), False, True
        if any(tag.startswith(self._held) for tag in _OPENING_TAGS):
            return ""
        text, self._held, self._passing = self._held, "", True
        return text

    def finish(self) -> str:
        """What was held back in case it was reasoning, and was not."""
        return "" if self._inside and self._saw_reasoning else self._held


def lacks_opening_tag(text: str) -> bool:
    """Whether a whole reply starts in the middle of reasoning."""
    return bool(re.search(r"^</think>", text, re.M)) and not text.lstrip().startswith((*_OPENING_TAGS, "{", "`"))


def parse_reply(text: str, into: type[T]) -> T:
    """The first JSON object in the text that is a valid `into`, whatever stands around it."""
    problem, longest = "It holds no JSON object.", 0
    for candidate in _objects(text):
        try:
            return _validated(candidate, into, alone=candidate == text.strip())
        except UnusableReply as error:
            if len(candidate) > longest:
                problem, longest = str(error), len(candidate)
    raise UnusableReply(problem)


def _objects(text: str) -> Iterator[str]:
    """Outermost objects only: a part of a broken reply must not pass for the whole."""
    position = 0
    while start := _OBJECT_START.search(text, position):
        depth, position = 0, len(text)
        for token in _STRING_OR_BRACE.finditer(text, start.start()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                position = token.end()
                break
        yield text[start.start() : position]


def _validated(candidate: str, into: type[T], *, alone: bool) -> T:
    try:
        value = json.loads(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or "", candidate), strict=False)
        encoded = json.dumps(value, ensure_ascii=False, allow_nan=False).encode("utf-8", "replace")
    except (ValueError, RecursionError):
        raise UnusableReply("It is not valid JSON.") from None
    # With defaults for every field, any object at all would be valid, and mean "nothing found".
    names = {field.alias or name for name, field in into.model_fields.items()}
    if not names & value.keys() and (value or not alone):
        raise UnusableReply(f"It has none of the fields {', '.join(sorted(names))}.")
    try:
        return into.model_validate_json(encoded)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()[:3])
        raise UnusableReply(" ".join(problems)) from None
