from dataclasses import replace

import numpy as np
import pytest
import torch

from models.keyword.model import KeywordModel
from models.keyword.situation import nearby, planned
from models.transcript import Line
from models.weights import POLICY, find_weights


def options(bot, message="I play the piano", target="volcano", find=planned):
    return find(bot.steering, bot.steering.context([Line("user", message)], target))


def test_a_situation_is_scored_alike_alone_and_in_a_batch(bot):
    situations = [options(bot), options(bot, "my dog is ill", "tea", nearby)]
    together = bot.systems.policy(situations).softmax(dim=-1).detach().numpy()
    for row, situation in zip(together, situations, strict=True):
        alone = bot.systems.policy.probabilities(situation)
        np.testing.assert_allclose(row[: len(alone)], alone, atol=1e-4)
        assert alone.sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("part", ["vectors", "lines", "edges"])
def test_the_choice_depends_on_the_concepts_the_context_and_the_links(bot, part):
    situation = options(bot)
    value = getattr(situation, part)
    other = replace(situation, **{part: value[:, :0] if part == "edges" else -value})
    # In nats, as a choice that is nearly certain hardly moves in probability.
    before, after = (np.log(bot.systems.policy.probabilities(x)) for x in (situation, other))
    assert np.ptp(after - before) > 0.02


def test_it_scores_routes_to_a_word_that_no_graph_holds(bot):
    found = options(bot, target="zorblat")
    assert {route.concepts[-1] for route in found.routes} == {"zorblat"}
    assert np.isfinite(bot.systems.policy.probabilities(found)).all()


def test_vectors_of_another_space_are_mapped_over(bot):
    situation, vectors = options(bot), bot.graph.vectors
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 160)))[0].T.astype(np.float32)
    other = replace(vectors, projection=vectors.projection @ turn)
    ours, theirs = (KeywordModel.load(find_weights(None, POLICY), v) for v in (vectors, other))
    turned = replace(situation, vectors=situation.vectors @ turn)
    torch.testing.assert_close(theirs([turned]), ours([situation]), atol=0.02, rtol=0)


def test_a_file_of_other_weights_is_named(bot, tmp_path):
    (path := tmp_path / POLICY).write_bytes(b"not weights")
    with pytest.raises(ValueError, match=r"policy\.safetensors does not hold"):
        KeywordModel.load(path, bot.graph.vectors)
