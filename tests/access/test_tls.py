import asyncio
import ssl

import grpc
import pytest

from citewell import v1 as pb
from citewell._server.auth.client import Remote
from citewell._server.auth.tls import http_context, open_service_channel
from citewell._server.rpc.calls import TENANT_KEY
from citewell._server.settings import Settings
from citewell.errors import InvalidArgument
from tests.access.helpers import Mirror, door, tenant_at, tenant_over
from tests.support.certificates import Authority


@pytest.fixture
def old(tmp_path):
    return Authority(tmp_path, "old")


@pytest.fixture
def new(tmp_path):
    return Authority(tmp_path, "new")


def outside(authority, host="127.0.0.1"):
    return dict(zip(("tls_cert_file", "tls_key_file"), authority.issue("gateway", host), strict=True))


def inside(authority, stem, trusting, host="127.0.0.1"):
    certificate, key = authority.issue(stem, host)
    return {"internal_tls_cert_file": certificate, "internal_tls_key_file": key, "internal_tls_ca_file": trusting}


@pytest.mark.slow
async def test_the_gateway_takes_up_a_renewed_certificate_but_not_half_of_one(old, new):
    settings = outside(old)
    async with door(**settings) as address:
        assert await tenant_at(address) == "UNAVAILABLE"
        assert await tenant_at(address, ca_file=new.file) == "UNAVAILABLE"
        settings["tls_cert_file"].write_bytes(new.issue("early")[0].read_bytes())
        assert await tenant_at(address, ca_file=old.file) == "default"
        outside(new)
        assert await tenant_at(address, ca_file=new.file) == "default"
        assert await tenant_at(address, ca_file=old.file) == "UNAVAILABLE"


async def test_so_does_the_http_server(old, new):
    async def handshake(authority):
        _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=ssl.create_default_context(cafile=authority))
        writer.close()

    context = http_context(Settings.load(**outside(old)))
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0, ssl=context) as server:
        port = server.sockets[0].getsockname()[1]
        await handshake(old.file)
        outside(new)
        await handshake(new.file)
        with pytest.raises(ssl.SSLCertVerificationError):
            await handshake(old.file)


@pytest.mark.slow
async def test_a_client_is_told_why_it_cannot_connect(old, new):
    async def advice(address, ca_file=""):
        remote = Remote.parse(address, ca_file=ca_file)
        async with remote.channel() as channel:
            with pytest.raises(grpc.aio.AioRpcError) as failure:
                await pb.ResearchServiceStub(channel).GetRun(pb.GetRunRequest())
        return remote.why_unreachable(failure.value.details())

    async with door(**outside(old, "another-name")) as secure, door() as plain:
        assert f"write grpcs://{secure}" in await advice(secure)
        assert "is not trusted" in await advice(secure, new.file)
        assert "for another name" in await advice(secure, old.file)
        assert f"write grpc://{plain}" in await advice(plain, old.file)


@pytest.mark.slow
async def test_a_service_answers_only_a_certificate_of_its_authority(old, new):
    async def tenant(authority, **more):
        settings = Settings.load(**inside(authority, "gateway", old.file), **more)
        async with open_service_channel(address, settings) as channel:
            return await tenant_over(channel, (TENANT_KEY, "acme"))

    async with door(internal=True, **inside(old, "service", old.file, "citewell")) as address:
        assert await tenant(old, internal_tls_server_name="citewell") == "acme"
        assert await tenant(new, internal_tls_server_name="citewell") == "UNAVAILABLE"
        assert await tenant(old) == "UNAVAILABLE"
    async with door(internal=True, **inside(old, "service", old.file)) as address:
        assert await tenant(old) == "acme"
        assert await tenant_at(address, ca_file=old.file) == await tenant_at(address) == "UNAVAILABLE"


async def test_the_whole_authority_can_be_replaced_while_a_call_goes_on(old, new, tmp_path):
    trusted, mirror = tmp_path / "trusted.pem", Mirror()
    trusted.write_bytes(old.file.read_bytes())
    gateway = Settings.load(**inside(old, "gateway", trusted))
    async with (
        door(mirror, internal=True, **inside(old, "service", trusted)) as address,
        open_service_channel(address, gateway) as channel,
    ):
        stream = pb.ResearchServiceStub(channel).Watch(pb.WatchRequest())
        await stream.read()
        trusted.write_bytes(new.file.read_bytes())
        new.issue("service")
        old.issue("gateway")
        assert await tenant_over(channel) == "UNAVAILABLE"
        new.issue("gateway")
        assert await tenant_over(channel) == "default"
        mirror.go_on.set()
        assert await stream.read() == pb.WatchResponse()
        assert await stream.code() == grpc.StatusCode.OK


async def test_a_wrong_file_is_named(old, tmp_path):
    (certificate, key), (_, other_key) = old.issue("a"), old.issue("b")
    for files, complaint in (
        ((certificate, other_key), "do not belong together"),
        ((key, certificate), "must hold a certificate and its key"),
        ((tmp_path / "missing", key), "CITEWELL_TLS_CERT_FILE: cannot read"),
    ):
        with pytest.raises(InvalidArgument, match=complaint):
            async with door(tls_cert_file=files[0], tls_key_file=files[1]):
                pass
    with pytest.raises(InvalidArgument, match="holds no PEM certificate"):
        Remote.parse("127.0.0.1:1", ca_file=key)
