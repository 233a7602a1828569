import random

import pytest

from models.qadpt.dykgchat import Sample
from models.qadpt.graph_swaps import adversarial, move_ending, swap_graph

ENTITIES, WORD = 8, 20
SAMPLE = Sample((WORD,), (2, WORD, 2), (0,), ((0, 0, 1), (1, 1, 2), (0, 2, 3)))


@pytest.mark.parametrize("seed", range(5))
def test_last1_moves_a_tail_and_last2_the_two_hops_to_it(seed):
    edit = move_ending(SAMPLE, {2}, 1, ENTITIES, random.Random(seed))
    (new,) = edit.new
    assert new > 2
    assert edit.graph == ((0, 0, 1), (1, 1, new), (0, 2, 3))

    edit = move_ending(SAMPLE, {2}, 2, ENTITIES, random.Random(seed))
    (new,), between = edit.new, edit.graph[0][2]
    assert len({0, 1, 2, between, new}) == 5
    assert edit.graph == ((0, 0, between), (between, 1, new), (0, 2, 3))


def test_all_takes_another_graph_that_is_not_empty():
    others = [SAMPLE, Sample((), (), (), ()), Sample((), (), (), ((2, 0, 5),))]
    edit = swap_graph(SAMPLE, {2}, others, random.Random(0))
    assert (edit.graph, edit.new) == (((2, 0, 5),), {5})


def test_no_edit_is_made_up_where_the_reply_gives_none():
    rng = random.Random(0)
    assert swap_graph(SAMPLE, set(), [Sample((), (), (), ((2, 0, 5),))], rng) is None
    assert move_ending(SAMPLE, {7}, 1, ENTITIES, rng) is None
    assert move_ending(SAMPLE, {3}, 2, ENTITIES, rng) is None


@pytest.mark.parametrize("seed", range(5))
def test_an_adversarial_reply_follows_its_graph(seed):
    two_ways = Sample((WORD,), SAMPLE.reply, (0,), (*SAMPLE.graph, (3, 1, 2)))
    edited = adversarial(two_ways, ENTITIES, random.Random(seed))
    tails = {tail for _, _, tail in edited.graph}
    assert edited.reply[0] == edited.reply[2] != 2
    assert edited.reply[0] in tails
    assert 2 not in tails
