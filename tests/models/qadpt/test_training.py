import math
import random
from dataclasses import replace

import pytest
import torch

from models.qadpt.likelihood import guesses, perplexity, unigram_perplexity
from models.qadpt.run import Settings
from models.training import qadpt

QUICK = Settings(learning_rate=0.03, max_steps=40)


@pytest.mark.parametrize("method", ["plain", "augmented", "adml"])
def test_it_learns_to_answer_from_the_graph_and_follows_an_edit(
    untrained, questions, tmp_path, method
):
    model, dev = untrained(), questions[-20:]
    qadpt.fit(model, questions[:-20], dev, replace(QUICK, method=method), tmp_path)
    assert model.replies(dev) == [sample.reply for sample in dev]

    swapped = [replace(s, graph=tuple((h, 1 - r, t) for h, r, t in s.graph)) for s in dev]
    others = [({t for _, _, t in s.graph} - {s.reply[1]}).pop() for s in dev]
    assert [reply[1] for reply in model.replies(swapped)] == others


def test_the_probabilities_of_all_tokens_sum_to_one(untrained, questions, vocabulary):
    model = untrained()
    tokens = [t for t in range(len(vocabulary.tokens)) if t not in (model.pad, model.gate)]
    found = guesses(model, [replace(questions[0], reply=(token,)) for token in tokens])
    first = model.word_scores(model.read(questions[:1]).states)[0].softmax(0)
    padding = first[model.pad - model.entities].item()
    assert sum(math.exp(-guess.loss[0]) for guess in found) + padding == pytest.approx(1)


@pytest.mark.parametrize("head", ["weighed", "taware"])
def test_a_reply_depends_on_neither_its_batch_nor_the_gold_reply(untrained, questions, head):
    model, first = untrained(head, 2), questions[0]
    longer = replace(questions[1], message=questions[1].reply * 3, starts=(1, 2, 3), graph=())
    assert model.replies([replace(first, reply=())]) == model.replies([longer, first])[1:]
    alone, beside = (next(guesses(model, batch)).loss for batch in ([first], [first, longer]))
    assert alone == pytest.approx(beside, abs=1e-5)


def test_the_meta_gradient_matches_finite_differences(untrained, questions):
    model = untrained(hops=2).double()
    model.head.rates = lambda: {"scores.weight": 2.0}  # Large, so that the second order shows.

    def loss():
        return qadpt.loss(model, questions[:8], "adml", random.Random(0))

    loss().backward()
    for parameter in (model.head.scores.weight, model.decoder.weight_hh_l0):
        direction, found = torch.randn_like(parameter), []
        for shift in (1e-6, -2e-6):
            parameter.data += shift * direction
            found.append(loss().item())
        parameter.data += 1e-6 * direction
        slope = (found[0] - found[1]) / 2e-6
        assert (parameter.grad * direction).sum().item() == pytest.approx(slope, rel=1e-5)


def test_it_stops_on_dev_loss_and_keeps_the_best_weights(untrained, questions, tmp_path):
    model, dev = untrained(), [replace(s, reply=s.reply[::-1]) for s in questions[:20]]
    looks = qadpt.fit(
        model, questions, dev, replace(QUICK, method="plain", max_steps=500), tmp_path
    )
    assert [look.step for look in looks] == [10, 20, 30]
    kept = perplexity([guess.loss for guess in guesses(model, dev)])
    assert kept == pytest.approx(looks[0].dev_perplexity)


def test_a_stopped_run_resumes_to_the_same_end(untrained, questions, tmp_path, monkeypatch):
    def run(folder):
        settings = replace(QUICK, method="plain", max_steps=30)
        return qadpt.fit(untrained(), questions, questions[:20], settings, tmp_path / folder)

    whole, steps, loss = run("whole"), [], qadpt.loss

    def failing(*arguments):
        steps.append(1)
        if len(steps) == 25:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(qadpt, "loss", failing)
    with pytest.raises(KeyboardInterrupt):
        run("cut")
    assert run("cut") == whole
    assert len(steps) == 25 + 10


def test_a_run_that_diverges_says_so(untrained, questions, tmp_path):
    with pytest.raises(ValueError, match="lower --learning-rate"):
        qadpt.fit(untrained(), questions, questions[:20], Settings(learning_rate=1e3), tmp_path)


def test_the_floor_comes_from_the_training_replies_counts(questions):
    training, scored = (replace(questions[0], reply=reply) for reply in ((0, 0, 1), (0, 2)))
    expected = (2.2 / 3.6 * 0.2 / 3.6) ** -0.5
    assert unigram_perplexity([training], [scored], 3) == pytest.approx(expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_trains_on_a_gpu(untrained, questions, tmp_path):
    qadpt.fit(untrained(), questions, questions[:20], QUICK, tmp_path)
    qadpt.fit(model := untrained(), questions, questions[:20], QUICK, tmp_path)  # It resumes.
    assert model.word_bias.is_cuda
    assert model.replies(questions[:20]) == [sample.reply for sample in questions[:20]]
