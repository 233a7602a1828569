"""A trained writer: the pretrained model that is its base, and the files of its adapter."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file


@dataclass(frozen=True)
class Base:
    name: str
    title: str
    repo: str
    start: int
    """The token that opens every dialogue."""
    rank: int
    """Of LoRA. Each gives an adapter of about 9 MB."""
    scale: int
    """LoRA's alpha over its rank. A low rank learns too slowly without it."""


GPT2 = Base("gpt2", "GPT-2", "openai-community/gpt2", start=50256, rank=32, scale=1)
SMOLLM = Base("smollm", "SmolLM2", "HuggingFaceTB/SmolLM2-360M-Instruct", start=1, rank=8, scale=4)
BASES = {base.name: base for base in (GPT2, SMOLLM)}
# It is prompted and never trained here, so its folder holds a calibration and no adapter.
LARGE = Base("large", "SmolLM2", "HuggingFaceTB/SmolLM2-1.7B-Instruct", start=1, rank=0, scale=0)


SHIPPED, VISITOR, RESPONDER = (
    Path(__file__).parents[2] / "weights" / name for name in ("gpt2", "visitor", "smollm")
)
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
CALIBRATION = "calibration.safetensors"
GUIDED = "guided.txt"  # A writer without this file writes whole replies in its own words.
FILES = (CONFIG, WEIGHTS, CALIBRATION)


def find_adapter(writer: str | Path) -> Path:
    """The folder of a writer: "gpt2", or what `segue train writer` wrote."""
    folder = SHIPPED if writer == "gpt2" else Path(writer)
    if not all((folder / name).is_file() for name in FILES):
        raise ValueError(
            f"There is no writer {str(writer)!r}: "
            "use gpt2, smollm, server, or a folder from `segue train writer`."
        )
    try:
        base_of(folder)
        for name in (WEIGHTS, CALIBRATION):
            safe_open(folder / name, "numpy")
    except (ValueError, LookupError, TypeError, SafetensorError) as error:
        raise ValueError(f"The writer in {folder} is damaged: copy or train it again.") from error
    return folder


def base_of(folder: Path) -> Base:
    repo = json.loads((folder / CONFIG).read_bytes())["base_model_name_or_path"]
    return {base.repo: base for base in (*BASES.values(), LARGE)}[repo]


class Lora:
    """An adapter's low-rank weights, in peft's format."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / CONFIG).read_bytes())
        weights = load_file(folder / WEIGHTS).items() if "r" in config else ()
        self._scale = config["lora_alpha"] / config["r"] if weights else 0
        self._halves = {name.removeprefix("base_model.model."): half for name, half in weights}
        self.layers = {name.partition(".lora_")[0] for name in self._halves}

    def update(self, layer: str) -> np.ndarray | int:
        """What it adds to a layer's matrix, (inputs, outputs)."""
        if not self.layers:
            return 0
        down, up = (self._halves[f"{layer}.lora_{half}.weight"].astype(np.float64) for half in "AB")
        # In float32 the product's rounding would depend on the number of threads.
        return (self._scale * (up @ down).T).astype(np.float32)
