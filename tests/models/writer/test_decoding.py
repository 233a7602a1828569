"""On a tiny untrained GPT-2, which would never say a keyword of its own accord."""

import numpy as np
import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from kg.words import mentions
from models.transcript import Line
from models.writer.checks import runs
from models.writer.decoding import Sampler
from models.writer.runtime.adapter import GPT2
from models.writer.runtime.torch_decoder import TorchDecoder


@pytest.fixture(scope="module")
def tiny():
    torch.manual_seed(0)
    return GPT2LMHeadModel(GPT2Config(n_layer=2, n_head=2, n_embd=16, initializer_range=0.5)).eval()


@pytest.fixture(scope="module")
def sampler(tiny, bot):
    return Sampler(TorchDecoder(tiny), bot.systems.writer.model.prompter)


def sample(sampler, prompt, keyword, **options):
    return sampler.sample(prompt, keyword, 3, np.random.default_rng(0), **options)


@pytest.mark.parametrize("keyword", ["cat", "ice cream", "phlox", "crème brûlée", "rock 'n roll"])
def test_every_candidate_holds_its_keyword_and_ends(sampler, keyword):
    for candidate in sample(sampler, [5, 6], keyword):
        assert mentions(candidate, keyword)
        assert candidate[-1] in ".?!"
        assert not set(candidate) & set("<>*_`[]\n")


def test_a_shared_sequence_gives_the_probabilities_of_a_plain_forward_pass(tiny, bot, monkeypatch):
    prompter = bot.systems.writer.model.prompter
    monkeypatch.setattr(prompter, "decode", tuple)  # Keep the tokens.
    candidates = sample(Sampler(TorchDecoder(tiny), prompter), [5, 6], None, exactly=9)
    assert len(candidates) > 1
    for ids, log_prob in candidates.items():
        with torch.no_grad():
            logits = tiny(torch.tensor([[GPT2.start, 5, 6, *ids]])).logits[0, 2:-1]
        plain = logits.log_softmax(-1)[range(9), ids].sum().item()
        assert log_prob == pytest.approx(plain, abs=1e-3)


def test_likelihoods_in_one_pass_equal_those_of_each_text_alone(tiny, sampler):
    prompt, texts = [5, 6, 7], [[11, 12, 13, 14], [21], [11, 12, 33], [41, 42]]
    naive = []
    for text in texts:
        with torch.no_grad():
            logits = tiny(torch.tensor([[GPT2.start, *prompt, *text]])).logits[0, len(prompt) : -1]
        naive.append(logits.log_softmax(-1)[range(len(text)), text].mean().item())
    assert sampler.likelihoods(prompt, texts) == pytest.approx(naive, abs=1e-4)


def test_a_run_that_was_said_is_not_completed(bot):
    history = [Line("user", "What do you do on weekends?")]
    prompt = bot.systems.writer.model.prompter.prompt(history, Line("bot", "", "weekend", "hobby"))
    free = sample(bot.systems.writer.model.sampler, prompt, "hobby")
    said = {run for candidate in free for run in runs(candidate)}
    steered = sample(bot.systems.writer.model.sampler, prompt, "hobby", said=said)
    assert said
    assert all(said.isdisjoint(runs(candidate)) for candidate in steered)


def test_a_keyword_in_capitals_counts_and_is_not_said_again(bot):
    prompt = bot.systems.writer.model.prompter.prompt(
        [Line("user", "quiet night")], Line("bot", "", None, "tv")
    )
    candidates = sample(bot.systems.writer.model.sampler, prompt, "tv")
    assert any("TV" in candidate for candidate in candidates)
    assert all(candidate.lower().count("tv") == 1 for candidate in candidates)
