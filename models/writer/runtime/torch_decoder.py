"""The writer in torch: for training, for a GPU, and as the exact reference of the fast runtime."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, DynamicCache, PreTrainedModel

from kg.hub import model_file, reading
from models.writer.runtime import adapter
from models.writer.runtime.adapter import GPT2, Base
from models.writer.runtime.decoder import Step

# Dropout is slow on a CPU, and one epoch of LoRA does not need it. The activation is GPT-2's own,
# as one fused operation.
GPT2_OPTIONS = {
    "activation_function": "gelu_pytorch_tanh",
    **dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), 0.0),
}


def load_base(base: Base = GPT2, dtype: torch.dtype = torch.float32) -> Any:
    model_file(base.repo, "config.json")
    options = dict(GPT2_OPTIONS if base == GPT2 else {})
    if dtype == torch.bfloat16:
        options["attn_implementation"] = "eager"  # On a CPU, the fused kernel's gradient is slow.
    with reading(model_file(base.repo, "model.safetensors")) as path:
        return AutoModelForCausalLM.from_pretrained(path.parent, dtype=dtype, **options)


@torch.no_grad()
def load_merged(folder: Path) -> Any:
    """Merged as the converter merges, so that a GPU needs no training library to chat."""
    base = adapter.base_of(folder)
    model, lora = load_base(base), adapter.Lora(folder)
    for name in lora.layers:
        update = torch.as_tensor(lora.update(name))  # GPT-2 alone keeps it (inputs, outputs).
        model.get_submodule(name).weight += update if base == GPT2 else update.T
    return model.eval()


@torch.no_grad()
def calibrate(model: PreTrainedModel, samples: Sequence[Sequence[int]], folder: Path) -> None:
    """Save what the converter needs to quantise safely. Each sample opens with the start token.

    That is each norm's mean and spread by channel, and the start token's exact keys and values:
    its activations are a hundred times any other token's, and every later token attends to it.
    """
    seen, body = defaultdict(list), model.base_model
    hooks = [
        module.register_forward_hook(lambda _, __, out, name=name: seen[name].append(out[0, 1:]))
        for name, module in body.named_modules()
        if type(module).__name__.endswith("Norm")
    ]
    for ids in samples:
        body(torch.tensor([ids], device=model.device))
    for hook in hooks:
        hook.remove()
    found = {}
    for name, outputs in seen.items():
        found[f"{name}.spread"], found[f"{name}.mean"] = torch.std_mean(torch.cat(outputs), dim=0)
    cache = body(torch.tensor([samples[0][:1]], device=model.device)).cache
    start = [torch.stack([layer.keys[0, :, 0], layer.values[0, :, 0]]) for layer in cache.layers]
    found["start"] = torch.stack(start)  # (layers, 2, heads, head width)
    save_file(found, folder / adapter.CALIBRATION)


class TorchDecoder:
    def __init__(self, model: PreTrainedModel, base: Base = GPT2) -> None:
        self._model, self._start = model, base.start

    def begin(self, capacity: int) -> Step:
        return _Sequence(self._model, self._start)


class _Sequence:
    @torch.inference_mode()
    def __init__(self, model: PreTrainedModel, start: int) -> None:
        self._model, self._cache = model, DynamicCache()
        model.base_model(torch.tensor([[start]], device=model.device), cache=self._cache)

    @torch.inference_mode()
    def __call__(
        self, ids: np.ndarray, positions: np.ndarray, sees: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        model, device = self._model, self._model.device
        mask = torch.where(torch.tensor(sees), 0.0, torch.finfo(model.dtype).min)
        logits = model(
            torch.tensor(ids, device=device)[None],
            position_ids=torch.tensor(positions, device=device)[None],
            attention_mask=mask.to(device, model.dtype)[None, None],
            cache=self._cache,
            logits_to_keep=torch.tensor(wanted, device=device),
        ).logits
        return logits[0].float().log_softmax(dim=-1).cpu().numpy()

    def keep(self, first: int, slots: Sequence[int]) -> None:
        kept, layers = [*range(first), *slots], cast(list[Any], self._cache.layers)
        for layer in layers:
            layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]
