"""Opens a writer's model in the runtime that suits this machine."""

from pathlib import Path

import torch

from models.writer.runtime.adapter import base_of
from models.writer.runtime.decoder import Decoder
from models.writer.runtime.onnx_decoder import OnnxDecoder


def open_decoder(folder: Path, cache: Path) -> Decoder:
    """In torch where there is a CUDA GPU, and otherwise in ONNX Runtime."""
    if not torch.cuda.is_available():
        return OnnxDecoder(folder, cache)
    from models.writer.runtime.torch_decoder import TorchDecoder, load_merged  # Slow to import.

    return TorchDecoder(load_merged(folder).to("cuda"), base_of(folder))
