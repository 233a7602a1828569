"""The supervised loop: AdamW on a cosine schedule under accelerate, seeded and resumable."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

from models.training.checkpoints import checkpoint_folder, fingerprint, resume, save_checkpoint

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
