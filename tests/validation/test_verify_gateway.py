"""Verify and `citewell verify`, through the whole suite."""

import asyncio
import json

import grpc
import pytest

from citewell import v1 as pb
from citewell._cli import main
from citewell.errors import from_rpc_error
from tests.support.suite import suite_in_process

EVIDENCE = "The Orwell plant opened in 1998. It makes 120 tonnes of glass a day. Its furnace never stops."


@pytest.fixture
async def gateway():
    async with suite_in_process() as suite:
        yield suite


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "plant.md").write_text(f"# The plant 😀\n\n{EVIDENCE.replace('120 tonnes', '**120 tonnes**')}\n", "utf-8")
    (folder / "otters.txt").write_text("Sea otters hold hands while they sleep.")
    return folder


@pytest.fixture
def command(gateway, tmp_path, capsys):
    async def run(content: bytes, *words):
        (tmp_path / "claims.jsonl").write_bytes(content)
        arguments = ["verify", str(tmp_path / "claims.jsonl"), "--server", gateway.address, *map(str, words)]
        status = await asyncio.to_thread(main, arguments)
        printed = capsys.readouterr()
        return status, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return run


async def test_a_text_gets_a_verdict_for_each_sentence_and_one_for_the_whole(gateway):
    async def whole(text):
        return await gateway.stub.Verify(pb.VerifyRequest(text=text, evidence=["Otters swim.", EVIDENCE]))

    text = "# Notes\n\n- The Orwell plant opened in 1998.\n- Bananas ripen in 40 days."
    reply = await whole(text)
    assert [text[each.start : each.end] for each in reply.sentences] == [each.text for each in reply.sentences]
    assert [each.verification.verdict for each in reply.sentences] == [pb.VERDICT_SUPPORTED, pb.VERDICT_UNSUPPORTED]
    quote = reply.sentences[0].verification.quote
    assert (quote.source_id, EVIDENCE[quote.start : quote.end]) == ("evidence-2", "The Orwell plant opened in 1998.")
    assert (reply.whole.verdict, reply.whole.support) == (pb.VERDICT_PARTIAL, reply.sentences[1].verification.support)
    assert reply.whole.reason.startswith("1 of 2 sentences are supported. Sentence 2:")
    reply = await whole("Its furnace never stops. The Orwell plant opened in 1989.")
    assert (reply.whole.verdict, reply.whole.quote.start) == (pb.VERDICT_CONTRADICTED, 0)


async def test_a_search_gives_quotes_that_get_source_serves(gateway, docs):
    scope = pb.Scope(knowledge_bases=[await gateway.upload(docs)])
    text = (
        "Sea otters hold hands while they sleep. The Orwell plant opened in 1998. It makes 150 tonnes of glass a day."
    )
    reply = await gateway.stub.Verify(pb.VerifyRequest(text=text, scope=scope))
    found = [each.verification for each in reply.sentences]
    assert [each.verdict for each in found] == [pb.VERDICT_SUPPORTED, pb.VERDICT_SUPPORTED, pb.VERDICT_CONTRADICTED]
    for quote in (each.quote for each in found):
        assert (await gateway.snapshot(quote.source_id))[quote.start : quote.end] == quote.text
    assert sorted((source.uri.rpartition("/")[2], source.tier) for source in reply.sources) == [
        ("otters.txt", 2),
        ("plant.md", 2),
    ]


async def test_bad_requests_are_refused_by_field(gateway):
    refused = [
        ("text", {"text": " … ", "evidence": ["x"]}),
        ("text", {"text": "It works. " * 201, "evidence": ["x"]}),
        ("text", {"text": "word " * 500, "evidence": ["x"]}),
        ("evidence", {"text": "A private claim."}),
        ("evidence", {"text": "It works.", "evidence": ["x"], "scope": {}}),
        ("evidence", {"text": "It works.", "evidence": ["x" * 2_000_001]}),
    ]
    for field, fields in refused:
        with pytest.raises(grpc.aio.AioRpcError) as failure:
            await gateway.stub.Verify(pb.VerifyRequest(**fields))
        assert (failure.value.code(), from_rpc_error(failure.value).field) == (grpc.StatusCode.INVALID_ARGUMENT, field)


async def test_the_command_prints_a_line_for_each_line_and_names_the_bad_ones(command):
    rows = [
        json.dumps({"id": "a", "Claim": "The Orwell plant opened in 1998.", "evidence": EVIDENCE}),
        "# A comment",
        '{"claim": "cut off',
        json.dumps({"claim": "The Orwell plant opened in 1989.", "evidence": ["Half: \ud83d", EVIDENCE]}),
        json.dumps({"claim": "It works.", "evidence": ""}),
        json.dumps({"claim": "It works."}),
        json.dumps({"claim": "It works.", "evidence": 7}),
        json.dumps({"claim": "", "evidence": EVIDENCE}),
    ]
    status, lines, errors = await command("\r\n".join(rows).encode("utf-16"))
    assert [(line["line"], line["verdict"], "error" in line) for line in lines] == [
        (1, "supported", False),
        (3, "unverifiable", True),
        (4, "contradicted", False),
        (5, "unsupported", False),
        *((number, "unverifiable", True) for number in (6, 7, 8)),
    ]
    assert (lines[0]["id"], lines[0]["quote"]["text"]) == ("a", "The Orwell plant opened in 1998.")
    assert status == 1
    assert [told.split(":")[1] for told in errors.splitlines() if told.startswith("citewell:")] == [
        f" line {number}" for number in (3, 6, 7, 8)
    ]


async def test_the_command_searches_for_claims_without_evidence(command, docs):
    claims = [
        {"claim": "Sea otters hold hands while they sleep"},
        {"claim": "Otters hold hands.", "evidence": EVIDENCE},
    ]
    status, lines, _ = await command(json.dumps(claims, indent=2).encode(), "--docs", docs)
    assert (status, [line["verdict"] for line in lines]) == (0, ["supported", "unverifiable"])
    assert lines[0]["sources"][0]["id"] == lines[0]["quote"]["source_id"]
    status, lines, errors = await command(json.dumps(claims[0]).encode(), "--kb", "absent")
    assert (status, lines, errors.count("absent")) == (1, [], 1)
    status, lines, errors = await command(b"claim,evidence\n")
    assert (status, lines) == (2, []) and "has no line like" in errors
