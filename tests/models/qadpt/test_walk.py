import pytest
import torch

from models.qadpt.walk import walk, with_self_loops, within_reach

ENTITIES, RELATIONS = 30, 4


def random_graph(seed):
    torch.manual_seed(seed)
    edges = (torch.rand(ENTITIES, RELATIONS - 1, ENTITIES) < 0.02).nonzero().T
    start = torch.zeros(ENTITIES).index_fill(0, edges[0, :2], 0.5)
    return edges, start, torch.randn(ENTITIES, RELATIONS).softmax(dim=-1)


@pytest.mark.parametrize("hops", [1, 2, 5])
def test_the_sparse_walk_is_the_dense_formula(hops):
    edges, start, choice = random_graph(hops)
    edges = with_self_loops(edges, ENTITIES, RELATIONS - 1)
    adjacency = torch.zeros(ENTITIES, RELATIONS, ENTITIES).index_put(tuple(edges), torch.ones(()))
    transition = torch.einsum("hr,hrt->ht", choice, adjacency)
    transition = transition / transition.sum(dim=1, keepdim=True)
    expected = start @ torch.linalg.matrix_power(transition, hops)
    torch.testing.assert_close(walk(start, choice, edges, hops), expected)
    batched = walk(start.expand(3, -1), choice.expand(3, -1, -1), edges, hops)
    torch.testing.assert_close(batched, expected.expand(3, -1))


def test_a_walk_within_reach_ends_where_the_whole_walk_does():
    edges, start, choice = random_graph(0)
    whole = walk(start, choice, with_self_loops(edges, ENTITIES, RELATIONS - 1), 2)
    reached, near = within_reach(start, edges, 2)
    near = with_self_loops(near, int(reached.sum()), RELATIONS - 1)
    assert reached.sum() < ENTITIES
    assert not whole[~reached].any()
    torch.testing.assert_close(walk(start[reached], choice[reached], near, 2), whole[reached])


def test_a_new_tail_moves_the_walk_with_no_training():
    choice, start = torch.tensor([[0.9, 0.1]] * 3), torch.tensor([1.0, 0, 0])
    graphs = (with_self_loops(torch.tensor([[0], [0], [tail]]), 3, 1) for tail in (1, 2))
    assert [int(walk(start, choice, edges, 1).argmax()) for edges in graphs] == [1, 2]
