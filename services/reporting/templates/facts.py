"""Takes an example report's own names, dates and figures out of a heading."""

import re
from collections import Counter

from citewell._reports.headings import kind_of
from citewell._text.grounding import find_links
from citewell._text.markup import CODE_SPAN
from citewell._text.sentences import split_sentences
from citewell._text.terms import STOP_WORDS, stem

_MONTH = r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"  # noqa: E501
_NUMBER = r"\d(?:[\d.,/–~-]{0,20}\d)?"
_FACT = re.compile(
    rf"\b(?:\d{{1,2}} )?{_MONTH}\.? {_NUMBER}(?:,? \d{{4}})?\b"
    r"|\b(?:January|February|April|June|July|August|September|October|November|December)\b"
    r"|\b(?:first|second|third|fourth) (?:quarter|half)\b|\b(?:Q[1-4]|H[12]|FY ?\d{2,4})\b"
    r"|[〇零一二三四五六七八九]{4}年度?|第?[一二三四1-4]季度|[上下]半年|[一二三四五六七八九十]{1,2}月份?"
    # "Top 10" and "前10名" say what a section holds, for any subject.
    rf"|(?P<kept>\btop \d{{1,3}}\b|前\d{{1,3}}[名大位])"
    rf"|(?:\b(?:chapter|section|title|version|release|phase|no\.|(?-i:[A-Z]{{2,5}})) "
    rf"|[$€£¥]|(?<![A-Za-z_\d])v?){_NUMBER}"
    r"(?:st|nd|rd|th|s|[kmx]|bn)?(?![A-Za-z_\d])"
    r"(?: ?(?:[%％]|percent\b|thousand\b|million\b|billion\b"
    r"|年度?|月份?|日|[万亿]{0,2}(?:美?元|[个家人台吨倍])|[万亿]))?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_]*(?:&[A-Z]+)?")
_ORGANISATION = re.compile(r"([\u4e00-\u9fff]{2,12}?)(?:股份)?(?:有限(?:责任)?公司|集团|银行|大学|研究院|医院)")
_BEFORE_A_NAME = re.compile(r"^.*[对与和及由为在向是的了]")
_POINTER = re.compile(r"(?:\b(?:see|section|chapter|under|titled)(?: the)? |[\"“‘])$", re.IGNORECASE)
_GAP = "\0"
_JOINER = "(?:of|in|for|at|on|by|to|from|with|and|the|an?|during|since|about|vs\\.?)"
_AROUND_GAPS = re.compile(
    rf"(?:\b{_JOINER} )*{_GAP}(?:[ ,{_GAP}]|\b{_JOINER}\b)*(?=$|[:)：）,])|^{_GAP}(?:[ ,{_GAP}的]|\b{_JOINER}\b)*"
    rf"|(?:\b{_JOINER} )+{_GAP}[ {_GAP}]*(?={_JOINER}\b)",
    re.IGNORECASE,
)
_LINE = re.compile(r"^[^#|\n].{0,2000}", re.MULTILINE)
_SAMPLE = 300_000
_LONGEST_NAME = 5
_NEARLY_ALWAYS = 4


class Facts:
    """A name is what the report's prose nearly always capitalises, or an acronym of its title."""

    def __init__(self, title: str, text: str) -> None:
        prose = [CODE_SPAN.sub("x", line) for line in _LINE.findall(text[:_SAMPLE])]
        self._small: Counter[str] = Counter()
        for word, count in Counter(re.findall(r"(?<![\w/.@-])[a-z]+\b", "\n".join(prose))).items():
            self._small[stem(word)] += count
        self._capitalised: Counter[str] = Counter()
        for sentence in (s for line in prose for s in split_sentences(line) if _is_running_text(s)):
            self._count_names(sentence)
        self._in_title = {word.lower() for word in _WORD.findall(title) if word.isupper() and not title.isupper()}
        owners = (_BEFORE_A_NAME.sub("", name) for name in _ORGANISATION.findall(f"{title}\n{text[:_SAMPLE]}"))
        known = [name for name, count in Counter(owners).most_common(20) if count > 1 or name in title]
        # A firm goes by the start of its registered name.
        short = {name[:length] for name in known for length in range(min(4, max(len(name), 2)), len(name) + 1)}
        names = "|".join(sorted(short, key=len, reverse=True)) or "(?!)"
        self._chinese = re.compile(f"(?:{names})(?:股份)?(?:有限(?:责任)?公司|集团|公司|银行|大学)?")

    def removed(self, text: str) -> str:
        """The text without them, and without the small words that held them. It may be empty."""
        if kind_of(text):
            return text
        gapped = text
        for link in find_links(text):
            gapped = gapped.replace(link, _GAP)
        gapped = _FACT.sub(lambda fact: fact["kept"] or _GAP, self._without_names(self._chinese.sub(_GAP, gapped)))
        if gapped == text:
            return text
        rest = _AROUND_GAPS.sub("", re.sub(f"{_GAP}(?:['’]s?|[®™])", _GAP, gapped)).replace(_GAP, "")
        rest = re.sub(r"[(（][\s,]*[)）]|``", "", rest)
        rest = " ".join(rest.split()).strip(" ,:;–—-：，、/")
        return rest[:1].upper() + rest[1:] if any(map(str.isalpha, rest)) else ""

    def _count_names(self, sentence: str) -> None:
        words = list(_WORD.finditer(sentence))
        for first, word in enumerate(words):
            if _POINTER.search(sentence, max(word.start() - 12, 0), word.start()):
                break
            run: list[str] = []
            for later in words[first : first + _LONGEST_NAME]:
                is_joined = not run or sentence[words[first + len(run) - 1].end() : later.start()] == " "
                if not (later[0][0].isupper() and is_joined):
                    break
                run.append(later[0])
                # Any word has a capital at the start of a sentence, and an acronym may be a common noun.
                if (first or len(run) > 1) and not "".join(run).removesuffix("s").isupper():
                    self._capitalised[" ".join(run).lower()] += 1

    def _without_names(self, text: str) -> str:
        words = list(_WORD.finditer(text))
        named = [self._is_identifier(word[0]) for word in words]
        for first in range(len(words)):
            for last in range(first, min(first + _LONGEST_NAME, len(words))):
                if self._is_name([word[0].lower() for word in words[first : last + 1]]):
                    named[first : last + 1] = [True] * (last + 1 - first)
        for index, word in reversed(list(enumerate(words))):
            # A lone letter after a name is the rest of it.
            is_tail = len(word[0]) == 1 and word[0] not in "aAs" and any(named[max(index - 2, 0) : index])
            if named[index] or is_tail:
                text = text[: word.start()] + _GAP + text[word.end() :]
        return text

    def _is_identifier(self, word: str) -> bool:
        return (len(word) > 1 and word.lower() in self._in_title) or bool(
            re.search(r"_|[a-z][A-Z]|[A-Z]{2}(?:\d|[a-z]{3})", word)
        )

    def _is_name(self, words: list[str]) -> bool:
        count = self._capitalised[" ".join(words)]
        if not count or words[0] in STOP_WORDS or words[-1] in STOP_WORDS:
            return False
        return any(count > _NEARLY_ALWAYS * self._small[stem(word)] for word in words)


def _is_running_text(sentence: str) -> bool:
    words = sentence.split()
    return sentence.endswith((".", "。", ":")) and sum(not word[0].isupper() for word in words) * 2 >= len(words)
