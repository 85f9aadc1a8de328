from contextlib import AsyncExitStack

import pytest

from citewell import v1 as pb
from citewell._server.llm import Role, open_models
from tests.support.scripted_model import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel({"city": "Paris"}) as scripted:
        scripted.configure(monkeypatch)
        yield scripted


@pytest.fixture
async def connect(model, monkeypatch):
    """Opens the models as one more server would, with these CITEWELL_LLM_* settings, and gives a session."""
    async with AsyncExitStack() as stack:

        async def connect(role=Role.INTENT, options=None, **settings):
            for name, value in settings.items():
                monkeypatch.setenv(f"CITEWELL_LLM_{name.upper()}", str(value))
            models = await stack.enter_async_context(open_models())
            return models.session(role, options or pb.CallOptions())

        yield connect
