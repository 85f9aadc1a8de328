import pytest

from citewell.services.analysis.answering.forms import spans_of
from citewell.services.analysis.answering.question import Form


@pytest.mark.parametrize("amount", ["3个月", "两个星期", "5个工作日", "2个小时", "4个"])
def test_a_chinese_length_of_time_keeps_its_unit(amount):
    text = f"期限为{amount}。"
    assert [text[start:end] for start, end in spans_of(Form.NUMBER, text)] == [amount]
