"""Reads a question by rule: its kind, its field, and what it is about."""

import re
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._text.patterns import any_of
from citewell._text.sentences import split_sentences
from citewell._text.terms import mark_keywords, terms

from .listed import listed_subjects
from .long_question import is_long, topics

# Words that ask for an angle. They say how to look, not what to look for, so the subject leaves them out.
_ANGLE_WORDS = {
    pb.ANGLE_BEST_PRACTICE: any_of(
        r"\b(?:(?:best|good|recommended) (?:practices?|ways?|approach(?:es)?)|guidelines|tips|advice"
        r"|recommendations)\b",
        r"\bdos and don'?ts\b|最佳实践|最佳做法|最佳實踐|推荐做法|使用技巧|使用建议|ベストプラクティス",
        r"\b(?:meilleures|bonnes) pratiques\b|\b(?:mejores|buenas) prácticas\b",
    ),
    pb.ANGLE_TROUBLESHOOTING: any_of(
        r"\b(?:common (?:problems|errors|issues|mistakes)|(?:common )?(?:pitfalls|gotchas)|caveats|drawbacks"
        r"|downsides)\b",
        r"\b(?:limitations|troubleshoot(?:ing)?|(?:can|could) go wrong|watch out for)\b|常见问题|常见错误|注意事项"
        r"|陷阱",
    ),
    pb.ANGLE_LATEST: any_of(
        r"(?<=what is )new\b|(?<=what's )new\b|\b(?:latest|recent) (?:changes|news)\b|最新进展|新特性"
    ),
}
_HOW_TO = any_of(
    r"^(?:how (?:do|can|should|would|could) (?:i|we|you|one)|how to|(?:show|teach) me how|steps (?:to|for))\b",
    r"^what is the (?:\w+ )?way to\b|如何|怎么(?!样|回事)|怎样|流程|步骤",
)
_SHOULD = any_of(r"^(?:when|what|which \w+) should (?:i|we|you|one)\b|^should (?:i|we)\b|是否应该|应该注意")
_FACT = any_of(
    r"^(?:(?:in|on|at|by|to|from|for|of|during|after|since) )?(?:who|whom|whose|when|where|which)\b",
    r"^(?:in|on|at|by|to|from|for|of|during) what\b|, (?:but |and )?(?:who|when|where|what|which)\b[^.?]*\?$",
    r"^how (?:many|much|long|old|often|far|fast|soon|quickly|big|large|tall|high)\b",
    r"^(?:is|are|was|were|did|does|do|has|have|had|can)\b",
    r"^what (?:was|were|did)\b|^what is the (?!purpose|role|idea|meaning|point|benefit|advantage|main)",
    r"^what (?!is|are|does|do|happens|makes|causes|can|should)\w+|\w (?:what|which|whom?|how many)\b[^.?]*\?$",
    r"谁|哪|多少|多[大长高久远]|几|何时|何地|何年|什么(?!是)|吗|是否",
)
_LISTING = any_of(r"^(?:what|which) (?:(?:kinds|types) of |(?:\w+ ){0,3}\w+[^siu]s (?:does|do|are|exist)\b)")
_KNOW_ABOUT = r"^what (?:should|must|do|does) (?:[\w'-]+ ){1,5}?(?:need to |have to )?know about\b"
_SURVEY = any_of(r"^(?:please |can you |could you )?(?:explain|describe|tell me about|summari[sz]e)\b", _KNOW_ABOUT)
_EXPLANATION = any_of(r"^(?:why|explain|describe)\b|为什么|为何|原理|介绍|解释|概述|^什么是")
_DEFINITION = any_of(
    r"^(?:what|who) (?:is|are) (?!the \w+ (?:of|for|in)\b)|^(?:define|explain|describe|tell me about)\b",
    r"^how (?:does|do) .{1,60} work\b|^什么是|介绍|原理|^[^的]{1,30}是什么[？?]?$",
    _KNOW_ABOUT,
)
_COMPARISONS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?:differences?|choose|trade-?offs?) between (.{1,80}?) and (.{1,120})",
        r"^(?:compare|contrast) (.{1,80}?) (?:and|with|to) (.{1,120})",
        r"^how (?:does|do|is|are) (.{1,80}?) (?:differ|different|compare) (?:from|to|with) (.{1,120})",
        r"^(?:when )?should (?:i|we) (?:use|choose|pick) (.{1,80}?) (?:instead of|rather than|over|or) (.{1,120})",
        r"^(.{1,80}?) (?:vs\.?|versus) (.{1,120})",
        r"^(?:请)?(?:比较|对比)?(.{1,40}?)[和与跟](.{1,40}?)(?:之间)?(?:的|有什么|有何|有哪些)?(?:区别|差别|差异"
        r"|不同|异同)",
    )
)
_ASKING = any_of(
    _KNOW_ABOUT,
    r"^(?:please |can you |could you )?(?:explain|describe|define|tell me about|summari[sz]e|(?:show|teach) me)\b",
    # Without what follows them, these words may begin a subject: "list comprehensions", "对比学习".
    r"^(?:please )?(?:compare|contrast|list|outline|name|give me)(?= (?:the|all)\b)|^请(?:比较|对比|列出|总结)",
    r"^(?:比较|对比|总结)一下",
    r"^what is the (?:\w+ )?way to\b|^(?:what|which) (?!(?:is|are|was|were|do|does|did|can|should)\b)",
    r"^(?:how|what|why|when|where|who)(?:'s| (?:is|are|was|were|do|does|did|can|could|should|would|to))\b"
    r"(?: (?:i|we|you|one)\b)?",
    r"\b(?:does|do|did)(?: the)?\b(?! not)",
    r"\bwork(?=\W*$| in\b)|请问|请|什么是|是什么|有哪些|有什么|如何|怎么样|怎么|怎样|为什么|为何|介绍一下|一下|[吗呢]",
)
_LOOSE_ENDS = any_of(r"^(?:\s|(?:the|some|an?|for|of|in|on|with|about|when)\b|关于|的)+|[\s?？。.!！,，的]{1,20}$")
_JOINED_QUESTION = re.compile(r",? and (?=(?:how|what|why|when|where|which|who) (?:is|are|do|does|did|can|should)\b)")
_PAST = any_of(r"\b(?:was|were|did|history|historical|founded|born|century|1\d{3}|20[01]\d)\b|历史|当时|朝|世纪")
_DOMAINS = {
    pb.DOMAIN_SOFTWARE: "python java javascript typescript rust golang sql postgresql mysql database api programming "
    "code compiler linux kubernetes docker http server library framework thread async software git json regex "
    "编程 代码 数据库 服务器 软件 线程",
    pb.DOMAIN_MEDICINE: "disease patient clinical drug cancer vaccine symptom therapy diagnosis dose medical "
    "疾病 患者 临床 药物 疫苗 治疗",
    pb.DOMAIN_SCIENCE: "physics chemistry biology quantum protein gene theorem neural transformer algorithm climate "
    "experiment molecule species galaxy scientific 物理 化学 生物 量子 算法 神经 实验",
    pb.DOMAIN_BUSINESS: "market revenue price investment stock company economy inflation finance industry profit "
    "市场 收入 价格 投资 股票 经济 金融 行业",
    pb.DOMAIN_LAW: "law legal court regulation statute liability gdpr copyright patent 法律 法院 法规 专利",
    pb.DOMAIN_HUMANITIES: "history war empire philosophy novel poem religion music film 历史 战争 哲学 小说 电影",
}
_MOST_PARTS = 4
_LONGEST_SUBJECT = 300


@dataclass(frozen=True)
class Part:
    """One of the things that a question asks."""

    question: str
    subject: str
    kind: pb.QuestionKind.ValueType
    angle: pb.Angle.ValueType
    # What a comparison sets side by side.
    sides: tuple[str, ...] = ()


def read_question(question: str) -> list[Part]:
    """The parts of a question; most have one."""
    if is_long(question) and (found := topics(question, _MOST_PARTS)):
        return [Part(sentence, subject, pb.QUESTION_KIND_CONCEPT, pb.ANGLE_DIRECT) for sentence, subject in found]
    sentences = split_sentences(question)
    asked = [sentence for sentence in sentences if sentence.endswith(("?", "？"))]
    pieces = [piece for sentence in asked for piece in _JOINED_QUESTION.split(sentence)]
    if len(pieces) < 2:
        whole = _read_part(question, asked[0] if asked else question)
        is_survey = len(sentences) == 1 and not whole.sides and _SURVEY.search(question.strip())
        subjects = listed_subjects(whole.subject) if is_survey else []
        angle = pb.ANGLE_DEFINITION if whole.angle == pb.ANGLE_DIRECT else whole.angle
        return [Part(each[0].upper() + each[1:], each, whole.kind, angle) for each in subjects] or [whole]
    first, *others = (_read_part(piece, piece) for piece in pieces[:_MOST_PARTS])
    return [first, *(_with_antecedent(part, first.subject) for part in others)]


def domain_of(question: str) -> pb.Domain.ValueType:
    asked = set(terms(question))
    votes = {domain: len(asked.intersection(terms(words))) for domain, words in _DOMAINS.items()}
    votes[pb.DOMAIN_SOFTWARE] += bool(re.search(r"`|\w\(\)|[a-z]_[a-z]|[a-z]{2}\.[a-z]{3}", question))
    best = max(votes, key=lambda domain: votes[domain])
    return best if votes[best] else pb.DOMAIN_GENERAL


def is_about_the_past(question: str) -> bool:
    return _PAST.search(question) is not None


def _read_part(whole: str, asked: str) -> Part:
    asked = " ".join(asked.split())[:_LONGEST_SUBJECT]
    # What stands around the asking sentence is context, and its words help to find the answer.
    context = " ".join(whole.split()).replace(asked, " ").strip()
    own = without_asking_words(asked) if context else _subject(asked)
    subject = re.sub(r"(?: \(| ?（)([^()（）]+)[)）]$", r" \1", f"{own} {context}".rstrip()).strip()[:_LONGEST_SUBJECT]
    for pattern in _COMPARISONS:
        if (match := pattern.search(asked)) and all(sides := tuple(map(_subject, match.groups()))):
            return Part(whole, " / ".join(sides), pb.QUESTION_KIND_CONCEPT, pb.ANGLE_COMPARISON, sides)
    return Part(whole, subject, *_kind_and_angle(asked))


def _kind_and_angle(asked: str) -> tuple[pb.QuestionKind.ValueType, pb.Angle.ValueType]:
    for angle, words in _ANGLE_WORDS.items():
        if words.search(asked):
            return (pb.QUESTION_KIND_CONCEPT if angle == pb.ANGLE_LATEST else pb.QUESTION_KIND_BEST_PRACTICE), angle
    if _HOW_TO.search(asked):
        return pb.QUESTION_KIND_IMPLEMENTATION, pb.ANGLE_HOW_TO
    if _SHOULD.search(asked):
        return pb.QUESTION_KIND_BEST_PRACTICE, pb.ANGLE_BEST_PRACTICE
    if _DEFINITION.search(asked) and len(terms(_subject(asked), parts=False)) <= 4 and not _asks_for_a_value(asked):
        return pb.QUESTION_KIND_CONCEPT, pb.ANGLE_DEFINITION
    if _LISTING.search(asked):
        return pb.QUESTION_KIND_CONCEPT, pb.ANGLE_DEFINITION
    if _FACT.search(asked) and not _EXPLANATION.search(asked):
        return pb.QUESTION_KIND_FACT, pb.ANGLE_DIRECT
    return pb.QUESTION_KIND_CONCEPT, pb.ANGLE_DIRECT


def _asks_for_a_value(asked: str) -> bool:
    return (
        re.match(r"what (?:is|are) (?:the (?:\S+ ){1,3}(?:of|for)|the (?:default|max|min)|\S+'s )", asked, re.I)
        is not None
    )


def _subject(asked: str) -> str:
    subject = without_asking_words(asked)
    return subject if terms(subject) else asked.rstrip("?？")


def without_asking_words(asked: str) -> str:
    subject = mark_keywords(asked)
    for words in (*_ANGLE_WORDS.values(), _ASKING):
        subject = words.sub(" ", subject)
    return _LOOSE_ENDS.sub("", " ".join(subject.split()))


def _with_antecedent(part: Part, subject: str) -> Part:
    """A later part may point back ("…and how do I tune it?"), and then needs the first one's subject."""
    pronoun = re.search(r"\b(?:it|its|they|them|their|one|this|that)\b|它|其|该", part.question, re.IGNORECASE)
    question = part.question[0].upper() + part.question[1:]
    return Part(question, f"{part.subject} {subject}" if pronoun else part.subject, part.kind, part.angle, part.sides)
