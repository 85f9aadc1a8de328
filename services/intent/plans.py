"""Puts a plan together from its sections, whoever planned them."""

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import count

from citewell import v1 as pb
from citewell._reports.headings import section_kind, unnumbered
from citewell._reports.layers import layers, leaves
from citewell._reports.outline import LONGEST_HEADING, LONGEST_PURPOSE, MOST_SECTIONS
from citewell._server.limits import check_size
from citewell._text.common_words import HEADING_TERMS
from citewell._text.language import detect_language
from citewell._text.lexicons import words
from citewell._text.phrases import Phrases
from citewell._text.terms import terms
from citewell.errors import InvalidArgument

from .question import anchor, shortened, telling_words

# They are written from the other sections' findings.
SYNTHESES = (pb.SECTION_KIND_TABLE, pb.SECTION_KIND_RECOMMENDATION, pb.SECTION_KIND_STEPS)
_QUERY_WORDS, _WORDS_FROM_A_PURPOSE = 14, 3
_FRAMING = HEADING_TERMS.union(terms(" ".join(words("dialogue.framing"))))


@dataclass
class Topic:
    """A section, and what is researched for it. Without queries, nothing is."""

    section: pb.OutlineSection
    question: str = ""
    queries: Sequence[pb.Query] = ()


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


def new_id(prefix: str, taken: Iterable[pb.OutlineSection | pb.SubQuestion]) -> str:
    ids = {each.id for each in taken}
    return next(f"{prefix}{n}" for n in count(1) if f"{prefix}{n}" not in ids)


def research(plan: pb.Plan, topic: Topic) -> None:
    """Adds the topic's sub-question and queries to the plan, and names them in its section."""
    del topic.section.sub_question_ids[:]
    if topic.queries:
        keywords = {query.language: query.keywords or query.query for query in reversed(topic.queries)}
        part = plan.sub_questions.add(
            id=new_id("q", plan.sub_questions), question=topic.question, keywords=reversed(keywords.values())
        )
        topic.section.sub_question_ids.append(part.id)
        for place, query in enumerate(topic.queries):
            plan.queries.append(query)
            plan.queries[-1].MergeFrom(
                pb.Query(
                    sub_question_id=part.id, purpose=part.question, priority=min(1 + place, 5), prefer_official=True
                )
            )
        plan.queries.sort(key=lambda query: query.priority)


def assembled(base: pb.Plan, topics: Sequence[Topic]) -> pb.Plan:
    """`base` with these sections in place of its own. Core sections are researched first."""
    plan = deepcopy(base)
    del plan.outline[:], plan.sub_questions[:], plan.queries[:]
    core = {topic.section.id for topic in topics if topic.section.core}
    for topic in sorted(topics, key=lambda topic: core.isdisjoint((topic.section.id, topic.section.parent_id))):
        research(plan, topic)
    plan.outline.extend(topic.section for topic in topics)
    if not plan.sub_questions:
        research(plan, Topic(pb.OutlineSection(), plan.question, queries_for(plan.subject, plan)))
    is_list = any(section.kind == pb.SECTION_KIND_LIST for section in plan.outline)
    if plan.kind == pb.QUESTION_KIND_FACT and (is_list or (plan.fixed_outline and len(plan.outline) > 1)):
        plan.kind = pb.QUESTION_KIND_CONCEPT
    if plan.strategy != pb.STRATEGY_COMPARISON:
        plan.strategy = pb.STRATEGY_LOOKUP if plan.kind == pb.QUESTION_KIND_FACT else pb.STRATEGY_SURVEY
    return plan


def queries_for(text: str, plan: pb.Plan, keywords: str = "") -> list[pb.Query]:
    """The text, short enough for a search engine. In another script, its Latin names are searched in English too."""
    language, shown = detect_language(plan.question), shortened(text, _QUERY_WORDS).replace("`", "")
    queries = [pb.Query(query=shown, keywords=keywords or text, language=language)]
    latin = " ".join(re.findall(r"[A-Za-z][A-Za-z0-9_.+#-]+", shown))
    if latin and language != "en" and re.search("[\u0370-\u1dff\u3040-\ud7af]", shown):
        queries.append(pb.Query(query=latin, language="en"))
    return queries


def for_outline(base: pb.Plan, outline: Sequence[pb.OutlineSection], topics: Sequence[Topic] = ()) -> pb.Plan:
    """The plan for an outline that is given. A section is researched as `base` planned it, or else as in `topics`."""
    by_id, planned = {section.id: section for section in outline}, {topic.section.id: topic for topic in topics}
    ends, found, moved = {section.id for section in leaves(outline)}, [], dict[str, str]()
    for section in map(deepcopy, outline):
        topic = Topic(section)
        section.kind = section.kind or section_kind(section.heading)
        if section.id in ends and section.kind != pb.SECTION_KIND_REFERENCES:
            if other := planned_before(section, base) or planned.get(section.id):
                topic, old = Topic(section, other.question, other.queries), other.section
                section.kind, section.target_words = section.kind or old.kind, section.target_words or old.target_words
                section.columns[:] = list(section.columns or old.columns)
                moved |= {} if other is planned.get(section.id) else {old.id: section.id}
            else:
                # A lone heading above all the others is a title, and names no topic.
                is_titled = sum(not other.parent_id for other in outline) == 1
                topic = _by_heading(section, None if is_titled else by_id.get(section.parent_id), base)
        found.append(topic)
    plan = deepcopy(base)
    plan.fixed_outline = True
    # An ask goes with the last of its sections, which the asker has then taken out.
    for ask in reversed(list(plan.asks)):
        if kept := [moved[id_] for id_ in ask.section_ids if id_ in moved]:
            ask.section_ids[:] = kept
        elif ask.section_ids:
            plan.asks.remove(ask)
    return assembled(plan, found)


def planned_before(section: pb.OutlineSection, base: pb.Plan) -> Topic | None:
    """The section of `base` with the same heading or question, unless the purpose was changed."""
    parts = {part.id: part for part in base.sub_questions}
    for old in leaves(base.outline):
        asked = " ".join(parts[id_].question for id_ in old.sub_question_ids if id_ in parts)
        is_same = old.heading.casefold() == section.heading.casefold() or (asked and section.purpose == asked)
        if is_same and section.purpose in ("", old.purpose, asked):
            return Topic(old, asked, [query for query in base.queries if query.sub_question_id in old.sub_question_ids])
    return None


def _by_heading(section: pb.OutlineSection, parent: pb.OutlineSection | None, plan: pb.Plan) -> Topic:
    def topic_of(text: str) -> list[str]:
        known = _FRAMING.union(terms(plan.subject))
        return [word for word in dict.fromkeys(telling_words(text, frozenset())) if set(terms(word)) - known]

    heading = unnumbered(section.heading)
    topic = topic_of(heading) or topic_of(unnumbered(parent.heading) if parent else "")
    if not topic and _FRAMING.isdisjoint(terms(heading)):
        topic = topic_of(" ".join(telling_words(section.purpose)))[:_WORDS_FROM_A_PURPOSE]
    question = Phrases(plan.language)("steering.part", subject=plan.subject, heading=heading, purpose=section.purpose)
    keywords = " ".join([anchor(plan.subject) if topic else plan.subject, *topic])
    # A search engine makes sense of the whole subject.
    text = " ".join([plan.subject, *topic])
    return Topic(section, question.strip(), queries_for(text, plan, keywords))
