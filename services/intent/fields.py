"""Turns a schema into the fields to research. With no model, the reader gets each field's own name and description."""

import re
from collections.abc import Iterator
from dataclasses import replace

from citewell import v1 as pb
from citewell._reports.output_schema import SUBJECT, Node
from citewell._text.grounding import find_names
from citewell._text.language import detect_language
from citewell._text.lexicons import pattern, words
from citewell._text.measures import Measure, read_label
from citewell._text.phrases import Phrases
from citewell._text.terms import STOP_WORDS, terms

_KEY_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
_NAME = re.compile(r"(?<!\w)[A-Z][\w.&'’+#-]*(?: (?:[a-z]{2,3} ){0,2}[A-Z\d][\w.&'’+#-]*)*")
_LONGEST_ACRONYM = 3


class Fields:
    def __init__(self, plan: pb.Plan) -> None:
        self._question, self._say = plan.question, Phrases(detect_language(plan.question))
        request = pattern("fields.request").match(plan.question)
        self._asks_for_a_fact = plan.kind == pb.QUESTION_KIND_FACT and not request
        self.subject = self._subject(plan, request.end() if request else 0)

    def of_schema(self, schema: Node) -> list[pb.Field]:
        return list(self._walk(schema, (), "", SUBJECT if self.subject else "", at_the_top=True))

    def leaf(self, node: Node, key: str, label: str, subject: str) -> pb.Field:
        """`subject` is how a question speaks of the thing: with the placeholder, or empty if there is none."""
        form = pb.ValueForm(type=node.type, format=node.format, bounds=node.bounds)
        form.options.extend(node.options)
        described, measure = re.split(r"\. |。|[(（]", node.description)[0].strip(" ."), Measure()
        kind = pb.VALUE_TYPE_DATE if node.format == "date" else pb.VALUE_TYPE_UNSPECIFIED
        if node.type in ("integer", "number"):
            form.labels[:] = pattern("fields.singular_unit").sub(r"\g<0>s", key), node.title, node.description
            for text in form.labels:
                measure |= read_label(text).measure
            is_plain = not (measure.unit or measure.power or measure.per)
            is_year = is_plain and (pattern("fields.year").search(label) or pattern("fields.year").search(described))
            kind = pb.VALUE_TYPE_YEAR if is_year else pb.VALUE_TYPE_NUMBER
            label, described = (text if is_plain else _without_unit(text) for text in (label, described))
        elif node.type == "boolean":
            kind = pb.VALUE_TYPE_BOOLEAN
        wanted = pb.WantedValue(name=label, type=kind, unit=measure.unit.symbol if measure.unit else "", form=form)
        if node.description.endswith(("?", "？")):
            wanted.question = self._about(node.description, subject)
        elif described and not set(terms(described)) <= set(terms(label)):
            wanted.question = self._about(
                self._say("field.true" if node.type == "boolean" else "field.plain", name=described), subject
            )
        labelled = self._say("field.label", subject=subject, name=label) if subject else label
        return pb.Field(wanted=wanted, question=wanted.question or labelled)

    def _walk(
        self, node: Node, path: tuple[str, ...], label: str, subject: str, *, at_the_top: bool = False
    ) -> Iterator[pb.Field]:
        thing = node.items or node
        name_key = _name_key(thing, any_string=bool(node.items))
        is_the_subject = bool(name_key) and not (path or node.items or self._asks_for_a_fact)
        if node.properties and (name_key is None or is_the_subject):
            for key, child in node.properties.items():
                own = " ".join(filter(None, (label, label_of(key, child))))
                for field in self._walk(child, (*path, key), own, subject, at_the_top=at_the_top):
                    field.wanted.form.is_name = key == name_key and bool(subject)
                    yield field
            return
        asked = thing.properties[name_key] if name_key else thing
        asked = replace(asked, description=node.description or ("" if name_key else thing.description))
        field = self.leaf(asked, path[-1] if path else "", label, subject)
        field.path[:] = path
        if at_the_top and self._is_the_question(label):
            field.question = field.wanted.question = self._question
        if node.items:
            field.wanted.form.list = True
            field.max_items, field.min_items = node.most_items, int(node.bounds.get("minItems", 0))
            if field.wanted.type == pb.VALUE_TYPE_UNSPECIFIED:
                field.wanted.type = pb.VALUE_TYPE_LIST
        if name_key:
            field.name_key = name_key
            for key, child in thing.properties.items():
                if key != name_key:
                    field.dependents.extend(self._walk(child, (key,), label_of(key, child), SUBJECT))
        yield field

    def _is_the_question(self, label: str) -> bool:
        """Whether a field is the very thing that the run's question asks for, as "city" is in "Which city…?"."""
        asked = (self._question[found.end() :].lower() for found in pattern("fields.which").finditer(self._question))
        is_named = self._asks_for_a_fact and any(rest.startswith(label.lower()) for rest in asked)
        return is_named or label.lower() in ("", *words("fields.answer"))

    def _about(self, question: str, subject: str) -> str:
        if not subject or (self.subject and set(terms(self.subject)) <= set(terms(question))):
            return question
        if pattern("fields.pronoun").search(question):
            return pattern("fields.pronoun").sub(lambda _: subject, question, count=1)
        return self._say("field.about", question=question[:1].lower() + question[1:], subject=subject)

    def _subject(self, plan: pb.Plan, start: int) -> str:
        """Empty if the question names nothing, as in "our benefits": the sources as a whole are then the subject."""
        question = plan.question.rstrip(".?!。？！")
        if pattern("fields.nameless").search(question) and not find_names(question):
            return ""
        if start:
            return question[start:]
        opening, _, rest = question.partition(" ")
        names = _NAME.findall(rest if opening.lower() in STOP_WORDS else question) if self._asks_for_a_fact else []
        return str(max(names, key=len, default=plan.subject or question))


def label_of(key: str, node: Node) -> str:
    """In plain words: "foundedYear" and "founded_year" give "founded year"."""
    # Capitals are kept for an acronym, but not for a key that is all in capitals.
    shouted = key.isupper() and len(key) > _LONGEST_ACRONYM
    plain = " ".join(part if part[:2].isupper() and not shouted else part.lower() for part in _KEY_PART.findall(key))
    # Schema generators make a title of the key, or give the name of a class.
    return node.title if node.title and not node.properties and terms(node.title) != terms(plain) else plain


def _name_key(node: Node, *, any_string: bool) -> str | None:
    """The property that names the thing which an object describes."""
    strings = [key for key, child in node.properties.items() if child.type == "string"]
    named = [key for key in strings if label_of(key, Node("string")) in words("fields.name")]
    if any_string:
        named += [key for key in strings if "name" in terms(key)] + strings
    return named[0] if named else None


def _without_unit(text: str) -> str:
    """The sources may use another unit, so none is asked for: "timeout ms" asks for the timeout."""
    for found in list(re.finditer(r" ?[(（]|,? (?:in )?", text))[-4:]:
        ending = text[found.end() :].rstrip(")）")
        measure = read_label(f"({ending})").measure
        if (measure.unit or measure.power) and not measure.per and not read_label(f"in {ending}").name:
            return text[: found.start()]
    return pattern("fields.unit_ending").sub("", text)
