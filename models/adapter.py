"""The files of a trained writer."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from models.bases import BASES, Base

SHIPPED = {name: Path(__file__).parent / "weights" / name for name in BASES}
VISITOR = SHIPPED["gpt2"].with_name("visitor")
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
CALIBRATION = "calibration.safetensors"
FILES = (CONFIG, WEIGHTS, CALIBRATION)


def find_adapter(writer: str | Path) -> Path:
    """The folder of a writer: a shipped one's name, or what `segue train writer` wrote."""
    folder = SHIPPED.get(writer, Path(writer)) if isinstance(writer, str) else writer
    if not all((folder / name).is_file() for name in FILES):
        raise ValueError(
            f"There is no writer {str(writer)!r}: "
            f"use {', '.join(SHIPPED)}, or a folder from `segue train writer`."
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
    return {base.repo: base for base in BASES.values()}[repo]
