"""The Go, TypeScript and Java examples against a real gateway."""

import threading

import pytest

from citewell import v1 as pb
from citewell._server.auth import keys
from citewell._server.auth.client import Remote
from tests.setup.helpers import ANSWER, QUESTION
from tests.support.certificates import Authority
from tests.support.proxy import Proxy
from tests.support.scripted_model import Fault, Hang, ScriptedModel
from tests.support.suite import Gateway, Server, free_address, gateway_at

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


async def read_until(process, start):
    """The lines of progress up to the first that begins so."""
    lines = []
    while not (lines and lines[-1].startswith(start)):
        lines.append((await process.stderr.readline()).decode())
        assert lines[-1], "".join(lines)
    return lines


async def run_id_of(process):
    return (await read_until(process, "run "))[-1].split()[1]


def numbered(progress):
    return [line for line in progress.splitlines() if line.startswith("#")]


def as_shown(events):
    return [f"#{event.sequence} {event.text}" for event in events[1:] if event.kind != pb.EVENT_KIND_ANSWER]


async def test_with_a_key_and_tls_it_survives_a_cut_connection_and_is_cancelled(client, docs, tmp_path):
    authority, key = Authority(tmp_path), keys.new_key()
    certificate, private_key = authority.issue("gateway")
    guards = {
        "CITEWELL_API_KEY_HASHES": f"acme:{keys.hash_of(key)}",
        "CITEWELL_TLS_CERT_FILE": str(certificate),
        "CITEWELL_TLS_KEY_FILE": str(private_key),
    }
    access = {"CITEWELL_API_KEY": key, "CITEWELL_SERVER_CA_FILE": str(authority.file)}
    with ScriptedModel(Hang()) as model, Server(**model.env, **guards) as server:
        address = await server.started()
        async with (
            Remote.parse(address, api_key=key, ca_file=authority.file).channel() as channel,
            Proxy(address) as proxy,
        ):
            gateway = Gateway(address, channel)
            words = ("--kb", await gateway.upload(docs), "run", QUESTION)
            async with client.start(proxy.address, *words, **access) as following:
                run_id = await run_id_of(following)
                early = await read_until(following, "#2 ")
                proxy.cut()
                early += await read_until(following, "reconnecting after event")
                for _ in range(2):
                    cancelled = await client.call(f"grpcs://{address}", "cancel", run_id, **access)
                    assert cancelled[:2] == (0, "RUN_STATE_CANCELLED\n")
                code, _, progress = await client.finish(following)
            replay = await gateway.watch(run_id)

        assert code == 1 and "RUN_STATE_CANCELLED" in progress
        assert numbered("".join(early) + progress) == as_shown(replay.events)

        code, _, complaint = await client.call(address, "watch", run_id, **access | {"CITEWELL_API_KEY": ""})
        assert code == 1 and "unauthenticated" in complaint.lower()
        async with client.start(f"grpcs://{address}", "watch", run_id, CITEWELL_API_KEY=key) as distrustful:
            assert "certif" in (await read_until(distrustful, "reconnecting after event 0"))[-1]


async def test_it_outlasts_a_killed_gateway_checks_the_quotes_and_watches_the_same_report_again(client, docs):
    restarted, address = threading.Event(), free_address()
    with (
        ScriptedModel(lambda _: Fault(503) if restarted.is_set() else Hang()) as model,
        Server("all", address, **model.env) as first,
    ):
        async with gateway_at(await first.started()) as gateway:
            base = await gateway.upload(docs)
        async with client.start(address, "--kb", base, "run", QUESTION) as process:
            run_id = await run_id_of(process)
            first.kill()
            restarted.set()
            with Server("all", address, **model.env):
                code, report, progress = await client.finish(process)
                assert code == 0, progress
                again = await client.call(address, "watch", run_id)
                async with gateway_at(address) as gateway:
                    replay = await gateway.watch(run_id)
                    citations = replay.run.report.citations
                    snapshot = await gateway.snapshot(citations[0].source_id)

    assert report == replay.run.report.markdown and ANSWER in report and "🦅" in report
    assert "reconnecting" in progress and numbered(progress) == as_shown(replay.events)
    assert f"checked {len(citations)} citations" in progress
    assert any("🦅" in snapshot[: citation.start] for citation in citations)
    assert again[:2] == (0, report)
