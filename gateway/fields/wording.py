"""Words the question for a field, from the run's question and the field's description, title or name."""

import re
from collections.abc import Iterable

from citewell import v1 as pb
from citewell._reports.output_schema import Node, Scalar
from citewell._text.grounding import find_names
from citewell._text.measures import read_label
from citewell._text.phrases import Phrases
from citewell._text.terms import STOP_WORDS, terms

_NAME_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
_OWN_QUESTION = re.compile(r"(?:who|whom|whose|what|which|when|where|how|is|are|was|were|does|do|did|has|can)\b", re.I)
_REQUEST = re.compile(
    r"(?:please )?(?:(?:give|get|find|list|extract|collect|fill|tell|show|summari[sz]e|what (?:are|do))\b.{0,60}?"
    r"|(?:key |basic )?(?:facts|details|information|data|a? ?profile)) (?:about|on|for|of|regarding) (?P<subject>.+)"
    r"|(?:profile|research|describe|look up) (?P<object>.+)",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<!\w)[A-Z][\w.&'’+#-]*(?: (?:(?:of|the|de|van|von) ){0,2}[A-Z\d][\w.&'’+#-]*)*")
_PRONOUN = re.compile(r"\b(?:it|he|she|they)\b|它|他|她")
_COUNT = re.compile(r"(?:num|number of|count of|no of|total) (?P<before>.+)|(?P<after>.+) count")
_PARTICIPLE = re.compile(r"(?P<verb>\w{2,}ed|born|built|made|written|sold|begun)(?: (?P<tail>by|in|at|on|year|date))?")
_PERSON = re.compile(
    r"(?:^| )(?:\w*(?:found|direct|auth|creat|invent|writ|own|lead|produc|compos)[eo]rs?|ceo|president)$"
)
_SPEAKS_OF_ITS_OWN = re.compile(
    r"\b(?:our|my|this|these|the (?:company|documents?|files?|handbook|contract|report))\b|我们|本公司|这[份些]",
    re.IGNORECASE,
)
_LONGEST_ACRONYM = 3
_IDENTITIES = ("name", "full name", "title")
_ANSWERS = ("", "answer", "result", "value")


def label_of(name: str, node: Node) -> str:
    """In plain words: "foundedYear" and "founded_year" give "founded year"."""
    words = _NAME_PART.findall(name)
    # Capitals are kept for an acronym, but not for a name that is all in capitals.
    shouted = name.isupper() and len(name) > _LONGEST_ACRONYM
    plain = " ".join(word if word[:2].isupper() and not shouted else word.lower() for word in words)
    # Schema generators make a title of the name, or give the name of a class.
    return node.title if node.title and not node.properties and terms(node.title) != terms(plain) else plain


def identity_of(node: Node, *, any_string: bool) -> str | None:
    """The property that names the thing which an object describes."""
    strings = [name for name, child in node.properties.items() if child.type == "string"]
    named = [name for name in strings if label_of(name, Node("string")) in _IDENTITIES]
    if any_string:
        named += [name for name in strings if "name" in terms(name)] + strings
    return named[0] if named else None


def asks_for_a_year(label: str, node: Node) -> bool:
    about = f"{label} {node.description}".lower()
    return bool(re.search(r"\byear\b|\bwhen\b|年份|哪一?年", about)) or bool(_PARTICIPLE.fullmatch(label))


class Wording:
    def __init__(self, plan: pb.Plan, language: str) -> None:
        """The language is the question's own, which need not be the report's."""
        self.question, self._say = plan.question, Phrases(language)
        self.asks_for_a_fact = plan.kind == pb.QUESTION_KIND_FACT and not _REQUEST.fullmatch(plan.question)
        # Empty if it names nothing, as in "our benefits": the sources as a whole are then the subject.
        self.subject = "" if _is_nameless(plan.question) else _subject(plan, self.asks_for_a_fact)

    def is_the_run_s_own(self, label: str) -> bool:
        """Whether a field is the very thing that the run's question asks for, as "city" is in "Which city…?"."""
        named = re.search(rf"\b(?:what|which|how many) {re.escape(label)}\b", self.question, re.IGNORECASE)
        return label.lower() in _ANSWERS or (self.asks_for_a_fact and named is not None)

    def of(self, label: str, subject: str) -> str:
        return self._say("field.of", name=label, subject=subject) if subject else label

    def several(self, names: Iterable[str]) -> str:
        quoted = [self._say("mark.quoted", text=name) for name in sorted(names)]
        return self._say("answer.several", names=self._say.listed(quoted))

    def whether(self, label: str, option: Scalar, subject: str) -> str:
        return self._say("field.whether", name=label or self._say("heading.answer"), subject=subject, option=option)

    def ask(self, label: str, node: Node, subject: str) -> str:
        described = _first_sentence(node.description)
        if node.type in ("integer", "number") and not _OWN_QUESTION.match(described):
            label, described = _without_unit(label), _without_unit(described)
        if node.description.endswith(("?", "？")) or _OWN_QUESTION.match(described):
            return self._about(node.description if node.description.endswith(("?", "？")) else f"{described}?", subject)
        if node.type == "boolean":
            return self._yes_or_no(label, described, subject)
        phrase = re.sub(r"^(?:(?:a |the )?list of )?(?:the |an? )?", "", _lowered(described))
        if not subject:
            counted = node.type in ("integer", "number") and re.fullmatch(r".*[^sui]s", phrase or label)
            return self._say("field.plain_count" if counted else "field.plain", name=phrase or label)
        if described:
            return self._say("field.described", name=phrase, subject=subject)
        return self._from_label(label, node, subject)

    def _about(self, question: str, subject: str) -> str:
        if set(terms(subject)) <= set(terms(question)):
            return question
        if _PRONOUN.search(question):
            return _PRONOUN.sub(lambda _: subject, question, count=1)
        return self._say("field.about", question=_lowered(question), subject=subject)

    def _yes_or_no(self, label: str, described: str, subject: str) -> str:
        if described:
            claim = re.sub(r"^(?:whether(?: or not)?|(?:true )?if|是否) ?", "", _lowered(described))
            return self._about(self._say("field.true", claim=claim), subject)
        if not subject:
            return self._say("field.true", claim=label)
        verb, _, rest = label.partition(" ")
        if verb == "has" and rest:
            return self._say("field.has", name=rest, subject=subject)
        if verb in ("is", "was", "can") and rest:
            return f"{verb.capitalize()} {subject} {rest}?"
        return self._say("field.yes_no", name=label.removeprefix("是否"), subject=subject)

    def _from_label(self, label: str, node: Node, subject: str) -> str:
        numeric = node.type in ("integer", "number")
        if match := _PARTICIPLE.fullmatch(re.sub(r"^(year|date) (\w+)$", r"\2 \1", label)):
            dated = numeric or node.format == "date" or match["tail"] in ("year", "date", "on")
            key = "by" if match["tail"] == "by" else "where" if match["tail"] and not dated else "when"
            return self._say(f"field.{key}", verb=match["verb"], subject=subject)
        if numeric and (match := _COUNT.fullmatch(label)):
            return self._say("field.how_many", name=match["before"] or match["after"], subject=subject)
        if numeric and re.fullmatch(r"\w+[^sui]s", label):
            return self._say("field.how_many", name=label, subject=subject)
        key = "who" if _PERSON.search(label.lower()) else "what"
        return self._say(f"field.{key}{'_plural' * (node.type == 'array')}", name=label, subject=subject)


def _is_nameless(question: str) -> bool:
    return _SPEAKS_OF_ITS_OWN.search(question) is not None and not find_names(question)


def _subject(plan: pb.Plan, asks_for_a_fact: bool) -> str:
    question = plan.question.rstrip(".?!。？！")
    if match := _REQUEST.fullmatch(question):
        return match["subject"] or match["object"]
    if asks_for_a_fact:
        opening, _, rest = question.partition(" ")
        if names := _NAME.findall(rest if opening.lower() in STOP_WORDS else question):
            return str(max(names, key=len))
    return plan.subject or question


def _first_sentence(text: str) -> str:
    """What follows it, or stands in brackets, tends to be about the value's form."""
    return re.split(r"\. |。|[(（]|, (?:e\.g|such as|as a)", text)[0].strip(" .")


def _without_unit(text: str) -> str:
    """The sources may use another unit, so the question names none: "timeout ms" asks for the timeout."""
    for start in [match.start() for match in re.finditer(r" (?:in )?", text)][-3:]:
        ending = read_label(f"({text[start:].strip().removeprefix('in ')})")
        is_all_unit = not read_label(f"x {text[start:]}").name.removeprefix("x").strip()
        if is_all_unit and (ending.measure.unit or ending.measure.power) and not ending.measure.per:
            return text[:start].rstrip(",")
    return re.sub("(?<=..)(?:天|月|小时|分钟|毫秒|秒)数$", "", text)


def _lowered(text: str) -> str:
    return text if text[:2].isupper() else text[:1].lower() + text[1:]
