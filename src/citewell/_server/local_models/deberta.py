"""Builds the ONNX graph of a DeBERTa-v3 classifier from its published weights, in 8 bits.

It is BERT with no absolute positions: each layer adds to its attention what the distance between two tokens means
to either of them.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from .bert import RUNTIME, Graph, Weights, quantized

_VARIANT = {"share_att_key": True, "position_biased_input": False, "norm_rel_ebd": "layer_norm", "hidden_act": "gelu"}
_BLOCK = 64


def deberta_graph(weights: Weights, config: Mapping[str, Any]) -> onnx.ModelProto:
    if any(config.get(name) != value for name, value in _VARIANT.items()):
        raise ValueError("it is not a DeBERTa-v3 model")
    graph = _DebertaGraph({name.removeprefix("deberta."): value for name, value in weights.items()}, config)
    hidden = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = graph.layer(hidden, f"encoder.layer.{layer}")
    return graph.finish(graph.classifier(hidden))


class _DebertaGraph(Graph):
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        super().__init__(weights, config)
        self._heads = config["num_attention_heads"]
        self._scale = 1 / math.sqrt(3 * config["hidden_size"] / self._heads)
        self._first_bucket, self._last_bucket, self._buckets = self._buckets_in_use()
        self._mirrored_buckets = self._op("Transpose", self._buckets, perm=[0, 1, 3, 2])

    def embeddings(self) -> str:
        words = self._words()
        scale, bias = self._weight("embeddings.LayerNorm.weight"), self._weight("embeddings.LayerNorm.bias")
        return self._op("LayerNormalization", words, scale, bias, epsilon=self._config["layer_norm_eps"])

    def layer(self, hidden: str, name: str) -> str:
        names = [f"{name}.attention.self.{part}_proj" for part in ("query", "key", "value")]
        query, key, value = (self._linear(hidden, part) for part in names)
        to_query = self._by_distance(query, names[1], self._buckets)
        to_key = self._op("Transpose", self._by_distance(key, names[0], self._mirrored_buckets), perm=[0, 1, 3, 2])
        inputs = (query, key, value, "", "", self._op("Add", to_query, to_key))
        attended = self._op("MultiHeadAttention", *inputs, domain=RUNTIME, num_heads=self._heads, scale=self._scale)
        return self._after_attention(hidden, attended, name)

    def classifier(self, hidden: str) -> str:
        value = self._exact_linear(self._op("Gather", hidden, np.array(0), axis=1), "pooler.dense")
        return self._exact_linear(self._op("Gelu", value, domain=RUNTIME), "classifier")

    def _buckets_in_use(self) -> tuple[str, str, str]:
        """The range of distance buckets that this length needs, and each pair's bucket within that range."""
        length = self._op("Shape", "ids", start=1)
        table = _bucket_table(self._config["position_buckets"], self._config["max_position_embeddings"])
        pairs = self._op("Slice", table, np.array([0, 0]), self._op("Concat", length, length, axis=0))
        first = self._op("Reshape", self._op("ReduceMin", pairs), np.array([1]))
        end = self._op("Add", self._op("Reshape", self._op("ReduceMax", pairs), np.array([1])), np.array([1]))
        return first, end, self._op("Expand", self._op("Sub", pairs, first), np.array([1, self._heads, 1, 1]))

    def _by_distance(self, content: str, projection: str, buckets: str) -> str:
        distances = self._distances() @ self._weight(f"{projection}.weight").T + self._weight(f"{projection}.bias")
        by_head = (self._scale * distances).reshape(len(distances), self._heads, -1).transpose(1, 2, 0)
        in_use = self._op("Slice", by_head.astype(np.float32), self._first_bucket, self._last_bucket, np.array([2]))
        content = self._op("Reshape", content, np.array([0, 0, self._heads, -1]))
        scores = self._op("MatMul", self._op("Transpose", content, perm=[0, 2, 1, 3]), in_use)
        return self._op("GatherElements", scores, buckets, axis=3)

    def _distances(self) -> NDArray[np.float32]:
        rows = self._weight("encoder.rel_embeddings.weight")
        spread = np.sqrt(rows.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        normed: NDArray[np.float32] = (rows - rows.mean(axis=1, keepdims=True)) / spread
        return normed * self._weight("encoder.LayerNorm.weight") + self._weight("encoder.LayerNorm.bias")

    def _linear(self, value: str, name: str) -> str:
        """In blocks, each with a scale of its own: this model's few huge activations would drown the rest."""
        weight = self._weight(f"{name}.weight")
        outputs, inputs = weight.shape
        blocks, scales = quantized(weight.reshape(-1, _BLOCK), 127)
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8).reshape(outputs, -1, _BLOCK)
        operands = (value, unsigned, scales.reshape(outputs, -1), "", "", self._weight(f"{name}.bias"))
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        return self._op("MatMulNBits", *operands, domain=RUNTIME, accuracy_level=4, **shape)


def _bucket_table(buckets: int, longest: int) -> NDArray[np.int64]:
    """For each pair of positions, its row of the distance embeddings: exact when near, logarithmic when far."""
    distance = np.subtract.outer(np.arange(longest), np.arange(longest))
    near = buckets // 2
    far = np.ceil(np.log(np.maximum(np.abs(distance), near) / near) / math.log((longest - 1) / near) * (near - 1))
    signed = np.where(np.abs(distance) <= near, distance, (far + near) * np.sign(distance))
    return np.asarray(np.clip(signed + buckets, 0, 2 * buckets - 1), np.int64)
