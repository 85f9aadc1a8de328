"""A tiny random DeBERTa stands in for the published entailment models."""

import json
import math

import pytest

from citewell import v1 as pb
from citewell._server.local_models import ENTAILMENT, SECOND_ENTAILMENT
from tests.support.services import service

np = pytest.importorskip("numpy")
tokenizers = pytest.importorskip("tokenizers")
safetensors = pytest.importorskip("safetensors.numpy")
pull = pytest.importorskip("citewell._server.local_models.pull")
runtime = pytest.importorskip("citewell._server.local_models.runtime")

WORDS = ["[UNK]", "otters", "seals", "swim", "dive"]
WIDTH, HEADS, BUCKETS, LONGEST = 64, 2, 8, 64
CONFIG = {
    "model_type": "deberta-v2", "hidden_act": "gelu", "hidden_size": WIDTH, "layer_norm_eps": 1e-7,
    "max_position_embeddings": LONGEST, "norm_rel_ebd": "layer_norm", "num_attention_heads": HEADS,
    "num_hidden_layers": 1, "position_biased_input": False, "position_buckets": BUCKETS, "share_att_key": True,
}  # fmt: skip
LAYER = "encoder.layer.0"


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """Those of the first model. Both are pulled."""
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setenv("CITEWELL_LOCAL_MODELS", "on")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    inner = [f"attention.self.{part}_proj" for part in ("query", "key", "value")]
    inner += ["attention.output.dense", "intermediate.dense", "output.dense"]
    shapes = dict.fromkeys(["pooler.dense", *(f"{LAYER}.{name}" for name in inner)], (WIDTH, WIDTH))
    shapes |= {"embeddings.word_embeddings": (len(WORDS), WIDTH), "encoder.rel_embeddings": (2 * BUCKETS, WIDTH)}
    shapes |= {
        f"{n}.LayerNorm": (WIDTH,) for n in ("embeddings", "encoder", f"{LAYER}.attention.output", f"{LAYER}.output")
    }
    random, drawn = np.random.default_rng(0), {}
    for model, labels in ((SECOND_ENTAILMENT, 2), (ENTAILMENT, 3)):
        for name, shape in (shapes | {"classifier": (labels, WIDTH)}).items():
            drawn[f"{name}.weight"] = random.normal(1 if "Norm" in name else 0, 0.2, shape).astype(np.float32)
            drawn[f"{name}.bias"] = random.normal(0, 0.1, shape[0]).astype(np.float32)
        safetensors.save_file(drawn, tmp_path / "model.safetensors")
        pull.convert(model, tmp_path)
    return drawn


def reference(weights, ids):
    """The logits, straight from the model's definition and in full precision."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def gelu(x):
        return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2

    def heads(x, part):
        return linear(x, f"{LAYER}.attention.self.{part}_proj").reshape(len(x), HEADS, -1)

    def bucket(distance, near=BUCKETS // 2):
        if abs(distance) > near:
            far = math.ceil(math.log(abs(distance) / near) / math.log((LONGEST - 1) / near) * (near - 1))
            distance = (far + near) * (1 if distance > 0 else -1)
        return distance + BUCKETS

    x = norm(weights["embeddings.word_embeddings.weight"][ids], "embeddings")
    # Only the first token reaches the classifier.
    apart = norm(weights["encoder.rel_embeddings.weight"], "encoder")[[bucket(-n) for n in range(len(ids))]]
    query, key = heads(x, "query")[0], heads(x, "key")
    scores = (query * key + query * heads(apart, "key") + key * heads(apart, "query")).sum(-1, keepdims=True)
    attention = np.exp(scores / math.sqrt(3 * WIDTH / HEADS))
    mixed = (attention / attention.sum(0) * heads(x, "value")).sum(0).ravel()
    x = norm(x[0] + linear(mixed, f"{LAYER}.attention.output.dense"), f"{LAYER}.attention.output")
    x = norm(x + linear(gelu(linear(x, f"{LAYER}.intermediate.dense")), f"{LAYER}.output.dense"), f"{LAYER}.output")
    return linear(gelu(linear(x, "pooler.dense")), "classifier")


@pytest.mark.parametrize("length", [1, 4, 30])
def test_the_graph_computes_what_deberta_does(weights, length):
    ids = np.random.default_rng(length).integers(len(WORDS), size=length)
    logits = runtime.load(ENTAILMENT).run(" ".join(WORDS[at].strip("[]") for at in ids))
    assert logits == pytest.approx(reference(weights, ids), abs=0.1)


async def test_the_check_uses_the_models_and_does_without_a_damaged_one(weights):
    quote = pb.Quote(text="Young otters swim and dive.")
    claims = [{"text": "otters swim", "evidence_indexes": [0]}, {"text": "otters swim", "quotes": [quote]}]
    request = pb.CheckClaimsRequest(claims=claims, evidence=[quote])
    graph = SECOND_ENTAILMENT.folder / "model.onnx"
    whole = graph.read_bytes()
    async with service("validation") as validation:
        for content, method, warnings in (
            (whole[:100], pb.CHECK_METHOD_RULES, ["LOCAL_MODEL_DAMAGED"]),
            (whole, pb.CHECK_METHOD_ENTAILMENT, []),
        ):
            graph.write_bytes(content)
            reply = await validation.CheckClaims(request)
            assert [result.check.method for result in reply.results] == [method] * 2
            assert [warning.reason for warning in reply.warnings] == warnings
