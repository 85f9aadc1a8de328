import pytest

from tests.gateway.helpers import gateway_in_process
from tests.gateway.scripted_services import scripted_services
from tests.support.postgres import database_url, postgres_server  # noqa: F401


@pytest.fixture
async def services(monkeypatch):
    async with scripted_services(monkeypatch) as scripted:
        yield scripted


@pytest.fixture
async def gateway(services):
    async with gateway_in_process() as client:
        yield client
