"""Fine-tunes a base with LoRA to write a line from its context and keyword (TopKG, equation 2)."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from kg.graph import Graph
from models.corpora.public import chit_chat
from models.training import dialogues
from models.training.drills import drills
from models.training.loop import Schedule, fit
from models.transcript import Line, Transcript
from models.writer.loss import mean_loss
from models.writer.prompt import Prompter
from models.writer.runtime import adapter
from models.writer.runtime.adapter import BASES, GPT2, Base, base_of
from models.writer.runtime.torch_decoder import (
    TorchDecoder,
    calibrate,
    load_base,
    load_merged,
)

# How much a token of each speaker counts. Visitors' lines are learned too, for simulated visitors.
WEIGHTS = {"bot": 1.0, "user": 0.4, "context": 0.0}
DRILLS = 800  # About a third of the examples, which is enough to learn their style.
COMMON_TOKENS = 6000  # Both bases number their tokens roughly by frequency.
CALIBRATION_DIALOGUES = 32
GPT2_TARGETS = ["c_attn", "c_proj", "c_fc"]
LLAMA_TARGETS = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]


@dataclass(frozen=True)
class Settings:
    epochs: int = 1
    chit_chat: int = 120
    """How many host-like turns of the public corpora to mix into one's own transcripts."""
    limit: int | None = None
    """Use only so many dialogues. By default all of one's own, or DRILLS from the examples."""
    base: str | None = None
    """By default that of the adapter to start from, or else GPT-2."""
    rank: int | None = None
    """By default the base's."""
    learning_rate: float = 1e-3
    batch_size: int = 8
    """Dialogues a step."""
    seed: int = 0


@dataclass(frozen=True)
class Example:
    ids: tuple[int, ...]
    weights: tuple[float, ...]


class LineLoss(torch.nn.Module):
    """The language-model loss on the lines' texts, with the softmax cut to `vocabulary`.

    Leaving out the rare tokens that the training data never uses saves a fifth of the time.
    """

    head: torch.Tensor
    place: torch.Tensor

    def __init__(self, model: PreTrainedModel, vocabulary: Sequence[int]) -> None:
        super().__init__()
        self.body = model.base_model
        embeddings = cast(torch.Tensor, model.get_input_embeddings().weight).detach()
        place = torch.zeros(len(embeddings), dtype=torch.long)
        place[list(vocabulary)] = torch.arange(len(vocabulary))
        self.register_buffer("head", embeddings[list(vocabulary)], persistent=False)
        self.register_buffer("place", place.to(embeddings.device), persistent=False)

    def forward(self, ids: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        # Padding is on the right and attention is causal, so no mask is needed.
        states = self.body(ids[:, :-1], use_cache=False).last_hidden_state  # (batch, time, width)
        counted = weights[:, 1:] > 0
        logits = states[counted] @ self.head.T  # (counted tokens, vocabulary)
        losses = cross_entropy(logits, self.place[ids[:, 1:][counted]], reduction="none")
        return (losses * weights[:, 1:][counted]).sum() / weights.sum()


def train_writer(
    settings: Settings, out: Path, bridges: Path | None = None, start: Path | None = None
) -> float | None:
    """Write an adapter to `out`, trained from nothing or on from the adapter in `start`.

    On `bridges` it learns to write whole replies in their style, and without them to follow the
    examples. Returns the loss in nats a token of the validation bot turns.
    """
    set_seed(settings.seed)
    rng = random.Random(settings.seed)
    accelerator = Accelerator()
    graph = Graph.load()
    base = BASES[settings.base] if settings.base else base_of(start) if start else GPT2
    if start and base != base_of(start):
        raise ValueError(f"The writer in {start} is on {base_of(start).title}, not {base.title}.")
    prompter = Prompter(graph.kind, base)
    if bridges:
        training, validation = dialogues.bridges(bridges)
        training = training[: settings.limit]
        if not training:
            raise ValueError(f"{bridges.name} holds no dialogues to train on.")
        hosts = list(dialogues.host_turns(chit_chat(), graph)) if settings.chit_chat else []
        training += rng.sample(hosts, min(len(hosts), settings.chit_chat))
    else:
        training, validation = list(drills(settings.limit or DRILLS, rng)), []
    batches = []
    for _ in range(settings.epochs):
        batches += batches_of(training, prompter, settings.batch_size, rng)
    fit_writer(accelerator, batches, training, prompter, settings, out, start)
    if bridges:
        (out / adapter.GUIDED).unlink(missing_ok=True)
    else:
        (out / adapter.GUIDED).write_text("This writer was trained to follow the examples.\n")
    if not (accelerator.is_main_process and validation):
        return None
    return mean_loss(TorchDecoder(load_merged(out), base), prompter, validation)


def fit_writer(
    accelerator: Accelerator,
    batches: Sequence[Sequence[Example]],
    typical: Sequence[Transcript],
    prompter: Prompter,
    settings: Settings,
    out: Path,
    start: Path | None = None,
) -> None:
    """Train an adapter and write it to `out`, calibrated for quantising on `typical` dialogues."""
    # Frozen weights in float32 would be cast again at every step.
    dtype = torch.bfloat16 if accelerator.mixed_precision == "bf16" else torch.float32
    model = load_base(prompter.base, dtype)
    if start:
        lora = PeftModel.from_pretrained(model, start, is_trainable=True)
    else:
        lora = add_lora(model, settings.rank or prompter.base.rank, prompter.base.scale)
    used = {token for batch in batches for example in batch for token in example.ids}
    objective = LineLoss(model, sorted(used.union(range(COMMON_TOKENS))))
    schedule = Schedule(settings.learning_rate)
    fit(accelerator, objective, batches, collate, schedule, out / "checkpoints")
    if accelerator.is_main_process:
        sample = [example_of(t.turns, prompter).ids for t in typical[-CALIBRATION_DIALOGUES:]]
        save_adapter(lora, prompter.base, out)
        calibrate(load_merged(out), sample, out)


def save_adapter(model: PeftModel, base: Base, folder: Path) -> None:
    """peft's format, in half precision, naming the base by its public name and not by its path."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: value.half() for name, value in get_peft_model_state_dict(model).items()}
    save_file(weights, folder / adapter.WEIGHTS)
    config = model.peft_config["default"]
    config.base_model_name_or_path = base.repo
    config.save_pretrained(str(folder))


def add_lora(base: PreTrainedModel, rank: int, scale: int = 1) -> PeftModel:
    """Changes `base` in place. The result is peft's handle on the new weights."""
    is_gpt2 = base.config.model_type == "gpt2"
    config = LoraConfig(
        r=rank,
        lora_alpha=rank * scale,
        target_modules=GPT2_TARGETS if is_gpt2 else LLAMA_TARGETS,
        fan_in_fan_out=is_gpt2,
    )
    return get_peft_model(base, config)


def example_of(lines: Sequence[Line], prompter: Prompter) -> Example:
    """A whole dialogue as one sequence, so each line is read once however many follow it."""
    ids, weights = [prompter.base.start], [0.0]
    for number, line in enumerate(lines):
        heading, body = prompter.heading(line), prompter.body(line)
        is_opener = number == 0 and line.speaker != "bot"
        ids += heading + body
        weights += [0.0] * len(heading) + [0.0 if is_opener else WEIGHTS[line.speaker]] * len(body)
    return Example(tuple(ids), tuple(weights))


def collate(examples: Sequence[Example]) -> dict[str, torch.Tensor]:
    return {
        "ids": pad_sequence([torch.tensor(e.ids) for e in examples], batch_first=True),
        "weights": pad_sequence([torch.tensor(e.weights) for e in examples], batch_first=True),
    }


def batches_of(
    transcripts: Sequence[Transcript], prompter: Prompter, size: int, rng: random.Random
) -> list[list[Example]]:
    """Dialogues of like length go together, which leaves next to no padding."""
    examples = [
        example_of(dialogues.hide_visitor_keywords(transcript.turns, rng), prompter)
        for transcript in transcripts
    ]
    examples = [example for example in examples if any(example.weights)]
    examples.sort(key=lambda example: (len(example.ids), rng.random()))
    batches = [examples[start : start + size] for start in range(0, len(examples), size)]
    rng.shuffle(batches)
    return batches
