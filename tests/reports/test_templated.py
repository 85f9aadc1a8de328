"""Reports that follow a template."""

import base64
import re

import pytest

from citewell import v1 as pb
from tests.support.model_replies import all_stated
from tests.support.scripted_model import ScriptedModel

TEMPLATE = """\
# Executive summary
# Operation (core)
## Closing
## Sizing
# <script>Trademark disputes of 1871</script>
# Conclusion
# References
"""
NOTHING = "The sources that were searched give nothing for this section."


def headings(report):
    return re.findall(r"(?m)^#+ .*", report.markdown)


def texts(report):
    sentences = {sentence.id: sentence.text for sentence in report.sentences}
    return {section.heading: " ".join(map(sentences.get, section.sentence_ids)) for section in report.sections}


@pytest.mark.slow
async def test_the_report_has_the_templates_headings_and_what_they_promise(ask):
    run = (await ask("What is a lantern?", report_template=base64.b64encode(TEMPLATE.encode()).decode())).run
    assert headings(run.report) == [
        "# What is a lantern?",
        "## Executive summary",
        "## Operation",
        "### Closing",
        "### Sizing",
        "## \\<script>Trademark disputes of 1871\\</script>",
        "## Conclusion",
        "## Limits and open questions",
        "## Confidence",
        "## References",
    ]
    summary, parent, closing, sizing, disputes, conclusion, *_ = texts(run.report).values()
    assert "A lantern is a queue" in summary and "A lantern is a queue" in run.report.answer
    assert "always close a lantern" in closing and "5,000" not in closing
    assert "5,000 messages" in sizing and "close" not in sizing
    assert (parent, disputes) == ("", NOTHING)
    assert "repeats the main points" in conclusion and "5,000 messages" in conclusion
    assert [section.parent_id for section in run.report.sections[1:4]] == ["", "s2", "s2"]


@pytest.mark.slow
async def test_a_question_without_evidence_keeps_every_section(ask):
    report = (await ask("火星上有几座桥？", report_template="# 调研报告\n## 数量\n## 造价")).run.report
    assert not report.answered and report.title == "调研报告：火星上有几座桥？"
    assert "## 数量\n\n已检索的来源中没有可用于本节的内容。\n\n## 造价\n\n已检索" in report.markdown


@pytest.mark.slow
async def test_a_writer_is_told_each_purpose_and_its_subheadings_nest(ask, monkeypatch):
    def script(request):
        if request.wants("findings"):
            number = re.search(r"(?m)^\[(\d+)\] .*5,000", request.user)
            picks = [[int(number[1])]] if number and "<part>Trademark" not in request.user else []
            return {"findings": picks, "coverage": "full" if picks else "none"}
        if request.wants("stated"):
            return all_stated()
        return "### Size\n\n" * ("<section>Sizing: Give the bound." in request.user) + "Stay under 5,000 messages [1]."

    with ScriptedModel(script) as model:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
        template = "# Operation\n## Sizing\nGive the bound.\n# Trademark disputes\n# Conclusion"
        report = (await ask("What is a lantern?", report_template=template)).run.report
    assert headings(report)[2:7] == [
        "## Operation",
        "### Sizing",
        "#### Size",
        "## Trademark disputes",
        "## Conclusion",
    ]
    assert texts(report)["Trademark disputes"] == NOTHING
    assert texts(report)["Conclusion"] == "Stay under 5,000 messages."
    assert report.sections[0].role == pb.SECTION_ROLE_ANSWER


@pytest.mark.slow
async def test_a_sources_section_of_the_same_name_is_found_though_it_does_not_repeat_the_subject(ask, docs):
    (docs / "hosting.md").write_text(
        "# Managed hosting vendors\n\n## Prices\n\nThe managed hosting plans cost from $60 a month.\n\n"
        "## Backups\n\nBirch keeps backups for 30 days. Cedar takes one each night.\n\n"
        "## Support\n\nDogwood answers urgent tickets within 15 minutes. Alder offers support by email only.\n\n"
        "## Security\n\nAll plans encrypt data at rest.\n",
        "utf-8",
    )
    template = "# Prices\n# Backups\n# Support"
    said = texts((await ask("What are the managed hosting plans?", report_template=template)).run.report)
    assert "30 days" in said["Backups"] and "urgent tickets" in said["Support"] and "encrypt" not in said["Support"]
