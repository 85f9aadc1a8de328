"""The finished report: what it says of its own run, and how its parts are rendered."""

import sys

import pytest
from markdown_it import MarkdownIt

from citewell import v1 as pb
from citewell._reports.notes import hiding, note_of, reword_notes
from citewell._server.budgets import reached_warning
from citewell.errors import InvalidArgument
from citewell.services.reporting.document.compose import compose
from citewell.services.reporting.document.editing import apply_edit

QUESTION, FACT = "How long are backups kept?", "Backups are kept for 30 days."
QUOTE = pb.Quote(source_id="a", text=FACT, end=len(FACT), context=["Policy", "Retention"], kind="BLOCK_KIND_NOTE")
OTHER = pb.Quote(source_id="b", text="Backups are kept for 14 days.", end=29)


def said(text=FACT, quotes=(QUOTE,), **fields):
    check = {"verdict": "VERDICT_SUPPORTED" if quotes else "VERDICT_NO_CLAIM", "method": "CHECK_METHOD_RULES"}
    return pb.CheckedDraft(draft=pb.Draft(text=text, quotes=quotes, **fields), check=check)


def row(cells, quotes=(), layout=pb.LAYOUT_TABLE_ROW, **fields):
    return said(" | ".join(cells), quotes, cells=cells, layout=layout, **fields)


def run_with(*body, **fields):
    return pb.ArrangeReportRequest(
        plan={"question": QUESTION, "language": "en"},
        sources=[{"id": id_, "title": id_.upper(), "uri": f"{id_}.md", "tier": 2} for id_ in "ab"],
        assessment={"answered": True, "confidence": {"score": 0.9}},
        written=[
            {"brief": {"id": "answer", "heading": "Answer", "role": "SECTION_ROLE_ANSWER"}, "sentences": [said()]},
            {"brief": {"id": "body", "heading": "Detail", "role": "SECTION_ROLE_BODY"}, "sentences": body},
        ],
        **fields,
    )


def composed(run, has_model=False):
    reply = compose(pb.ComposeReportRequest(research=run), has_model=has_model)
    assert "".join(piece.text for piece in reply.pieces) == reply.report.markdown
    return reply.report


def notes(report, kind):
    return [sentence.text for sentence in report.sentences if sentence.note.kind == kind]


def test_the_plan_gives_the_title_and_a_citation_keeps_its_quotes_setting():
    run = run_with()
    run.plan.title = "Keeping backups"
    report = composed(run)
    assert report.markdown.startswith(f"# Keeping backups\n\n## Answer\n\n{FACT} [1]\n\n## Limits")
    assert (report.answer, report.citations[0].context, report.citations[0].kind) == (FACT, QUOTE.context, QUOTE.kind)


def test_a_title_that_names_what_only_an_uncited_source_does_gives_way_to_the_question():
    run = run_with()
    run.plan.title, run.plan.draws_on_sources = "The backups of Ivan Wombatov", True
    assert composed(run).title == QUESTION


def test_unmet_asks_are_named_at_the_top_and_in_the_answer():
    run = run_with()
    run.plan.asks.add(text="the period", section_ids=["answer", "body"])
    run.plan.asks.add(text="a table", section_ids=["body"])
    run.plan.asks.add(text="the price", section_ids=["answer"], unmet=True)
    report = composed(run)
    unmet = notes(report, pb.NOTE_KIND_UNMET_ASK)
    assert [text.rpartition(": ")[2] for text in unmet] == ["a table", "the price"]
    assert [sentence.text for sentence in report.sentences[:2]] == unmet and report.answer == " ".join([FACT, *unmet])


@pytest.mark.parametrize(
    ("warning", "told"),
    [
        ({"reason": "SECTION_CUT_SHORT", "subject": "body"}, "The section “Detail” ends early"),
        ({"reason": "DOCUMENTS_UNREAD"}, "some documents from being read"),
        ({"reason": "DOCUMENTS_UNREAD", "subject": "hr/c.md"}, "to their end: `c.md`"),
        ({"reason": "FINDINGS_LEFT_OUT"}, "More was found"),
        (reached_warning("time"), "its budget of time"),
        ({"reason": "MODEL_FALLBACK", "cause": "MODEL_UNAVAILABLE"}, "The language model failed"),
    ],
)
def test_what_was_left_undone_is_said_under_the_limits(warning, told):
    report = composed(run_with(said(), run_warnings=[warning]))
    assert told in report.markdown.partition("## Limits")[2].partition("## Confidence")[0]
    assert report.cut_short_by == ("time" if "budget" in told else "")
    assert report.model_unavailable == ("failed" in told) == ("was unavailable" in report.sentences[0].text)


def test_only_a_report_that_no_model_wrote_says_so_and_only_a_calibrated_score_is_high():
    run = run_with()
    assert notes(report := composed(run), pb.NOTE_KIND_QUOTES_ONLY) and "is moderate: 0.90" in report.markdown
    assert not notes(composed(run, has_model=True), pb.NOTE_KIND_QUOTES_ONLY)
    run.written[0].method, run.assessment.confidence.calibrated = pb.METHOD_LANGUAGE_MODEL, True
    assert not notes(report := composed(run), pb.NOTE_KIND_QUOTES_ONLY) and "is high: 0.90" in report.markdown


@pytest.mark.parametrize("status", ["draft", "superseded", "rejected", "retracted", "current"])
def test_a_source_that_is_not_in_force_is_marked_in_the_references(status):
    run = run_with()
    run.sources[0].status = f"DOCUMENT_STATUS_{status.upper()}"
    assert f"[1] A ({f'{status}, ' * (status != 'current')}tier 2, undated) a.md" in composed(run).markdown


def test_a_dispute_and_a_false_premise_reach_the_answers_text():
    report = composed(run_with(findings=[{"quotes": [QUOTE], "contradicting": [OTHER], "refutes_premise": True}]))
    (premise,) = notes(report, pb.NOTE_KIND_FALSE_PREMISE)
    assert report.disputed and report.answer == f"{premise} {FACT} Another source says otherwise."


def test_a_short_answer_needs_no_written_section():
    run = run_with(answer={"text": "30 days", "chain": [{"quotes": [QUOTE], "contradicting": [OTHER]}]})
    del run.written[:]
    report = composed(run)
    assert (report.answer, report.disputed, report.sections[0].heading) == ("30 days", True, "Answer: 30 days")
    assert f"{OTHER.text} [2]" in report.markdown


def test_steps_cells_and_suggestions_render_as_what_they_are():
    steps = [said(f"Step {n}.", layout=pb.LAYOUT_LIST_ITEM, step=n) for n in (1, 2, 3)]
    steps.insert(2, said("keep --days 30", layout=pb.LAYOUT_CODE))
    table = [
        row(["Firm", "Days", "Price"], layout=pb.LAYOUT_TABLE_HEADER),
        row(["A|B", "30", "Not found in the sources"], [QUOTE, OTHER], quotes_per_cell=[0, 2, 0], inference=True),
        row(["C", "Not found in the sources", ""]),
    ]
    report = composed(run_with(*steps, *table, said("Keep them for 60 days (suggested).", inference=True)))
    html = MarkdownIt("commonmark").enable("table").render(report.markdown).replace("\n", "")
    assert "<ol><li>Step 1. [1]</li><li>Step 2. [1]</li></ol><pre>" in html and '<ol start="3"><li>Step 3.' in html
    assert "<td>A|B</td><td>30 [1][2]†</td><td>Not found in the sources</td>" in html
    assert "<td>C</td><td>Not found in the sources</td><td></td>" in html and "60 days (suggested). [1]†" in html


def test_a_quote_without_its_source_is_refused():
    with pytest.raises(InvalidArgument, match="'z', is missing"):
        composed(run_with(said(quotes=[pb.Quote(source_id="z")])))


def test_ten_times_the_rows_take_ten_times_the_calls():
    def calls(rows):
        cited = [[pb.Quote(source_id="a", text="7", start=5 * n + c, end=999) for c in range(5)] for n in range(rows)]
        table = [row(["7"] * 5, quotes, quotes_per_cell=[1] * 5) for quotes in cited]
        run, count = run_with(row(list("vwxyz"), layout=pb.LAYOUT_TABLE_HEADER), *table), []
        sys.setprofile(lambda *_: count.append(1))
        try:
            composed(run)
        finally:
            sys.setprofile(None)
        return len(count)

    assert calls(400) < 10 * calls(40)


@pytest.mark.parametrize(
    ("text", "kind", "hidden"),
    [
        ("All of the evidence comes from one source.", "ONE_SOURCE", None),
        ("费用预算已用尽，研究提前结束，部分步骤未使用语言模型。", "BUDGET", None),
        ("The dated sources are mostly more than two years old.", "OTHER", None),
        ("No source answers “Why?”", "GAP", None),
        ("“wombatov file”", "QUERY", "“…”"),
        ("Not settled by the passages read: Who is Wombatov?", "GAP", "Not settled by the passages read: …"),
        ("Who is Wombatov?", "GAP", "…"),
        ("year: The answer that was found, “Wombatov”, is no", "GAP", "year: The answer that was found, “…”, is no"),
        ("Found but not used, `minimum_tier`: `w.md`.", "DOCUMENTS", "Found but not used, `minimum_tier`: `…`."),
    ],
)
def test_a_note_of_the_first_release_gets_its_kind_and_loses_its_borrowed_words(text, kind, hidden):
    old = pb.Sentence(text=text, layout=pb.LAYOUT_LIST_ITEM, check={"method": "CHECK_METHOD_RECORD"})
    assert pb.NoteKind.Name(note_of(old).kind) == f"NOTE_KIND_{kind}"
    reword_notes(report := pb.Report(sentences=[old]), hiding(lambda _: True, ()))
    assert report.sentences[0].text == (hidden or text)


def test_an_edit_keeps_the_limits_of_a_first_release_report_true():
    base = composed(run_with(said(OTHER.text, [OTHER])))
    for sentence in base.sentences:
        sentence.ClearField("note")
    wish = pb.RefineRequest(action="REFINE_ACTION_SYNC", markdown=base.markdown.replace(f"{OTHER.text} [2]", ""))
    report = apply_edit(pb.Edit(refinement=wish, base=base)).report
    assert report.answer == FACT and notes(report, pb.NOTE_KIND_ONE_SOURCE) and notes(report, pb.NOTE_KIND_QUOTES_ONLY)
