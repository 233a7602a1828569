import random

import pytest
import torch

from models.qadpt.dykgchat import Sample
from models.qadpt.heads import SPREAD, Chooser, Reasoner, Recaller, Slots

WIDTH, ENTITIES, RELATIONS = 8, 9, 3


@pytest.fixture
def samples():
    torch.manual_seed(0)
    rng = random.Random(0)
    facts = [(h, r, t) for h in range(ENTITIES) for r in range(RELATIONS) for t in range(ENTITIES)]
    shapes = [((0, 4), 20), ((2,), 0), ((), 6), ((1,), 40)]
    return [Sample((), (), starts, tuple(rng.sample(facts, size))) for starts, size in shapes]


@pytest.mark.parametrize("hops", [1, 5])
def test_qadpts_batch_is_the_dense_formula_on_each_graph(samples, hops):
    head, states = Reasoner(WIDTH, ENTITIES, RELATIONS, hops), torch.randn(len(samples), WIDTH)
    found = head.k(Slots.of(states, samples, ENTITIES))
    for sample, state, k in zip(samples, states, found, strict=True):
        adjacency = torch.zeros(ENTITIES, RELATIONS + 1, ENTITIES)
        adjacency[:, RELATIONS] = torch.eye(ENTITIES)
        for fact in sample.graph:
            adjacency[fact] = 1
        choice = head.scores(state).view(ENTITIES, -1).softmax(-1)
        transition = torch.einsum("hr,hrt->ht", choice, adjacency)
        transition /= transition.sum(1, keepdim=True)
        start = torch.tensor([float(x in sample.starts or not sample.starts) for x in range(9)])
        walked = start / start.sum() @ torch.linalg.matrix_power(transition, hops)
        torch.testing.assert_close(k, (1 - SPREAD) * walked + SPREAD / ENTITIES)


@pytest.mark.parametrize("hops", [1, 3])
def test_tawares_batch_is_attention_over_each_graphs_triples(samples, hops):
    head, states = Recaller(WIDTH, ENTITIES, RELATIONS, hops), torch.randn(len(samples), WIDTH)
    found = head.k(Slots.of(states, samples, ENTITIES))
    for sample, state, k in zip(samples, states, found, strict=True):
        parts = torch.from_numpy(sample.facts) + torch.tensor([0, ENTITIES, ENTITIES + RELATIONS])
        for _ in range(hops):
            state = state + (head.keys[parts].sum(1) @ state).softmax(0) @ head.values[parts].sum(1)
        torch.testing.assert_close(k, head.scores(state).softmax(0))


def test_weighing_chooses_among_a_relations_tails_but_not_beyond_the_graph():
    head = Chooser(WIDTH, 4, 1, hops=5)
    with torch.no_grad():
        head.preference.bias.copy_(torch.tensor([0.0, 0.0, 2.0, 9.0]))
    slot = Slots.of(torch.zeros(1, WIDTH), [Sample((), (), (0,), ((0, 0, 1), (0, 0, 2)))], 4)
    (k,) = head.k(slot).tolist()
    assert k[2] > 5 * k[1]
    assert (k[3], sum(k)) == pytest.approx((SPREAD / 4, 1))


def test_the_path_is_the_likeliest_and_leaves_out_the_self_loops():
    head = Reasoner(WIDTH, 5, 2, hops=4)
    with torch.no_grad():
        head.scores.bias.copy_(torch.tensor([0.0, 3.0, 0.0]).repeat(5))
    graph = ((0, 0, 1), (1, 0, 3), (0, 1, 2), (2, 1, 3))
    slot = Slots.of(torch.zeros(1, WIDTH), [Sample((), (), (0,), graph)], 5)
    assert head.path(slot, 3) == [(0, 1, 2), (2, 1, 3)]
    assert head.path(slot, 0) == []
    assert head.path(slot, 4) is None
