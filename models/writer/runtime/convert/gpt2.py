"""GPT-2's layers."""

from pathlib import Path

import onnx
from tqdm import tqdm

from models.writer.runtime.convert.builder import CONTRIB, Builder
from models.writer.runtime.convert.weights import Affine, Weights


def convert(base: Path, folder: Path, graph: Builder) -> onnx.ModelProto:
    weights = Weights(base, folder)
    layers, _, heads, head_width = weights.calibration["start"].shape

    def affine(name: str) -> Affine:
        update = weights.update(f"transformer.{name}")
        return weights[f"{name}.weight"] + update, weights[f"{name}.bias"]

    def normed(state: str, norm: str, after: Affine) -> str:
        mean, scale, after = weights.rebalanced(norm, after)
        gain = graph.constant(weights[f"{norm}.weight"] / scale)
        shift = graph.constant((weights[f"{norm}.bias"] - mean) / scale)
        return graph.linear(graph.add("LayerNormalization", state, gain, shift), after)

    places = graph.add("Gather", graph.constant(weights["wpe.weight"]), "positions")
    state = graph.add("Add", graph.embed(weights["wte.weight"]), places)
    for layer in tqdm(range(layers), "Preparing GPT-2 for this machine, once"):
        name = f"h.{layer}"
        packed = normed(state, f"{name}.ln_1", affine(f"{name}.attn.c_attn"))
        attended = graph.attend([packed, "", ""], layer, heads, heads)
        state = graph.add("Add", state, graph.linear(attended, affine(f"{name}.attn.c_proj")))
        is_last = layer == layers - 1
        if is_last:
            state = graph.add("Gather", state, "wanted", axis=1)
        inner = normed(state, f"{name}.ln_2", affine(f"{name}.mlp.c_fc"))
        inner = graph.add("FastGelu", inner, domain=CONTRIB)
        project = graph.blockwise if is_last else graph.linear
        state = graph.add("Add", state, project(inner, affine(f"{name}.mlp.c_proj")))
    logits = normed(state, "ln_f", weights.head("wte.weight"))
    return graph.model(logits, layers, [1, heads, None, head_width])
