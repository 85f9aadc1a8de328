"""Spoils a true sentence in one place. It shares no code with the check that it tests."""

import random
import re
from collections.abc import Sequence

NUMBER, NAME, NEGATION = "number", "name", "negation"
# Harder than the target asks for: the wrong name is one that the evidence also has.
NEARBY_NAME = "name from the same evidence"

_COUNTS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = re.compile(rf"(?<![A-Za-z\d.,])\d+(?:,\d{{3}})*(?![A-Za-z\d])|\b(?:{'|'.join(_COUNTS)})\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b")
_NOT = re.compile(r"(?<=\w) (?:not(?! only)|never)\b|(?<=can)not\b|(?<!ca)(?<!wo)n['’]t\b|不(?=[是会能])|没(?=有)")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|could|will|would|should|(?:has|have|had)(?= (?:been|\w+ed)\b))\b")
_PAST_TENSE = re.compile(r"(?<=\w )(?<!the )(?<!\ba )(?=[a-z]{3,}ed\b)")
_CHINESE_VERB = re.compile(r"(?<![不但于而或还也都就])(?=是|位于|属于)")


def names_in(text: str) -> list[str]:
    return _NAME.findall(text)


def changed(sentence: str, evidence: str, other_names: Sequence[str]) -> dict[str, str]:
    """One spoiled copy for each kind of change that the sentence allows. The sentence is the seed."""
    draw = random.Random(sentence)
    copies = {
        NUMBER: _other_number(sentence, draw),
        NAME: _other_name(sentence, other_names, draw),
        NEGATION: _negated(sentence),
        NEARBY_NAME: _other_name(sentence, names_in(evidence), draw),
    }
    return {kind: copy for kind, copy in copies.items() if copy != sentence}


def _other_number(sentence: str, draw: random.Random) -> str:
    if not (numbers := list(_NUMBER.finditer(sentence))):
        return sentence
    old = draw.choice(numbers)
    if old[0] in _COUNTS:
        return _replace(sentence, old, draw.choice([count for count in _COUNTS if count != old[0]]))
    value = int(old[0].replace(",", ""))
    is_year = len(old[0]) == 4 and 1000 <= value < 2100
    step = draw.randint(1, 9 if is_year else max(3, value // 2))
    new = value - step if value > step and draw.random() < 0.5 else value + step
    return _replace(sentence, old, f"{new:,}" if "," in old[0] else str(new))


def _other_name(sentence: str, names: Sequence[str], draw: random.Random) -> str:
    own = list(_NAME.finditer(sentence))
    others = [name for name in names if not any(word in sentence for word in name.split())]
    return _replace(sentence, draw.choice(own), draw.choice(others)) if own and others else sentence


def _negated(sentence: str) -> str:
    if found := _NOT.search(sentence):
        return _replace(sentence, found, "")
    if found := _AUXILIARY.search(sentence):
        return _replace(sentence, found, f"{found[0]} not")
    if found := _PAST_TENSE.search(sentence):
        return _replace(sentence, found, "never ")
    found = _CHINESE_VERB.search(sentence)
    return _replace(sentence, found, "不") if found else sentence


def _replace(sentence: str, old: re.Match[str], new: str) -> str:
    return sentence[: old.start()] + new + sentence[old.end() :]
