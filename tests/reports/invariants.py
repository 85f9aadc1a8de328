"""What holds for every report, whoever wrote it."""

import hashlib
import re

from markdown_it import MarkdownIt

from citewell import v1 as pb


async def assert_checkable(gateway, result):
    assert result.run.state == pb.RUN_STATE_SUCCEEDED, result.run.error
    report = result.run.report
    assert result.streamed_text == report.markdown
    sources = {source.id: source for source in report.sources}
    for citation in report.citations:
        snapshot = await gateway.snapshot(citation.source_id)
        assert citation.quote == snapshot[citation.start : citation.end] != ""
        assert hashlib.sha256(snapshot.encode()).hexdigest() == sources[citation.source_id].snapshot_id
    citations = {citation.id for citation in report.citations}
    earlier = set()
    for sentence in report.sentences:
        assert set(sentence.citation_ids) <= citations and set(sentence.premise_ids) <= earlier
        connects = sentence.kind == pb.SENTENCE_KIND_CONNECTIVE
        assert bool(sentence.citation_ids) != connects
        assert sentence.check.verdict == (pb.VERDICT_NO_CLAIM if connects else pb.VERDICT_SUPPORTED)
        earlier.add(sentence.id)
    _assert_marks_resolve(report)
    _assert_text_stays_text(report)


def _assert_marks_resolve(report):
    numbers = sorted(source.reference_number for source in report.sources if source.reference_number)
    assert numbers == list(range(1, len(numbers) + 1))
    assert [int(number) for number in re.findall(r"(?m)^\[(\d+)\] .* \S+$", report.markdown)] == numbers
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1$|(?<![`\\])(`{1,2})[^`\n].*?\2", "", report.markdown)
    assert {int(number) for number in re.findall(r"\[(\d+)\]", prose)} == set(numbers)


def _assert_text_stays_text(report):
    tokens = MarkdownIt("commonmark").enable("table").parse(report.markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_block", "html_inline", "image", "link_open"} & {token.type for token in (*tokens, *inline)}
