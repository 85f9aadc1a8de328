"""Tells a name from those that resemble it: Alder Motors from Alder Textiles, and from Alder Motors East."""

import re
from collections.abc import Set

from citewell._text.common_words import CHINESE_FILLER, COMMON_TERMS
from citewell._text.terms import STOP_WORDS, UNSPACED, stem

_LEGAL_FORM = re.compile(
    r",? (?:& )?(?:Inc|Ltd|Limited|LLC|LLP|PLC|plc|Corp|Corporation|Co|Company|GmbH|AG|SA|S\.A|BV|B\.V|AB|Oy|Pty)\b\.?"
    "|(?:股份)?(?:有限)?(?:责任)?公司"
)
_WORD = rf"[^\W_{UNSPACED}]+(?:[-.&][^\W_{UNSPACED}]+)*[+#]*"
_RUN = re.compile(rf"{_WORD}(?:(?: | & ){_WORD})*")
_HAN = re.compile(f"[{UNSPACED}]+")
_MOST_CHARACTERS = 6


def without_legal_form(name: str) -> str:
    return _LEGAL_FORM.sub("", name).strip()


def name_key(name: str) -> tuple[str, ...]:
    """The same for two spellings of one name."""
    words = re.findall(rf"[{UNSPACED}]|{_WORD}", without_legal_form(name).casefold())
    return tuple(words[1:] if words[:1] == ["the"] else words)


def is_same_name(one: str, other: str) -> bool:
    """ "Alder" is "Alder Ltd", but that is not "Alder GmbH"."""
    forms = [re.sub(r"\W", "", "".join(_LEGAL_FORM.findall(name))) for name in (one, other)]
    return name_key(one) == name_key(other) and (not all(forms) or forms[0][0] == forms[1][0])


def names_like(name: str, text: str, asked: Set[str] = frozenset()) -> list[str]:
    """The text's names that hold this one, and one that opens the text and shares a word with it.

    `asked` are terms that belong to no name, as "CEO" does not in "Alder Motors CEO Ada Quill".
    """
    if _HAN.search(name):
        return _in_han(without_legal_form(name), text, asked)
    key, found = name_key(name), []
    if not key or (key[0] not in (folded := text.casefold()) and key[-1] not in folded):
        return []
    text = without_legal_form(text).lstrip("| ")
    for run in _RUN.finditer(text):
        words = re.findall(_WORD, run[0])
        lowered = tuple(word.casefold() for word in words)
        opens = not text[: run.start()].strip("| ") or text[: run.start()].endswith(". ")
        starts = [at for at in range(len(words)) if lowered[at : at + len(key)] == key]
        found += [_extended(words, at, at + len(key), asked, opens) for at in starts]
        if not starts and run.start() == 0:
            opening = opening_name(text, asked - set(map(stem, key)))
            found += [opening] if {key[0], key[-1]}.intersection(name_key(opening)) else []
    return found


def opening_name(text: str, asked: Set[str] = frozenset()) -> str:
    """The capitalised words that a sentence opens with, after any "The"."""
    run = _RUN.match(without_legal_form(text))
    words = re.findall(_WORD, run[0]) if run else []
    first = int(words[:1] == ["The"])
    return _extended(words, first, first, asked, opens=True)


def _extended(words: list[str], start: int, end: int, asked: Set[str], opens: bool) -> str:
    def belongs(at: int) -> bool:
        word = words[at]
        is_small = word.lower() in STOP_WORDS and (len(word) > 1 or at == 0)
        # Any word that opens a sentence has a capital.
        is_plain = at == 0 and opens and (stem(word) in COMMON_TERMS or word.endswith(("ly", "day")))
        return word[0].isupper() and not is_small and not is_plain and stem(word) not in asked

    while start > 0 and belongs(start - 1):
        start -= 1
    while end < len(words) and belongs(end):
        end += 1
    return " ".join(words[start:end])


def _in_han(name: str, text: str, asked: Set[str]) -> list[str]:
    """Nothing marks where a name ends, so it is taken to go on until a small word or a word of the question."""
    found = []
    text = without_legal_form(text)
    for mention in re.finditer(re.escape(name), text) if name else ():
        following = _HAN.match(text, mention.end(), mention.end() + _MOST_CHARACTERS)
        rest = CHINESE_FILLER.split(following[0])[0] if following else ""
        rest = rest[: next((at for at in range(len(rest)) if rest[at : at + 2] in asked), len(rest))]
        found.append(name + rest if len(rest) > 1 else name)
    if not found and len(name) > 2 and text.startswith(name[:2]) and (opening := _HAN.match(text, 2, len(name))):
        rest = CHINESE_FILLER.split(opening[0])[0]
        return [name[:2] + rest] if len(rest) > 1 and rest[:2] not in asked else []
    return found
