"""Splits "backups, keys and postmortems" into its subjects, which no one passage would hold together."""

import re

from citewell._text.terms import STOP_WORDS

_MOST_SUBJECTS, _MOST_WORDS = 6, 3
_SEPARATOR = re.compile(r",? (?:and|&) |, ")
_ARTICLE = re.compile(r"^(?:the|an?|our|your) ", re.IGNORECASE)
_SHARED_ENDING = re.compile(r" (?:in|of|for|on|at) .*")


def listed_subjects(subject: str) -> list[str]:
    """Empty unless it is a plain list. What follows the last, as "in Python" may, belongs to each."""
    ending = match[0] if (match := _SHARED_ENDING.search(subject)) else ""
    listing = subject.removesuffix(ending)
    items = [_ARTICLE.sub("", item) for item in _SEPARATOR.split(listing)]
    is_plain = all(0 < len(words := item.split()) <= _MOST_WORDS and STOP_WORDS.isdisjoint(words) for item in items)
    # Two with capitals are as likely one title, such as "War and Peace".
    is_title = len(items) == 2 and all(item[:1].isupper() for item in items)
    is_list = 2 <= len(items) <= _MOST_SUBJECTS and re.search(" (?:and|&) ", listing)
    return [item + ending for item in dict.fromkeys(items)] if is_list and is_plain and not is_title else []
