"""Plans by rule, with no language model."""

import re

from citewell import v1 as pb
from citewell._reports.angles import angle_name, search_cues
from citewell._text.language import detect_language
from citewell._text.phrases import Phrases
from citewell._text.terms import UNSPACED, count_words, terms

from .question import Part, domain_of, is_about_the_past, read_question

# The angles that round an answer out, by the angle that the question itself takes, in the order of their worth.
_BACKGROUND = {
    pb.ANGLE_DIRECT: (pb.ANGLE_HOW_TO, pb.ANGLE_TROUBLESHOOTING, pb.ANGLE_BEST_PRACTICE),
    pb.ANGLE_DEFINITION: (pb.ANGLE_HOW_TO, pb.ANGLE_BEST_PRACTICE, pb.ANGLE_TROUBLESHOOTING, pb.ANGLE_LATEST),
    pb.ANGLE_HOW_TO: (pb.ANGLE_BEST_PRACTICE, pb.ANGLE_TROUBLESHOOTING),
    pb.ANGLE_BEST_PRACTICE: (pb.ANGLE_TROUBLESHOOTING, pb.ANGLE_DEFINITION, pb.ANGLE_HOW_TO, pb.ANGLE_LATEST),
    pb.ANGLE_TROUBLESHOOTING: (pb.ANGLE_BEST_PRACTICE, pb.ANGLE_DEFINITION),
    pb.ANGLE_LATEST: (),
    pb.ANGLE_COMPARISON: (),
}
_WORDS_PER_SECTION = 240
_LONGEST_HEADING_WORDS = 22
_NAME_LIKE = re.compile(r"[A-Z]|.*[_.\d]")


def plan_locally(question: str, language: str, max_queries: int, target_words: int) -> pb.Plan:
    parts = read_question(question)
    main = parts[0]
    plan = pb.Plan(
        question=question,
        language=language,
        domain=domain_of(question),
        kind=main.kind,
        strategy=strategy_for(main.kind, compares=bool(main.sides)),
        subject=main.subject,
        historical=is_about_the_past(question),
    )
    planner = _Planner(plan)
    for part in parts:
        planner.add_part(part, alone=len(parts) == 1)
    if main.kind != pb.QUESTION_KIND_FACT and len(parts) == 1:
        angles = _BACKGROUND[main.angle]
        if plan.domain not in (pb.DOMAIN_SOFTWARE, pb.DOMAIN_GENERAL) and main.kind == pb.QUESTION_KIND_CONCEPT:
            # Nobody asks how to use a war or a disease.
            angles = tuple(angle for angle in (pb.ANGLE_TROUBLESHOOTING, pb.ANGLE_LATEST) if angles)
        for angle in angles[: max(1, target_words // _WORDS_PER_SECTION - 1)]:
            planner.add_background(main.subject, angle)
    planner.add_official_query(main)
    plan.outline.sort(key=planner.reading_order)
    plan.queries.sort(key=lambda query: query.priority)
    distinct = list({query.query: query for query in reversed(plan.queries)}.values())
    kept = [query for query in plan.queries if query in distinct][:max_queries]
    del plan.queries[:]
    plan.queries.extend(kept)
    return plan


def add_dependencies(plan: pb.Plan) -> None:
    """A comparison builds on its sides. Otherwise what goes on from the main part's subject builds on that part."""
    main, *others = plan.sub_questions
    sections = {section.sub_question_ids[0]: section for section in plan.outline}
    for part in others:
        if part.angle == pb.ANGLE_DEFINITION and main.angle == pb.ANGLE_COMPARISON:
            sections[main.id].depends_on.append(sections[part.id].id)
        elif part.angle != pb.ANGLE_DEFINITION and main.keywords[0] in part.keywords[0]:
            sections[part.id].depends_on.append(sections[main.id].id)


def strategy_for(kind: pb.QuestionKind.ValueType, *, compares: bool) -> pb.Strategy.ValueType:
    if compares:
        return pb.STRATEGY_COMPARISON
    return pb.STRATEGY_LOOKUP if kind == pb.QUESTION_KIND_FACT else pb.STRATEGY_SURVEY


class _Planner:
    def __init__(self, plan: pb.Plan) -> None:
        self._plan = plan
        self._say = Phrases(plan.language)
        self._asked_in = detect_language(plan.question)

    def add_part(self, part: Part, *, alone: bool) -> None:
        heading = self._say(f"heading.{_main_heading(part)}") if alone else _part_heading(part)
        self._add(part.question, part.subject, part.angle, heading, priority=1)
        for side in part.sides:
            question = self._say("question.definition", subject=side)
            self._add(
                question, side, pb.ANGLE_DEFINITION, side[0].upper() + side[1:] if " " in side else side, priority=2
            )

    def add_background(self, subject: str, angle: pb.Angle.ValueType) -> None:
        name = angle_name(angle)
        question = self._say(f"question.{name}", subject=subject)
        priority = min(5, len(self._plan.sub_questions) + 1)
        self._add(question, subject, angle, self._say(f"heading.{name}"), priority=priority, background=True)

    def add_official_query(self, part: Part) -> None:
        if self._plan.domain == pb.DOMAIN_SOFTWARE:
            query = self._query(self._plan.sub_questions[0], part.subject, self._asked_in, priority=5)
            query.query = Phrases(self._asked_in)("query.official", subject=part.subject.replace("`", ""))
            query.purpose = self._say("purpose.official")

    def reading_order(self, section: pb.OutlineSection) -> int:
        """Background that introduces the subject comes before the main part, and the rest after it."""
        part = next(part for part in self._plan.sub_questions if part.id == section.sub_question_ids[0])
        return 0 if part.background and part.angle == pb.ANGLE_DEFINITION else 1

    def _add(
        self,
        question: str,
        subject: str,
        angle: pb.Angle.ValueType,
        heading: str,
        *,
        priority: int,
        background: bool = False,
    ) -> None:
        number = len(self._plan.sub_questions) + 1
        english = _english_words(subject, self._asked_in)
        part = self._plan.sub_questions.add(
            id=f"q{number}", question=question, angle=angle, keywords=[subject], background=background
        )
        self._plan.outline.add(id=f"part-{number}", heading=heading, sub_question_ids=[part.id])
        wholly_english = bool(english) and terms(english) == terms(subject)
        if priority == 1 or not wholly_english:
            self._query(part, subject, self._asked_in, priority=priority)
        if english and (priority == 1 or wholly_english):
            query = self._query(part, english, "en", priority=priority)
            query.purpose = self._say("purpose.english") if priority == 1 else query.purpose

    def _query(self, part: pb.SubQuestion, subject: str, language: str, *, priority: int) -> pb.Query:
        name = angle_name(part.angle)
        shown = subject.replace("`", "").replace(" / ", " vs ")
        return self._plan.queries.add(
            query=shown if name == "direct" else Phrases(language)(f"query.{name}", subject=shown),
            purpose=self._say(f"purpose.{name}"),
            priority=priority,
            sub_question_id=part.id,
            angle=part.angle,
            language=language,
            keywords=subject,
            cues=search_cues(part.angle, language),
            prefer_official=True,
        )


def _part_heading(part: Part) -> str:
    return part.question if count_words(part.question) <= _LONGEST_HEADING_WORDS else part.subject


def _main_heading(part: Part) -> str:
    if part.kind == pb.QUESTION_KIND_FACT:
        return "context"
    if part.angle == pb.ANGLE_DEFINITION:
        return "direct"
    return "steps" if part.angle == pb.ANGLE_HOW_TO else angle_name(part.angle)


def _english_words(subject: str, language: str) -> str:
    """What of a subject can be searched in English untranslated: its Latin names and technical words."""
    if language == "en":
        return ""
    latin = re.findall(r"[A-Za-z][A-Za-z0-9_.+#-]*", re.sub(f"[{UNSPACED}]", " ", subject))
    if language in ("de", "fr", "es", "pt", "it", "nl"):
        latin = [word for word in latin if _NAME_LIKE.match(word)]
    return " ".join(latin) if any(len(word) > 1 for word in latin) else ""
