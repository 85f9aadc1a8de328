"""Replays a capable model's replies for one standard report, on documents about an invented product.

A reply is found by its role and its part, section or sentence, so prompts may be reworded. The reader's picks are kept
as their text. In `writing`, [n] is the nth pick of the whole recording.
"""

import html
import json
import re
from pathlib import Path

import pytest

from citewell import v1 as pb
from tests.support.scripted_model import ScriptedModel

FOLDER = Path(__file__).parent / "recorded"
RECORDED = json.loads((FOLDER / "exchange.json").read_text("utf-8"))
PICKS = [pick for reply in RECORDED["reading"].values() for pick in reply["findings"]]


def number_of(text, listing):
    """The number of the entry that has this text, or 0."""
    entries = re.findall(r"(?ms)^\[(\d+)\] (.*?)(?=^\[\d+\] |\Z)", listing)
    return next((int(number) for number, entry in entries if text in entry), 0)


class Replay:
    def __init__(self):
        self.evidence = {}

    def __call__(self, request):
        prompt = html.unescape(request.user)
        if request.wants("headings"):
            return RECORDED["plan"]
        if request.wants("unmet"):
            return RECORDED["review"]
        if request.wants("findings"):
            reply = RECORDED["reading"][re.search("<part>(.*)</part>", prompt)[1]]
            return reply | {"findings": [[number_of(text, prompt) for text in pick] for pick in reply["findings"]]}
        if request.wants("stated"):
            return self.judge(prompt)
        if request.wants("sentences"):
            failed = re.findall(r"(?m)^Sentence (\d+): (.*)", prompt)
            return {"sentences": [{"sentence": n, "text": RECORDED["repairs"].get(text, "")} for n, text in failed]}
        return self.write(prompt)

    def judge(self, prompt):
        reply = {"failed": [], "follows": [], "stated": []}
        for number, text in re.findall(r"(?m)^(\d+)\. \(cites [^)]*\) (.*)", prompt):
            verdict = RECORDED["verdicts"].get(text, {"verdict": "unsupported", "problem": "It was not recorded."})
            if isinstance(verdict, str):
                reply[verdict].append(number)
            else:
                reply["failed"].append({"sentence": number, **verdict})
        return reply

    def write(self, prompt):
        section = "".join(re.findall("<section>([^:<]*)", prompt)) or "opening"
        self.evidence[section] = evidence = prompt.partition("</evidence>")[0]

        def renumbered(mark):
            return mark[1] + ", ".join(str(number_of(PICKS[int(n) - 1][0], evidence)) for n in mark[2].split(","))

        return re.sub(r"(\[(?:infer )?)([\d, ]+)(?=[;\]])", renumbered, "\n".join(RECORDED["writing"][section]))


@pytest.fixture
def docs():
    return FOLDER / "docs"


async def test_all_that_a_reader_picks_reaches_the_writers_and_the_report(ask, monkeypatch):
    replay = Replay()
    with ScriptedModel(replay) as model:
        model.configure(monkeypatch)
        run = (await ask(RECORDED["question"], depth=pb.DEPTH_STANDARD)).run
    report, picked = run.report, [text for pick in PICKS for text in pick]

    for section in RECORDED["plan"]["headings"]:
        own = RECORDED["reading"].get(section["question"], {"findings": PICKS})["findings"]
        unseen = [text for pick in own for text in pick if text not in replay.evidence[section["heading"]]]
        assert not unseen, f"The writer of {section['heading']!r} was not shown these."
    quoted = "\n".join(citation.quote for citation in report.citations)
    assert not [text for text in picked if text not in quoted], "The report does not cite these."

    printed = {sentence.text for sentence in report.sentences} | {section.heading for section in report.sections}
    passed = [text for text, verdict in RECORDED["verdicts"].items() if isinstance(verdict, str)]
    assert not [text for text in passed if text not in printed and " | " not in text], "These passed, and are missing."
    assert printed.isdisjoint(RECORDED["repairs"]) and not report.dropped
    assert [sentence.step for sentence in report.sentences if sentence.step] == list(range(1, 9))
    rows = [sentence.cells for sentence in report.sentences if sentence.layout == pb.LAYOUT_TABLE_ROW]
    assert [row[2] for row in rows] == [
        "About 90 seconds, once an operator starts the takeover",
        "About 4 hours for your 800 GB",
    ]
    assert "Sizing guide, first edition (superseded" in report.markdown and "Dashboards" not in report.markdown
