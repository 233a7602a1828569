"""The ONNX nodes that both bases are made of."""

import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from scipy.linalg import hadamard

from models.writer.runtime.convert.weights import Affine

LEVELS = 63  # Seven bits a weight: with eight, AVX2's 16-bit sums of products overflow.
BLOCK = 32
ROTATION = 128
PAGE = 65536  # A constant that starts on one can be mapped into memory, on Windows too.
CONTRIB = "com.microsoft"


class Builder:
    def __init__(self, out: BinaryIO) -> None:
        """Large constants go straight to `out`, so that converting never holds them all."""
        self._out = out
        self.nodes: list[onnx.NodeProto] = []
        self._model = helper.make_model(
            helper.make_graph([], "writer", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)],
            ir_version=10,
        )

    def constant(self, array: np.ndarray) -> str:
        constants = self._model.graph.initializer
        tensor = numpy_helper.from_array(array, f"constant{len(constants)}")
        if array.nbytes >= PAGE:
            self._out.write(bytes(-self._out.tell() % PAGE))
            set_external_data(tensor, Path(self._out.name).name, self._out.tell(), array.nbytes)
            self._out.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        constants.append(tensor)
        return tensor.name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def embed(self, table: np.ndarray) -> str:
        words = self.add("Gather", self.constant(table.astype(np.float16)), "ids")
        return self.add("Cast", words, to=TensorProto.FLOAT)

    def split(self, state: str, widths: np.ndarray) -> list[str]:
        outputs = [f"value{len(self.nodes)}.{number}" for number in range(len(widths))]
        inputs = [state, self.constant(widths.astype(np.int64))]
        self.nodes.append(helper.make_node("Split", inputs, outputs, axis=-1))
        return outputs

    def linear(self, state: str, affine: Affine) -> str:
        inputs = (state, *self._quantised(affine[0]), "", self.constant(affine[1]))
        return self.add("DynamicQuantizeMatMul", *inputs, domain=CONTRIB)

    def rowwise(self, state: str, affine: Affine) -> str:
        """Each token is rounded on a scale of its own, so no visitor's row affects another's."""
        last, unit = self.constant(np.array([-1])), self.constant(np.array(1 / 127, np.float32))
        middle = self.constant(np.array(128, np.uint8))
        size = self.add("ReduceMax", self.add("Abs", state), last)
        levels = self.add("QuantizeLinear", self.add("Div", state, size), unit, middle)
        matrix, scale = self._quantised(affine[0])
        product = self.add(
            "MatMulIntegerToFloat", levels, matrix, unit, scale, middle, domain=CONTRIB
        )
        return self.add("Add", self.add("Mul", product, size), self.constant(affine[1]))

    def rotated(self, state: str, affine: Affine) -> str:
        """Hadamard rotations spread the input's outliers over many channels (after QuaRot)."""
        matrix, bias = affine
        size = math.gcd(len(matrix), ROTATION)
        turn = (hadamard(size) / size**0.5).astype(np.float32)
        blocks = self.add("Reshape", state, self.constant(np.array([-1, size])))
        blocks = self.add("MatMul", blocks, self.constant(turn))
        state = self.add("Reshape", blocks, self.constant(np.array([1, -1, len(matrix)])))
        turned = turn.T @ matrix.reshape(-1, size, matrix.shape[1])
        return self.rowwise(state, (turned.reshape(matrix.shape), bias))

    def _quantised(self, matrix: np.ndarray) -> tuple[str, str]:
        """Overwrites the matrix, as the output layer's is too large to copy freely."""
        scale = np.maximum(matrix.max(axis=0), -matrix.min(axis=0)) / LEVELS
        matrix /= scale
        return self.constant(np.rint(matrix, out=matrix).astype(np.int8)), self.constant(scale)

    def blockwise(self, state: str, affine: Affine) -> str:
        matrix, bias = affine
        width, outputs = matrix.shape
        blocks = matrix.T.reshape(outputs, width // BLOCK, BLOCK)
        scale = np.abs(blocks).max(axis=2) / 127
        levels = self.constant((np.rint(blocks / scale[:, :, None]) + 128).astype(np.uint8))
        inputs = (state, levels, self.constant(scale), "", "", self.constant(bias))
        shape = {"K": width, "N": outputs, "bits": 8, "block_size": BLOCK}
        return self.add("MatMulNBits", *inputs, domain=CONTRIB, accuracy_level=4, **shape)

    def attend(self, parts: list[str], layer: int, heads: int, shared_heads: int) -> str:
        """Attention that appends to the caller's cache in place, under the caller's mask.

        `parts` are the queries, keys and values, or all three packed into the first.
        """
        cache = [f"keys{layer}", f"values{layer}"]
        inputs = [*parts, *cache, "last", "length", "", "", "", "mask"]
        outputs = [f"attended{layer}", *(f"new_{name}" for name in cache)]
        sizes: dict[str, Any] = {"num_heads": heads, "kv_num_heads": shared_heads}
        self.nodes.append(
            helper.make_node("GroupQueryAttention", inputs, outputs, domain=CONTRIB, **sizes)
        )
        return outputs[0]

    def model(self, logits: str, layers: int, cache_shape: list[int | None]) -> onnx.ModelProto:
        self.nodes.append(helper.make_node("LogSoftmax", [logits], ["log_probs"], axis=-1))
        value, graph = helper.make_tensor_value_info, self._model.graph
        cache = [f"{part}{layer}" for layer in range(layers) for part in ("keys", "values")]
        graph.node.extend(self.nodes)
        graph.input.extend(
            [
                value("ids", TensorProto.INT64, [1, "new"]),
                value("positions", TensorProto.INT64, [1, "new"]),
                value("mask", TensorProto.FLOAT, [1, 1, "new", "all"]),
                value("wanted", TensorProto.INT64, ["rows"]),
                value("last", TensorProto.INT32, [1]),
                value("length", TensorProto.INT32, []),
                *(value(name, TensorProto.FLOAT, cache_shape) for name in cache),
            ]
        )
        graph.output.append(value("log_probs", TensorProto.FLOAT, [1, "rows", None]))
        graph.output.extend(value(f"new_{name}", TensorProto.FLOAT, cache_shape) for name in cache)
        return self._model
