"""What a DyKgChat model was trained from, and the folder that holds it."""

import json
import random
from dataclasses import asdict, dataclass
from pathlib import Path

from models.qadpt.dykgchat import FOLDERS, DyKgChat, Sample
from models.qadpt.heads import HEADS
from models.qadpt.model import WIDTH, Speaker
from models.weights import SHIPPED, load_weights, save_weights

WEIGHTS, SETTINGS = "model.safetensors", "settings.json"
SHIPPED_RUN = SHIPPED / "qadpt"
CHOICES = {
    "method": ("plain", "augmented", "maml", "adml"),
    "model": tuple(HEADS),
    "series": tuple(FOLDERS),
    "graph": ("whole", "sample"),
}


@dataclass(frozen=True)
class Settings:
    method: str = "adml"
    model: str = "weighed"
    hops: int = 5
    series: str = "hgzhz"
    graph: str = "whole"
    samples: int | None = None
    """Train on so many pairs, drawn by the seed."""
    width: int = WIDTH
    learning_rate: float = 3e-3
    max_steps: int = 3600
    """Dev loss usually stops a run sooner."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"The {name} must be one of {', '.join(choices)}.")

    def training_samples(self, data: DyKgChat) -> list[Sample]:
        pairs = data.samples("train", self.graph)
        if self.samples and self.samples > len(pairs):
            raise ValueError(f"{self.series} has only {len(pairs):,} training pairs.")
        return random.Random(self.seed).sample(pairs, self.samples) if self.samples else pairs

    def new_model(self, data: DyKgChat) -> Speaker:
        return Speaker(data.vocabulary, self.model, self.hops, self.width)


def save_run(folder: Path, settings: Settings, model: Speaker) -> None:
    """The settings go last, so that a run cut off here leaves no weights under another's."""
    (folder / SETTINGS).unlink(missing_ok=True)
    save_weights(model, folder / WEIGHTS)
    (folder / SETTINGS).write_text(json.dumps(asdict(settings), indent=1), "utf-8")


def load_run(folder: Path) -> tuple[Settings, DyKgChat, Speaker]:
    try:
        settings = Settings(**json.loads((folder / SETTINGS).read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(
            f"{folder} holds no finished model from `segue train qadpt`: {error}"
        ) from error
    data = DyKgChat(settings.series)
    model = settings.new_model(data)
    load_weights(model, folder / WEIGHTS)
    return settings, data, model
