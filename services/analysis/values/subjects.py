"""Keeps what the sources say of Alder Textiles out of an answer on Alder Motors."""

from collections.abc import Sequence

from citewell._text import prose
from citewell._text.entities import name_key, names_like, opening_name
from citewell._text.lexicons import pattern
from citewell._text.terms import is_unspaced, terms

from ..brief import Brief
from ..findings import Picked
from ..units import Reading, Unit, spells, words_of
from .names import find_names
from .question import Form, Question


class Subjects:
    """Which thing each sentence or row is about: the subject, one with a like name, or a stranger.

    The subject is the caller's. Without one it is the question's only name, and only sentences that hold all the rest
    of the question count, since any two people may share a surname.
    """

    def __init__(self, subject: str, questions: Sequence[Question], brief: Brief) -> None:
        # The sources that showed a row to belong may call it by another name.
        self._vouching = {quote.source_id for finding in brief.given for quote in finding.quotes}
        first, self._is_given = questions[0], bool(subject)
        self._name = subject or (first.names[0].text if len(first.names) == len(questions) == 1 and first.asked else "")
        self._key = name_key(self._name)
        self._asked = {term for each in questions for term in each.wording.terms} - set(terms(self._name))
        self._wants_a_figure = first.form in (Form.NUMBER, Form.YEAR, Form.DATE)
        self._strangers: set[str] = set()
        about = self._read(brief.readings) if self._key else {}
        is_known = self._key in map(name_key, about.values())
        self._about = {unit: name for unit, name in about.items() if subject or first.asked <= unit.terms}
        names = {name_key(name): name for name in reversed(self._about.values())}
        fuller = {key: name for key, name in names.items() if set(self._key) < set(key)}
        # The things that the name may stand for, if there are several and none has just that name.
        self.rivals = sorted(fuller.values()) if len(fuller) > 1 and self._key not in names else []
        is_whole = self._key in names or (is_known and len(self._key) > 1)
        meant = next(iter(fuller)) if len(fuller) == 1 and not is_whole else self._key
        self.own = {unit: name for unit, name in self._about.items() if name_key(name) == meant}
        others = {unit: name for unit, name in self._about.items() if unit not in self.own}
        if subject:
            self.others = {unit for unit, name in others.items() if name not in self._strangers}
        else:
            # "William Clinton" may be the Bill Clinton of a question.
            self.others = {unit for unit, name in others.items() if is_known and name_key(name)[-1:] != self._key[-1:]}

    def may_tell(self, unit: Unit) -> bool:
        """Whether a sentence stands where the subject is spoken of."""
        if self._is_given and not self.own and unit not in self.others:
            # A subject that describes, as "the Pro plan" does, is known by its names, or else by all its words.
            wanted = {term for name in find_names(f"of {self._name}") for term in name.terms} or set(terms(self._name))
            return wanted <= unit.terms.union(terms(" ".join(unit.quote.context)))
        return not self._is_given or (unit in self._about and unit not in self.others)

    def is_its_own(self, picked: Sequence[Picked], value: str, *, sure: bool = True) -> bool:
        """A stranger's sentence counts only if the stranger is the value, or the subject's own sentence names them.

        A reader that is `sure` can tell for itself whether "Headcount is 50" is about a firm called Headcount.
        """
        if not self._is_given:
            return True
        told = " ".join([value, *(unit.text for _, unit in picked if unit in self.own)])
        strangers = {self._about.get(unit, "") for _, unit in picked} & self._strangers
        names = (name for name in strangers if len(words_of(name)) > 1 or not sure)
        sources = {unit.quote.source_id for unit in self.own}
        is_near = not sources or any(reading.source.id in sources | self._vouching for reading, _ in picked)
        return is_near and all(spells(told, name) or spells(name, value) for name in names)

    def _read(self, readings: Sequence[Reading]) -> dict[Unit, str]:
        said = {unit: self._names_in(unit) for reading in readings for unit in reading.units}
        headed = {reading: self._heading(reading) for reading in readings if reading.units}
        if is_unspaced(self._key[0]):
            said = self._with_known_ends(said, set(headed.values()))
        used = {name_key(name) for names in said.values() for name in names}
        about: dict[Unit, str] = {}
        for reading, heading in headed.items():
            # "Alder Motors Annual Report" names no other firm, if only the shorter name is ever used.
            if self._key in used and name_key(heading) not in used and set(self._key) < set(name_key(heading)):
                heading = self._name
            if heading or any(said[unit] for unit in reading.units):
                about |= self._follow(reading, heading, said)
        return about

    def _follow(self, reading: Reading, heading: str, said: dict[Unit, list[str]]) -> dict[Unit, str]:
        """A sentence that names nobody goes on about whoever was named last."""
        units, about = reading.units, {}
        # A page may open with its subject's name in full: "Bill Clinton", then "William Jefferson Clinton is…".
        opening = said[units[0]][:1] if heading and not reading.passage.position and not units[0].row else []
        aliases = [name for name in opening if name_key(name)[-1:] == name_key(heading)[-1:]]
        latest, block = heading, 0
        for unit in units:
            latest = heading if unit.row or (heading and unit.block != block) else latest
            names, block = [heading if name in aliases else name for name in said[unit]], unit.block
            if latest and prose.points_to_topic(unit.text):
                about[unit] = latest
            elif stranger := self._stranger(reading, unit, heading, names):
                about[unit] = stranger
                self._strangers.add(stranger)
                latest = latest if heading or (" " not in stranger and not names) else stranger
            elif latest := self._choice(unit, names, latest, heading) if names else latest:
                about[unit] = latest
        return about

    def _choice(self, unit: Unit, names: list[str], latest: str, heading: str) -> str:
        name = next((name for name in names if name_key(name) == self._key), names[0])
        key = name_key(name)
        # A short form stands for the name that was last given in full.
        is_short = set(key) < set(self._key) or (len(key) == 1 and not unit.row)
        if is_short and set(key) <= set(name_key(latest)):
            return latest
        if set(key) < set(self._key):
            return ""
        return heading if is_unspaced(key[0]) and key == self._key and heading and not unit.row else name

    def _stranger(self, reading: Reading, unit: Unit, heading: str, names: list[str]) -> str:
        """The other thing that a sentence turns to: "Alder Motors makes vans. Birch Foods has 50 employees."."""
        unheaded = self._is_given and not heading
        name = opening_name(unit.text, self._asked) if unit.is_prose else ""
        if names:
            # On Birch's own page, "Birch supplies Alder" is about Birch.
            return name if unheaded and name not in names and spells(reading.topic, name) else ""
        if not unit.is_prose or pattern("subjects.refers_back").search(unit.text):
            return ""
        if is_unspaced(self._key[0]):
            return unit.text[:4] if unheaded and self._asked.isdisjoint(terms(unit.text[:3])) else ""
        return name if unheaded or (" " in name and (self._is_given or self._wants_a_figure)) else ""

    def _names_in(self, unit: Unit) -> list[str]:
        texts = unit.row.cells if unit.row else [unit.text] if unit.is_prose else []
        return [name for text in texts for name in names_like(self._name, text, self._asked)]

    def _heading(self, reading: Reading) -> str:
        labels = [reading.topic, *reversed(reading.headings), reading.title]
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
