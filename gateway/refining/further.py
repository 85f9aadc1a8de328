"""What the held evidence says about a selection, beyond what the report has."""

from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest

from citewell import v1 as pb
from citewell.text.grounding import evidence_text
from citewell.text.markup import quote_text
from citewell.text.prose import is_about_the_page, is_sentence, is_version_note
from citewell.text.sentences import leads_in

from .held import Held, Likeness, Said, sentences_of

_MOST_FINDINGS = 20
_LEAST_LIKENESS, _LEAST_LIKENESS_TO_A_WISH = 0.25, 0.4
_LED_TO = (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_LIST_ITEM)


async def further_findings(held: Held, said: Said, selection: Sequence[pb.Draft], wish: str) -> list[pb.Finding]:
    """The best first: what the wish names, how the quoted passages go on, and unused findings in like words."""
    quotes = [quote for draft in selection for quote in draft.quotes if quote.kind != pb.BLOCK_KIND_TERM]
    passages = held.around(quotes)
    sequels = [
        list(_sequel(passage, blocks, quotes, said))
        for passage, blocks in zip(passages, await held.blocks(passages), strict=True)
    ]
    near = [finding for turn in zip_longest(*sequels) for finding in turn if finding]
    pool = [*near, *held.findings]
    likeness = Likeness(evidence_text(finding.quotes) for finding in pool)
    text = " ".join(draft.text for draft in selection if draft.layout != pb.LAYOUT_CODE)
    wished = [pool[index] for index in likeness.best(wish, len(pool), _LEAST_LIKENESS_TO_A_WISH)]
    alike = [pool[index] for index in likeness.best(text, len(pool), _LEAST_LIKENESS)]
    return said.take_new([*wished, *near, *alike], _MOST_FINDINGS)


def _sequel(
    passage: pb.Passage, blocks: Sequence[pb.Quote], quotes: Sequence[pb.Quote], said: Said
) -> Iterator[pb.Finding]:
    """The passage from its first quoted paragraph on: a finding for each paragraph, with what that leads to."""
    first = min(q.start for q in quotes if q.source_id == passage.source_id and passage.start <= q.start < passage.end)
    for index, block in enumerate(blocks):
        if block.end <= first or block.kind not in (pb.BLOCK_KIND_PARAGRAPH, pb.BLOCK_KIND_NOTE):
            continue
        unsaid = list(takewhile(lambda quote: not said.holds(quote), reversed(list(sentences_of(block)))))[::-1]
        own = [quote for quote in unsaid if _worth_quoting(quote_text(quote))]
        if own and leads_in(quote_text(own[-1])):
            led_to = list(takewhile(lambda later: later.kind in _LED_TO, blocks[index + 1 :]))
            own = [*own, *(quote for later in led_to for quote in sentences_of(later))] if led_to else own[:-1]
        if own:
            term = [passage.term] if passage.term.text else []
            yield pb.Finding(quotes=[*term, *own], topic="".join(passage.headings[-1:]))


def _worth_quoting(text: str) -> bool:
    return is_sentence(text) and not is_about_the_page(text) and not is_version_note(text)
