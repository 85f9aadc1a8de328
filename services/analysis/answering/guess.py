"""A guess at the short answer, and the reply that is made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb
from citewell._text import prose
from citewell._text.common_words import COMMON_TERMS
from citewell._text.terms import terms

from ..findings import make_finding
from ..units import Unit
from .case import Case, Clue
from .chains import Chain
from .disputes import other_voices
from .links import Links

_MOST_SENTENCES = 3
# The share of the question that a further sentence must add to be quoted.
_WORTH_QUOTING = 0.12
_MOST_MISSING_WORDS = _MOST_RIVALS = 6


@dataclass
class Guess:
    text: str = ""
    chain: Chain = ()
    # The sentences that the text was taken from or decided by.
    grounds: Sequence[Unit] = ()
    # Those that its method measures; the rest are the same for every method.
    signals: pb.AnswerSignals = field(default_factory=pb.AnswerSignals)
    # Whether the text is a whole sentence or row, for want of one value.
    whole: bool = False
    # The things that the question does not tell apart, if that is why there is no text.
    rivals: Sequence[str] = ()
    # Rows of other sources that have another value in the same place.
    contradicting: Sequence[pb.Quote] = ()


def sentences_to_quote(case: Case, guess: Guess) -> dict[Clue, list[Unit]]:
    """Of each link: the answer's own sentence, those that name another link, and those that add to the question."""
    question, quoted = case.question, {}
    for clue in guess.chain:
        units = clue.reading.units
        chosen = [unit for unit in units if unit in guess.grounds]
        for other in guess.chain if guess.signals.method != pb.ANSWER_METHOD_TABLE else ():
            named, title = other.named_in(clue.wording)
            if named >= 0.5 and not clue.label_terms.issuperset(title):
                naming = max(units, key=lambda u: (len(u.terms.intersection(title)), question.share(u.terms)))
                chosen += [] if any(unit.terms.issuperset(title) for unit in chosen) else [naming]
        while len(chosen) < _MOST_SENTENCES and guess.signals.method != pb.ANSWER_METHOD_TABLE:
            said = clue.label_terms.union(*(unit.terms for unit in chosen))
            gains = {unit: question.share(unit.terms - said) for unit in units}
            best = max(gains, key=gains.__getitem__)
            if chosen and gains[best] < _WORTH_QUOTING:
                break
            chosen.append(best)
        quoted[clue] = _with_antecedent(units, chosen)
    return quoted


def short_answer(case: Case, links: Links, guess: Guess, quoted: dict[Clue, list[Unit]]) -> pb.ShortAnswer:
    answer = pb.ShortAnswer(text=guess.text, whole=guess.whole, signals=_signals(case, links, quoted))
    answer.signals.MergeFrom(guess.signals)
    if guess.rivals:
        names = [case.say("mark.quoted", text=name[:80]) for name in dict.fromkeys(guess.rivals)]
        answer.ambiguous = True
        answer.gaps.append(case.say("answer.several", names=case.say.listed(names[:_MOST_RIVALS])))
    for position, (clue, units) in enumerate(quoted.items()):
        agreeing, contradicting = other_voices(case, clue, [unit for unit in units if unit in guess.grounds])
        finding = make_finding(
            pb.SubQuestion(),
            [(clue.reading, unit) for unit in units],
            case.sources,
            relevance=max(0.0, answer.signals.coverage - 0.01 * position),
            agreeing=agreeing,
            contradicting=[*contradicting, *guess.contradicting],
        )
        answer.chain.append(finding)
    return answer


def gaps_in(case: Case, chain: Chain) -> list[str]:
    """Names the asker's telling words that the chain lacks."""
    missing = case.question.words_beyond(COMMON_TERMS.union(*(clue.terms for clue in chain)))
    quoted = [case.say("mark.quoted", text=word[:40]) for word in missing[:_MOST_MISSING_WORDS]]
    return [case.say("answer.missing", words=case.say.listed(quoted))] if quoted else []


def source_order(chain: Sequence[Clue], ranked: Sequence[Clue], answer: pb.ShortAnswer) -> list[str]:
    voices = [quote.source_id for link in answer.chain for quote in (*link.contradicting, *link.agreeing)]
    return list(dict.fromkeys([*(clue.source.id for clue in (*chain, *ranked)), *voices]))


def _with_antecedent(units: list[Unit], chosen: list[Unit]) -> list[Unit]:
    """In reading order, after the passage's opening if they begin with a "he" or an "it"."""
    ordered = [unit for unit in units if unit in chosen]
    needs_opening = ordered[0] is not units[0] and prose.points_to_topic(ordered[0].text) and units[0].is_prose
    return [units[0], *ordered] if needs_opening else ordered


def _signals(case: Case, links: Links, quoted: dict[Clue, list[Unit]]) -> pb.AnswerSignals:
    question, chain = case.question, list(quoted)
    signals = pb.AnswerSignals(type=question.type, links=len(chain), names=len(question.names))
    signals.names_missing = sum(not any(clue.holds(name.terms) for clue in chain) for name in question.names)
    if not chain:
        return signals
    signals.coverage = question.share({term for clue in chain for term in clue.terms})
    said = {term for clue, units in quoted.items() for unit in units for term in unit.terms | clue.label_terms}
    signals.quoted_coverage = question.share(said)
    titled = [any(clue.label_terms.issuperset(name.terms) for clue in chain) for name in question.names]
    signals.names_titled = sum(titled) / len(titled) if titled else max(links.named[clue][0] for clue in chain)
    signals.connection = min(_connection(links, clue, chain) for clue in chain)
    outside = max((clue.search_score for clue in case.clues if clue not in quoted), default=0)
    signals.search_lead = max(clue.search_score for clue in chain) - outside
    return signals


def _connection(links: Links, clue: Clue, chain: Sequence[Clue]) -> float:
    ties = [links.tie(other, clue) for other in chain if other is not clue]
    return max([links.named[clue][0], *(max(tie.led_to, tie.leads_back, 0.5 * tie.shared_name) for tie in ties)])


def repeats_the_question(case: Case, text: str) -> bool:
    said = set(terms(text, parts=False))
    return said <= case.question.wording.terms and not case.question.has_alternatives
