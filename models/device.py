"""Whether a GPU can be used. torch calls one available though it is too old for it, or full."""

import logging
from functools import cache

import torch
from accelerate import PartialState

CPU = torch.device("cpu")
ROOM = 2**28  # Bytes that a GPU must have free for its work, beyond any weights.


def working_device() -> torch.device:
    """accelerate's device if it can compute just now, and otherwise the CPU."""
    device = torch.device(PartialState().device)
    return device if device == CPU or can_compute(device) else CPU


def can_compute(device: torch.device, weights: int = 0) -> bool:
    """With room for so many bytes of weights. If not, the log says why."""
    try:
        torch.empty(weights + ROOM, dtype=torch.uint8, device=device)
        ones = torch.ones(8, 8, device=device)
        (ones @ ones).sum().item()  # A GPU reports a fault only when a result is read.
    except RuntimeError as error:
        report_fallback(error)
        return False
    return True


def report_fallback(error: RuntimeError) -> None:
    said = str(error).strip().partition("\n")[0]
    if isinstance(error, torch.OutOfMemoryError) or "out of memory" in said:
        _warn_once("has too little free memory")
    elif "no kernel image" in said:
        _warn_once("is of a kind that this build of torch does not support")
    else:
        _warn_once(f"failed ({said})")


@cache
def _warn_once(trouble: str) -> None:
    logging.getLogger("segue").warning("The GPU %s, so Segue is using the CPU.", trouble)
