"""Refines through gRPC, and holds every version to what all must keep."""

import re

from citewell import v1 as pb
from citewell._text.phrases import Phrases
from citewell.services.reporting.document import markdown
from tests.reports.conftest import QUEUES
from tests.support.suite import Result

QUESTION = "What are the best practices for lanterns?"
LANTERNS = QUEUES.replace(
    "See the next chapter for details.",
    "See the next chapter for details.\n\nEach message takes 2 KB of memory until a reader confirms it.",
)
CANTEEN = "# Canteen\n\nThe canteen opens at eight on weekdays. Soup is served on Mondays.\n"


def write_docs(folder, **texts):
    folder.mkdir(exist_ok=True)
    for name, text in (texts or {"lanterns": LANTERNS, "canteen": CANTEEN}).items():
        (folder / f"{name}.md").write_text(text, "utf-8")
    return folder


def request_for(run, action, *sentences, **fields):
    request = pb.RefineRequest(run_id=run.id, action=f"REFINE_ACTION_{action}", **fields)
    request.selection.sentence_ids.extend(sentence.id for sentence in sentences)
    return request


async def refine(gateway, run, action, *sentences, **fields):
    return await ended(gateway, gateway.stub.Refine(request_for(run, action, *sentences, **fields)))


async def ended(gateway, stream):
    events = [response.event async for response in stream]
    result = Result(await gateway.get(events[0].run_id), events)
    if result.run.state == pb.RUN_STATE_SUCCEEDED:
        report = result.run.report
        assert events[-1].finished.report_version == report.version
        assert_sound(report)
        for citation in report.citations:
            assert (await gateway.snapshot(citation.source_id))[citation.start : citation.end] == citation.quote != ""
        for event in result.of_kind(pb.EVENT_KIND_ANSWER):
            assert event.text.strip() in report.markdown
            assert not event.answer.HasField("sentence") or event.answer.sentence in report.sentences
    return result


async def without(gateway, run, words):
    """The run, once an edit has taken out the paragraph with these words: its sources then have more to give."""
    edited = re.sub(rf"\n\n.*{words}.*", "", run.report.markdown)
    assert words not in (await refine(gateway, run, "SYNC", markdown=edited)).run.report.markdown
    return await gateway.get(run.id)


def saying(report, words):
    (sentence,) = (sentence for sentence in report.sentences if words in sentence.text)
    return sentence


def shown(report, sentence):
    return report.markdown[sentence.markdown_start : sentence.markdown_end]


def assert_sound(report):
    say, citations = Phrases(report.language), {citation.id: citation for citation in report.citations}
    numbers = {source.id: source.reference_number for source in report.sources}
    ids = [sentence.id for sentence in report.sentences]
    assert [id_ for section in report.sections for id_ in section.sentence_ids] == ids == list(dict.fromkeys(ids))
    assert list(dict.fromkeys(id_ for s in report.sentences for id_ in s.citation_ids)) == list(citations)
    end = 0
    for index, sentence in enumerate(report.sentences):
        assert end < sentence.markdown_start + 1 <= sentence.markdown_end and set(sentence.premise_ids) <= {
            *ids[:index]
        }
        end = sentence.markdown_end
        cited = [(numbers[citations[id_].source_id], citations[id_].page) for id_ in sentence.citation_ids]
        forms = [markdown.sentence_text(sentence, markdown.marks(cited, say), say)]
        if sentence.layout == pb.LAYOUT_CODE:
            forms.append(markdown.sentence_text(sentence, "", say))
        assert shown(report, sentence) in (*forms, f"#{forms[0]}")
        assert bool(cited) == (sentence.check.verdict == pb.VERDICT_SUPPORTED)
    listed = re.findall(r"(?m)^\[(\d+)\] ", report.markdown[end:])
    assert [int(n) for n in listed] == sorted(numbers[id_] for id_ in {c.source_id for c in report.citations})
    assert sorted(filter(None, numbers.values())) == [int(n) for n in listed]
    has_inference = any(sentence.kind == pb.SENTENCE_KIND_INFERENCE for sentence in report.sentences)
    assert (say("reference.inference") in report.markdown[end:]) == has_inference
    assert report.markdown.count("```mermaid\n") == len(report.charts)
    assert all({c.after_sentence_id, *(p.sentence_id for p in c.points)} <= set(ids) for c in report.charts)
