import asyncio
import sys
from pathlib import Path

import grpc
import pytest

from citewell import v1 as pb
from citewell._server.rpc.calls import TENANT_KEY, acting_for
from tests.support.suite import environment
from tests.support.web import status
from tests.support.web_calls import OTTERS, on_shared_loop, search, uris, warned
from tests.support.web_providers import serve_providers

pytestmark = on_shared_loop
ROOT = Path(__file__).resolve().parents[3]


async def start_script(path: str, *words, **variables: str) -> asyncio.subprocess.Process:
    command = (sys.executable, ROOT / path, *words)
    return await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, env=environment(**variables))


async def test_the_example_provider_serves_a_folder(start_web, tmp_path):
    (tmp_path / "otter notes.md").write_text(f"# Otters\n\n{OTTERS}\n")
    (tmp_path / "urchins.txt").write_text("Purple urchins graze.")
    server = await start_script("examples/search_provider/server.py", tmp_path, "--port", "0")
    try:
        variable, _, value = (await server.stdout.readline()).decode().strip().partition("=")
        found = await search(await start_web({variable: value}, search_providers="notes"))
    finally:
        server.kill()
        await server.wait()
    (page,) = found.pages
    assert (page.uri, page.document.title) == ((tmp_path / "otter notes.md").as_uri(), "Otters")
    assert (page.providers, page.extent, found.warnings) == (["notes"], pb.EXTENT_FULL, [])


async def test_an_own_provider_is_told_the_tenant_and_held_to_the_contract(start_web, site):
    url, tenants = site.page("/otters", "Otters", OTTERS), []

    class Wiki(pb.SearchProviderServicer):
        async def Find(self, request, context):
            tenants.append(dict(context.invocation_metadata())[TENANT_KEY])
            if request.query == "broken":
                await context.abort(grpc.StatusCode.INTERNAL, "password=secret")
            if len(tenants) == 1:
                await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "Slow down.")
            page = pb.ProviderHit(uri=url, signals={"assigned_tier": 1}, publish_time={"seconds": 2**50})
            script = pb.ProviderHit(uri="javascript:alert(1)", text=OTTERS, extent=pb.EXTENT_FULL)
            return pb.FindResponse(hits=[script, pb.ProviderHit(uri="file:///notes.txt"), page])

    server = grpc.aio.server()
    pb.add_SearchProviderServicer_to_server(Wiki(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    web = await start_web(search_providers="wiki", custom_providers=f"wiki=127.0.0.1:{port}")
    with acting_for("acme"):
        found, broken = await search(web), await search(web, "broken")
    await server.stop(0)
    assert (uris(found), tenants) == ([url], ["acme"] * 3)
    assert not found.pages[0].signals.HasField("assigned_tier")
    assert warned(broken, "PROVIDER_FAILED") == {"wiki": "The search provider wiki failed: it answered INTERNAL."}


@pytest.mark.slow
async def test_the_smoke_test_reports_each_provider_and_fails_if_one_does(site, api):
    url = site.page("/otters", "Otters", OTTERS)
    variables = site.environment(**serve_providers(api, site.documents, "searxng", tavily=status(432)))
    script = await start_script("scripts/smoke_live.py", "otters", **variables)
    output = (await script.communicate())[0].decode()
    assert script.returncode == 1
    assert all(part in output for part in ("searxng: ok", f"{url}: full", "tavily: FAILED", "quota is spent"))
