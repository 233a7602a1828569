"""The weights that ship, and how the small models' safetensors files are found, read and saved."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

SHIPPED = Path(__file__).parent
CLASSIFIER = "classifier.safetensors"
DISCRIMINATOR = "discriminator.safetensors"
READER = "reader.safetensors"
SUPERVISED = "supervised.safetensors"  # The keyword model before PPO,
POLICY = "policy.safetensors"  # after it,
ADML = "adml.safetensors"  # and after meta-training.
WORDINGS = {"adml": "wordings-adml.safetensors", "maml": "wordings-maml.safetensors"}
META_TRAINED = {"adml": ADML, "maml": "maml.safetensors"}


def find_weights(folder: Path | None, *names: str) -> Path:
    """The first of `names` that is in the folder, or else the shipped file of the first name."""
    found = (folder / name for name in names if folder and (folder / name).is_file())
    return next(found, SHIPPED / names[0])


def has_weights(folder: Path) -> bool:
    names = (CLASSIFIER, DISCRIMINATOR, READER, SUPERVISED, POLICY, ADML)
    return any((folder / name).is_file() for name in names)


def check_weights(folder: Path) -> Path:
    if not has_weights(folder):
        raise ValueError(f"{folder} holds no weights: give a folder from `segue train`.")
    return folder


def packed(model: torch.nn.Module) -> bytes:
    """Its weights as safetensors, in half precision."""
    return save({name: x.half().cpu().contiguous() for name, x in model.state_dict().items()})


def save_weights(model: torch.nn.Module, path: Path) -> None:
    """The file takes its name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(packed(model))
    partial.replace(path)


def load_weights(model: torch.nn.Module, path: Path) -> None:
    try:
        model.load_state_dict(load_file(path))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise ValueError(
            f"{path} does not hold the weights of a {type(model).__name__}: train it again."
        ) from error
    model.eval()
