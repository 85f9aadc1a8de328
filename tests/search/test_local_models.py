"""A tiny random BERT stands in for the published ones. Tests of those run only where they have been pulled."""

import json
import math

import pytest

from citewell._cli import main
from citewell._client.uploads import upload
from citewell._server.local_models import EMBEDDERS, RERANKER, LocalModelSettings, is_ready
from tests.search.helpers import names, on_one_loop
from tests.support.tools import use_published_models

np = pytest.importorskip("numpy")
tokenizers = pytest.importorskip("tokenizers")
safetensors = pytest.importorskip("safetensors.numpy")
pull = pytest.importorskip("citewell._server.local_models.pull")
runtime = pytest.importorskip("citewell._server.local_models.runtime")

WORDS = "[UNK] [CLS] [SEP] otters seals swim bark dive sleep".split()  # noqa: SIM905
WIDTH, HEADS = 32, 2


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The weights of a tiny model, which the hub's client is made to hand out under any name."""
    random = np.random.default_rng(0)
    shapes = {"pooler.dense": (WIDTH, WIDTH), "classifier": (1, WIDTH), "embeddings.LayerNorm": (WIDTH,)}
    shapes["qa_outputs"] = (2, WIDTH)
    for name, rows in (("word", len(WORDS)), ("position", 256), ("token_type", 2)):
        shapes[f"embeddings.{name}_embeddings"] = (rows, WIDTH)
    for name in ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"):
        shapes[f"encoder.layer.0.{name}"] = (WIDTH, WIDTH)
    shapes |= {"encoder.layer.0.intermediate.dense": (64, WIDTH), "encoder.layer.0.output.dense": (WIDTH, 64)}
    shapes |= {f"encoder.layer.0.{name}.LayerNorm": (WIDTH,) for name in ("attention.output", "output")}
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(1 if "Norm" in name else 0, 0.2, shape).astype(np.float32)
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0]).astype(np.float32)
    safetensors.save_file(weights, tmp_path / "model.safetensors")
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": HEADS}
    (tmp_path / "config.json").write_text(json.dumps(config))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    monkeypatch.setattr(pull, "hf_hub_download", lambda _repository, name, revision: str(tmp_path / name))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setenv("CITEWELL_LOCAL_MODELS", "on")
    return weights


def reference(weights, ids, types):
    """BERT's last hidden states, straight from its definition and in full precision."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": list(range(len(ids))), "token_type": types}
    x = norm(sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items()), "embeddings")
    q, k, v = (
        linear(x, f"encoder.layer.0.attention.self.{part}").reshape(len(ids), HEADS, -1).swapaxes(0, 1)
        for part in ("query", "key", "value")
    )
    attention = np.exp(q @ k.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS))
    mixed = (attention / attention.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(len(ids), -1)
    x = norm(x + linear(mixed, "encoder.layer.0.attention.output.dense"), "encoder.layer.0.attention.output")
    inner = linear(x, "encoder.layer.0.intermediate.dense")
    inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    x = norm(x + linear(inner, "encoder.layer.0.output.dense"), "encoder.layer.0.output")
    return x, linear(np.tanh(linear(x[0], "pooler.dense")), "classifier")


def test_pulled_graphs_compute_what_bert_does(published, capsys):
    assert not is_ready(RERANKER, LocalModelSettings.load())
    assert main(["models", "pull"]) == 0
    assert capsys.readouterr().out.count("ready") == len(LocalModelSettings.load().wanted)
    assert is_ready(RERANKER, LocalModelSettings.load())
    assert not is_ready(RERANKER, LocalModelSettings.load(local_models="OFF"))
    mean = reference(published, [1, 3, 5, 2], [0] * 4)[0].mean(0)
    assert runtime.load(EMBEDDERS["multilingual"]).run("otters swim") @ mean / np.linalg.norm(mean) > 0.999
    _, logit = reference(published, [1, 3, 2, 4, 6, 2], [0, 0, 0, 1, 1, 1])
    assert runtime.load(RERANKER).run("otters", "seals bark") == pytest.approx(logit, abs=0.05)


def test_models_trained_on_non_commercial_data_are_named_first_and_can_be_left_out(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(pull, "pull", (pulled := []).append)
    assert main(["models", "pull"]) == 0
    notice = capsys.readouterr().err.partition("Pulling")[0]
    assert all(words in notice for words in ("zeroshot-v2.0", RERANKER.repository, "non-commercial", "--commercial"))
    pulled.clear()
    assert main(["models", "pull", "--commercial"]) == 0
    assert pulled == [EMBEDDERS["multilingual"]]


def test_a_failed_download_is_one_line(published, monkeypatch, capsys):
    def offline(*_arguments, **_options):
        raise ConnectionError("no route")

    monkeypatch.setattr(pull, "hf_hub_download", offline)
    assert main(["models", "pull"]) == 1
    assert "Cannot download" in capsys.readouterr().err.splitlines()[-1]


@on_one_loop
async def test_local_models_embed_and_rerank_and_a_damaged_one_is_named(published, start, monkeypatch):
    for model in LocalModelSettings.load().wanted:
        pull.pull(model)
    service = await start()
    await service.create(files={f"{word}.txt": f"otters {word}" for word in WORDS[5:]})
    graph = RERANKER.folder / "model.onnx"
    whole = graph.read_bytes()
    graph.write_bytes(whole[:100])
    response = await service.search("otters")
    assert [warning.reason for warning in response.warnings] == ["LOCAL_MODEL_DAMAGED"]
    graph.write_bytes(whole)
    logits = {word: runtime.load(RERANKER).run("otters", f"{word}.txt: otters {word}")[0] for word in WORDS[5:]}
    expected = [f"{word}.txt" for word in sorted(logits, key=logits.get, reverse=True)]
    assert await service.find("otters") == expected != names(response)
    assert await upload.compute_vectors(service.channel, "kb") == f"local:{EMBEDDERS['multilingual'].repository}"
    assert len(await service.find("unheard")) == 4


@on_one_loop
@pytest.mark.slow
async def test_the_published_models_find_english_for_chinese_and_put_the_answer_first(start, monkeypatch):
    use_published_models(monkeypatch, RERANKER, EMBEDDERS["multilingual"])
    service = await start()
    files = {
        "a.txt": "Many people visit Berlin, and people live for its museums.",
        "b.txt": "Berlin has 3.7 million inhabitants, who live in twelve boroughs.",
        "c.txt": "Sea otters hold hands while they sleep.",
    }
    await service.create(files=files)
    await upload.compute_vectors(service.channel, "kb")
    assert (await service.find("海獭是怎么睡觉的？"))[0] == "c.txt"
    assert (await service.find("What is the population of Berlin?"))[0] == "b.txt"
