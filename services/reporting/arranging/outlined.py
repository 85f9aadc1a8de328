"""Lays out the body of a report whose outline the caller gave: every section, in order, under its own heading."""

from collections import deque
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.layers import leaves
from citewell._text.common_words import COMMON_TERMS
from citewell._text.grounding import evidence_text
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words, terms

from ..section_kinds import FRAMING, kind_of
from ..selection import QUOTED_WORDS_PER_WRITTEN, Said, across_sections, in_reading_order, length, within_words
from .comparison import compared
from .tables import with_tables_joined

_CORE_WEIGHT = 1.6
_FEWEST_WORDS = 70
_MOST_TO_OPEN, _MOST_MAIN_POINTS = 2, 3
_NEAR_THE_BEST = 0.9
_MOST_TO_INTRODUCE = 3
_ENOUGH_WITHOUT_THE_LEAD = 2
_SUMMING_UP_WORDS = 150


class OutlinedBody:
    """`findings` may repeat each other: a point goes to the section whose heading asks for it most exactly."""

    def __init__(
        self, plan: pb.Plan, findings: Sequence[pb.Finding], words: int, opening_words: int, *, extractive: bool
    ) -> None:
        """With no `opening_words`, nothing is set aside to open the report with."""
        self._plan, self._extractive, self._say = plan, extractive, Phrases(plan.language)
        self._parts = {part.id: part for part in plan.sub_questions}
        if extractive:
            by_part = ([finding for finding in findings if finding.sub_question_id == id_] for id_ in self._parts)
            findings = [finding for own in by_part for finding in with_tables_joined(own)]
        self._findings = sorted(findings, key=lambda finding: -finding.relevance)
        # A heading such as "Support" is too common a word to be a topic, unless a source has it as a heading too.
        self._namesakes = {
            id_: found
            for section in plan.outline
            for id_ in section.sub_question_ids
            if not (kind_of(section.heading) or self._topic(self._parts.get(id_)))
            and (found := [f for f in self._findings if f.sub_question_id == id_ and _is_under(f, section.heading)])
        }
        # The reference list is always there, and last.
        outline = [s for s in plan.outline if kind_of(s.heading) != "references" or s not in leaves(plan.outline)]
        top = [section for section in outline if not section.parent_id]
        # A lone heading above all the others is the title.
        self.root = top[0] if len(top) == 1 < len(outline) else None
        self._outline = [section for section in outline if section is not self.root]
        first = next(iter(self._outline), None)
        is_opening = first is not None and kind_of(first.heading) == "summary" and first in leaves(outline)
        self.opening = first if is_opening else None
        self.briefs = [self._brief(section) for section in self._outline if section is not self.opening]
        self._said = Said()
        self.lead: list[pb.Finding] = []
        self._share_out(words, opening_words)
        self._sum_up(opening_words)

    def _brief(self, section: pb.OutlineSection) -> pb.SectionBrief:
        is_leaf = all(other.parent_id != section.id for other in self._outline)
        questions = " ".join(self._parts[i].question for i in section.sub_question_ids if i in self._parts)
        return pb.SectionBrief(
            id=section.id,
            heading=section.heading,
            role=pb.SECTION_ROLE_BODY,
            purpose=section.purpose or questions,
            parent_id="" if self.root else section.parent_id,
            note_if_empty=self._say("template.nothing") if is_leaf else "",
        )

    def _share_out(self, words: int, opening_words: int) -> None:
        sections = {section.id: section for section in self._outline}
        wanting = [(b, found) for b in self.briefs if (found := self._candidates(sections[b.id]))]
        wanting = [(b, found) for b, found in wanting if not _sums_up(b)] or wanting
        weights = {brief.id: self._weight(sections[brief.id]) for brief, _ in wanting}
        shares = {id_: max(_FEWEST_WORDS, words * weight / sum(weights.values())) for id_, weight in weights.items()}
        room = {id_: share * (1 if self._extractive else QUOTED_WORDS_PER_WRITTEN) for id_, share in shares.items()}
        exactness = {brief.id: self._exactness_of(sections[brief.id]) for brief, _ in wanting}
        wanting.sort(key=lambda pair: (-exactness[pair[0].id], -pair[1][0].relevance))
        if self._extractive and opening_words:
            self.lead = self._general(opening_words, is_shared=0 in exactness.values())
        # The sections take turns, so that each has its best before any has its second best.
        turns = deque((brief, iter(found)) for brief, found in wanting)
        while turns:
            brief, offers = turns.popleft()
            fitting = (offer for offer in offers if not brief.findings or length(offer) <= room[brief.id])
            if finding := next((offer for offer in fitting if self._said.take(offer, whole=self._extractive)), None):
                brief.findings.append(finding)
                room[brief.id] -= length(finding)
                turns.append((brief, offers))
        for brief, found in wanting:
            # Saying it again is better than saying that the sources have nothing.
            chosen = [_copy(finding) for finding in brief.findings] or found[:1]
            del brief.findings[:]
            brief.findings.extend(in_reading_order(chosen) if self._extractive else chosen)
            quoted = sum(count_words(quote.text) for finding in chosen for quote in finding.quotes)
            brief.notes.extend(compared(found, self._say) if self._extractive else [])
            brief.target_words = quoted if self._extractive else round(min(shares[brief.id], quoted))

    def _sum_up(self, opening_words: int) -> None:
        """A writer sums up from all the sections' findings. Quotes can only repeat the main ones."""
        filled = [brief for brief in self.briefs if brief.findings]
        if opening_words and not self._extractive:
            own = pb.SectionBrief(findings=self._candidates(self.opening) if self.opening else [])
            self.lead = list({finding.id: finding for finding in across_sections([own, *filled])}.values())
        elif opening_words and not self.lead:
            self.lead = list(map(_copy, within_words(self._main_points(filled), opening_words)))
            for brief in filled:
                rest = [_copy(finding) for finding in brief.findings if finding not in self.lead]
                if len(rest) >= _ENOUGH_WITHOUT_THE_LEAD:
                    del brief.findings[:]
                    brief.findings.extend(rest)
        for brief in self.briefs:
            if _sums_up(brief) and filled and not brief.findings:
                brief.target_words = _SUMMING_UP_WORDS
                brief.findings.extend(self._main_points(filled) if self._extractive else across_sections(filled))
                brief.notes.extend([pb.Draft(text=self._say("template.repeats"))] if self._extractive else [])

    def _general(self, words: int, *, is_shared: bool) -> list[pb.Finding]:
        """The best of what speaks of the subject as a whole. If a section does so too, it is left something."""
        said = Said()
        # What a section needs for its own topic is left to it.
        for part in filter(self._exactness, self._parts.values()):
            for finding in [finding for finding in self._findings if finding.sub_question_id == part.id][:1]:
                said.take(finding, whole=True)
        general = [f for f in self._findings if not self._exactness(self._parts.get(f.sub_question_id))]
        fresh = [finding for finding in general if _is_prose(finding) and said.take(finding, whole=True)]
        strong = [finding for finding in fresh if finding.relevance >= _NEAR_THE_BEST * fresh[0].relevance]
        chosen = fresh[: len(fresh) > 1] if is_shared else within_words(strong, words)[:_MOST_TO_OPEN]
        return in_reading_order([finding for finding in chosen if self._said.take(finding, whole=True)])

    def _main_points(self, filled: Sequence[pb.SectionBrief]) -> list[pb.Finding]:
        """The best point of each of the main sections, short and in prose if it has such a one."""
        weights = {section.id: (self._weight(section), self._exactness_of(section)) for section in self._outline}
        main = sorted(filled, key=lambda brief: weights[brief.id], reverse=True)[:_MOST_MAIN_POINTS]
        best = [max(brief.findings, key=self._worth_as_a_main_point) for brief in main]
        best = list(filter(_is_prose, best)) or best[:1]
        said = Said()
        return [finding for finding in best if said.take(finding, whole=True)]

    def _worth_as_a_main_point(self, finding: pb.Finding) -> tuple[bool, bool, bool, float]:
        return _is_prose(finding), finding not in self.lead, length(finding) <= _FEWEST_WORDS, finding.relevance

    def _candidates(self, section: pb.OutlineSection) -> list[pb.Finding]:
        found = [finding for finding in self._findings if finding.sub_question_id in section.sub_question_ids]
        if not self._extractive:
            return found
        if namesakes := [each for id_ in section.sub_question_ids for each in self._namesakes.get(id_, ())]:
            return namesakes
        if self._exactness_of(section) or kind_of(section.heading) not in FRAMING:
            return [finding for finding in found if self._is_on_topic(finding)]
        # Any passage on the subject matches such a heading, and only the best few introduce it.
        return ([finding for finding in found if _is_prose(finding)] or found)[:_MOST_TO_INTRODUCE]

    def _is_on_topic(self, finding: pb.Finding) -> bool:
        """Picked by words, a passage may match a long subject well and the section's own topic not at all."""
        topic = self._topic(self._parts.get(finding.sub_question_id))
        held = topic.intersection(terms(evidence_text(finding.quotes)))
        return 2 * len(held) >= min(len(topic), 4)

    def _topic(self, part: pb.SubQuestion | None) -> set[str]:
        keywords = " ".join(part.keywords[:1]) if part else ""
        return set(terms(keywords)) - set(terms(self._plan.subject)) - COMMON_TERMS

    def _exactness(self, part: pb.SubQuestion | None) -> int:
        """2 for a topic of its own, 1 for a side of the subject, 0 for the subject as a whole."""
        if self._topic(part) or (part and part.id in self._namesakes):
            return 2
        return int(part is not None and part.angle > pb.ANGLE_DEFINITION)

    def _exactness_of(self, section: pb.OutlineSection) -> int:
        return max((self._exactness(self._parts.get(id_)) for id_ in section.sub_question_ids), default=0)

    def _weight(self, section: pb.OutlineSection) -> float:
        is_core = section.core or any(other.core and other.id == section.parent_id for other in self._outline)
        return _CORE_WEIGHT if is_core else 1


def _sums_up(brief: pb.SectionBrief) -> bool:
    return bool(brief.note_if_empty) and kind_of(brief.heading) in ("summary", "conclusion")


def _is_under(finding: pb.Finding, heading: str) -> bool:
    return any(terms(above) == terms(heading) for quote in finding.quotes[:1] for above in quote.context[1:])


def _is_prose(finding: pb.Finding) -> bool:
    return all(quote.kind not in (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TABLE) for quote in finding.quotes)


def _copy(finding: pb.Finding) -> pb.Finding:
    return pb.Finding.FromString(finding.SerializeToString())
