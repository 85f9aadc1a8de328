import pytest

from tests.gateway.helpers import gateway_in_process
from tests.gateway.scripted_services import scripted_services


@pytest.fixture
async def services(monkeypatch):
    async with scripted_services(monkeypatch) as scripted:
        yield scripted


@pytest.fixture
async def server(services, monkeypatch):
    """A gateway over scripted services, which every command of the test then uses."""
    async with gateway_in_process() as gateway:
        monkeypatch.setenv("CITEWELL_SERVER", gateway.address)
        yield gateway
