"""The supervised loop: AdamW on a cosine schedule under accelerate, seeded and resumable."""

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

Example = TypeVar("Example")

WARM_UP = 0.04  # Of all steps.
MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    checkpoint_every: int = 50
    weight_decay: float = 0.0


def fit(
    accelerator: Accelerator,
    model: torch.nn.Module,
    batches: Sequence[Sequence[Example]],
    collate: Callable[[Sequence[Example]], Mapping[str, object]],
    schedule: Schedule,
    checkpoints: Path,
) -> list[float]:
    """Train on `batches` in order, and return each step's loss. `model(**batch)` gives the loss.

    A stopped run goes on from its last checkpoint, if it has the same start, data and schedule.
    """
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        trained, schedule.learning_rate, weight_decay=schedule.weight_decay
    )
    rates = get_cosine_schedule_with_warmup(optimizer, int(WARM_UP * len(batches)), len(batches))
    loader = DataLoader(batches, batch_size=1, collate_fn=lambda one: collate(one[0]))  # type: ignore[arg-type,var-annotated]
    model, optimizer, loader, rates = accelerator.prepare(model, optimizer, loader, rates)

    recipe = (batches, schedule, fingerprint(model), accelerator.num_processes)
    folder = checkpoint_folder(checkpoints, recipe)
    losses: list[float] = resume(accelerator, folder)

    model.train()
    progress = tqdm(
        accelerator.skip_first_batches(loader, len(losses)),
        "Training",
        total=len(loader),
        initial=len(losses),
        disable=not accelerator.is_main_process,
    )
    for batch in progress:
        loss = model(**batch)
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(trained, MAX_GRADIENT_NORM)
        optimizer.step()
        rates.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        progress.set_postfix(loss=f"{sum(losses[-20:]) / len(losses[-20:]):.3f}", refresh=False)
        if len(losses) % schedule.checkpoint_every == 0 or len(losses) == len(loader):
            save_checkpoint(accelerator, folder, losses)
    model.eval()
    return losses


def one_process() -> Accelerator:
    """For training that cannot be shared out: self-play, and gradients of gradients."""
    accelerator = Accelerator()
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
