"""Reads the figures of a text, in digits or in words, so that "1.5 million" equals "150万"."""

import re
from dataclasses import dataclass
from decimal import Decimal

from citewell._text import lexicons

_WORD_VALUES = {word: value for value, word in enumerate(lexicons.words("figures.small"))}
_WORD_VALUES |= {word: 10 * value for value, word in enumerate(lexicons.words("figures.tens"), 2)}
_IMPLIED = {word: int(value) for word, value in lexicons.table("figures.implied").items()} | {
    word: value
    for key in ("figures.ordinals", "checking.months")
    for value, spellings in enumerate(lexicons.words(key, "en"), 1)
    for word in spellings.lower().split()
}
_SCALES = {word: int(power) for word, power in lexicons.table("figures.scales").items()}
_HAN_DIGITS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2, "兩": 2}
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000}
_HAN_GROUPS = {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}

_PERCENT = r"(?P<percent>\s?(?:[%％]|per\s?cent\b))?"
_SCALE = "|".join(f"{word}(?![a-z克米瓦字])" for word in _SCALES)
# Longer forms first: 1,234.5; 1'234.5 and the same with a narrow space; 1.234,5; 12,5; a date's day or month; 3.11.2.
_NUMBER = (
    r"\d{1,3}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,20})?"
    r"|(?P<apart>[1-9]\d{0,2}(?:['’\u00a0\u2009\u202f]\d{3}){1,6}(?!\d)(?:[.,]\d{1,20})?)"
    r"|(?P<comma>[1-9]\d{0,2}(?:\.\d{3}){1,6},\d{1,20}|(?<![,(\[{])\d{1,9},\d{1,2}(?![\d)\]}]|[,.]\d))"
    r"|\d{1,2}(?=\.(?:0?[1-9]|1[0-2])\.(?:1\d|20)\d\d(?!\.?\d))"
    r"|\d{1,40}(?:\.\d{1,20}){0,3}"
)
_IN_DIGITS = re.compile(
    rf"(?<![A-Za-z_\d])(?<![A-Za-z_\d]\.)v?(?P<number>{_NUMBER})(?:\s?(?P<scale>{_SCALE}))?{_PERCENT}"
)
_REST_OF_DATE = re.compile(r"\.(\d\d?)\.(\d{4})")
_SPACED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?: \d{3}){1,6}(?![\d%]|[.,]\d{3})(?:[.,]\d{1,2})?")
# British journals print 53·2. A product, such as 2·3·5 or 4·10^6, is none.
_RAISED_POINT = re.compile(r"(?<![\d·.])(\d{1,9})·(?=\d{1,9}(?![\d·^⁰¹²³⁴-⁹⁻]))")
# "May 5 300 people", or a table's row that has lost its rules.
_NAME_OR_FIGURE = re.compile(r"(?:[A-Z]\w*|\d[%)]?) $")
_NUMBER_WORD = "|".join(sorted(_WORD_VALUES, key=len, reverse=True))
_IN_WORDS = re.compile(
    rf"\b(?P<number>(?:{_NUMBER_WORD}|an?(?= (?:{_SCALE})))"
    rf"(?:(?:[ -]|(?<=hundred) and )(?:{_NUMBER_WORD}|{_SCALE})){{0,8}})\b{_PERCENT}",
    re.IGNORECASE,
)
_HAN = "".join([*_HAN_DIGITS, *_HAN_UNITS, *_HAN_GROUPS])
_IN_HAN = re.compile(rf"(?<![\d{_HAN}])(?P<percent>百分之)?(?P<number>[{''.join(_HAN_DIGITS)}十][{_HAN}]{{0,15}})")
# Up to here, a number in words is more often a turn of phrase ("one way") or a count of the writer's own points.
_LARGEST_LOOSE_NUMBER = 10
_STEP = r"\d{1,3}(?![\d%]|[.,]\d)"
_STEPS = re.compile(
    rf"{lexicons.either('figures.step')}{_STEP}(?:{lexicons.either('figures.and_step')}{_STEP}){{0,20}}", re.IGNORECASE
)


@dataclass(frozen=True)
class Figure:
    start: int
    end: int
    # Digits without separators, scale applied. A string, because version 3.10 is not 3.1.
    value: str
    percent: bool
    loose: bool = False


def find_figures(text: str) -> list[Figure]:
    found = _in_digits(_SPACED.sub(_joined, _RAISED_POINT.sub(r"\1.", text)))
    for pattern, value_of in ((_IN_WORDS, _words_value), (_IN_HAN, _han_value)):
        for match in pattern.finditer(text):
            value = value_of(match["number"])
            idiom = match["number"] in ("万一", "一一", "三三两两")
            found.append(_figure(match, str(value), (value <= _LARGEST_LOOSE_NUMBER or idiom) and not match["percent"]))
    return sorted(found, key=lambda figure: figure.start)


def step_numbers(text: str) -> dict[int, int]:
    """The numbers by which it refers to steps, as in "repeat steps 3 to 5", by where each starts."""
    runs = _STEPS.finditer(text)
    return {run.start() + each.start(): int(each[0]) for run in runs for each in re.finditer(r"\d+", run[0])}


def given_values(text: str) -> set[tuple[str, bool]]:
    """Every (value, is a percentage) that a text gives, with those it implies: "March" gives 3, "3.11.2" gives 3.11."""
    values = {(figure.value, figure.percent) for figure in find_figures(text)}
    values |= {(value, False) for value, _ in values}
    # Where the writer's habit is in doubt, both readings are given.
    values |= {(other, percent) for value, percent in values if (other := grouped_by_dots(value))}
    values |= {(_digits_value(re.sub(" ", "", run).replace(",", "."), None), False) for run in _SPACED.findall(text)}
    if re.search(r"[%％]|per\s?cent|百分", text):
        # A range or a table's header names the unit only once.
        unit_elsewhere = re.findall(r"([\d.]{1,20})\s?(?:[-–~至到|]|to |and )|\|\s?([\d.]{1,20})", text)
        values |= {(_digits_value(before or after, None), True) for before, after in unit_elsewhere}
    values |= {(value.rsplit(".", 1)[0], False) for value, _ in values if value.count(".") > 1}
    values |= {(str(_IMPLIED[word]), False) for word in re.findall(r"[a-z]+", text.lower()) if word in _IMPLIED}
    # "The 1990s" are "20世纪90年代", and a season is "1904–05".
    implied = [n for century, decade in re.findall(r"\b(1\d|20)(\d0)s", text) for n in (int(century) + 1, int(decade))]
    implied += [(int(c) - 1) * 100 + int(d) for c, d in re.findall(r"(?<!\d)(\d\d)世纪(\d0)年代", text)]
    seasons = re.findall(r"(?<![\d-])(1\d|20)(\d\d)[-–/](\1)?(\d\d)(?![-/\d])", text)
    implied += [int(n) for c, first, _, last in seasons if last > first for n in (c + last, last)]
    return values | {(str(number), False) for number in implied}


def grouped_by_dots(value: str) -> str:
    """What "2.500" is where dots part the thousands. Empty if it cannot be read so."""
    return value.replace(".", "") if re.fullmatch(r"[1-9]\d{0,2}(?:\.\d{3})+", value) else ""


def _joined(run: re.Match[str]) -> str:
    """Makes "1 500" one figure, unless it may as well be two."""
    first, second = run[0].split()[:2]
    is_doubtful = len(first) == 3 or _NAME_OR_FIGURE.search(run.string, max(0, run.start() - 30), run.start())
    is_doubtful = is_doubtful or re.match(r" \d", run.string[run.end() : run.end() + 2])
    return run[0] if is_doubtful and second[0] != "0" else run[0].replace(" ", "\u00a0")


def _in_digits(text: str) -> list[Figure]:
    found: list[Figure] = []
    scale = 0
    for match in _IN_DIGITS.finditer(text):
        number = match["number"]
        if match["apart"] or match["comma"]:
            number = re.sub(r"[^\d,]" if "," in number else r"[^\d.]", "", number).replace(",", ".")
        figure, above, scale = (
            _figure(match, _digits_value(number, match["scale"])),
            scale,
            _SCALES.get(match["scale"], 0),
        )
        if found and found[-1].end == figure.start and above > scale and (found[-1].value + figure.value).isdecimal():
            # "1億2000万"
            first = found.pop()
            figure = Figure(first.start, figure.end, str(int(first.value) + int(figure.value)), figure.percent)
        found.append(figure)
        if number.isdecimal() and (date := _REST_OF_DATE.match(text, match.end())):
            found += [Figure(*date.span(part), str(int(date[part])), False) for part in (1, 2)]
    return found


def _figure(match: re.Match[str], value: str, loose: bool = False) -> Figure:
    return Figure(match.start(), match.end(), value, bool(match["percent"]), loose)


def _digits_value(number: str, scale: str | None) -> str:
    digits = "".join(str(int(c)) if c.isdecimal() else c for c in number.strip(".") if c != ",")
    if scale and digits.count(".") <= 1:
        digits = f"{Decimal(digits).scaleb(_SCALES[scale]).normalize():f}"
    return re.sub(r"^0+(?=\d)|\.0+$", "", digits)


def _words_value(words: str) -> int:
    total = group = 0
    for word in re.split(r"[ -]", words.lower()):
        if word == "hundred":
            group = max(group, 1) * 100
        elif word in _SCALES:
            total, group = total + max(group, 1) * 10 ** _SCALES[word], 0
        else:
            group += _WORD_VALUES.get(word, 0)
    return total + group


def _han_value(number: str) -> int:
    if all(character in _HAN_DIGITS for character in number):
        # Two bare digits are a rough count ("三四个"); more are a year.
        return int("".join(str(_HAN_DIGITS[c]) for c in number)) if len(number) > 2 else _HAN_DIGITS[number[0]]
    total = group = digit = 0
    for character in number:
        if character in _HAN_DIGITS:
            digit = _HAN_DIGITS[character]
        elif character in _HAN_UNITS:
            group, digit = group + max(digit, 1) * _HAN_UNITS[character], 0
        else:
            total, group, digit = total + (group + digit) * _HAN_GROUPS[character], 0, 0
    return total + group + digit
