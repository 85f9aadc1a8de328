"""The evaluation's arithmetic, and the fit."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.evaluation import scoring
from benchmarks.evaluation.options import require_data
from benchmarks.evaluation.rows import auroc, proportion
from benchmarks.evaluation.sampling import HELD_OUT, TUNING, Sample
from benchmarks.evaluation.sets import Data
from citewell import v1 as pb
from citewell.services.confidence.fits import parse_fits


@pytest.mark.parametrize(
    ("answer", "golds", "f1"),
    [
        ("The Chief of Protocol.", ["chief of protocol"], 1),
        ("Stanley", ["G. Stanley Hall", "Stanley Hall"], 2 / 3),
        ("no", ["no idea"], 0),
        ("", ["yes"], 0),
        ("三茂铁路", ["三茂铁路股份有限公司"], 8 / 14),
    ],
)
def test_f1_is_the_data_sets_own(answer, golds, f1):
    assert scoring.f1(answer, golds) == pytest.approx(f1)


@pytest.mark.parametrize(
    ("answer", "gold", "right"),
    [
        ("Stanley", "Stanley Hall", True),
        ("The defense gave up just 308 points.", "308", True),
        ("1990年", "1985年", False),
        ("1985", "March 1985", True),
        ("There is no river.", "no", False),
        ("", "Paris", False),
    ],
)
def test_what_counts_as_a_right_answer(answer, gold, right):
    assert scoring.is_right(answer, [gold]) == right


def test_calibration_error_is_the_weighted_gap_of_each_bin():
    scored = [(0.95, True), (0.95, False), (0.25, True), (0.25, False), (0.25, False), (0.25, False)]
    assert scoring.calibration_error(scored) == pytest.approx(0.45 * 2 / 6)


def test_wilson_s_interval():
    found = proportion([True] * 8 + [False] * 2)
    assert (found.low, found.high) == pytest.approx((0.490, 0.943), abs=1e-3)


@given(st.lists(st.integers(0, 4), min_size=1), st.lists(st.integers(0, 4), min_size=1))
def test_auroc_is_the_share_of_pairs_in_the_right_order(true, false):
    wins = sum((a > b) + (a == b) / 2 for a in true for b in false)
    scored = [(score, True) for score in true] + [(score, False) for score in false]
    assert auroc(scored) == pytest.approx(wins / len(true) / len(false))


def test_the_parts_share_nothing_and_a_small_sample_starts_a_large_one():
    ids = [f"q{n}" for n in range(60)]
    tuning, held_out = Sample(TUNING).of(ids, str), Sample(HELD_OUT).of(ids, str)
    assert sorted(tuning + held_out) == sorted(ids) and Sample(TUNING, 5).of(reversed(ids), str) == tuning[:5]


def test_a_corpus_without_gold_lacks_a_question_s_passages_and_keeps_most_others(tmp_path):
    (tmp_path / "hotpotqa").mkdir()
    passages = [{"id": f"p{n}", "title": "T", "text": "x"} for n in range(200)]
    asked = [
        {"id": f"q{n}", "question": "?", "answers": [], "gold_ids": [f"p{n}", "p99"], "type": ""} for n in range(150)
    ]
    for name, lines in (("corpus", passages), ("questions", asked)):
        (tmp_path / "hotpotqa" / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    data = Data(tmp_path, "hotpotqa")
    for question in data.questions[:10]:
        kept = {json.loads(line)["id"] for line in data.corpus(data.fold_of(question)).splitlines()}
        assert kept.isdisjoint(question.gold_ids) and len(kept) > 140
    assert len(data.corpus(None).splitlines()) == 200


def test_missing_data_is_named(tmp_path):
    with pytest.raises(SystemExit, match=r"lacks the data sets cmrc2018, support\. .*DATA="):
        require_data(tmp_path, ["cmrc", "support"])


def test_the_fit_finds_the_chances_that_made_the_data_and_survives_being_saved():
    pytest.importorskip("numpy")
    from benchmarks.evaluation.fitting import Example, as_toml, fit_all

    draw, examples = random.Random(1), []
    for number in range(2000):
        gold_in, margin = number % 2 == 0, draw.choice([0, 1])
        factors = {"coverage": draw.gauss(0.8 if gold_in else 0.4, 0.1), "reader_margin": margin}
        examples.append(Example("a", pb.ANSWER_METHOD_READER, factors, gold_in, draw.random() < 0.3 + 0.5 * margin))
    by_model = [replace(each, method=pb.ANSWER_METHOD_LANGUAGE_MODEL) for each in examples]
    [(method, fit)] = parse_fits(as_toml(fit_all(examples + by_model))).items()
    assert method == pb.ANSWER_METHOD_READER
    assert fit.answers({"coverage": 0.65}) and not fit.answers({"coverage": 0.55})
    assert [fit.right.chance({"reader_margin": margin}) for margin in (0, 1)] == pytest.approx([0.3, 0.8], abs=0.05)
