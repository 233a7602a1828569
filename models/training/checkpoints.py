"""What lets any run under accelerate be stopped and resumed."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import AutocastKwargs


def one_process() -> Accelerator:
    """For training that cannot be shared out: self-play, and gradients of gradients.

    Both turn on differences that are smaller than bfloat16's rounding, so they stay in float32.
    """
    accelerator = Accelerator(kwargs_handlers=[AutocastKwargs(enabled=False)])
    if accelerator.num_processes > 1:
        raise ValueError("This stage runs in one process: launch it with --num_processes 1.")
    return accelerator


def fingerprint(model: torch.nn.Module) -> list[list[float]]:
    """Enough of the trained weights to tell one starting point from another."""
    return [p.detach().flatten()[:4].tolist() for p in model.parameters() if p.requires_grad]


def checkpoint_folder(checkpoints: Path, recipe: object) -> Path:
    """A run of another recipe starts afresh, and leaves this one's checkpoint alone."""
    return checkpoints / hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]


def resume(accelerator: Accelerator, folder: Path) -> list[Any]:
    """Restore the last checkpoint, if there is one, and give its log: an entry for each step."""
    if not (saved := sorted(folder.glob("step-*"))):
        return []
    accelerator.load_state(saved[-1])
    return json.loads((saved[-1] / "losses.json").read_text())


def save_checkpoint(accelerator: Accelerator, folder: Path, log: Sequence[Any]) -> None:
    """A checkpoint takes its name only once it is whole."""
    partial = folder / "partial"
    accelerator.save_state(partial)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        (partial / "losses.json").write_text(json.dumps(log))
        older = list(folder.glob("step-*"))
        partial.rename(folder / f"step-{len(log):08d}")
        for path in older:
            shutil.rmtree(path)
    accelerator.wait_for_everyone()
