"""Notices a sentence that says the same of something else: annual leave, not bereavement leave."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from .common_words import COMMON_TERMS, GENRE_TERMS
from .terms import UNSPACED, terms

_LONGEST = 600
# Words that begin alike count as one: "founder" and "founded".
_SAME_START = 4
# A question with more words of its own is a paraphrase, and then any of them may be a synonym.
_MOST_LACKING = 2
_MOST_CHARACTERS = 3
# "Telephone" is "phone", but "unpaid" is not "paid".
_SHORTEST_CLIPPING = 4
_WORD = re.compile(r"\w+(?:[-'’]\w+)*|[^\w\s]")
_ARTICLES = frozenset(["a", "an", "the"])
_JOINS_A_QUALIFIER = frozenset(["for", "on"])
_COPULAS = frozenset(["is", "are", "was", "were"])
_AUXILIARIES = _COPULAS | {"do", "does", "did", "can", "must"}
# After any other word may come a verb, and askers seldom use the source's verb.
_OPENS_A_NOUN_PHRASE = _ARTICLES | _AUXILIARIES | {"of", "for", "on", "my", "our"}
# Qualifiers that askers and writers use for one another, whatever the subject.
_SYNONYMS = [
    frozenset(terms(words))
    for words in (
        "maximum max largest biggest highest longest greatest top upper",
        "minimum min smallest lowest shortest least",
        "standard regular normal ordinary usual default basic",
        "total overall whole entire full",
        "initial first original earliest",
        "current present latest newest",
    )
]
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_CHINESE_FILLER = re.compile(
    "什么(?:时候|时间)?|哪[一个些里位种]*|多[少长久大高]|怎么样?|如何|可以|必须|应[当该]|[谁几的了是为有在于和与被由能可要须需应]"
)


def replaced_word(question: str, sentence: str, evidence: str, answer: str) -> str:
    """The asker's word that the evidence lacks, and in whose place the sentence has another. Empty if none."""
    question = question[-_LONGEST:]
    replaced = _replaced_characters if _UNSPACED_RUN.search(question) else _replaced_words
    return next(replaced(question, sentence[:_LONGEST], evidence, answer), "")


def _replaced_words(question: str, sentence: str, evidence: str, answer: str) -> Iterator[str]:
    asked, said = _WORD.findall(question), _WORD.findall(sentence)
    # The answer's own words are no rivals, unless they only say what a figure counts: "25 days of annual leave".
    held, expected = _starts(evidence), _starts(question if answer[:1].isdigit() else f"{question} {answer}")
    lacking = [at for at, word in enumerate(asked) if _is_telling(word) and not _starts(word) & held]
    if len(lacking) > _MOST_LACKING:
        return
    rivals = [at for at, word in enumerate(said) if _is_telling(word) and not _starts(word) & expected]
    for at in lacking:
        places = set(_places(asked, at)) if _opens_a_noun_phrase(asked, at) else set()
        instead = [said[rival] for rival in rivals if places.intersection(_places(said, rival))]
        if instead and not any(_mean_the_same(asked[at], word) for word in instead):
            yield asked[at]


def _opens_a_noun_phrase(words: Sequence[str], at: int) -> bool:
    """As "parental" does in "How much parental leave do…", but not "people" in "How many people live…"."""
    before = words[at - 1].lower() if at else ""
    is_counted = before in ("much", "many") and not _AUXILIARIES.isdisjoint(words[at + 2 : at + 3])
    return is_counted or before in _OPENS_A_NOUN_PHRASE


def _mean_the_same(one: str, other: str) -> bool:
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    clipped = longer.endswith(shorter) and len(longer) - len(shorter) >= _SHORTEST_CLIPPING
    return clipped or any(group.issuperset(terms(f"{one} {other}")) for group in _SYNONYMS)


def _places(words: Sequence[str], at: int) -> Iterator[tuple[str, ...]]:
    """What a word qualifies: "annual" stands before "leave", and "engineers" after "period for"."""
    after = [word for word in words[at + 1 : at + 3] if word not in _COPULAS]
    if after and (following := terms(after[0], parts=False)):
        yield ("before", *following)
    before = [word for word in words[max(0, at - 3) : at] if word not in _ARTICLES]
    if len(before) > 1 and before[-1] in _JOINS_A_QUALIFIER and (qualified := terms(before[-2], parts=False)):
        yield (before[-1], *qualified)


def _replaced_characters(question: str, sentence: str, evidence: str, answer: str) -> Iterator[str]:
    """Chinese marks no words, so the sentence must have all of the question but for a few characters in one place."""
    asked, said = (_CHINESE_FILLER.sub("", text) for text in (question, sentence))
    steps = SequenceMatcher(None, asked, said, autojunk=False).get_opcodes()
    lacking = {character for character in "".join(_UNSPACED_RUN.findall(asked)) if character not in evidence}
    for kind, start, end, their_start, their_end in steps[:-1]:
        mine, theirs = asked[start:end], said[their_start:their_end]
        alike = kind == "replace" and max(len(mine), len(theirs)) <= _MOST_CHARACTERS and theirs not in answer
        if alike and lacking and lacking <= set(mine) and _UNSPACED_RUN.fullmatch(theirs):
            yield mine


def _is_telling(word: str) -> bool:
    """An abbreviation may stand for the very words that the other text has."""
    return word[0].isalpha() and not word.isupper() and bool(set(terms(word, parts=False)) - COMMON_TERMS - GENRE_TERMS)


def _starts(text: str) -> set[str]:
    return {term[:_SAME_START] for term in terms(text)}
