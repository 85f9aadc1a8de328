"""Turns text into the terms that are indexed, searched for and compared."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain, product

import Stemmer

from citewell._text.lexicons import words
from citewell._text.remembering import remembered

# Scripts written without spaces: Thai, kana, Han, and Hangul, whose words carry their particles.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"

STOP_WORDS = frozenset(words("terms.stop", "en"))

_LETTER = f"[^\\W_{UNSPACED}]"
_TOKEN = re.compile(rf"[{UNSPACED}]+|`[a-z]{{2,7}}`|\d+(?:\.\d+)+|{_LETTER}+(?:_+{_LETTER}+)*(?:(?:\+\+|#)(?!\w))?")
# The same tokens, found several times as fast.
_ASCII_TOKEN = re.compile(_TOKEN.pattern.partition("|")[2].replace(_LETTER, "[A-Za-z0-9]"), re.ASCII)
_UNSPACED_START = re.compile(f"[{UNSPACED}]")
_FROM_FIRST_LETTER = re.compile(r"[^\W_]\S*")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CAMEL_CASE = re.compile(r"[a-z][A-Z][a-z]|[A-Z]{2}[A-Z][a-z]{2}")
_KEYWORD_AS_NAME = re.compile(
    r"\b(with|for|if|while|as|in|is|not|and|or|from)(?= (?:statement|keyword|loop|operator|clause))"
)
_LONGEST_TERM = 64
# Together these bound the memory of the runs that are known.
_MOST_RUNS, _LONGEST_RUN = 100_000, 40

_REGULAR = {form: forms.split()[0] for forms in words("terms.irregular") for form in forms.split()[1:]}

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def terms(text: str, *, parts: bool = True, characters: bool = False) -> list[str]:
    """The terms of a text, in order: stems of words, and pairs of characters where a script has no spaces.

    `parts` adds the words inside an identifier (`TaskGroup`, `run_in_executor`) after the identifier itself.
    `characters` adds single characters beside the pairs, so that an index can match a one-character word.
    """
    # Where `characters` cannot matter, the runs that an index met are known to those who read its passages too.
    return list(_FINDERS[parts, characters and not text.isascii()](text))


class _KnownRuns(dict[str, tuple[str, ...]]):
    """The terms of each run of characters between spaces. Most runs recur, and looking one up beats any pattern."""

    def __init__(self, parts: bool, characters: bool) -> None:
        self._parts, self._characters = parts, characters

    def terms(self, text: str) -> tuple[str, ...]:
        return tuple(chain.from_iterable(map(self.__getitem__, text.split())))

    def __missing__(self, run: str) -> tuple[str, ...]:
        if run.isascii():
            tokens, terms_of = _ASCII_TOKEN.findall(run), _word_terms if self._parts else self._of_token
        else:
            tokens, terms_of = _TOKEN.findall(unicodedata.normalize("NFKC", run)), self._of_token
        found = terms_of(tokens[0]) if len(tokens) == 1 else tuple(chain.from_iterable(map(terms_of, tokens)))
        if len(run) <= _LONGEST_RUN:
            if len(self) >= _MOST_RUNS:
                self.clear()
            self[run] = found
        return found

    def _of_token(self, token: str) -> tuple[str, ...]:
        if token.isascii() or not is_unspaced(token):
            return _word_terms(token) if self._parts else _word_terms(token)[:1]
        pairs = tuple(map(str.__add__, token, token[1:]))
        return (*pairs, *token) if self._characters or not pairs else pairs


_FINDERS = {options: remembered(_KnownRuns(*options).terms) for options in product((False, True), repeat=2)}


def mark_keywords(text: str) -> str:
    """Puts backticks around a small word that is used as a name, as in "the with statement"."""
    return _KEYWORD_AS_NAME.sub(r"`\1`", text)


def is_unspaced(term: str) -> bool:
    return _UNSPACED_START.match(term) is not None


def stem(word: str) -> str:
    folded = word.casefold()
    if not folded.isascii():
        folded = "".join(c for c in unicodedata.normalize("NFKD", folded) if not unicodedata.combining(c))
    with _stemmer_lock:
        return str(_stemmer.stemWord(_REGULAR.get(folded, folded)))


@lru_cache(maxsize=100_000)
def _word_terms(token: str) -> tuple[str, ...]:
    token = token[:_LONGEST_TERM]
    word = token.strip("`")
    # `with` in code and WITH in SQL are names, not the common word.
    is_name = word != token or (len(word) > 1 and word.isupper())
    if word.lower() in STOP_WORDS and not is_name:
        return ()
    if "_" not in word and not _CAMEL_CASE.search(word):
        return (stem(word),)
    inner = [part for part in _IDENTIFIER_PART.findall(word) if len(part) > 1 and part.lower() not in STOP_WORDS]
    return (stem(word), *map(stem, inner))


@remembered
def count_words(text: str) -> int:
    """Length in words, where two characters of a script without spaces count as one."""
    spaced, unspaced = (text, 0) if text.isascii() else _UNSPACED_START.subn(" ", text)
    return len(_FROM_FIRST_LETTER.findall(spaced)) + (unspaced + 1) // 2
