import random
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from chatbot.folders import cache_folder
from kg.hub import SetupError
from models.training.drills import drills, prompted_chats
from models.writer.loss import mean_loss, response_loss
from models.writer.prompt import Prompter
from models.writer.runtime import adapter
from models.writer.runtime.onnx_decoder import OnnxDecoder, converted
from models.writer.runtime.torch_decoder import TorchDecoder, load_merged

KILLED_WHILE_WRITING = """
import os, pathlib, sys
from models.writer.runtime import adapter
from models.writer.runtime import onnx_decoder

def write_half(path, data):
    with path.open("wb") as file:
        file.write(data[: len(data) // 2])
    os.kill(os.getpid(), 9)

pathlib.Path.write_bytes = write_half
onnx_decoder.converted(adapter.SHIPPED, pathlib.Path(sys.argv[1]))
"""
ROT_AT = 50_000_000


def weights_of(path):
    return path.with_name(path.stem.rpartition("-")[0] + ".weights")


def around_the_rot(path):
    return np.fromfile(weights_of(path), np.uint8, count=32, offset=ROT_AT - 16).tobytes()


@pytest.fixture(scope="module")
def fast(bot):
    if not isinstance(bot.systems.writer.model.sampler.decoder, OnnxDecoder):
        pytest.skip("the bot runs in torch on this machine's GPU")
    return bot.systems.writer.model.sampler.decoder


@pytest.fixture(scope="module")
def exact():
    return TorchDecoder(load_merged(adapter.SHIPPED))


def test_quantising_costs_under_two_hundredths_of_a_nat(bot, fast, exact):
    validation = list(drills(20, random.Random(1)))
    losses = [
        mean_loss(decoder, bot.systems.writer.model.prompter, validation)
        for decoder in (fast, exact)
    ]
    assert abs(losses[0] - losses[1]) < 0.02
    assert losses[1] < 2


def test_quantising_the_responder_costs_under_a_twentieth_of_a_nat(graph, large):
    prompter, chats = Prompter(graph.kind, large), list(prompted_chats(2, random.Random(1)))
    fast = response_loss(OnnxDecoder(adapter.RESPONDER, cache_folder()), prompter, chats)
    exact = response_loss(TorchDecoder(load_merged(adapter.RESPONDER), large), prompter, chats)
    assert abs(fast - exact) < 0.05
    assert exact < 3


def test_candidates_in_one_cache_see_their_own_past_alone(bot, fast, exact):
    prompt = np.array(bot.systems.writer.model.prompter.encode("User: my favorite food is"))
    size = len(prompt)
    results = []
    for decoder in (fast, exact):
        step = decoder.begin(size + 5)
        step(prompt, np.arange(1, size + 1), np.tri(size, size + 1, 1, dtype=bool), np.array([0]))
        for depth, words in enumerate(["hot ice", "dogs cream"], 1):
            sees = np.hstack([np.ones((2, size + 1)), *[np.eye(2)] * depth]).astype(bool)
            ids = np.array(bot.systems.writer.model.prompter.encode(words))
            results.append(step(ids, np.full(2, size + depth), sees, np.arange(2)))
    ours, reference = np.concatenate(results[:2]), np.concatenate(results[2:])
    assert (np.exp(reference) * (reference - ours)).sum(axis=1).max() < 0.05


def test_a_killed_conversion_and_a_corrupt_file_are_both_made_good(fast, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not list(tmp_path.glob("*.onnx"))
    shutil.copy(fast.path, tmp_path)
    with open(shutil.copy(weights_of(fast.path), tmp_path), "r+b") as file:  # noqa: PTH123
        file.seek(ROT_AT)
        file.write(b"rot")
    mended = converted(adapter.SHIPPED, tmp_path)
    # The place is among the embeddings. Elsewhere the last bit of a sum can differ between runs.
    assert around_the_rot(mended) == around_the_rot(fast.path)
    assert weights_of(mended).stat().st_size == weights_of(fast.path).stat().st_size
    assert {path for path in tmp_path.iterdir() if path.stat().st_size} == {
        mended,
        weights_of(mended),
    }


def test_other_weights_are_converted_anew_and_a_full_disk_is_explained(fast, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    for path in (fast.path, weights_of(fast.path)):
        (cache / path.name).symlink_to(path)
    other = shutil.copytree(adapter.SHIPPED, tmp_path / "other")
    weights = load_file(other / adapter.WEIGHTS)
    save_file({name: value / 2 for name, value in weights.items()}, other / adapter.WEIGHTS)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000_000, limits[1]))
    try:
        assert converted(adapter.SHIPPED, cache).name == fast.path.name
        with pytest.raises(SetupError, match="free 600 MB"):
            converted(other, cache)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [path for path in cache.iterdir() if path.lstat().st_size and not path.is_symlink()]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_runs_the_writer_in_torch(bot, exact):
    decoder = bot.systems.writer.model.sampler.decoder
    assert isinstance(decoder.current, TorchDecoder)
    losses = [
        mean_loss(d, bot.systems.writer.model.prompter, drills(3, random.Random(1)))
        for d in (decoder, exact)
    ]
    assert losses[0] == pytest.approx(losses[1], abs=0.01)
