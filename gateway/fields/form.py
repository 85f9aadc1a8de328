"""Fills a schema from the answers so far, and tells which questions are still open. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from citewell import v1 as pb
from citewell.reports.output_schema import Node, Scalar, child_pointer

from .doubts import is_decided, is_to_the_point, spelling_in
from .values import coerce, options_in, split_list
from .wording import Wording, asks_for_a_year, identity_of, label_of

_MOST_OPTIONS_TO_TRY = 8


@dataclass(frozen=True)
class Leaf:
    pointer: str
    question: str
    value: Scalar | None
    # What the value rests on: the research that named its subject, if any, then its own.
    basis: tuple[pb.FieldResearch, ...] = ()
    # An answer that is no value of the field's type.
    misfit: str = ""


@dataclass(frozen=True)
class _Place:
    pointer: str
    label: str
    # What the field is a property of.
    subject: str
    basis: tuple[pb.FieldResearch, ...] = ()


class Form:
    """Some questions can be worded only when another is answered, so a schema is filled in waves."""

    def __init__(self, schema: Node, wording: Wording, research: Mapping[str, pb.FieldResearch]) -> None:
        self._wording, self._research = wording, research
        self.leaves: list[Leaf] = []
        self.open_questions: list[str] = []
        self.output = self._fill(schema, _Place("", "", wording.subject))

    def _fill(self, node: Node, place: _Place) -> Any:
        if node.properties:
            return self._object(node, place)
        return self._array(node, node.items, place) if node.items else self._scalar(node, place).value

    def _object(self, node: Node, place: _Place) -> dict[str, Any]:
        identity = identity_of(node, any_string=False)
        if identity is None:
            subject = self._wording.of(place.label, place.subject) if place.pointer else place.subject
            return self._properties(node, replace(place, subject=subject))
        asked = replace(node.properties[identity], description=node.description)
        at = replace(place, pointer=child_pointer(place.pointer, identity))
        if place.pointer or self._wording.asks_for_a_fact:
            return self._named(node, place, identity, self._scalar(asked, at))
        return {identity: self._own_name(asked, at).value, **self._properties(_without(node, identity), place)}

    def _own_name(self, node: Node, place: _Place) -> Leaf:
        """The name of the run's subject is in its question already, and counts if the sources use it."""
        question = self._wording.ask("name", Node("string"), place.subject)
        answer, basis = self._answer(question, place)
        if basis and basis[-1].assessment.answered:
            answer = spelling_in(basis[-1].round.answer, place.subject) or answer
        self.leaves.append(Leaf(place.pointer, question, coerce(answer, node) if answer else None, basis))
        return self.leaves[-1]

    def _named(self, node: Node, place: _Place, identity: str, name: Leaf) -> dict[str, Any]:
        """The other properties are asked about the name, and stay null without one."""
        others = _without(node, identity)
        if name.value is None:
            return {identity: None, **self._nulls(others, place.pointer, name.question)}
        return {
            identity: name.value,
            **self._properties(others, _Place(place.pointer, "", str(name.value), name.basis)),
        }

    def _properties(self, node: Node, place: _Place) -> dict[str, Any]:
        return {
            name: self._fill(
                child, replace(place, pointer=child_pointer(place.pointer, name), label=label_of(name, child))
            )
            for name, child in node.properties.items()
        }

    def _nulls(self, node: Node, pointer: str, question: str) -> Any:
        if node.type == "object":
            return {
                key: self._nulls(child, child_pointer(pointer, key), question) for key, child in node.properties.items()
            }
        self.leaves.append(Leaf(pointer, question, None))
        return None

    def _scalar(self, node: Node, place: _Place) -> Leaf:
        question = self._question(node, place)
        answer, basis = self._answer(question, place)
        value = coerce(answer, node, is_year=asks_for_a_year(place.label, node)) if answer else None
        by_model = answer and basis[-1].round.answer.signals.method == pb.ANSWER_METHOD_LANGUAGE_MODEL
        leaf = Leaf(place.pointer, question, value, basis, answer if value is None else "")
        if value is None and by_model and len(node.options) <= _MOST_OPTIONS_TO_TRY:
            leaf = self._only_option(node, place) or leaf
        self.leaves.append(leaf)
        return leaf

    def _only_option(self, node: Node, place: _Place) -> Leaf | None:
        """A model can tell which option the sources mean, where they use other words."""
        affirmed = []
        for option in node.options:
            question = self._wording.whether(place.label, option, place.subject)
            answer, basis = self._answer(question, place)
            if coerce(answer, Node("boolean")):
                affirmed.append(Leaf(place.pointer, question, option, basis))
        return affirmed[0] if len(affirmed) == 1 else None

    def _array(self, node: Node, items: Node, place: _Place) -> list[Any] | None:
        question = self._question(node, place)
        answer, basis = self._answer(question, place)
        identity = identity_of(items, any_string=True)
        # "Pride and Prejudice" is one item, as the title of a source shows.
        titled = any(source.title == answer for found in basis for source in found.round.sources)
        pieces = [answer] if titled else split_list(answer)
        values = _values(pieces, items.properties[identity] if identity else items, place.label)[: node.most_items]
        if len(values) < max(1, node.bounds.get("minItems", 0)):
            self.leaves.append(Leaf(place.pointer, question, None, basis, answer))
            return None
        filled: list[Any] = []
        for index, value in enumerate(values):
            pointer = child_pointer(place.pointer, index)
            leaf = Leaf(child_pointer(pointer, identity) if identity else pointer, question, value, basis)
            self.leaves.append(leaf)
            filled.append(self._named(items, replace(place, pointer=pointer), identity, leaf) if identity else value)
        return filled

    def _question(self, node: Node, place: _Place) -> str:
        at_the_top = place.subject == self._wording.subject
        if at_the_top and self._wording.is_the_run_s_own(place.label):
            return self._wording.question
        return self._wording.ask(place.label, node, place.subject)

    def _answer(self, question: str, place: _Place) -> tuple[str, tuple[pb.FieldResearch, ...]]:
        """Empty if it is withheld, or not yet researched."""
        if (found := self._research.get(question)) is None:
            if question not in self.open_questions:
                self.open_questions.append(question)
            return "", ()
        guess = found.round.answer
        own = question == self._wording.question
        given = (
            found.assessment.answered and is_decided(guess) and (own or is_to_the_point(guess, question, place.subject))
        )
        return guess.text if given else "", (*place.basis, found)


def _without(node: Node, name: str) -> Node:
    return replace(node, properties={key: child for key, child in node.properties.items() if key != name})


def _values(pieces: list[str], items: Node, label: str) -> list[Scalar]:
    if items.options and items.type == "string":
        return options_in(", ".join(pieces), items)
    coerced = (coerce(piece, items, is_year=asks_for_a_year(label, items)) for piece in pieces)
    return list(dict.fromkeys(value for value in coerced if value is not None))
