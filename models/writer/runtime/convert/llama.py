"""SmolLM2's layers, which are Llama's."""

import json
from pathlib import Path

import numpy as np
import onnx

from kg.hub import model_file, reading
from kg.progress import Bar
from models.writer.runtime import adapter
from models.writer.runtime.convert.builder import CONTRIB, Builder
from models.writer.runtime.convert.weights import Affine, Weights


def convert(base: Path, folder: Path, graph: Builder) -> onnx.ModelProto:
    weights = Weights(base, folder)
    with reading(model_file(adapter.base_of(folder).repo, "config.json")) as path:
        config = json.loads(path.read_bytes())
    layers, _, shared_heads, head_width = weights.calibration["start"].shape
    heads = config["num_attention_heads"]

    def affine(part: str, *names: str) -> Affine:
        """The matrices side by side, so that one product does for all."""
        paths = (f"model.{part}.{name}_proj" for name in names)
        matrix = np.hstack([weights[f"{path}.weight"].T + weights.update(path) for path in paths])
        return matrix, np.zeros(matrix.shape[1], np.float32)

    def normed(state: str, norm: str, after: Affine) -> str:
        mean, scale, after = weights.rebalanced(norm, after)
        gain = graph.constant(weights[f"model.{norm}.weight"] / scale)
        state = graph.add("SimplifiedLayerNormalization", state, gain, epsilon=epsilon)
        return graph.rowwise(graph.add("Sub", state, graph.constant(mean / scale)), after)

    epsilon = config["rms_norm_eps"]
    speeds = config["rope_theta"] ** -(np.arange(0, head_width, 2) / head_width)
    angles = np.outer(np.arange(config["max_position_embeddings"]), speeds)
    rotary = [graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
    state = graph.embed(weights["model.embed_tokens.weight"])
    for layer in Bar(range(layers), "Preparing SmolLM2 for this machine, once"):
        name = f"layers.{layer}"
        packed = normed(state, f"{name}.input_layernorm", affine(f"{name}.self_attn", *"qkv"))
        *turned, values = graph.split(packed, head_width * np.array([heads, *[shared_heads] * 2]))
        turned = [
            graph.add("RotaryEmbedding", part, "positions", *rotary, domain=CONTRIB)
            for part in turned
        ]
        attended = graph.attend([*turned, values], layer, heads, shared_heads)
        state = graph.add("Add", state, graph.rotated(attended, affine(f"{name}.self_attn", "o")))
        if layer == layers - 1:
            state = graph.add("Gather", state, "wanted", axis=1)
        both = affine(f"{name}.mlp", "gate", "up")
        inner = normed(state, f"{name}.post_attention_layernorm", both)
        gate, inner = graph.split(inner, np.full(2, config["intermediate_size"]))
        inner = graph.add("Mul", graph.add("QuickGelu", gate, domain=CONTRIB, alpha=1.0), inner)
        state = graph.add("Add", state, graph.rotated(inner, affine(f"{name}.mlp", "down")))
    logits = normed(state, "norm", weights.head("model.embed_tokens.weight"))
    return graph.model(logits, layers, [1, shared_heads, None, head_width])
