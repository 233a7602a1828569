import torch

from models.keyword.gcn import RelationalGCN


def test_the_gcn_is_equation_1():
    torch.manual_seed(0)
    gcn, nodes = RelationalGCN(width=5, relations=3, layers=2), torch.randn(7, 5)
    edges = torch.stack([torch.randint(n, (15,)) for n in (6, 3, 7)])  # Node 6 hears nothing.
    states, relations = nodes, gcn.relations
    for layer in range(2):
        rows = []
        for node in range(7):
            links = [(r, j) for i, r, j in edges.T if i == node]
            heard = [gcn.neighbours[layer](states[j] - relations[r]) for r, j in links]
            rows.append(torch.relu(gcn.own[layer](states[node]) + sum(heard) / max(1, len(heard))))
        states, relations = torch.stack(rows), gcn.carry[0](relations)
    torch.testing.assert_close(gcn(nodes, edges), states)
