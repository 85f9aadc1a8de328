"""An exported report as the example that a template is derived from."""

import pytest

from citewell import v1 as pb
from citewell._reports.outline import parse_outline
from citewell.errors import InvalidArgument
from citewell.services.reporting.templates import draft_template
from citewell.services.search.readers.structure import read_structure
from tests.exports.test_through_the_gateway import export
from tests.support.suite import suite_in_process

NOTES = "# Lanterns\n\n## Sizing\n\nA lantern holds at most 5,000 messages.\n\n## Closing\n\nAlways close a lantern.\n"
FORMATS = {"MARKDOWN": "a.md", "HTML": "a.html", "DOCX": "a.docx", "PDF": "a.pdf"}


def derived(name, content):
    return draft_template(read_structure(name, content).structure, is_template=False).text()


def headings(template):
    return [section.heading for section in parse_outline(template)]


@pytest.mark.slow
async def test_the_sections_that_every_report_gets_do_not_come_twice(tmp_path):
    (docs := tmp_path / "lanterns.md").write_text(NOTES)
    async with suite_in_process() as gateway:

        async def ask(**fields):
            return (await gateway.ask("What is a lantern?", docs=docs, **fields)).run

        for language, own in (("en", ["Sizing", "Closing"]), ("zh", ["容量", "关闭"])):
            first = await ask(report_template="".join(f"# {heading}\n" for heading in own), language=language)
            for kind, name in FORMATS.items():
                template = derived(name, await export(gateway, first.id, kind))
                assert headings(template) == own, name
            second = await ask(report_template=template, language=language)
            assert [s.heading for s in second.report.sections] == [s.heading for s in first.report.sections]

        academic = await ask(report_template="# Sizing\n# Closing", report_format=pb.REPORT_FORMAT_ACADEMIC)
        assert headings(derived("a.md", academic.report.markdown.encode())) == ["Abstract", "Sizing", "Closing"]
        short = (await gateway.ask("How many messages does a lantern hold?", docs=docs, mode=pb.MODE_ANSWER)).run
        with pytest.raises(InvalidArgument, match="adds by itself"):
            derived("a.md", short.report.markdown.encode())


@pytest.mark.parametrize(
    ("own", "kept"),
    [
        (["Confidence", "Quotes"], ["Confidence", "Quotes"]),
        (["Answer", "Sales", "Method", "Limits and open questions", "Confidence", "Quotes"], ["Sales", "Method"]),
        (["回答", "销量", "局限与未决问题", "置信度", "参考来源"], ["销量"]),
    ],
)
def test_those_headings_are_left_out_only_of_a_report_of_our_own(own, kept):
    example = "# Review\n\n" + "".join(
        f"## {heading}\n\nThe mill made more paper than before, and sold it all.\n\n" for heading in own
    )
    assert headings(derived("a.md", example.encode())) == kept
