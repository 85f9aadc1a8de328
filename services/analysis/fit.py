"""How well a text takes the angle that a sub-question asks for: advice, a warning, a definition, a date."""

import re

from citewell import v1 as pb

from .excerpts import Excerpt


def _cues(*weighted: tuple[float, str]) -> list[tuple[float, re.Pattern[str]]]:
    return [(weight, re.compile(pattern, re.IGNORECASE)) for weight, pattern in weighted]


_IN_TEXT = {
    pb.ANGLE_BEST_PRACTICE: _cues(
        (0.75, r"\b(?:recommend\w*|best practice|good (?:practice|idea)|advis\w+|prefer(?:red|able|ably)?|is (?:usually |often )?best"
               r"|better to|wise|rule of thumb|encouraged|discouraged)\b|建议|推荐|最好|最佳"),
        (0.5, r"\bshould (?:not|never|always|typically|generally|usually|normally|rarely|only|be used|use|consider)\b"
              r"|\b(?:to avoid|make sure|be sure|be careful|important to)\b|应该|应当|避免|务必"),
        (0.4, r"(?:^|[.,] )(?:use|avoid|consider|always|never|don't|do not|keep|save|prefer)\b"),
        (0.25, r"\b(?:should|instead|rather than|avoid)\b"),
    ),
    pb.ANGLE_TROUBLESHOOTING: _cues(
        (0.65, r"\b(?:pitfalls?|caveats?|beware|mistakes?|gotchas?|deadlocks?|leaks?|race conditions?|unsafe|dangerous|drawbacks?"
               r"|disadvantages?|limitations?|not (?:thread[- ])?safe|misbehav\w+|corrupt\w*|surpris\w+|risks?)\b|注意|风险|缺点|陷阱"),
        (0.45, r"\b(?:(?:can|may|might|could|will) (?:cause|lead|result|fail|block|break|hang)|problems?|not supported|silently"
               r"|(?:does|do|will) not (?:work|support)|forg[eo]t\w*|unexpected\w*|never|lost)\b|问题|导致|无法|限制"),
        (0.25, r"\b(?:cannot|must not|fails?|warning|slow\w*|however|unless)\b|不能|失败"),
    ),
    pb.ANGLE_HOW_TO: _cues(
        (0.5, r"(?:^|[.] )to \w+[^.]{3,120}, |\b(?:can be (?:used|done|\w+ed (?:by|with|using))|you (?:can|need|must)|by (?:using"
              r"|calling|setting|specifying|passing|adding)|(?:simplest|easiest|one|usual) way)\b|可以|通过|步骤|方法"),
        (0.3, r"\b(?:example|use|using|usage)\b|例如|示例|使用"),
    ),
    pb.ANGLE_DEFINITION: _cues(
        (0.6, r"^[^,]{0,80}\b(?:is an?|are|is the|refers? to|means|provides?|implements?|lets you|allows?|is used)\b"
              r"|^[^，。]{0,40}(?:是|指|为)"),
    ),
    pb.ANGLE_LATEST: _cues(
        (0.7, r"^(?:add(?:ed)?|new|removed?|deprecated?)\b|\b(?:now|no longer|newly|was added|(?:has|have) been (?:added|removed"
              r"|deprecated)|introduced|released)\b|新增|最新|发布|不再"),
    ),
    pb.ANGLE_COMPARISON: _cues(
        (0.7, r"\b(?:differences?|differs?|unlike|whereas|in contrast|compared|trade-?offs?|advantages?|than)\b|区别|不同|相比"),
        (0.35, r"\b(?:while|but|instead|similar|same|either|both)\b|而|但"),
    ),
}  # fmt: skip
_IN_HEADING = {
    pb.ANGLE_BEST_PRACTICE: r"best practice|tips|guideline|recommend|advice|developing|tuning|consideration|建议|最佳|技巧",
    pb.ANGLE_TROUBLESHOOTING: r"pitfall|caveat|troubleshoot|limitation|problem|debug|detect|mistake|restriction|常见问题|注意",
    pb.ANGLE_HOW_TO: r"example|how ?to|tutorial|usage|using|getting started|quick ?start|recipe|示例|用法|教程",
    pb.ANGLE_DEFINITION: r"introduction|overview|glossary|what is|concept|basics|description|简介|概述",
    pb.ANGLE_COMPARISON: r"compar|versus|\bvs\b|difference|对比|区别",
}
_HISTORY = re.compile(
    r"what.s new|change ?log|release notes?|\brelease \d|/release-\d|\bnews\b|更新日志", re.IGNORECASE
)

_YEAR_OR_DAY = r"\b\d{3,4}\b|\d+ ?[年月日]|\bcentury\b|世纪|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d[:.]\d"
_QUANTITY = r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|\w+ty|hundred|million)\b|[两二三四五六七八九十百千万]"
_EXPECTED = tuple(
    (re.compile(asks, re.IGNORECASE), re.compile(answers, re.IGNORECASE))
    for asks, answers in (
        (r"^when\b|\b(?:what|which) (?:year|date|day|century|version)|什么时候|何时|哪一?年", _YEAR_OR_DAY),
        (r"\bhow (?:many|much|long|old|often|far|big|large|tall|high)\b|\b(?:maximum|minimum)\b|多少|几|多[大长高久远]", _QUANTITY),
        (r"^why\b|为什么|为何|原因", r"\b(?:because|since|reason|due to|so that|in order to|therefore)\b|因为|由于|原因|为了|因"),
    )
)  # fmt: skip


def angle_fit(excerpt: Excerpt, angle: pb.Angle.ValueType, question: str) -> float:
    """0 to 1."""
    if angle not in _IN_TEXT:
        expected = next((answers for asks, answers in _EXPECTED if asks.search(question)), None)
        return 0.7 if expected is None else float(expected.search(excerpt.seed.text) is not None)
    reading = excerpt.reading
    strengths = [weight for weight, cue in _IN_TEXT[angle] if cue.search(excerpt.seed.text)]
    if angle in _IN_HEADING and re.search(_IN_HEADING[angle], " ".join([reading.title, *reading.headings]), re.I):
        strengths.append(0.35)
    if excerpt.seed.quote.kind == pb.BLOCK_KIND_NOTE and angle in (pb.ANGLE_BEST_PRACTICE, pb.ANGLE_TROUBLESHOOTING):
        strengths.append(0.35)
    if excerpt.has_code and angle == pb.ANGLE_HOW_TO:
        strengths.append(0.55)
    doubt = 1.0
    for strength in strengths:
        doubt *= 1 - strength
    return 1 - doubt


def is_history(title: str, uri: str) -> bool:
    """A page of release notes tells what changed once, not how things are."""
    return _HISTORY.search(f"{title} /{uri.rpartition('/')[2]}") is not None
