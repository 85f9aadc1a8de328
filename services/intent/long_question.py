"""Cuts a brief of several sentences into topics that are short enough to search for."""

import re
from collections import Counter
from itertools import groupby

from citewell._text.common_words import COMMON_TERMS
from citewell._text.sentences import split_sentences
from citewell._text.terms import UNSPACED, count_words, terms

# Words that commission the work and say nothing of its subject.
_COMMISSIONING = re.compile(
    r"\b(?:act(?:ing)? as|you are) an? [^,.]{1,120}[,.]"
    r"|\b(?:research(?:ing)?|investigate|analy[sz]e|analysis|assess|evaluate|identify|explore|examine|discuss|compile"
    r"|summari[sz]e|categori[sz]e|report|topic|objective|specifically|detailed|comprehensive|trying|present|final)\b"
    r"|[请帮为给]我|请你?|我想|能不能|能否|是否|收集|整理|调研|研究|分析|总结|评估|介绍|详细|相关|资料|目前|现在|一下"
    r"|有关|关于|比如|例如|以及|或者|如何|怎样|什么|哪些|这[个些]|一[个种]|[的了是在和与并等呢吗]",
    re.IGNORECASE,
)
_WORD = re.compile(rf"[{UNSPACED}]{{2,}}|[^\W_{UNSPACED}](?:[^\W{UNSPACED}]|[-+#.](?=\w))*")
_PARTICLES = re.compile("关于|有关|以及|或者|如何|怎样|怎么|什么|哪些|[的了与及呢吗]|(?<=..)和(?=..)")
_LONG_WORDS = 18
_LONGEST_PHRASE = 5
# How many words a query takes from the brief's subject, and from its own sentence.
_OPENING_WORDS, _SUBJECT_WORDS, _OWN_WORDS = 7, 3, 3

Phrase = tuple[str, ...]


def is_long(question: str) -> bool:
    """One long sentence that ends in a question mark is still one question, as a riddle of several steps is."""
    sentences = split_sentences(question)
    if question.rstrip().endswith(("?", "？")) and len(sentences) <= 2 and count_words(question) <= 3 * _LONG_WORDS:
        return False
    return count_words(question) > _LONG_WORDS


def topics(question: str, most: int) -> list[tuple[str, str]]:
    """(sentence, keywords) for the first sentence that has a subject, and then for those that ask most plainly."""
    pieces = [piece for sentence in split_sentences(question) for piece in _clauses(sentence)]
    phrased = [(piece, phrases) for piece in pieces if sum(map(len, phrases := _phrases(piece))) >= 2]
    if not phrased:
        return []
    mentions = Counter(term for _, phrases in phrased for term in set(terms(_joined(phrases))))

    def weight(phrase: Phrase) -> float:
        return sum(max(mentions[term] for term in terms(word)) + 0.5 * (word != word.lower()) for word in phrase)

    def best(phrases: list[Phrase], words: int) -> list[Phrase]:
        chosen: list[Phrase] = []
        for phrase in sorted(phrases, key=weight, reverse=True):
            chosen += [phrase] if sum(map(len, chosen)) < words else []
        return sorted(chosen, key=phrases.index)

    (opening, opening_phrases), *others = phrased
    subject = best(opening_phrases, _SUBJECT_WORDS)
    found = [(opening, best(opening_phrases, _OPENING_WORDS))]
    for piece, phrases in sorted(others, key=lambda other: not other[0].endswith(("?", "？")))[: most - 1]:
        new = [phrase for phrase in phrases if set(terms(" ".join(phrase))) - set(terms(_joined(subject)))]
        found += [(piece, [*subject, *best(new, _OWN_WORDS)])] if new else []
    return [(piece, _joined(phrases)) for piece, phrases in found]


def telling_words(text: str) -> list[str]:
    """Its words, each once, without the small ones."""
    words = _WORD.findall(_PARTICLES.sub(" ", text))
    return [word for word in dict.fromkeys(words) if set(terms(word)) - COMMON_TERMS]


def _clauses(sentence: str) -> list[str]:
    return re.split(r"(?<=[;；])\s*|，(?=并|以及|同时|另外|特别|比如)", sentence)


def _phrases(piece: str) -> list[Phrase]:
    """Runs of telling words, between small words and punctuation."""
    runs = (_WORD.findall(run) for run in re.split(r"[,:()，、：（）|]", _COMMISSIONING.sub("|", piece)))
    groups = (group for words in runs for group in groupby(words, key=lambda w: bool(set(terms(w)) - COMMON_TERMS)))
    return list(dict.fromkeys(tuple(words)[:_LONGEST_PHRASE] for telling, words in groups if telling))


def _joined(phrases: list[Phrase]) -> str:
    return " ".join(dict.fromkeys(word for phrase in phrases for word in phrase))
