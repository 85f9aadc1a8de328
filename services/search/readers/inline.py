"""Raised and lowered text, which as plain characters would make 106 of 10^6.

How it is best written depends on its neighbours. So a reader only brackets it, with code points that Unicode keeps for
a program's own use, and `spell_out` has the whole line to go by.
"""

import re

from citewell._text.footnotes import is_footnote_mark

RAISED, END_RAISED, LOWERED, END_LOWERED = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
# Becomes a space between two words or numbers, and nothing elsewhere.
GAP = "\ufdd4"

_INSIDE = "([^\ufdd0-\ufdd3]*)"
_FRACTION = re.compile(rf"{RAISED}(\d+){END_RAISED}[/⁄]{LOWERED}(\d+){END_LOWERED}")
_RAISED = re.compile(f"{RAISED}{_INSIDE}{END_RAISED}")
_LOWERED = re.compile(f"{LOWERED}{_INSIDE}{END_LOWERED}")
_BETWEEN_WORDS = re.compile(rf"(?<=\w){GAP}++(?=\w)")
_BRACKETS = re.compile("[\ufdd0-\ufdd4]")
_ONE_TERM = re.compile(r"[-−+]?(?:\d+(?:[.,]\d+)*[-−+]?|[^\W\d]+|.)|\((?:[^()]|\([^()]*\))*\)")


def raised(text: str) -> str:
    return f"{RAISED}{text}{END_RAISED}"


def lowered(text: str) -> str:
    return f"{LOWERED}{text}{END_LOWERED}"


def grouped(text: str) -> str:
    """In parentheses, unless it is one number or name."""
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def spell_out(line: str) -> str:
    if not _BRACKETS.search(line):
        return line
    line = line.replace(END_RAISED + RAISED, "").replace(END_LOWERED + LOWERED, "")
    line = _FRACTION.sub(rf"{GAP}\1/\2{GAP}", line)
    line = _LOWERED.sub(_index, _RAISED.sub(_power, line))
    return _BRACKETS.sub("", _BETWEEN_WORDS.sub(" ", line))


def _power(found: re.Match[str]) -> str:
    text, line = found[1].strip(), found.string
    before, after = line[max(0, found.start() - 4) : found.start()], line[found.end() : found.end() + 4]
    if is_footnote_mark(before, text, after):
        return " " * (found[1][-1].isspace() or (before.isascii() and after[:1].isalnum()))
    # "1st" and "Acme®" read rightly as they are.
    if not any(map(str.isalnum, text)) or (len(text) > 1 and text.isalpha()):
        return found[1]
    return found[1].replace(text, f"^{grouped(text)}{GAP}")


def _index(found: re.Match[str]) -> str:
    text, line = found[1].strip(), found.string
    joins_digits = line[found.start() - 1 : found.start()].isdigit() or line[found.end() : found.end() + 1].isdigit()
    # H2O and CO2 are searched for as they are typed.
    if not text or (grouped(text) == text and not joins_digits):
        return found[1]
    return found[1].replace(text, f"_{grouped(text)}{GAP}")
