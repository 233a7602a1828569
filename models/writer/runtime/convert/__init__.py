"""Merges an adapter into its base and writes it as an 8-bit ONNX graph.

Plain dynamic int8 ruins these models: a few channels of each norm's output, and the start token's
whole state, are so large that they leave no precision for the rest. So channels are centred and
scaled in the norm and the inverse goes into the next weights (SmoothQuant, Xiao et al. 2023), the
start token's keys and values are computed ahead in float32, and inputs that still have outliers are
rotated in SmolLM2, and quantised in blocks in GPT-2. Blocks take three times as long.
"""

from pathlib import Path
from typing import BinaryIO

import onnx

from models.writer.runtime import adapter
from models.writer.runtime.adapter import GPT2
from models.writer.runtime.convert import gpt2, llama
from models.writer.runtime.convert.builder import Builder


def convert(base: Path, folder: Path, out: BinaryIO) -> onnx.ModelProto:
    """`base` is the safetensors file, and `folder` holds the adapter. Weights go to `out`."""
    return (gpt2 if adapter.base_of(folder) == GPT2 else llama).convert(base, folder, Builder(out))
