"""What the held evidence says about a selection, beyond what the report has."""

from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest

from citewell import v1 as pb
from citewell._text.grounding import evidence_text
from citewell._text.markup import quote_text
from citewell._text.prose import is_about_the_page, is_sentence, is_version_note
from citewell._text.sentences import leads_in

from .held import Held, Likeness, Said, sentences_of

_MOST_FINDINGS = 20
_LEAST_LIKENESS, _LEAST_LIKENESS_TO_A_WISH = 0.25, 0.4
_MERELY_ALIKE = 0.25
_LED_TO = (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_LIST_ITEM)


async def further_findings(held: Held, said: Said, selection: Sequence[pb.Draft], wish: str) -> list[pb.Finding]:
    """The best first: what the wish names, and what stands under the same headings; then what is merely alike.

    Those last have a low relevance: it takes a language model to tell whether they belong.
    """
    quotes = [quote for draft in selection for quote in draft.quotes if quote.kind != pb.BLOCK_KIND_TERM]
    topics: dict[tuple[str, ...], int] = {}
    for quote in quotes:
        topics.setdefault(next(map(_topic, held.around([quote])), ()), quote.start)
    passages = sorted((passage for passage in held.passages if _topic(passage) in topics), key=lambda p: p.start)
    by_topic: dict[tuple[str, ...], list[pb.Finding]] = {topic: [] for topic in topics}
    for passage, blocks in zip(passages, await held.blocks(passages), strict=True):
        by_topic[_topic(passage)] += _paragraphs(passage, blocks, said)
    for topic, findings in by_topic.items():
        # How the source goes on says more than how it led up to the quote.
        by_topic[topic] = [finding for finding in findings if finding.quotes[-1].end > topics[topic]] or findings
    near = [finding for turn in zip_longest(*by_topic.values()) for finding in turn if finding]
    pool = [*near, *held.findings]
    likeness = Likeness(evidence_text(finding.quotes) for finding in pool)
    text = " ".join(draft.text for draft in selection if draft.layout != pb.LAYOUT_CODE)
    wished = [_rated(pool[index], 1) for index in likeness.best(wish, len(pool), _LEAST_LIKENESS_TO_A_WISH)]
    alike = [_rated(pool[index], _MERELY_ALIKE) for index in likeness.best(text, len(pool), _LEAST_LIKENESS)]
    return said.take_new([*wished, *near, *alike], _MOST_FINDINGS)


def _topic(passage: pb.Passage) -> tuple[str, ...]:
    return passage.source_id, *passage.headings, passage.term.text


def _rated(finding: pb.Finding, relevance: float) -> pb.Finding:
    copy = pb.Finding()
    copy.CopyFrom(finding)
    copy.relevance = relevance
    return copy


def _paragraphs(passage: pb.Passage, blocks: Sequence[pb.Quote], said: Said) -> Iterator[pb.Finding]:
    """A finding for each paragraph, from where the report leaves off, with the code or list that it leads to."""
    for index, block in enumerate(blocks):
        if block.kind not in (pb.BLOCK_KIND_PARAGRAPH, pb.BLOCK_KIND_NOTE):
            continue
        unsaid = list(takewhile(lambda quote: not said.holds(quote), reversed(list(sentences_of(block)))))[::-1]
        own = list(takewhile(lambda quote: _worth_quoting(quote_text(quote)), unsaid))
        if own and leads_in(quote_text(own[-1])):
            led_to = list(takewhile(lambda later: later.kind in _LED_TO, blocks[index + 1 :]))
            own = [*own, *(quote for later in led_to for quote in sentences_of(later))] if led_to else own[:-1]
        if own and not own[0].text[0].islower():
            term = [passage.term] if passage.term.text else []
            yield pb.Finding(quotes=[*term, *own], topic="".join(passage.headings[-1:]), relevance=1)


def _worth_quoting(text: str) -> bool:
    return is_sentence(text) and not is_about_the_page(text) and not is_version_note(text)
