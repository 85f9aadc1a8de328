import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell._server.llm import as_data, estimate_tokens, load_prompt, pack


def test_chinese_and_figures_cost_more_than_english_of_the_same_length():
    assert 5 <= estimate_tokens("Tasks run side by side.") <= 8
    assert estimate_tokens("任务并发运行") >= 6
    assert estimate_tokens("3.14159265") == 10


@given(st.lists(st.text(max_size=30)), st.integers(-5, 200))
def test_what_is_packed_fits(items, budget):
    count = pack(items, budget)
    assert estimate_tokens("\n".join(items[:count])) <= max(budget, 0)
    assert count == len(items) or sum(estimate_tokens(item) + 1 for item in items[: count + 1]) > budget


@pytest.mark.parametrize("text", ["if a < b && c > d:", "List<int> xs = {1};", "x[1]\n    y = 'é'", "1. 第一\n3.5 秒"])
def test_ordinary_text_and_code_stay_as_they_are(text):
    assert as_data(text) == text


@given(
    st.lists(st.sampled_from(["<", "/", "|", "page", ">", "\n", "\r", "\u2028", "\0", " ", "[7]", "7. "])).map("".join)
)
def test_data_cannot_close_its_tag_or_start_a_numbered_line(text):
    safe = as_data(text)
    assert not re.search(r"< ?/|<\|", safe)
    assert not any(line.startswith(("[7]", "7. ", "<page")) for line in safe.splitlines()[1:])
    assert safe.count("page") == text.count("page")


def test_a_prompt_is_read_from_its_package(tmp_path, monkeypatch):
    (tmp_path / "some_service" / "prompts").mkdir(parents=True)
    (tmp_path / "some_service" / "__init__.py").touch()
    (tmp_path / "some_service" / "prompts" / "plan.md").write_bytes("计划。\r\nPlan.\r\n".encode())
    monkeypatch.syspath_prepend(tmp_path)
    assert load_prompt("some_service", "plan") == "计划。\nPlan."
