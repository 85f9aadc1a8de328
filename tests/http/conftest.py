"""A module shares one gateway, since a process can run only one at a time and starting it is the main cost."""

import pytest
import pytest_asyncio

from citewell._server.auth.keys import hash_of
from citewell._server.settings import Settings
from tests.gateway.scripted_services import scripted_services
from tests.http.helpers import FRIEND, KEYS, bearer
from tests.support.http import gateway_with_http


@pytest.fixture(scope="module")
def module_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CITEWELL_HOME", str(tmp_path_factory.mktemp("home")))
        yield patch


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def scripted_door(module_environment):
    """It asks for keys, and its client sends acme's."""
    module_environment.setenv("CITEWELL_API_KEY_HASHES", ",".join(f"{who}:{hash_of(key)}" for who, key in KEYS.items()))
    module_environment.setenv("CITEWELL_HTTP_HEARTBEAT_S", "0.05")
    module_environment.setenv("CITEWELL_HTTP_KNOWLEDGE_BASES", "Notes, papers")
    module_environment.setenv("CITEWELL_HTTP_ALLOWED_HOSTS", "Research.example:443; *.corp.example")
    module_environment.setenv("CITEWELL_HTTP_ALLOWED_ORIGINS", f"{FRIEND}:443/")
    async with (
        scripted_services(module_environment) as services,
        gateway_with_http(Settings.load(stop_grace_s=1), headers=bearer("acme")) as door,
    ):
        yield services, door


@pytest.fixture
def services(scripted_door):
    """With no holds, errors or counts left from other tests."""
    scripted_door[0].__init__()
    return scripted_door[0]


@pytest.fixture
def http(scripted_door, services):
    return scripted_door[1].http
