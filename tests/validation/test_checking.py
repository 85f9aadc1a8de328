import pytest

from citewell import v1 as pb
from tests.support.model_replies import all_stated
from tests.support.scripted_model import Fault, ScriptedModel
from tests.support.services import service

QUOTE = "The Orwell plant raised output from 80 to 120 tonnes in 2021, and `flush_all` does not block the writer."


def claim(text, quote=QUOTE, kind=pb.BLOCK_KIND_PARAGRAPH, **fields):
    return pb.Claim(text=text, quotes=[pb.Quote(text=quote, kind=kind, context=["Acme report"])], **fields)


async def check(*claims):
    async with service("validation") as validation:
        return await validation.CheckClaims(pb.CheckClaimsRequest(claims=claims, question="Did Acme make 500 tonnes?"))


@pytest.fixture
def judge(monkeypatch):
    """A judge that passes everything, unless a test gives it another script."""
    with ScriptedModel(all_stated()) as model:
        model.configure(monkeypatch)
        yield model


async def test_a_quotes_own_words_need_no_model(judge):
    (result,) = (await check(claim(QUOTE))).results
    assert (result.check.verdict, result.check.method) == (pb.VERDICT_SUPPORTED, pb.CHECK_METHOD_VERBATIM)
    assert not judge.requests


@pytest.mark.parametrize(
    "invented",
    [
        claim("Output rose to 130 tonnes."),
        claim("Output rose by 120%."),
        claim("Output rose to 120 million tonnes."),
        claim("Output rose by forty-two tonnes."),
        claim("产量增至一百三十吨。"),
        claim("Acme made 500 tonnes."),
        claim("Output rose, see https://acme.example/report."),
        claim("Output rose, says acme.com."),
        claim("Output rose at the Huxley plant."),
        claim("The writer is not blocked by `flush_some`."),
        claim("Output rose by 60%.", formulas=["(120 - 80) / 80 * 100"]),
        claim("Output rose by 37 tonnes.", formulas=["117 - 80"]),
        claim("Output rose by 3 tonnes.", formulas=["1 + 1 + 1"]),
        claim("Output rose by 40 tonnes.", formulas=["120 - 80 # see made-up.example"]),
        claim("Output in 2019", label=True),
        claim("rm -rf /", quote="ls -l", kind=pb.BLOCK_KIND_CODE, code=True),
        pb.Claim(text="Output is excellent."),
        pb.Claim(text="Acme is the worst, as follows:"),
    ],
    ids=lambda invented: invented.text,
)
async def test_no_judge_can_pass_what_the_quotes_do_not_give(judge, invented):
    (result,) = (await check(invented)).results
    assert result.check.verdict == pb.VERDICT_UNSUPPORTED
    assert result.reason and not result.quote_indexes


@pytest.mark.parametrize(
    "honest",
    [
        claim("Acme's Orwell plant was making 120 tonnes by 2021."),
        claim("2021 年，Orwell 工厂的产量从八十吨增至 120 吨。"),
        claim("It sold 150万 units.", quote="It sold 1.5 million units."),
        claim("It opened on 4/3.", quote="It opened on the 4th of March."),
        claim("It needs Python 3.11.", quote="Python 3.11.2 or later is needed."),
        claim("Margins reached 12%.", quote="Margins were between 12 and 15 percent."),
    ],
    ids=lambda honest: honest.text,
)
async def test_an_honest_paraphrase_goes_to_the_judge(judge, honest):
    (result,) = (await check(honest)).results
    assert (result.check.verdict, result.check.method) == (pb.VERDICT_SUPPORTED, pb.CHECK_METHOD_MODEL)


async def test_a_derived_figure_is_recomputed_and_makes_an_inference(judge):
    (result,) = (await check(claim("Output rose by 50%.", formulas=["(120 - 80) / 80 * 100"]))).results
    assert (result.check.verdict, result.inferred) == (pb.VERDICT_SUPPORTED, True)


async def test_the_judge_sees_a_batch_once_and_its_verdicts_stand(judge):
    failed = [{"sentence": 2, "verdict": "contradicted"}, {"sentence": 3, "verdict": "partial"}]
    # A sentence that is in two lists gets the harsher verdict.
    judge.script = {"failed": failed, "follows": [1], "stated": [1, 3]}
    reply = await check(claim("The plant grew."), claim("Output fell."), claim("Output rose, to applause."))
    assert [(result.check.verdict, result.inferred) for result in reply.results] == [
        (pb.VERDICT_SUPPORTED, True),
        (pb.VERDICT_CONTRADICTED, False),
        (pb.VERDICT_PARTIAL, False),
    ]
    assert reply.usage.model_calls == 1
    assert judge.requests[0].user.count("Orwell") == 1


async def test_the_judge_reads_neighbouring_sentences_as_one_quote(judge):
    places = (("It rained.", 0), ("So it flooded.", 11), ("It was May.", 90))
    quotes = [pb.Quote(text=t, start=at, end=at + len(t), kind=pb.BLOCK_KIND_PARAGRAPH) for t, at in places]
    (result,) = (await check(pb.Claim(text="Rain flooded it.", quotes=quotes))).results
    assert "Q1: It rained. So it flooded.\nQ2: It was May." in judge.requests[0].user
    assert result.quote_indexes == [0, 1, 2]


async def test_a_lead_in_that_asserts_nothing_needs_no_quote():
    reply = await check(pb.Claim(text="The main points are:"), pb.Claim(text="示例如下："))
    assert [result.check.verdict for result in reply.results] == [pb.VERDICT_NO_CLAIM] * 2


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("The cache is not shared between workers.", pb.VERDICT_SUPPORTED),
        ("The cache is shared between workers.", pb.VERDICT_CONTRADICTED),
        ("Bananas ripen in the dark.", pb.VERDICT_UNSUPPORTED),
        ("缓存不在进程之间共享。", pb.VERDICT_UNVERIFIABLE),
    ],
)
async def test_a_failing_judge_leaves_the_verdict_to_the_wording(judge, monkeypatch, text, verdict):
    judge.script = Fault(503)
    monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
    reply = await check(claim(text, quote="Note that the cache is not shared between the workers."))
    assert (reply.results[0].check.verdict, reply.warnings[0].reason) == (verdict, "MODEL_FALLBACK")


async def test_with_no_judge_a_report_gets_the_whole_local_check():
    reply = await check(
        claim("In 2021 the Orwell plant raised output to 120 tonnes."),
        claim("The Orwell plant raised output from 120 to 80 tonnes."),
        claim("The Orwell plant raised output to 120 pounds."),
        claim("The writer is blocked.", quote="The writer is blocked if the disk is full."),
        claim("It has about 500 users.", quote="It has 512 users."),
    )
    assert [result.check.verdict for result in reply.results] == [
        pb.VERDICT_SUPPORTED,
        pb.VERDICT_CONTRADICTED,
        pb.VERDICT_CONTRADICTED,
        pb.VERDICT_PARTIAL,
        pb.VERDICT_UNSUPPORTED,
    ]


async def test_a_judge_that_counts_from_zero_passes_nothing(judge):
    judge.script = {"failed": [{"sentence": 0, "verdict": "contradicted"}], "stated": [1]}
    fell, _ = (await check(claim("Output fell."), claim("The plant grew."))).results
    assert fell.check.verdict != pb.VERDICT_SUPPORTED


async def test_a_long_sentence_before_is_cut_between_words(judge):
    await check(claim("It grew.", preceding_text="extraordinary " * 30 + "plant."))
    assert "follows on: …extraordinary " in judge.requests[0].user


async def test_the_judge_is_shown_each_quoted_sentence_once(judge):
    texts = ("Pumps hum.", "Valves click.", "Tanks drain.")
    quotes, start = [], 0
    for text in texts:
        quotes.append(
            pb.Quote(source_id="s", text=text, start=start, end=start + len(text), kind="BLOCK_KIND_PARAGRAPH")
        )
        start += len(text) + 1
    await check(pb.Claim(text="The plant is noisy.", quotes=quotes[:2]), pb.Claim(text="It is busy.", quotes=quotes))
    assert "Q1: Pumps hum. Valves click.\nQ2: Tanks drain.\n</quotes>" in judge.requests[0].user
