import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell._text.figures import find_figures


def values(text):
    return [figure.value for figure in find_figures(text)]


@given(
    st.integers(1000, 99_999) | st.integers(10**6, 10**8 - 1),
    st.integers(1, 9),
    st.sampled_from([",.", ".,", "'.", " ,", "\u00a0,", "\u202f."]),
)
def test_a_figure_is_read_whole_in_each_habit_of_writing(whole, tenths, marks):
    written = f"{whole:,}".replace(",", marks[0]) + f"{marks[1]}{tenths}"
    assert values(f"it costs {written} euros") == [f"{whole}.{tenths}"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1億2000万円", ["120000000"]),
        ("on 31.03.2025.", ["31", "3", "2025"]),
        ("version 3.11.2 at 192.168.100.200", ["3.11.2", "192.168.100.200"]),
        ("On May 5 300 people came", ["5", "300"]),
        ("sales 120 135 150", ["120", "135", "150"]),
        ("steps 1,2,3 and range(1,10)", ["1", "2", "3", "1", "10"]),
    ],
)
def test_figures_that_stand_together(text, expected):
    assert values(text) == expected
