"""Keeps what the sources say of Alder Textiles out of an answer on Alder Motors."""

import re

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._text import prose
from citewell._text.entities import name_key, names_like, opening_name
from citewell._text.terms import is_unspaced, terms

from ..units import Unit
from .by_table import Tables
from .case import Case, Clue
from .guess import Guess, short_answer, source_order
from .links import Links
from .question import Form

_REFERS_BACK = re.compile(r"\b(?:its?|his|her|their|the (?:company|firm))\b|^公司", re.IGNORECASE)


class Namesakes:
    """Which thing each sentence or row is about: the subject, or another that could be taken for it.

    The subject is the caller's. Without one it is the question's only name, and only sentences that hold all the rest
    of the question count, since any two people may share a surname.
    """

    def __init__(self, case: Case) -> None:
        self._case, question = case, case.question
        self._name = case.subject or (question.names[0].text if len(question.names) == 1 and question.asked else "")
        self._key = name_key(self._name)
        self._asked = question.wording.terms - set(terms(self._name))
        self._unsure: set[str] = set()
        about = self._read() if self._key else {}
        self._is_known = self._key in map(name_key, about.values())
        self._about = {unit: name for unit, name in about.items() if case.subject or question.asked <= unit.terms}
        names = {name_key(name): name for name in reversed(self._about.values())}
        fuller = {key: name for key, name in names.items() if set(self._key) < set(key)}
        # The things that the name may stand for, if there are several and none has just that name.
        self.rivals = sorted(fuller.values()) if len(fuller) > 1 and self._key not in names else []
        is_whole = self._key in names or (self._is_known and len(self._key) > 1)
        self._meant = next(iter(fuller)) if len(fuller) == 1 and not is_whole else self._key

    def pass_over_others(self, *, even_if_unsure: bool) -> None:
        """A language model can tell for itself whether a sentence that opens with "Headcount" is about a firm."""
        about = {unit: name for unit, name in self._about.items() if even_if_unsure or name not in self._unsure}
        others = {unit: key for unit, name in about.items() if (key := name_key(name)) != self._meant}
        if not self._case.subject:
            # "William Clinton" may be the Bill Clinton of a question.
            others = {u: key for u, key in others.items() if key[-1:] != self._key[-1:] and self._is_known}
        self._case.leave_out(set(others))

    def no_answer(self) -> pb.FindAnswerResponse:
        """For a question that does not tell the rivals apart."""
        case = self._case
        guess = Guess(signals=pb.AnswerSignals(method=pb.ANSWER_METHOD_WORDS), rivals=self.rivals)
        answer = short_answer(case, Links(case), guess, {})
        sources = source_order((), case.clues, answer)
        return pb.FindAnswerResponse(answer=answer, source_ids=sources, leads=Tables(case).leads())

    def entity_in(self, answer: pb.ShortAnswer) -> str:
        quoted = {place(quote) for link in answer.chain for quote in link.quotes} if self._case.subject else set()
        names = (name for unit, name in self._about.items() if place(unit.quote) in quoted)
        return next((name for name in names if name_key(name) == self._meant), "")

    def _read(self) -> dict[Unit, str]:
        clues = self._case.clues
        said = {unit: self._names_in(unit) for clue in clues for unit in clue.reading.units}
        headed = {clue: self._heading(clue) for clue in clues}
        if is_unspaced(self._key[0]):
            said = self._with_known_ends(said, set(headed.values()))
        used = {name_key(name) for names in said.values() for name in names}
        about: dict[Unit, str] = {}
        for clue, heading in headed.items():
            # "Alder Motors Annual Report" names no other firm, if only the shorter name is ever used.
            if self._key in used and name_key(heading) not in used and set(self._key) < set(name_key(heading)):
                heading = self._name
            about |= self._follow(clue, heading, said)
        return about

    def _follow(self, clue: Clue, heading: str, said: dict[Unit, list[str]]) -> dict[Unit, str]:
        """A sentence that names nobody goes on about whoever was named last."""
        units, about = clue.reading.units, {}
        # A page may open with its subject's name in full: "Bill Clinton", then "William Jefferson Clinton is…".
        opening = said[units[0]][:1] if heading and not clue.passage.position and not units[0].row else []
        aliases = [name for name in opening if name_key(name)[-1:] == name_key(heading)[-1:]]
        if not heading and not any(said[unit] for unit in units):
            return {}
        latest, block = heading, 0
        for unit in units:
            latest = heading if unit.row or (heading and unit.block != block) else latest
            names = [heading if name in aliases else name for name in said[unit]]
            latest, block = self._choice(unit, names, latest, heading), unit.block
            if latest:
                about[unit] = latest
        return about

    def _choice(self, unit: Unit, names: list[str], latest: str, heading: str) -> str:
        if latest and prose.points_to_topic(unit.text):
            return latest
        if not names:
            stranger = self._stranger(unit, heading)
            self._unsure |= set() if " " in stranger else {stranger}
            return stranger or latest
        name = next((name for name in names if name_key(name) == self._key), names[0])
        key = name_key(name)
        # A short form stands for the name that was last given in full.
        is_short = set(key) < set(self._key) or (len(key) == 1 and not unit.row)
        if is_short and set(key) <= set(name_key(latest)):
            return latest
        if set(key) < set(self._key):
            return ""
        return heading if is_unspaced(key[0]) and key == self._key and heading and not unit.row else name

    def _stranger(self, unit: Unit, heading: str) -> str:
        """The other thing that a sentence turns to: "Alder Motors makes vans. Birch Foods has 50 employees."."""
        if not unit.is_prose or _REFERS_BACK.search(unit.text):
            return ""
        unheaded = bool(self._case.subject) and not heading
        if is_unspaced(self._key[0]):
            return unit.text[:4] if unheaded and self._asked.isdisjoint(terms(unit.text[:3])) else ""
        name = opening_name(unit.text, self._asked)
        wants_a_figure = self._case.question.form in (Form.NUMBER, Form.YEAR, Form.DATE)
        return name if unheaded or (wants_a_figure and " " in name) else ""

    def _names_in(self, unit: Unit) -> list[str]:
        texts = unit.row.cells if unit.row else [unit.text] if unit.is_prose else []
        return [name for text in texts for name in names_like(self._name, text, self._asked)]

    def _heading(self, clue: Clue) -> str:
        labels = [*reversed(clue.reading.headings), clue.reading.title]
        return next((name for label in labels for name in names_like(self._name, label, self._asked)), "")

    def _with_known_ends(self, said: dict[Unit, list[str]], headings: set[str]) -> dict[Unit, list[str]]:
        """Chinese marks no end of a name, so headings and cells tell which longer names there are."""
        known = headings.union(*(names for unit, names in said.items() if unit.row)) - {""}
        stands_alone = self._name in known.union(*said.values())

        def ended(name: str) -> str:
            if name in known or not name.startswith(self._name):
                return name
            guessed = self._name if stands_alone else name[: len(self._name) + 2]
            longer = (name[:end] for end in range(len(name), len(self._name), -1))
            return next((each for each in longer if each in known), guessed)

        return {unit: list(map(ended, names)) for unit, names in said.items()}
