import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._reports.outline import MAX_TEMPLATE_BYTES, parse_outline, render_outline
from citewell.errors import InvalidArgument

CLEAN = "# Background\nSay why.\n\n## History\n\n# Findings (core)\nSay what.\nBuilds on: Background\n"


def shape(text):
    return [(s.heading, s.parent_id) for s in parse_outline(text)]


def test_reads_headings_purposes_marks_and_premises():
    assert parse_outline(CLEAN) == [
        pb.OutlineSection(id="s1", heading="Background", purpose="Say why."),
        pb.OutlineSection(id="s2", heading="History", parent_id="s1"),
        pb.OutlineSection(id="s3", heading="Findings", purpose="Say what.", core=True, depends_on=["s1"]),
    ]
    assert render_outline(parse_outline(CLEAN)) == CLEAN


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("# ", "### "),
        CLEAN.replace("# ", "#"),
        "# A title\n" + CLEAN.replace("# ", "## "),
        f"```markdown\n{CLEAN}```\n",
        f"---\ntitle: x\n---\nRead me.\n<!--\n# Hidden\n-->\n{CLEAN}```sh\n# a comment\n```",
        "Background\n===\nSay why.\n\nHistory\n---\n\n# **Findings** [CORE] #\nSay\nwhat.\n- depends on: background.",
        "# Background\n> 功能概述：Say why.\n> 是否核心章节：否\n## History\n"
        "#\u3000Findings【核心】\n> **Purpose:** Say what.\n依赖：Background",
        "1. Background\nSay why.\n1.1 History\n2. Findings\nSay what.\nCore: yes\nBuilds on: Background",
        "- Background\n  Say why.\n  - History\n- Findings (required)\n  Say what.\n  Builds on: Background",
        "一、Background\nSay why.\n（一）History\n二、Findings（核心）\nSay what.\n基于：Background",
    ],
)
def test_reads_an_outline_as_people_type_it(typed):
    assert parse_outline(typed) == parse_outline(CLEAN)


def test_short_bare_lines_are_headings():
    assert shape("Overview\n  Costs\nRisks") == [("Overview", ""), ("Costs", "s1"), ("Risks", "")]


def test_deeper_headings_join_the_purpose():
    assert parse_outline("# A\n## B\n### Costs\n### Risks\nName them.\n# C")[1].purpose == "Costs. Risks: Name them."


def test_several_premises_on_one_line():
    assert parse_outline("# A\n# B\n# C\nBuilds on: a, B")[2].depends_on == ["s1", "s2"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "NO_HEADINGS"),
        ("Only a sentence.", "NO_HEADINGS"),
        ("# A\n" * 101, "TOO_MANY_SECTIONS"),
        ("# A\n## B\n# C\n## D\n" + "### E\n" * 10_000, "TOO_MANY_SECTIONS"),
        ("# " + "a" * 201, "HEADING_TOO_LONG"),
        ("# A\nBuilds on: B", "SECTION_UNKNOWN"),
        ("# A\n" + "字" * (MAX_TEMPLATE_BYTES // 3), "TEMPLATE_TOO_LARGE"),
    ],
    ids=lambda value: value[:20],
)
def test_refuses_by_name(text, reason):
    with pytest.raises(InvalidArgument) as refusal:
        parse_outline(text, field="feedback.outline")
    assert (refusal.value.reason, refusal.value.field) == (reason, "feedback.outline")


PIECES = [
    *"#*_\\`>-<;,.:[]() 字aB1",
    "(core)",
    "（核心）",
    "Builds on:",
    "Core: yes",
    "<!--",
    "-->",
    "```",
    "---",
    " (2)",
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda pieces: " ".join("".join(pieces).split()))


@st.composite
def outlines(draw):
    count, sections, parent = draw(st.integers(1, 5)), [], ""
    ids = [f"s{number}" for number in range(1, count + 1)]
    for id_ in ids:
        nested = bool(parent) and draw(st.booleans())
        premises = draw(st.lists(st.sampled_from(ids), unique=True, max_size=2))
        section = pb.OutlineSection(id=id_, heading=draw(texts.filter(bool)), purpose=draw(texts), depends_on=premises)
        section.core, section.parent_id = draw(st.booleans()), parent if nested else ""
        sections.append(section)
        parent = parent if nested else id_
    return sections


@pytest.mark.slow
@settings(max_examples=200, derandomize=True, deadline=None)
@given(outlines(), st.sampled_from(["en", "zh"]))
def test_what_is_rendered_is_read_back(sections, language):
    assert parse_outline(render_outline(sections, language)) == sections
