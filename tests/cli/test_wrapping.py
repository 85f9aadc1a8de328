"""A report on a screen breaks between words."""

from hypothesis import given
from hypothesis import strategies as st

from citewell._cli.wrapping import Wrapper


@given(st.lists(st.text("abé[1].", min_size=1, max_size=12), max_size=40), st.integers(12, 40))
def test_words_that_come_one_by_one_stay_whole_and_fit(words, width):
    wrapper = Wrapper(width)
    shown = "".join(wrapper.wrap(f"{word} ") for word in words)
    assert shown.split() == words and all(len(line) <= width for line in shown.splitlines())


def test_tables_and_urls_stay_whole_and_chinese_breaks_by_its_width():
    row, url = "| one | two | three |\n", "https://example.org/otters"
    assert Wrapper(10).wrap(f"{row}  - See {url} now") == f"{row}  - See\n{url}\nnow"
    assert Wrapper(10).wrap("水獭会牵手。它们睡觉") == "水獭会牵\n手。它们睡\n觉"
