import pytest

from tests.gateway.helpers import gateway_in_process
from tests.gateway.scripted_services import scripted_services
from tests.support.suite import Server

NOTES = {
    "otters.md": "# Sea otters\n\nSea otters keep warm with the densest fur of any animal. Sea otters have no blubber."
    " A sea otter eats a quarter of its weight each day.\n\n## Range\n\nThe sea otter was first described by Georg"
    " Steller in 1751. Sea otters live in the northern Pacific Ocean.\n",
    "kelp.md": "# Kelp\n\nGiant kelp grows up to 60 centimetres a day. Sea urchins graze on kelp.\n",
}


@pytest.fixture(scope="session")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client") / "notes"
    folder.mkdir()
    for name, text in NOTES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """The address of a real `citewell serve all`."""
    with Server(CITEWELL_HOME=str(tmp_path_factory.mktemp("suite"))) as server:
        yield server.address


@pytest.fixture
async def services(monkeypatch):
    async with scripted_services(monkeypatch) as scripted:
        yield scripted


@pytest.fixture
async def gateway(services):
    """Over services whose calls can be held."""
    async with gateway_in_process() as started:
        yield started
