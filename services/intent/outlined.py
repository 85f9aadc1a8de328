"""Plans by rule for an outline that is given."""

import re
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.angles import angle_name, search_cues
from citewell._reports.layers import layers, leaves
from citewell._reports.outline import LONGEST_HEADING, LONGEST_PURPOSE, MOST_SECTIONS
from citewell._server.limits import check_size
from citewell._text.common_words import COMMON_TERMS, HEADING_TERMS
from citewell._text.grounding import find_names
from citewell._text.language import detect_language
from citewell._text.patterns import any_of
from citewell._text.phrases import Phrases
from citewell._text.terms import terms
from citewell.errors import InvalidArgument

from .long_question import telling_words

# As many as one search takes.
MOST_QUERIES = 50
_WORDS_FROM_A_PURPOSE = 3
_SHORT_SUBJECT_WORDS = 4
_OF_ANY_TOPIC = any_of("methods|options|strategies|techniques|considerations|concepts|aspects|issues|fundamentals")
_ASKS_WHAT_IT_IS = any_of(r"\bwhat\b.{1,60}\b(?:is|are|does|do|means?)(?:[.,]| and|$)|\bdefine\b|是什么")
_NUMBERING = any_of(r"^(?:\d+(?:\.\d+)*[.)、]?\s|\d+、|[一二三四五六七八九十]+、|[（(][一二三四五六七八九十\d]+[)）])")
# Words of a heading that say how to look at the subject, and name no topic.
_ANGLE_WORDS = {
    pb.ANGLE_TROUBLESHOOTING: any_of(
        r"\b(?:pitfalls?|risks?|problems?|challenges?|caveats?|drawbacks?|limitations?|troubleshooting|mistakes?)\b",
        r"常见问题|风险|挑战|局限|注意事项|缺点",
    ),
    pb.ANGLE_BEST_PRACTICE: any_of(
        r"\b(?:(?:best|good|recommended) practices?|recommendations?|advice|guidelines?|tips)\b|最佳实践|推荐做法|建议"
    ),
    pb.ANGLE_HOW_TO: any_of(r"\b(?:how to|usage|examples?|getting started|in practice)\b|用法|示例|使用方法|步骤"),
    pb.ANGLE_LATEST: any_of(r"\b(?:(?:recent|latest) (?:changes|developments)|what(?:'s| is) new)\b|最新进展"),
    pb.ANGLE_DEFINITION: any_of(
        r"\b(?:overview|introduction|background|basics|definitions?|context)\b|概述|概况|简介|背景|引言|前言|定义"
    ),
    pb.ANGLE_DIRECT: any_of(
        r"\b(?:(?:executive )?summary|abstract|conclusions?|(?:key |main )?(?:findings|results|takeaways))\b",
        r"\bdiscussion\b|摘要|结论|总结|主要发现",
    ),
}


def check_outline(outline: Sequence[pb.OutlineSection]) -> None:
    check_size(len(outline), MOST_SECTIONS, "The outline has {} sections", "outline")
    ids = {section.id for section in outline if section.id}
    if len(ids) < len(outline):
        raise InvalidArgument("Each section of the outline needs an id of its own.", field="outline")
    top = {"", *(section.id for section in outline if not section.parent_id)}
    for section in outline:
        check_size(len(section.heading), LONGEST_HEADING, "A heading has {} characters", "outline")
        check_size(len(section.purpose), LONGEST_PURPOSE, "A purpose has {} characters", "outline")
        if not section.heading.strip():
            raise InvalidArgument(f"Section '{section.id}' has no heading.", field="outline")
        if section.parent_id not in top or not ids.issuperset(section.depends_on):
            problem = f"'{section.heading}' builds on no section of the outline, or is part of none at the top level."
            raise InvalidArgument(problem, field="outline")
    layers(outline)


def plan_for_outline(base: pb.Plan, outline: Sequence[pb.OutlineSection]) -> pb.Plan:
    """`base` is a plan for the same question. A section that it has too is researched as it planned."""
    plan = pb.Plan(
        question=base.question,
        language=base.language,
        domain=base.domain,
        kind=base.kind,
        strategy=base.strategy,
        subject=base.subject,
        historical=base.historical,
        outline=outline,
        fixed_outline=True,
    )
    for section in plan.outline:
        del section.sub_question_ids[:]
    by_id = {section.id: section for section in plan.outline}
    ends = leaves(plan.outline)
    if plan.kind == pb.QUESTION_KIND_FACT and len(ends) > 1:
        plan.kind, plan.strategy = pb.QUESTION_KIND_CONCEPT, pb.STRATEGY_SURVEY
    ends.sort(key=lambda section: not (section.core or by_id.get(section.parent_id, section).core))
    for number, section in enumerate(ends, 1):
        part, queries = planned_before(section, base) or _planned_anew(section, by_id.get(section.parent_id), plan)
        part.background &= not section.core
        add_part(plan, section, f"q{number}", part, queries)
    if plan.strategy == pb.STRATEGY_COMPARISON and plan.sub_questions[0].angle != pb.ANGLE_COMPARISON:
        plan.strategy = pb.STRATEGY_SURVEY
    plan.sub_questions.sort(key=lambda part: part.background)
    plan.sub_questions[0].background = False
    keep_one_query_each_first(plan)
    return plan


def add_part(
    plan: pb.Plan, section: pb.OutlineSection, id_: str, part: pb.SubQuestion, queries: Sequence[pb.Query]
) -> None:
    plan.sub_questions.append(part)
    plan.sub_questions[-1].id = id_
    section.sub_question_ids[:] = [id_]
    for query in queries:
        plan.queries.append(query)
        plan.queries[-1].sub_question_id = id_


def keep_one_query_each_first(plan: pb.Plan) -> None:
    """A section's second query gives way to another section's first."""
    served: set[str] = set()
    for query in plan.queries:
        query.priority = max(query.priority, 3) if query.sub_question_id in served else min(query.priority, 2)
        served.add(query.sub_question_id)
    plan.queries.sort(key=lambda query: query.priority)
    del plan.queries[MOST_QUERIES:]


def planned_before(section: pb.OutlineSection, base: pb.Plan) -> tuple[pb.SubQuestion, list[pb.Query]] | None:
    """The part of the section with the same heading, unless its purpose was changed."""
    for earlier in base.outline:
        part = next((part for part in base.sub_questions if part.id in earlier.sub_question_ids), None)
        same_heading = earlier.heading.casefold() == section.heading.casefold()
        if part is None or not (same_heading or section.purpose == part.question):
            continue
        queries = [query for query in base.queries if query.sub_question_id == part.id]
        if section.purpose in ("", earlier.purpose, part.question):
            copy = pb.SubQuestion()
            copy.CopyFrom(part)
            return copy, queries or [_query(part.keywords[0] if part.keywords else part.question, part, base)]
    return None


def angle_named_in(text: str) -> pb.Angle.ValueType | None:
    return next((angle for angle, words in _ANGLE_WORDS.items() if words.search(text)), None)


def _planned_anew(
    section: pb.OutlineSection, parent: pb.OutlineSection | None, plan: pb.Plan
) -> tuple[pb.SubQuestion, list[pb.Query]]:
    heading = _NUMBERING.sub("", section.heading).strip() or section.heading
    angle = angle_named_in(heading)
    topic = _topic(heading, plan.subject)
    # A lone heading above all the others is a title, and names no topic.
    if not topic and parent and sum(not other.parent_id for other in plan.outline) > 1:
        topic = _topic(_NUMBERING.sub("", parent.heading), plan.subject)
    if not topic and angle is None:
        topic = _topic(section.purpose, plan.subject)[:_WORDS_FROM_A_PURPOSE]
    angle = angle or (pb.ANGLE_DEFINITION if _ASKS_WHAT_IT_IS.search(section.purpose) else None)
    keywords = " ".join([_anchor(plan.subject) if topic else plan.subject, *topic])
    question = Phrases(plan.language)("steering.part", subject=plan.subject, heading=heading, purpose=section.purpose)
    part = pb.SubQuestion(question=question.strip(), angle=angle or pb.ANGLE_DIRECT, keywords=[keywords])
    # A search engine makes sense of the whole subject.
    query = _query(" ".join([plan.subject, *topic]), part, plan)
    query.keywords = keywords
    return part, [query]


def _anchor(subject: str) -> str:
    """Matched word by word, a long subject would outweigh a section's topic. Its names stand for it."""
    words, names = subject.split(), set(find_names(f"of {subject}"))
    named = [word for word in words if word.startswith("`") or names.intersection(re.findall(r"\w+", word))]
    return " ".join(named) if named and len(words) > _SHORT_SUBJECT_WORDS else subject


def _topic(text: str, subject: str) -> list[str]:
    """The words that say what a section is about, beyond the subject of the whole report."""
    for words in _ANGLE_WORDS.values():
        text = words.sub(",", text)
    known = {*terms(subject), *HEADING_TERMS, *COMMON_TERMS}
    telling = [word for word in telling_words(text) if set(terms(word)) - known]
    telling = [word for word in telling if not _OF_ANY_TOPIC.fullmatch(word)] or telling
    # Common words that are joined by hyphens make a term, as in "point-in-time".
    compounds = [word for word in re.findall(r"\w+(?:-\w+)+", text) if set(terms(word)) <= COMMON_TERMS]
    return [*compounds, *telling]


def _query(keywords: str, part: pb.SubQuestion, plan: pb.Plan) -> pb.Query:
    language, name, shown = detect_language(plan.question), angle_name(part.angle), keywords.replace("`", "")
    return pb.Query(
        query=shown if name == "direct" else Phrases(language)(f"query.{name}", subject=shown),
        purpose=part.question,
        priority=1,
        angle=part.angle,
        language=language,
        keywords=keywords,
        cues=search_cues(part.angle, language),
        prefer_official=True,
    )
