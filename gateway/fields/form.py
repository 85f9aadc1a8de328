"""Fills a schema from the answers so far, and tells which questions are still open. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from citewell import v1 as pb
from citewell._reports.output_schema import Node, Scalar, child_pointer
from citewell._text.entities import name_key

from .asks import Ask, measure_of, type_of
from .doubts import is_decided, is_to_the_point, spelling_in
from .values import coerce, options_in, split_list
from .wording import Wording, identity_of, label_of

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
    # Why it is null, if the sources speak of several things that it could belong to.
    ambiguity: str = ""


@dataclass(frozen=True)
class _Place:
    pointer: str
    label: str
    # What the field is a property of.
    subject: str
    # The name in the subject: "Acme" in "the head office of Acme".
    name: str
    basis: tuple[pb.FieldResearch, ...] = ()
    # The property's own key.
    key: str = ""


class Form:
    """Some questions can be worded only when another is answered, so a schema is filled in waves."""

    def __init__(self, schema: Node, wording: Wording, research: Mapping[Ask, pb.FieldResearch]) -> None:
        self._wording, self._research = wording, research
        self.leaves: list[Leaf] = []
        self.open_asks: list[Ask] = []
        self.output = self._fill(schema, _Place("", "", wording.subject, wording.subject))

    @property
    def open_questions(self) -> list[str]:
        return list(dict.fromkeys(ask.question for ask in self.open_asks))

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
        answer, basis = self._answer(Ask(question, place.name), place)
        guess = basis[-1].round.answer if basis else pb.ShortAnswer()
        answer = "" if guess.whole else answer
        if basis and basis[-1].assessment.answered and not self._is_of_another(guess, place.name):
            answer = guess.entity or spelling_in(guess, place.subject) or answer
        self.leaves.append(self._leaf(place, question, coerce(answer, node) if answer else None, basis))
        return self.leaves[-1]

    def _named(self, node: Node, place: _Place, identity: str, name: Leaf) -> dict[str, Any]:
        """The other properties are asked about the name, and stay null without one."""
        others = _without(node, identity)
        if name.value is None:
            return {identity: None, **self._nulls(others, place.pointer, name.question)}
        return {
            identity: name.value,
            **self._properties(others, _Place(place.pointer, "", str(name.value), str(name.value), name.basis)),
        }

    def _properties(self, node: Node, place: _Place) -> dict[str, Any]:
        return {
            name: self._fill(
                child, replace(place, pointer=child_pointer(place.pointer, name), label=label_of(name, child), key=name)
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
        question, measure = self._question(node, place), measure_of(place.key, node)
        ask = Ask(
            question, place.name, type_of(place.label, node, measure), measure.unit.symbol if measure.unit else ""
        )
        answer, basis = self._answer(ask, place)
        # An option, an address or a link is a type of its own, so a sentence with just one of them gives it.
        is_usable = answer and (not basis[-1].round.answer.whole or _is_picked_from_a_sentence(node, basis[-1]))
        is_year = ask.type == pb.VALUE_TYPE_YEAR
        value = coerce(answer, node, is_year=is_year, measure=measure) if is_usable else None
        by_model = answer and basis[-1].round.answer.signals.method == pb.ANSWER_METHOD_LANGUAGE_MODEL
        leaf = self._leaf(place, question, value, basis, answer if value is None else "")
        if value is None and by_model and len(node.options) <= _MOST_OPTIONS_TO_TRY:
            leaf = self._only_option(node, place) or leaf
        self.leaves.append(leaf)
        return leaf

    def _only_option(self, node: Node, place: _Place) -> Leaf | None:
        """A model can tell which option the sources mean, where they use other words."""
        affirmed = []
        for option in node.options:
            question = self._wording.whether(place.label, option, place.subject)
            answer, basis = self._answer(Ask(question, place.name), place)
            if coerce(answer, Node("boolean")):
                affirmed.append(Leaf(place.pointer, question, option, basis))
        return affirmed[0] if len(affirmed) == 1 else None

    def _array(self, node: Node, items: Node, place: _Place) -> list[Any] | None:
        question = self._question(node, place)
        answer, basis = self._answer(Ask(question, place.name), place)
        identity = identity_of(items, any_string=True)
        # "Pride and Prejudice" is one item, as the title of a source shows.
        titled = any(source.title == answer for found in basis for source in found.round.sources)
        pieces = [answer] if titled else split_list(answer)
        pieces = [] if answer and basis[-1].round.answer.whole and not items.options else pieces
        described = replace(items, description=items.description or node.description)
        values = _values(pieces, items.properties[identity] if identity else described, place)[: node.most_items]
        if len(values) < max(1, node.bounds.get("minItems", 0)):
            self.leaves.append(self._leaf(place, question, None, basis, answer))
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

    def _leaf(
        self, place: _Place, question: str, value: Scalar | None, basis: tuple[pb.FieldResearch, ...], misfit: str = ""
    ) -> Leaf:
        guess = basis[-1].round.answer if basis else pb.ShortAnswer()
        ambiguity = guess.gaps[0] if guess.ambiguous else ""
        if self._is_of_another(guess, place.name):
            ambiguity = self._wording.several(self._entities(place.name).values())
        return Leaf(place.pointer, question, value, basis, misfit, ambiguity)

    def _entities(self, name: str) -> dict[tuple[str, ...], str]:
        """What the answers so far took a name for. Each field is searched for alone, so they may differ."""
        given = (found for ask, found in self._research.items() if ask.subject == name and found.assessment.answered)
        return {name_key(entity): entity for found in given if (entity := found.round.answer.entity)}

    def _is_of_another(self, guess: pb.ShortAnswer, name: str) -> bool:
        return len(self._entities(name)) > 1 and name_key(guess.entity) not in (name_key(name), ())

    def _answer(self, ask: Ask, place: _Place) -> tuple[str, tuple[pb.FieldResearch, ...]]:
        """Empty if it is withheld, or not yet researched."""
        if (found := self._research.get(ask)) is None:
            if ask not in self.open_asks:
                self.open_asks.append(ask)
            return "", ()
        guess, question = found.round.answer, ask.question
        if self._is_of_another(guess, ask.subject):
            return "", (*place.basis, found)
        own = question == self._wording.question
        given = (
            found.assessment.answered and is_decided(guess) and (own or is_to_the_point(guess, question, place.subject))
        )
        return guess.text if given else "", (*place.basis, found)


def _without(node: Node, name: str) -> Node:
    return replace(node, properties={key: child for key, child in node.properties.items() if key != name})


def _is_picked_from_a_sentence(node: Node, found: pb.FieldResearch) -> bool:
    in_a_row = any(quote.kind == pb.BLOCK_KIND_TABLE for link in found.round.answer.chain for quote in link.quotes)
    return node.type == "string" and bool(node.options or node.format in ("email", "uri")) and not in_a_row


def _values(pieces: list[str], items: Node, place: _Place) -> list[Scalar]:
    if items.options and items.type == "string":
        return options_in(", ".join(pieces), items)
    measure = measure_of(place.key, items)
    is_year = type_of(place.label, items, measure) == pb.VALUE_TYPE_YEAR
    coerced = [coerce(piece, items, is_year=is_year, measure=measure) for piece in pieces]
    return list(dict.fromkeys(value for value in coerced if value is not None))
