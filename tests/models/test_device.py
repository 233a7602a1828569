"""With a simulated card, so that these run with no GPU."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from transformers import GPT2Config, GPT2LMHeadModel

from chatbot.folders import cache_folder
from models import device
from models.writer.runtime.adapter import SHIPPED
from models.writer.runtime.loading import Guarded, open_decoder
from models.writer.runtime.onnx_decoder import OnnxDecoder
from models.writer.runtime.torch_decoder import TorchDecoder

OLD = RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore.")
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")


class Card(TorchFunctionMode):
    """What is sent to "cuda" stays on the CPU, unless one of the `failing` functions is used."""

    def __init__(self, error=None, failing=()):
        super().__init__()
        self.error, self.failing = error, failing

    def __torch_function__(self, function, _, arguments=(), named=None):
        if getattr(function, "__name__", "") in self.failing:
            raise self.error
        named = {name: self.placed(value) for name, value in (named or {}).items()}
        return function(*map(self.placed, arguments), **named)

    def placed(self, value):
        return device.CPU if isinstance(value, torch.device) and value.type == "cuda" else value


@pytest.fixture
def _card_is_found(bot, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device, "PartialState", lambda: SimpleNamespace(device="cuda"))
    device._warn_once.cache_clear()


@pytest.mark.usefixtures("_card_is_found")
@pytest.mark.parametrize(
    ("card", "why"),
    [(Card(OLD, ["ones"]), "does not support"), (Card(FULL, ["empty"]), "too little free memory")],
)
def test_an_old_or_full_card_gives_way_to_the_cpu_and_the_log_says_why_once(card, why, caplog):
    with card:
        assert isinstance(open_decoder(SHIPPED, cache_folder()), OnnxDecoder)
        assert device.working_device() == device.CPU
    (said,) = caplog.messages
    assert why in said


@pytest.mark.usefixtures("_card_is_found")
def test_a_card_that_works_is_used_until_it_fills(bot, monkeypatch, caplog):
    with Card():
        assert device.working_device().type == "cuda"
        decoder = open_decoder(SHIPPED, cache_folder())
    monkeypatch.setattr(bot.systems.writer.model.sampler, "decoder", decoder)
    chat = bot.start("volcano", seed=0)
    assert chat.say("I walked my dog").keyword
    assert isinstance(decoder.current, TorchDecoder)
    with Card(FULL, ["addmm"]):
        assert chat.say("we went up a hill").reply
    assert isinstance(decoder.current, OnnxDecoder)
    assert "too little free memory" in caplog.text


def test_adapting_goes_on_without_a_card_that_fails(space, monkeypatch):
    def fail(*_, **__):
        raise FULL

    broken = SimpleNamespace(**vars(torch) | {"empty": fail})
    monkeypatch.setattr(device, "torch", broken)
    monkeypatch.setattr(device, "PartialState", lambda: SimpleNamespace(device="cuda"))
    space.add("dog", "RelatedTo", "picnic")
    assert space.adapt().device == "cpu"


@pytest.mark.parametrize("fails_at", range(5))
def test_a_sequence_goes_on_from_wherever_the_card_failed(fails_at):
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(n_layer=2, n_head=2, n_embd=16, initializer_range=0.5))
    steady, calls = TorchDecoder(model.eval()), iter(range(5))

    def unless_full(function):
        def guarded(*arguments):
            result = function(*arguments)
            if next(calls) == fails_at:
                raise FULL
            return result

        return guarded

    def begin(capacity):
        step = steady.begin(capacity)
        failing = unless_full(step)
        failing.keep = unless_full(step.keep)
        return failing

    def last_log_probs(decoder):
        """A prompt, two rival tokens of which the second is kept, and a token after that."""
        step, first = decoder.begin(80), np.array([0])
        step(np.arange(70), np.arange(1, 71), np.tri(70, 71, 1, dtype=bool), first)
        rivals = np.hstack([np.ones((2, 71), bool), np.eye(2, dtype=bool)])
        step(np.array([7, 8]), np.array([71, 71]), rivals, first)
        step.keep(71, [72])
        return step(np.array([9]), np.array([72]), np.ones((1, 73), bool), first)

    decoder = Guarded(SimpleNamespace(begin=unless_full(begin)), lambda: steady)
    np.testing.assert_allclose(last_log_probs(decoder), last_log_probs(steady), atol=1e-3)
    assert decoder.current is steady
