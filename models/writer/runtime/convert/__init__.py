"""Merges an adapter into its base and writes it as an 8-bit ONNX graph.

Plain dynamic int8 ruins these models: a few channels of each norm's output, and the start token's
whole state, are so large that they leave no precision for the rest. So channels are centred and
scaled in the norm and the inverse goes into the next weights (SmoothQuant, Xiao et al. 2023), the
start token's keys and values are computed ahead in float32, and the matrices whose inputs still
have outliers are quantised in blocks. Blocks everywhere are two and a half times as slow on AVX2.
"""

from pathlib import Path

import onnx

from models.writer.runtime import adapter
from models.writer.runtime.adapter import GPT2
from models.writer.runtime.convert import gpt2, llama


def convert(base: Path, folder: Path) -> onnx.ModelProto:
    """`base` is the base's safetensors file, and `folder` holds the adapter."""
    return (gpt2 if adapter.base_of(folder) == GPT2 else llama).convert(base, folder)
