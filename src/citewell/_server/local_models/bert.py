"""Builds the ONNX graph of a BERT model from its published weights, in 8 bits.

The graph takes one sequence, `ids` and `types`, with no padding. So a text's result never depends on its neighbours.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[Any]]

RUNTIME = "com.microsoft"
# Seven bits: with eight, the sums overflow on processors that lack VNNI.
_LARGEST_WEIGHT = 63


def bert_graph(weights: Weights, config: Mapping[str, Any], head: str) -> onnx.ModelProto:
    family = config.get("model_type")
    if family not in ("bert", "roberta") or config.get("hidden_act", "gelu") != "gelu":
        raise ValueError("it is not a plain BERT model")
    graph = Graph({name.removeprefix(f"{family}."): value for name, value in weights.items()}, config)
    hidden = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = graph.layer(hidden, f"encoder.layer.{layer}")
    heads = {"mean": graph.mean, "classifier": graph.classifier, "span": graph.span}
    return graph.finish(heads[head](hidden))


class Graph:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self) -> str:
        words = self._words()
        length = self._op("Shape", "ids", start=1)
        # RoBERTa counts positions from after its padding token.
        first = self._config["pad_token_id"] + 1 if self._config["model_type"] == "roberta" else 0
        places = self._weight("embeddings.position_embeddings.weight")[first:]
        positions = self._op("Slice", places, np.array([0]), length)
        types = self._op("Gather", self._weight("embeddings.token_type_embeddings.weight"), "types")
        return self._normed_sum(self._op("Add", words, positions), types, "embeddings")

    def layer(self, hidden: str, name: str) -> str:
        parts = [self._linear(hidden, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", *parts, domain=RUNTIME, num_heads=heads)
        return self._after_attention(hidden, attended, name)

    def mean(self, hidden: str) -> str:
        return self._op("LpNormalization", self._op("ReduceMean", hidden, axes=[1], keepdims=0))

    def classifier(self, hidden: str) -> str:
        value = self._op("Gather", hidden, np.array(0), axis=1)
        return self._exact_linear(self._op("Tanh", self._exact_linear(value, "pooler.dense")), "classifier")

    def span(self, hidden: str) -> str:
        logits = self._op("MatMul", hidden, self._weight("qa_outputs.weight").T)
        return self._op("Add", logits, self._weight("qa_outputs.bias"))

    def finish(self, result: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in ("ids", "types")]
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _words(self) -> str:
        table, scales = quantized(self._weight("embeddings.word_embeddings.weight"), 127)
        words = self._op("Cast", self._op("Gather", table, "ids"), to=TensorProto.FLOAT)
        return self._op("Mul", words, self._op("Gather", scales, "ids"))

    def _after_attention(self, hidden: str, attended: str, name: str) -> str:
        attended = self._linear(attended, f"{name}.attention.output.dense")
        hidden = self._normed_sum(hidden, attended, f"{name}.attention.output")
        inner = self._op("Gelu", self._linear(hidden, f"{name}.intermediate.dense"), domain=RUNTIME)
        return self._normed_sum(hidden, self._linear(inner, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, value: str, name: str) -> str:
        matrix, scales = quantized(self._weight(f"{name}.weight"), _LARGEST_WEIGHT)
        inputs = (matrix.T, scales.ravel(), np.zeros(len(scales), np.int8), self._weight(f"{name}.bias"))
        return self._op("DynamicQuantizeMatMul", value, *inputs, domain=RUNTIME)

    def _exact_linear(self, value: str, name: str) -> str:
        return self._op("Gemm", value, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"), transB=1)

    def _normed_sum(self, left: str, right: str, name: str) -> str:
        scale, bias = self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias")
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._op("LayerNormalization", self._op("Add", left, right), scale, bias, epsilon=epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights[name], np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)


def quantized(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / largest
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)
