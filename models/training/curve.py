"""PPO's learning curve, as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

PANELS = {
    "return": "Return of an episode",
    "score": "Chance that a step follows",
    "turns": "Turns in an episode",
    "entropy": "Entropy of the policy, nats",
}
SMOOTHING = 20


def plot_curve(log: Sequence[Mapping[str, float]], path: Path) -> None:
    """Of the simulator's rollouts alone, as self-play is paid on another scale."""
    log = [entry for entry in log if not entry["self-play"]]
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    choices = np.cumsum([entry["choices"] for entry in log])
    for axes, (name, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        values = [entry[name] for entry in log]
        means = [np.mean(values[max(0, at - SMOOTHING) : at]) for at in range(1, len(log) + 1)]
        axes.plot(choices, values, ".", color="#9aa4b6", label="a rollout")
        axes.plot(choices, means, color="#4f46e5", label=f"mean of the last {SMOOTHING}")
        axes.set_title(title, fontsize=10)
        axes.set_xlabel("keywords chosen")
    figure.axes[-1].legend(fontsize=8)
    figure.savefig(path, dpi=90)
