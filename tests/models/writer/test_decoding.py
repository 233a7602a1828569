"""On a tiny untrained GPT-2, which would never say a keyword of its own accord."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from kg.words import mentions
from models.transcript import Line
from models.writer.checks import runs
from models.writer.decoding import Job, Sampler
from models.writer.runtime.adapter import GPT2
from models.writer.runtime.torch_decoder import TorchDecoder


@pytest.fixture(scope="module")
def tiny():
    torch.manual_seed(0)
    return GPT2LMHeadModel(GPT2Config(n_layer=2, n_head=2, n_embd=16, initializer_range=0.5)).eval()


@pytest.fixture(scope="module")
def sampler(tiny, bot):
    return Sampler(TorchDecoder(tiny), bot.writer.prompter)


def job(prompt, keyword, seed=0):
    return Job(prompt, keyword, 3, np.random.default_rng(seed))


@pytest.mark.parametrize("keyword", ["cat", "ice cream", "phlox", "crème brûlée", "rock 'n roll"])
def test_every_candidate_holds_its_keyword_and_ends(sampler, keyword):
    for candidate in sampler.sample([job([5, 6], keyword)])[0]:
        assert mentions(candidate.text, keyword)
        assert candidate.text[-1] in ".?!"
        assert not set(candidate.text) & set("<>*_`[]\n")


def test_batched_prompts_do_not_see_each_other(sampler):
    together = sampler.sample([job([5, 6, 7], "cat"), job([9, 8], "dog", 1)])
    apart = sampler.sample([job([5, 6, 7], "cat")]) + sampler.sample([job([9, 8], "dog", 1)])
    assert [[c.text for c in found] for found in together] == [[c.text for c in f] for f in apart]


def test_a_shared_sequence_gives_the_probabilities_of_a_plain_forward_pass(tiny, bot, monkeypatch):
    prompter = bot.writer.prompter
    monkeypatch.setattr(prompter, "decode", list)  # Keep the tokens.
    for candidate in Sampler(TorchDecoder(tiny), prompter).sample([job([5, 6], None)], exactly=9)[
        0
    ]:
        with torch.no_grad():
            logits = tiny(torch.tensor([[GPT2.start, 5, 6, *candidate.text]])).logits[0, 2:-1]
        expected = logits.log_softmax(-1)[range(9), candidate.text]
        assert np.allclose(candidate.log_probs, expected, atol=1e-3)


def test_a_run_that_was_said_is_not_completed(bot):
    history = [Line("user", "What do you do on weekends?")]
    prompt = bot.writer.prompter.prompt(history, Line("bot", "", "weekend", "hobby"))
    (free,) = bot.writer.sampler.sample([job(prompt, "hobby")])
    said = {run for candidate in free for run in runs(candidate.text)}
    (steered,) = bot.writer.sampler.sample([replace(job(prompt, "hobby"), said=said)])
    assert said
    assert all(said.isdisjoint(runs(candidate.text)) for candidate in steered)


def test_a_keyword_in_capitals_counts_and_is_not_said_again(bot):
    prompt = bot.writer.prompter.prompt([Line("user", "quiet night")], Line("bot", "", None, "tv"))
    (candidates,) = bot.writer.sampler.sample([job(prompt, "tv")])
    assert any("TV" in candidate.text for candidate in candidates)
    assert all(candidate.text.lower().count("tv") == 1 for candidate in candidates)
