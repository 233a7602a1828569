"""A logistic model over named features: enough to judge a triple or a message's subject."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy.special import expit

Features = Mapping[str, float]


@dataclass(frozen=True)
class Logistic:
    weights: Features
    """A feature that training never saw counts for nothing."""
    bias: float

    def __call__(self, features: Features) -> float:
        total = sum(self.weights.get(name, 0.0) * value for name, value in features.items())
        return float(expit(self.bias + total))

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        values = np.array([self.bias, *self.weights.values()], np.float32)
        save_file({"weights": values}, path, {"features": json.dumps(list(self.weights))})


@cache
def load_logistic(path: Path) -> Logistic:
    with safe_open(path, "numpy") as file:
        bias, *weights = file.get_tensor("weights").tolist()
        names = json.loads(file.metadata()["features"])
    return Logistic(dict(zip(names, weights, strict=True)), bias)
