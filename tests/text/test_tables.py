import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell._text.tables import Row, address


def table(*lines, context="", caption=""):
    header, *rows = (line.split("|") for line in lines)
    return [Row(header, cells, context, caption) for cells in rows]


PLANS = table("Plan|Seats|Storage (GB)|Price|Price change", "Pro|20|10|$40|5%", "Pro Plus|50|100|$90|2%")
SALES = table("Region|Year|Units", "North|2022|5", "North|2023|7", "South|2023|9")
YEARS = table("$ in millions|2022|2023", "Revenue|12|15", "Net income|1|2", context="Acme")
STAFF = table("Name|Manager|Manager email", "Okonkwo, Mira|Berg|b@example.org", "Berg|Quill|q@example.org")
FEES = table("Item|2023", "Grants|1,377", caption="All figures are in thousands of euros.")
LIMITS = table("Setting|Value|Unit", "Timeout|30|seconds")
FIRMS = table("公司|员工人数|营收（万元）", "青松汽车|920|8800", "青松汽车配件有限公司|45|120")


def cells(question, rows):
    return [found.row.value(found.column) for found in address(question, rows) if found.column is not None]


@pytest.mark.parametrize(
    ("question", "rows", "value"),
    [
        ("How many seats does the Pro plan have?", PLANS, "20"),
        ("how much storage does pro plus have", PLANS, "100 GB"),
        ("What is the price of Pro?", PLANS, "$40"),
        ("What is the price change of Pro?", PLANS, "5%"),
        ("Which plan has 50 seats?", PLANS, "Pro Plus"),
        ("How many units did North have in 2023?", SALES, "7"),
        ("What was Acme's net income in 2022?", YEARS, "1 million dollars"),
        ("Who is the manager of Mira Okonkwo?", STAFF, "Berg"),
        ("Who is Berg's manager?", STAFF, "Quill"),
        ("What were the grants in 2023?", FEES, "1,377 thousand EUR"),
        ("What is the timeout?", LIMITS, "30 seconds"),
        ("青松汽车有多少员工？", FIRMS, "920"),
        ("青松汽车配件的营收是多少？", FIRMS, "120万元"),
    ],
)
def test_a_cell_is_found_by_its_row_and_column_and_has_its_unit(question, rows, value):
    assert cells(question, rows) == [value]


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("How many seats does Pro Max have?", PLANS),
        ("how many seats does pro max have", PLANS),
        ("What is the renewal price of Pro?", PLANS),
        ("What is the price of Pro for students?", PLANS),
        ("Which plan has more seats than Pro?", PLANS),
        ("How many units did South have in 2022?", SALES),
        ("What was the revenue of Bolt in 2022?", YEARS),
        ("What is the email of Mira Okonkwo?", STAFF),
        ("Whose manager is Berg?", STAFF),
        ("青松有多少员工？", FIRMS),
    ],
)
def test_a_question_that_may_mean_something_else_addresses_no_cell(question, rows):
    assert cells(question, rows) == []


NAMES = st.lists(st.sampled_from(["Alder", "Motors", "East", "Bank"]), min_size=1, max_size=3).map(" ".join)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(NAMES, min_size=1, max_size=8, unique=True), NAMES)
def test_among_like_names_only_the_very_name_is_taken(names, asked):
    rows = [Row(["Firm", "Staff"], [name, str(100 + number)]) for number, name in enumerate(names)]
    expected = [str(100 + names.index(asked))] if asked in names else []
    assert cells(f"How many staff does {asked} have?", rows) == expected
