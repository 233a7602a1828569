"""The relational graph convolution of TopKG's equation 1."""

import torch
from torch import Tensor, nn


class RelationalGCN(nn.Module):
    """`h_i' = σ(W_s h_i + mean over (j, r) in N(i) of W_n (h_j − h_r))` and `h_r' = W_R h_r`."""  # noqa: RUF002

    def __init__(self, width: int, relations: int, layers: int) -> None:
        super().__init__()
        self.relations = nn.Parameter(0.3 * torch.randn(relations, width))
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.neighbours = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers))
        self.carry = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers - 1))

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        """`nodes` is (nodes, width), and `edges` is (3, links): i, r and j."""
        node, relation, neighbour = edges
        size, relations = len(nodes), self.relations
        nodes = nodes.to(relations.dtype)  # Under autocast too: bfloat16 cannot hold a long sum.
        share = 1 / torch.bincount(node, minlength=size)[node]
        kinds = nodes.new_zeros(size, len(relations)).index_put(
            (node, relation), share, accumulate=True
        )
        for layer, (own, neighbours) in enumerate(zip(self.own, self.neighbours, strict=True)):
            if layer:
                relations = self.carry[layer - 1](relations)
            # W_n is linear, so it is applied once to the mean and not to every link.
            heard = nodes.index_select(0, neighbour) * share[:, None]
            mean = torch.zeros_like(nodes).index_add(0, node, heard) - kinds @ relations
            nodes = torch.relu(own(nodes) + neighbours(mean)).to(nodes.dtype)
        return nodes
