"""The local check on free evidence. It must hold by the rules alone, and with the model where that is pulled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._server.local_models import ENTAILMENT, SECOND_ENTAILMENT, LocalModelSettings
from citewell._text.free_text import free_sentence_spans
from citewell.services.validation.checking import Entailment, verify_statements
from tests.support.scripted_model import Fault, ScriptedModel
from tests.support.services import service
from tests.support.tools import use_published_models

ENGLISH = """Acme annual report
Acme bought Borealis in March 2021 for $40 million. The new pipeline, built by Maria Keller, is 120 km long.
Output rose from 80 to 125 tonnes. The cache is not shared between workers. Jonas Berg has led the board since 2019.
Customers get a full refund if they cancel within 14 days. The additive may cause headaches in children.
The firm has 1,234,567 users and three factories. The cat chased the dog. Oslo and Bergen have offices.
The patent was sold by Zenith. The older boiler was replaced by the turbine.
The tank is kept at 5 degrees. The lookup returns nothing when the key is missing."""
CHINESE = (
    "华光公司于2019年收购了远景集团。新铁路全长120公里，由王建国主持设计。该药物不能用于儿童。"
    "如果用户在七天内取消订单，平台将全额退款。去年公司的产量增加了百分之十五。大桥位于武汉市区。"
)
SUPPORTED, PARTIAL, CONTRADICTED = pb.VERDICT_SUPPORTED, pb.VERDICT_PARTIAL, pb.VERDICT_CONTRADICTED
UNSUPPORTED, UNVERIFIABLE = pb.VERDICT_UNSUPPORTED, pb.VERDICT_UNVERIFIABLE

HONEST = [
    "Acme bought Borealis in 2021.",
    "In March 2021, Acme bought Borealis for 40 million dollars.",
    "The new pipeline is 120 kilometres long.",
    "The cache isn't shared between workers.",
    "If they cancel within 14 days, customers get a full refund.",
    "The firm has 1.2 million users [3].",
    "Bergen and Oslo have offices.",
    "The dog was chased by the cat.",
    "新铁路全长120千米。",
    "2019年，华光公司收购了远景集团。",
    "去年公司的产量增加了15%。",
]
SPOILED = [
    ("The new pipeline, built by Maria Keller, is 150 km long.", CONTRADICTED, "“150”"),
    ("The new pipeline, built by Maria Keller, is 80 km long.", CONTRADICTED, "“120”"),
    ("The new pipeline is 120 miles long.", CONTRADICTED, "“km”"),
    ("Acme bought Borealis in March 2021 for €40 million.", CONTRADICTED, "“$”"),
    ("Acme bought Borealis in May 2021 for $40 million.", CONTRADICTED, "“March”"),
    ("Acme bought Borealis in March 2019 for $40 million.", CONTRADICTED, "“2021”"),
    ("The firm has 1,234,567 users and four factories.", CONTRADICTED, "“three”"),
    ("The new pipeline, built by Jonas Berg, is 120 km long.", CONTRADICTED, "“Maria Keller”"),
    ("The new pipeline, built by Anna Keller, is 120 km long.", CONTRADICTED, "“Maria Keller”"),
    ("The cache is shared between workers.", CONTRADICTED, "negated"),
    ("Acme did not buy Borealis in March 2021 for $40 million.", CONTRADICTED, "negated"),
    ("Jonas Berg has never led the board.", CONTRADICTED, "negated"),
    ("Output fell from 80 to 125 tonnes.", CONTRADICTED, "“rose”"),
    ("Output rose from 125 to 80 tonnes.", CONTRADICTED, "other way round"),
    ("Borealis bought Acme in March 2021.", CONTRADICTED, "other way round"),
    ("The dog chased the cat.", CONTRADICTED, "other way round"),
    ("The older boiler replaced the turbine.", CONTRADICTED, "other way round"),
    ("Acme was bought by Borealis.", CONTRADICTED, "other way round"),
    ("The tank is kept at -5 degrees.", CONTRADICTED, "“-5”"),
    ("The new pipeline, built by Maria Keller, is 120,000 m long.", PARTIAL, "figure “120,000”"),
    ("The lookup returns nothing.", PARTIAL, "when the key is missing"),
    ("Customers get a full refund.", PARTIAL, "if they cancel within 14 days"),
    ("The additive causes headaches in children.", PARTIAL, "“may”"),
    ("Acme bought Borealis in March 2021 for $40 million, and hired 300 people.", PARTIAL, "300"),
    ("Bananas ripen in the dark.", UNSUPPORTED, "Nothing"),
    ("新铁路全长150公里。", CONTRADICTED, "“120”"),
    ("新铁路全长120米。", CONTRADICTED, "“公里”"),
    ("华光公司于2018年收购了远景集团。", CONTRADICTED, "“2019”"),
    ("该药物能用于儿童。", CONTRADICTED, "negated"),
    ("大桥不位于武汉市区。", CONTRADICTED, "negated"),
    ("去年公司的产量减少了百分之十五。", CONTRADICTED, "“增加”"),
    ("远景集团于2019年收购了华光公司。", CONTRADICTED, "other way round"),
    ("新铁路全长120公里，由李明华主持设计。", PARTIAL, "“王建国”"),
    ("平台将全额退款。", PARTIAL, "如果用户在七天内取消订单"),
]


def request_for(statements, *texts):
    evidence = [pb.Quote(source_id=str(n), text=text, start=100) for n, text in enumerate(texts)]
    statements = [pb.Statement(text=text, evidence_indexes=range(len(texts))) for text in statements]
    return pb.VerifyStatementsRequest(statements=statements, evidence=evidence)


async def verify(statements, *texts):
    async with service("validation") as validation:
        return await validation.VerifyStatements(request_for(statements, *texts))


async def verify_in_own_language(statements):
    replies = [await verify([s for s in statements if s[0].isascii() and s[-1] == "."], ENGLISH)]
    replies.append(await verify([s for s in statements if s[-1] == "。"], CHINESE))
    return dict(zip(statements, [each for reply in replies for each in reply.verifications], strict=True))


@pytest.fixture(params=["off", pytest.param("on", marks=pytest.mark.slow)])
def local_models(request, monkeypatch):
    if request.param == "on":
        use_published_models(monkeypatch, ENTAILMENT, SECOND_ENTAILMENT)


@pytest.fixture
def judge(monkeypatch):
    with ScriptedModel({"judgements": [{"sentence": n, "verdict": "stated"} for n in range(1, 21)]}) as model:
        model.configure(monkeypatch)
        yield model


async def test_honest_restatements_pass(local_models):
    found = await verify_in_own_language(HONEST)
    assert {text: each.reason for text, each in found.items() if each.verdict != SUPPORTED or each.support < 0.5} == {}


async def test_each_kind_of_change_is_noticed_and_named(local_models):
    found = await verify_in_own_language([text for text, _, _ in SPOILED])
    missed = {
        text: (pb.Verdict.Name(found[text].verdict), found[text].reason)
        for text, verdict, words in SPOILED
        if found[text].verdict != verdict or words not in found[text].reason or found[text].support >= 0.5
    }
    assert missed == {}


async def test_the_deciding_sentence_is_found_in_long_evidence():
    filler = "".join(f"The pipeline crew met on day {n}. " for n in range(3000))
    text = f"{filler}😀 The new pipeline is\r\nexactly 120 km long. {filler}"
    (found,) = (await verify(["The new pipeline is exactly 130 km long."], "Nothing here.", text)).verifications
    assert (found.verdict, found.quote.source_id) == (CONTRADICTED, "1")
    assert found.quote.text == text[found.quote.start - 100 : found.quote.end - 100]
    assert found.quote.text.endswith("The new pipeline is\r\nexactly 120 km long.")


async def test_a_sentence_too_repetitive_to_compare_does_not_pass():
    (found,) = (await verify(["水不是" * 600], ("水不是" * 300 + "。") * 6)).verifications
    assert (found.verdict, found.reason) == (PARTIAL, "It is too long or repetitive to compare.")


async def test_an_accent_is_the_same_however_it_is_encoded():
    (found,) = (await verify(["It was built by Jose\u0301 Nun\u0303ez."], "It was built by José Nuñez.")).verifications
    assert found.method == pb.CHECK_METHOD_VERBATIM


async def test_without_models_it_says_that_only_wording_was_compared():
    reply = await verify(["Acme bought Borealis in 2021.", "The cat chased the dog."], ENGLISH)
    assert [each.method for each in reply.verifications] == [pb.CHECK_METHOD_RULES, pb.CHECK_METHOD_VERBATIM]
    assert [warning.reason for warning in reply.warnings] == ["NO_ENTAILMENT_MODEL"]


async def test_another_language_is_unverifiable_unless_figures_or_names_refute_it(local_models):
    chinese = ["新管道长120公里。", "缓存在进程之间共享。", "新管道长150公里。", "2021年，Acme 公司收购了 Polaris。"]
    found = (await verify(chinese, ENGLISH)).verifications
    assert [each.verdict for each in found] == [UNVERIFIABLE, UNVERIFIABLE, UNSUPPORTED, UNSUPPORTED]
    found = (await verify(["The railway by Wang Jianguo is 120 km long.", "It is 90 km long."], CHINESE)).verifications
    assert [each.verdict for each in found] == [UNVERIFIABLE, UNSUPPORTED]
    german = "Die Brücke in der Stadt ist für den Verkehr {}geöffnet."
    assert (await verify([german.format("nicht ")], german.format(""))).verifications[0].verdict == UNVERIFIABLE


async def test_the_judge_reads_another_language_and_names_the_quote(judge):
    judge.script = {"judgements": [{"sentence": 1, "verdict": "contradicted", "quote": 5, "problem": "Negated."}]}
    (found,) = (await verify(["缓存在进程之间共享。"], ENGLISH)).verifications
    assert (found.verdict, found.method, found.reason) == (CONTRADICTED, pb.CHECK_METHOD_MODEL, "Negated.")
    assert found.quote.text == "The cache is not shared between workers."


async def test_the_judge_cannot_pass_an_invented_figure_and_is_spared_verbatim_sentences(judge):
    reply = await verify(["The pipe runs for 999 km.", "The pipe runs for 120 km.", "The cat chased the dog"], ENGLISH)
    assert [each.verdict for each in reply.verifications] == [PARTIAL, SUPPORTED, SUPPORTED]
    assert "cat" not in judge.requests[0].user.partition("<sentences>")[2]


async def test_a_judge_that_read_only_part_of_a_translation_cannot_call_it_unsupported(judge):
    judge.script = {"judgements": [{"sentence": 1, "verdict": "unsupported"}]}
    assert (await verify(["香蕉在黑暗中成熟。"], ENGLISH)).verifications[0].verdict == UNSUPPORTED
    long = " ".join(f"The crew met again on day {n}." for n in range(2000))
    assert (await verify(["香蕉在黑暗中成熟。"], long)).verifications[0].verdict == UNVERIFIABLE


async def test_a_failing_judge_leaves_it_to_the_local_check(judge, monkeypatch):
    judge.script = Fault(503)
    monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
    reply = await verify(["The cache is shared between workers."], ENGLISH)
    assert (reply.verifications[0].verdict, reply.warnings[0].reason) == (CONTRADICTED, "MODEL_FALLBACK")


PIECES = st.sampled_from(
    [*ENGLISH.split(), *CHINESE, *" \n\r.,$%[]`#", "\n\n", "- ", "n't", "1.2.3", "0 million", "about ", "😀", "A.B."]
)
TEXTS = st.lists(PIECES | st.text(max_size=3), max_size=40).flatmap(
    lambda pieces: st.sampled_from(["".join(pieces), " ".join(pieces)])
)


@given(TEXTS)
def test_sentences_are_in_order_and_lose_no_letter(text):
    spans = free_sentence_spans(text)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert [c for start, end in spans for c in text[start:end] if c.isalpha()] == [c for c in text if c.isalpha()]


@given(TEXTS, TEXTS)
async def test_any_statement_gets_a_verdict_that_agrees_with_its_support(statement, text):
    request = request_for([statement], text + statement[: len(statement) // 2])
    (found,) = (await verify_statements(request, None, Entailment(LocalModelSettings.load()))).verifications
    assert 0 <= found.support <= 1 and found.reason
    assert (found.verdict == SUPPORTED) == (found.support >= 0.5)
    for quote in [found.quote, *found.other_quotes] if found.HasField("quote") else []:
        assert request.evidence[0].text[quote.start - 100 : quote.end - 100] == quote.text


@pytest.mark.parametrize(
    ("statement", "is_misplaced"),
    [
        ("The retention of the Ember plan is 90 days.", True),
        ("Ember keeps messages for 90 days.", True),
        ("The retention of the Ember plan is 7 days.", False),
        ("Beacon has a retention of 90 days, more than Ember.", False),
        ("The Ember plan has a retention of 7 days, and another has 90 days.", False),
        ("One plan has 90 days.", False),
        ("Ember costs $45 with support.", False),
    ],
)
async def test_a_figure_must_come_from_the_row_that_is_named(local_models, statement, is_misplaced):
    table = "| Plan | Retention | Price |\n|---|---|---|\n| Ember | 7 days | $10 |\n| Beacon | 90 days | $45 |"
    [outcome] = (await verify([statement], table, "With support, Ember costs $45.")).verifications
    assert ("The row of “Ember” says “7 days”" in str(outcome)) == (outcome.verdict == CONTRADICTED) == is_misplaced
