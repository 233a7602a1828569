"""On SmolLM2-360M, which is built and prompted as the 1.7B model is."""

import random

import numpy as np

from models.training.calibration import calibrate_responder
from models.training.drills import prompted_chats
from models.writer.local import LocalModel
from models.writer.loss import response_loss
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import RESPONDER, SMOLLM
from models.writer.runtime.onnx_decoder import OnnxDecoder
from models.writer.runtime.torch_decoder import TorchDecoder, load_merged


def test_a_fresh_calibration_converts_keeps_the_loss_and_writes(graph, tmp_path):
    calibrate_responder(out := tmp_path / "out", SMOLLM, count=2)
    assert {path.name for path in out.iterdir()} == {path.name for path in RESPONDER.iterdir()}
    fast, prompter = OnnxDecoder(out, tmp_path / "cache"), Prompter(graph.kind, SMOLLM)
    chats = list(prompted_chats(2, random.Random(1)))
    exact = response_loss(TorchDecoder(load_merged(out), SMOLLM), prompter, chats)
    assert abs(response_loss(fast, prompter, chats) - exact) < 0.05
    asked = [{"role": "user", "content": "What is the capital of France?"}]
    assert "Paris" in "".join(LocalModel(fast, prompter)(asked, 0, np.random.default_rng(0)))
