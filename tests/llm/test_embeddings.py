from contextlib import aclosing

import pytest

from citewell._server.llm import Embedder, ModelMisconfigured, ModelUnavailable
from tests.support.scripted_model import Fault, Raw, hashed_vector


@pytest.fixture
async def embedder(model, monkeypatch):
    for name, value in {**model.embedding_env, "CITEWELL_EMBEDDING_BATCH_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    async with aclosing(Embedder.from_environment()) as embedder:
        yield embedder


def test_a_chat_model_alone_gives_no_embedder(model):
    assert Embedder.from_environment() is None


async def test_vectors_come_back_in_order_across_batches(model, embedder):
    texts = ["one", "two words", "", "四", "five"]
    assert await embedder.embed(texts) == [hashed_vector(text) for text in texts]
    assert await embedder.embed([]) == []
    assert sorted(request.body["input"] for request in model.requests) == [[" ", "四"], ["five"], ["one", "two words"]]
    assert embedder.name == "scripted"


async def test_too_few_vectors_are_an_error(model, embedder):
    model.embed, model.script = None, Raw('{"data": [{"index": 0, "embedding": [1.0]}]}')
    with pytest.raises(ModelUnavailable):
        await embedder.embed(["one", "two"])


async def test_a_wrong_key_names_the_embedding_variable(model, embedder):
    model.embed, model.script = None, Fault(401)
    with pytest.raises(ModelMisconfigured, match="CITEWELL_EMBEDDING_API_KEY"):
        await embedder.embed(["one"])
