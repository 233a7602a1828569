"""Trains Qadpt or TAware on DyKgChat: plainly, with MAML or with ADML.

They share their batches, optimiser, weight averaging and early stopping, and differ only in the
loss. Meta-learning adapts the head alone, so one pass of the GRUs serves all of a step's tasks.
"augmented" is the control: meta-learning's edited samples, with no inner step.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import torch
from accelerate.utils import set_seed
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from models.qadpt.dykgchat import DyKgChat, Sample
from models.qadpt.graph_swaps import adversarial
from models.qadpt.heads import Slots
from models.qadpt.likelihood import guesses, perplexity
from models.qadpt.model import Speaker
from models.qadpt.run import Settings, save_run
from models.training.adml import Task, meta_loss
from models.training.checkpoints import (
    checkpoint_folder,
    fingerprint,
    one_process,
    resume,
    save_checkpoint,
)

TASKS, SUPPORT, QUERY = 8, 3, 4  # The paper has 4 tasks a step, too few pairs to keep a CPU busy.
BATCH = TASKS * QUERY
POOL = 30  # Batches that are sorted by length together: less padding, and less chance.
TOKENS = 26  # In a typical reply. A fixed divisor keeps short batches from weighing more a token.
WEIGHT_DECAY = 0.1
MAX_GRADIENT_NORM = 1.0
CHECK_EVERY = (10, 225)  # Steps between looks at dev: half an epoch, within these bounds.
GAIN = 0.005  # A look that lowers the best dev perplexity by less than this share is a stall.
STALLS = 2  # In a row, that end the run.


@dataclass(frozen=True)
class Look:
    step: int
    dev_perplexity: float


def train_qadpt(settings: Settings, out: Path) -> list[Look]:
    """Leaves in `out` the weights that did best on dev."""
    data = DyKgChat(settings.series)
    training, dev = settings.training_samples(data), data.samples("dev", settings.graph)
    set_seed(settings.seed)
    model = settings.new_model(data)
    looks = fit(model, training, dev, settings, out / "checkpoints")
    save_run(out, settings, model)
    return looks


# cuDNN keeps a GRU's weights in one block, which a safetensors checkpoint cannot hold.
@torch.backends.cudnn.flags(enabled=False)
def fit(
    model: Speaker,
    training: Sequence[Sample],
    dev: Sequence[Sample],
    settings: Settings,
    checkpoints: Path,
) -> list[Look]:
    """Train in place. A stopped run goes on from its last look at dev."""
    accelerator = one_process()
    _start_from_counts(model, training)
    every = min(max(len(training) // BATCH // 2, CHECK_EVERY[0]), CHECK_EVERY[1])
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(1 - 2 / every)).eval()
    best = AveragedModel(model)
    model, average, best = accelerator.prepare(model, average, best)
    optimizer = accelerator.prepare(
        torch.optim.AdamW(
            model.parameters(), settings.learning_rate, weight_decay=WEIGHT_DECAY, fused=True
        )
    )
    folder = checkpoint_folder(checkpoints, (settings, fingerprint(model)))
    looks = [Look(*entry) for entry in resume(accelerator, folder)]
    step = looks[-1].step if looks else 0
    batches = islice(_batches(training, settings.seed), step, None)
    model.train()
    title = f"{settings.model}, {settings.method}, {settings.graph} graph, until dev loss stalls"
    with tqdm(desc=title, initial=step) as progress:
        while step < settings.max_steps and not _has_stalled(looks):
            for batch in islice(batches, min(every, settings.max_steps - step)):
                rng = random.Random(f"{settings.seed} {step}")
                accelerator.backward(loss(model, batch, settings.method, rng))
                accelerator.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
                optimizer.step()
                optimizer.zero_grad()
                average.update_parameters(model)
                step += 1
                progress.update()
            found = perplexity([guess.loss for guess in guesses(average.module, dev)])
            hopeless = not looks and found > len(model.embedding.weight) ** 2  # Guessing, squared.
            if hopeless or math.isnan(found):
                raise ValueError(f"Training diverged by step {step}: lower --learning-rate.")
            if found < min((look.dev_perplexity for look in looks), default=math.inf):
                best.load_state_dict(average.state_dict())
            looks.append(Look(step, found))
            progress.set_postfix(dev_ppl=f"{found:.1f}")
            save_checkpoint(accelerator, folder, [list(vars(look).values()) for look in looks])
    model.load_state_dict(best.module.state_dict())
    model.eval()
    return looks


def loss(model: Speaker, batch: Sequence[Sample], method: str, rng: random.Random) -> Tensor:
    """Nats a typical token, over the clean samples and, unless plain, the edited ones."""
    edited = [] if method == "plain" else [adversarial(s, model.entities, rng) for s in batch]
    samples = list(dict.fromkeys([*batch, *edited]))  # One with nothing to edit is read once.
    numbers = {sample: number for number, sample in enumerate(samples)}
    reading = model.read(samples)
    uses = torch.bincount(torch.tensor([numbers[s] for s in (*batch, *edited)]))
    words = nn.functional.cross_entropy(
        model.word_scores(reading.states), model.as_word(reading.gold), reduction="none"
    )
    total = words @ uses.to(words)[reading.owner]

    def entities(some: Sequence[Sample]) -> tuple[Slots, Tensor]:
        owners = reading.owner.new_tensor([numbers[sample] for sample in some])
        rows = (reading.gold < model.entities) & torch.isin(reading.owner, owners)
        return model.slots(reading, samples, rows), reading.gold[rows]

    if method == "plain":
        return (total + model.head(entities(batch))) / (len(batch) * TOKENS)
    inner_steps = 0 if method == "augmented" else 1
    for first in range(0, len(batch), QUERY):
        query = slice(first, first + QUERY)
        after = first + QUERY if first + QUERY < len(batch) else 0
        support = slice(after, after + SUPPORT)  # From the next task's query.
        sets = (batch[support], batch[query], edited[support], edited[query])
        total = total + meta_loss(model.head, Task(*map(entities, sets)), inner_steps, method)
    return total / (2 * len(batch) * TOKENS)


def _batches(training: Sequence[Sample], seed: int) -> Iterator[list[Sample]]:
    for epoch in count():
        rng = random.Random(f"{seed} epoch {epoch}")
        shuffled = rng.sample(training, len(training))
        batches = []
        for first in range(0, len(shuffled), POOL * BATCH):
            pool = sorted(shuffled[first : first + POOL * BATCH], key=lambda s: len(s.reply))
            batches += [pool[at : at + BATCH] for at in range(0, len(pool), BATCH)]
        yield from rng.sample(batches, len(batches))


def _has_stalled(looks: Sequence[Look]) -> bool:
    found = [look.dev_perplexity for look in looks]
    return len(found) > STALLS and min(found[-STALLS:]) > (1 - GAIN) * min(found[:-STALLS])


@torch.no_grad()
def _start_from_counts(model: Speaker, training: Sequence[Sample]) -> None:
    """So that training begins at the unigram floor, and not far above it."""
    tokens = torch.tensor([token for sample in training for token in (*sample.reply, model.end)])
    counts = torch.bincount(model.as_word(tokens), minlength=len(model.word_bias))
    model.word_bias.copy_((counts + 0.5).log())
