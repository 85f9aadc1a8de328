"""How well a text takes the angle that a sub-question asks for: advice, a warning, a definition, a date."""

import re

from citewell import v1 as pb

from .excerpts import Excerpt


def _cue(strength: float, *phrases: str, chinese: str = "") -> tuple[float, re.Pattern[str]]:
    return strength, re.compile("|".join(filter(None, [rf"\b(?:{'|'.join(phrases)})\b", chinese])), re.IGNORECASE)


_CLAUSE_START = r"(?:^|(?<=[.,] ))"
_IN_TEXT = {
    pb.ANGLE_BEST_PRACTICE: [
        _cue(
            0.75,
            r"(?<!\(not )recommend\w*|best practice|good (?:practice|idea)|advis\w+|(?:en|dis)couraged",
            r"(?:is|are|be|the) prefer(?:red|able)|preferably|is (?:usually |often )?best|better to|wise|rule of thumb",
            chinese="建议|推荐|最好|最佳",
        ),
        _cue(
            0.65,
            "should (?:not|never|always|typically|generally|usually|normally|rarely|only|use|consider|take care)",
            "to avoid|to prevent|make sure|be sure|be careful|important to",
            chinese="应该|应当|避免|务必",
        ),
        _cue(0.4, _CLAUSE_START + "(?:use|avoid|consider|always|never|don't|do not|keep|save|prefer)"),
        _cue(0.4, r"should (?:\w+ly )?be (?:used|called|set|chosen)"),
        _cue(0.25, "should|instead|rather than|avoid"),
    ],
    pb.ANGLE_TROUBLESHOOTING: [
        _cue(
            0.65,
            r"pitfalls?|caveats?|beware|mistakes?|gotchas?|drawbacks?|disadvantages?|(?<!no )limitations?|surpris\w+",
            r"deadlocks?|leaks?|race conditions?|unsafe|dangerous|not (?:thread[- ])?safe|misbehav\w+|corrupt\w*",
            "risks?",
            chinese="注意|风险|缺点|陷阱",
        ),
        _cue(
            0.45,
            "(?:can|may|might|could|will) (?:cause|lead|result|fail|block|break|hang)|problems?|not supported",
            r"(?:does|do|will) not (?:work|support)|silently|forg[eo]t\w*|unexpected\w*|never|lost",
            chinese="问题|导致|无法|限制",
        ),
        _cue(0.25, r"cannot|must not|fails?|\w*warning|slow\w*|however|unless", chinese="不能|失败"),
    ],
    pb.ANGLE_HOW_TO: [
        _cue(
            0.5,
            r"^to \w+[^.]{3,120}(?=[,:])|can be (?:used|done|\w+ed (?:by|with|using))|you (?:can|need|must)",
            "by (?:using|calling|setting|specifying|passing|adding)|(?:simplest|easiest|one|usual) way",
            chinese="可以|通过|步骤|方法",
        ),
        _cue(0.3, "example|use|using|usage", chinese="例如|示例|使用"),
    ],
    pb.ANGLE_DEFINITION: [
        _cue(
            0.6,
            r"^(?!there)[^,]{0,80}\b(?:is an?|are|is the|is used|refers? to|means|provides?|implements?|allows?)",
            chinese="^[^，。]{0,40}[是指为]",
        ),
    ],
    pb.ANGLE_LATEST: [
        _cue(
            0.7,
            "^(?:add(?:ed)?|new|removed?|deprecated?)|now|no longer|newly|introduced|released",
            "(?:was|has been|have been) (?:added|removed|deprecated)",
            chinese="新增|最新|发布|不再",
        ),
    ],
    pb.ANGLE_COMPARISON: [
        _cue(
            0.7,
            "differences?|differs?|unlike|whereas|in contrast|compared|trade-?offs?|instead of|than",
            chinese="区别|不同|相比",
        ),
        _cue(0.5, "while|but|instead|similar|advantages?|either|both", chinese="而|但"),
    ],
}
_IN_HEADING = {
    pb.ANGLE_BEST_PRACTICE: "best practice|tips|guideline|recommend|advice|建议|最佳|技巧",
    pb.ANGLE_TROUBLESHOOTING: "pitfall|caveat|troubleshoot|limitation|problem|detect|mistake|restriction|问题|注意",
    pb.ANGLE_HOW_TO: "example|how ?to|tutorial|usage|using|getting started|quick ?start|recipe|示例|用法|教程",
    pb.ANGLE_DEFINITION: "introduction|overview|glossary|what is|concept|basics|description|简介|概述",
    pb.ANGLE_LATEST: "highlights|summary|new features|亮点|新特性",
    pb.ANGLE_COMPARISON: r"compar|versus|\bvs\b|difference|对比|区别",
}
_ASKS_FOR_AN_AMOUNT = (
    r"\bhow (?:many|much|long|old|often|far|fast|soon|big|large|tall|high)\b|\b(?:max|min)imum\b|多少|几|多[大长高久远]"
)
_GUIDE = re.compile("developing|tuning|guide|howto|cookbook|指南", re.IGNORECASE)

# What a kind of question asks with, and what its answer holds.
_EXPECTED = tuple(
    (re.compile(asks, re.IGNORECASE), re.compile(answers, re.IGNORECASE))
    for asks, answers in (
        (
            r"^when\b|\b(?:what|which) (?:year|date|day|century|version)|什么时候|何时|哪一?年",
            r"\b\d{3,4}\b|\d+ ?[年月日]|\bcentury\b|世纪|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d[:.]\d",
        ),
        (
            _ASKS_FOR_AN_AMOUNT,
            r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|(?:twen|thir|for|fif)ty|hundred)\b"
            "|[两二三四五六七八九十百千万]",
        ),
        (r"\bdefault\b", r"\bdefault\b[^.]{0,50}\b(?:is|to|of) (?:\w+ )?(?:[`\d\"“]|on\b|off\b)"),
        (r"^why\b|为什么|为何|原因", r"\b(?:because|since|reason|due to|so that|in order to|therefore)\b|因|由于|为了"),
    )
)


def asks_for_an_amount(question: str) -> bool:
    return re.search(_ASKS_FOR_AN_AMOUNT, question, re.IGNORECASE) is not None


def angle_fit(excerpt: Excerpt, angle: pb.Angle.ValueType, question: str) -> float:
    """0 to 1."""
    if angle == pb.ANGLE_DEFINITION and excerpt.opens_section:
        return 1.0
    if angle not in _IN_TEXT:
        expected = next((answers for asks, answers in _EXPECTED if asks.search(question)), None)
        return 0.7 if expected is None else float(expected.search(excerpt.seed.text) is not None)
    reading = excerpt.reading
    strengths = [weight for weight, cue in _IN_TEXT[angle] if cue.search(excerpt.seed.text)]
    if angle in _IN_HEADING:
        places = ((0.5, reading.topic), (0.3, " ".join([reading.title, *reading.headings])))
        strengths.append(max(weight * bool(re.search(_IN_HEADING[angle], text, re.I)) for weight, text in places))
    if angle == pb.ANGLE_BEST_PRACTICE and _GUIDE.search(reading.title):
        strengths.append(0.3)
    if excerpt.seed.quote.kind == pb.BLOCK_KIND_NOTE and angle in (pb.ANGLE_BEST_PRACTICE, pb.ANGLE_TROUBLESHOOTING):
        strengths.append(0.35)
    if angle == pb.ANGLE_HOW_TO and any(unit.quote.step for unit in excerpt.units):
        strengths.append(0.8)
    if excerpt.has_code and angle == pb.ANGLE_HOW_TO:
        strengths.append(0.55)
    doubt = 1.0
    for strength in strengths:
        doubt *= 1 - strength
    return 1 - doubt
