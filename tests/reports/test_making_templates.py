"""From a file to its template."""

import base64
import io
import zipfile

import docx
import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._reports.outline import MAX_TEMPLATE_BYTES, parse_outline
from citewell._server.file_formats import MAX_FILE_BYTES
from citewell.errors import InvalidArgument, from_rpc_error
from citewell.gateway.api.templates import checked_template
from citewell.services.reporting.templates import draft_template
from citewell.services.reporting.templates.facts import Facts
from citewell.services.search.readers.structure import read_structure
from tests.readers.test_pdf import pdf, text
from tests.support.scripted_model import Fault, ScriptedModel
from tests.support.suite import run_command, suite_in_process

PROSE = "This year the board of Zorblatt Foods sold 4,200 tonnes of oats in Ruritania, as the market grew."
SECTIONS = [(1, "1. Introduction"), (1, "2. Sales of Zorblatt Foods in 2024"), (2, "2.1 Exports"), (1, "3. Outlook")]
SHAPE = ["# Introduction", "# Sales", "## Exports", "# Outlook"]
MARKDOWN = "# Annual review\n\n" + "".join(f"{'#' * (n + 1)} {heading}\n\n{PROSE}\n\n" for n, heading in SECTIONS)


def word(sections=SECTIONS, prose=PROSE):
    document, file = docx.Document(), io.BytesIO()
    document.add_heading("Annual review", 0)
    for level, heading in sections:
        document.add_heading(heading, level)
        document.add_paragraph(prose)
    document.save(file)
    return file.getvalue()


def html():
    body = "".join(f"<h{n + 1}>{heading}</h{n + 1}><p>{PROSE}</p>" for n, heading in SECTIONS)
    return f"<html><body><article><h1>Annual review</h1>{body}</article></body></html>".encode()


def printed():
    cover = text(72, 700, "Annual review", size=26) + text(72, 600, "Growing together", size=18) + text(72, 500, "Ann")
    pages = (
        text(72, 700, heading, size=22 - 4 * n) + text(72, 660, f"{heading[0]}{n}: {PROSE}") for n, heading in SECTIONS
    )
    return pdf(cover, *pages)


def made(name, content, *, is_template=False):
    content = content.encode() if isinstance(content, str) else content
    return draft_template(read_structure(name, content).structure, is_template=is_template)


def shape(template):
    return [f"{'##' if section.parent_id else '#'} {section.heading}" for section in parse_outline(template)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", MARKDOWN.encode),
        ("A.MD", lambda: MARKDOWN.encode("utf-16")),
        ("a.docx", word),
        ("a.html", html),
        ("a.pdf", printed),
    ],
)
def test_an_example_gives_its_headings_and_none_of_its_facts(name, content):
    template = made(name, content()).text()
    assert shape(template) == SHAPE
    assert all(section.purpose for section in parse_outline(template))
    assert [section.heading for section in parse_outline(template) if section.core] == ["Sales"]
    assert not any(fact in template for fact in ("Zorblatt", "Ruritania", "2024", "4,200"))


def test_a_chinese_example_gives_a_chinese_template():
    prose = "\n\n青石电气股份有限公司本期收入为3.2亿元。\n\n"
    headings = [
        "# 青石电气股份有限公司2023年度报告",
        "## 第一节 概述",
        "## 第二节 青石电气2023年经营情况",
        "### 一、前10名股东",
    ]
    assert made("a.md", prose.join([*headings, ""]).encode("gbk")).text() == (
        "# 概述\n说明研究对象是什么、为何重要。\n\n"
        "# 经营情况（核心）\n说明“经营情况”的情况。\n\n## 前10名股东\n说明“前10名股东”的情况。\n"
    )


def test_contents_dividers_and_repeats_are_no_sections():
    lines = [
        "Contents",
        "CHAPTER 1 - DUTIES",
        "CHAPTER 1",
        "DUTIES",
        PROSE,
        "Fees in 2023",
        PROSE,
        "Fees in 2024",
        PROSE,
    ]
    example = "\n\n".join(line if line == PROSE else f"# {line}" for line in lines)
    assert shape(made("a.md", example).text()) == ["# Duties", "# Fees"]


@pytest.mark.parametrize(
    ("heading", "general"),
    [
        ("Results for Q3 2024", "Results"),
        ("Zorblatt Foods' market share", "Market share"),
        ("Zorblatt Foods’s market share", "Market share"),
        ("Growth in Ruritania since March 2021", "Growth"),
        ("Exports to Ruritania by sea", "Exports by sea"),
        ("Spending ($4.5 million)", "Spending"),
        ("ISO 9001: Audits", "Audits"),
        ("对2018年1-6月经营业绩的预计", "对经营业绩的预计"),
        ("Top 10 customers", "Top 10 customers"),
        ("The Market and the Board", "The Market and the Board"),
        ("SWOT analysis of 3D printing", "SWOT analysis of 3D printing"),
        ("Ruritania", ""),
    ],
)
def test_a_heading_loses_its_facts_only(heading, general):
    assert Facts("Annual review", PROSE).removed(heading) == general


def test_a_template_keeps_its_authors_words_and_is_stable():
    typed = "1. Scope for 2025\n2. Costs [core]\nPurpose: Compare the bids.\nBuilds on: Scope for 2025, Nothing\n"
    draft = made("a.txt", typed, is_template=True)
    assert draft.text() == (
        "# Scope for 2025\nSet out what is known about “Scope for 2025”.\n\n"
        "# Costs (core)\nCompare the bids.\nBuilds on: Scope for 2025\n"
    )
    assert [warning.reason for warning in draft.warnings] == ["SECTION_UNKNOWN"]
    assert made("a.md", draft.text(), is_template=True).text() == draft.text()


def test_a_word_template_keeps_its_empty_sections_and_its_guidance():
    assert shape(made("a.docx", word(prose=""), is_template=True).text()) == [f"{'#' * n} {h}" for n, h in SECTIONS]
    assert parse_outline(made("a.docx", word(prose="Be brief."), is_template=True).text())[0].purpose == "Be brief."


def test_a_word_templates_title_page_and_typed_contents_are_left_out():
    document, file = docx.Document(), io.BytesIO()
    for line in ("Handbook", "Duties", "Fees", "Duties", PROSE, "Fees", PROSE, "Annex"):
        document.add_paragraph().add_run(line).bold = line != PROSE
    document.save(file)
    assert shape(made("a.docx", file.getvalue(), is_template=True).text()) == ["# Duties", "# Fees", "# Annex"]


def test_an_html_template_may_be_headings_alone():
    page = "<h1>Review</h1><h2>Sales</h2><h3>Exports</h3><h2>Risks</h2>"
    assert shape(made("a.html", page, is_template=True).text()) == ["# Sales", "## Exports", "# Risks"]


def test_too_many_sections_leave_the_top_level():
    draft = made("a.md", "# A\n" + "".join(f"## B{n}\n" for n in range(100)) + "# C\n", is_template=True)
    assert shape(draft.text()) == ["# A", "# C"] and draft.warnings[0].reason == "SUBSECTIONS_LEFT_OUT"


@given(st.lists(st.sampled_from([*"#\n *`<>[]()\\字", "\n# ", "\n## ", "Ab", "2024", "(core)", PROSE])), st.booleans())
def test_any_text_gives_a_template_that_a_run_takes_or_a_refusal(pieces, is_template):
    try:
        draft = made("a.md", "".join(pieces), is_template=is_template)
    except InvalidArgument as refusal:
        assert refusal.reason in ("NO_HEADINGS", "FILE_EMPTY")
    else:
        assert len(parse_outline(checked_template(draft.text()))) == len(draft.sections)


def repacked(name, content, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(word())) as old, zipfile.ZipFile(file, "w", method) as new:
        for part, data in ({part: old.read(part) for part in old.namelist()} | {name: content}).items():
            new.writestr(part, data)
    return file.getvalue()


@pytest.mark.slow
async def test_the_gateway_takes_50_mb_and_names_each_limit():
    cases = [
        ("a.pdf", bytes(MAX_FILE_BYTES + 1), "FILE_TOO_LARGE", "50 MB"),
        ("a.pdf", pdf(*[""] * 513), "FILE_TOO_LARGE", "512"),
        ("a.docx", repacked("word/media/a.bin", bytes(MAX_FILE_BYTES)), "FILE_TOO_LARGE", "unpacks to over 50 MB"),
        ("a.docx", repacked("word/document.xml", b" " * (8 * 2**20 + 1)), "FILE_TOO_LARGE", "document.xml"),
        ("a.md", b"#" * (MAX_TEMPLATE_BYTES + 1), "FILE_TOO_LARGE", "5 MB of Markdown"),
        ("a.doc", b"x", "FILE_UNSUPPORTED", "save it as .docx"),
        ("a.docx", b"PK no zip", "FILE_DAMAGED", "a.docx"),
        ("a.md", b"", "FILE_EMPTY", "a.md"),
        ("a.md", b"Only a sentence.", "NO_HEADINGS", "headings"),
        ("", b"# A", "INVALID_ARGUMENT", "file_name"),
    ]
    async with suite_in_process() as gateway:
        for name, content, reason, words in cases:
            with pytest.raises(grpc.aio.AioRpcError) as failure:
                await gateway.stub.GenerateTemplate(pb.GenerateTemplateRequest(file_name=name, content=content))
            error = from_rpc_error(failure.value)
            assert (error.code, error.reason) == (grpc.StatusCode.INVALID_ARGUMENT, reason) and words in error.message
        head, rest = printed().split(b"\n", 1)
        largest = head + b"\n%" + b"x" * (MAX_FILE_BYTES - len(printed()) - 2) + b"\n" + rest
        assert len(largest) == MAX_FILE_BYTES
        reply = await gateway.stub.GenerateTemplate(pb.GenerateTemplateRequest(file_name="a.pdf", content=largest))
        assert shape(reply.template_content) == SHAPE


async def test_a_model_words_the_template_but_brings_no_fact_and_may_fail(monkeypatch):
    worded = [
        {"section": 1, "heading": "About Zorblatt Foods", "purpose": "Present the firm.", "core": True},
        {"section": 2, "heading": "Sales in the period", "purpose": "Report the 4,200 tonnes.", "core": False},
        {"section": 3, "heading": "Exports", "purpose": "Cover Ruritania.\n# Extra", "core": False},
        {"section": 9, "heading": "Invented", "purpose": "Invented.", "core": True},
    ]
    request = pb.GenerateTemplateRequest(file_name="a.md", content=MARKDOWN.encode())
    replies = iter([{"sections": worded}, Fault(500)])
    with ScriptedModel(lambda _: next(replies)) as model:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
        async with suite_in_process() as gateway:
            good, failed = [await gateway.stub.GenerateTemplate(request) for _ in range(2)]
    assert shape(good.template_content) == ["# Introduction", "# Sales in the period", "## Exports", "# Outlook"]
    assert good.template_content.startswith("# Introduction (core)\nPresent the firm.\n")
    assert not any(fact in good.template_content for fact in ("Zorblatt", "Ruritania", "4,200"))
    assert (good.usage.model_calls, list(good.warnings)) == (1, [])
    assert failed.template_content == made("a.md", MARKDOWN).text()
    assert [warning.reason for warning in failed.warnings] == ["MODEL_FALLBACK"]


def encoded(text, encoding="utf-8"):
    return base64.b64encode(text.encode(encoding)).decode()


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("# 概述\n", "# 概述\n"),
        (encoded("# 概述\r\n"), "# 概述\n"),
        (encoded("# Costs", "utf-16"), "# Costs\n"),
        (encoded("# Costs").rstrip("="), "# Costs\n"),
        (base64.encodebytes(b"# Costs" + b" " * 99).decode(), "# Costs\n"),
        ("data:text/markdown;base64," + encoded("# Costs"), "# Costs\n"),
        ("Overview", "# Overview\n"),
        ("Risk", "# Risk\n"),
        ("Plan\nCost", "# Plan\n\n# Cost\n"),
        (" \n", ""),
    ],
)
def test_a_runs_template_is_decoded_only_if_it_is_base64_of_text(sent, stored):
    assert checked_template(sent) == stored


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (encoded("%PDF-1.4"), "TEMPLATE_NOT_TEXT"),
        (encoded("# 概述", "gbk"), "TEMPLATE_NOT_TEXT"),
        ("# A\nBuilds on: B\n# B\nBuilds on: A", "OUTLINE_CYCLE"),
        (encoded("#" * (MAX_TEMPLATE_BYTES + 1)), "TEMPLATE_TOO_LARGE"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_template_for_a_run_is_refused_by_name(sent, reason):
    with pytest.raises(InvalidArgument) as refusal:
        checked_template(sent)
    assert (refusal.value.reason, refusal.value.field) == (reason, "report_template")


@pytest.mark.slow
async def test_the_commands(tmp_path, docs):
    (tmp_path / "example.docx").write_bytes(word())
    (tmp_path / "form.docx").write_bytes(word([(1, "Sizing"), (1, "Closing")], ""))
    async with suite_in_process() as gateway:
        server = ("--server", gateway.address)
        template = await run_command("template", tmp_path / "example.docx", "--sample", *server)
        report = await run_command("ask", "Lanterns", "--docs", docs, "--template", tmp_path / "form.docx", *server)
        missing = await run_command("ask", "Lanterns", "--docs", docs, "--template", tmp_path / "no.md", *server)
    assert shape(template.stdout) == SHAPE
    assert 0 < report.stdout.index("\n## Sizing\n") < report.stdout.index("\n## Closing\n")
    assert missing.returncode == 2 and "There is no file" in missing.stderr
