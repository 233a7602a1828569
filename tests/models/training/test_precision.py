"""What ACCELERATE_MIXED_PRECISION=bf16 does to training: models run under autocast."""

import pytest
import torch
from accelerate.state import AcceleratorState

from models.corpora.graph_questions import read_lessons
from models.keyword.gcn import RelationalGCN
from models.keyword.model import KeywordModel
from models.keyword.situation import planned
from models.qadpt.walk import walk
from models.training import reader
from models.training.checkpoints import one_process
from models.transcript import Line


def in_bfloat16():
    return torch.autocast("cpu", torch.bfloat16)


def test_the_gcn_loses_none_of_a_hubs_many_links():
    torch.manual_seed(0)
    gcn, nodes = RelationalGCN(width=8, relations=3, layers=2), 1 + torch.rand(2000, 8)
    edges = torch.stack([torch.randint(n, (4000,)) for n in (2, 3, 2000)])
    with in_bfloat16():
        rounded = gcn(nodes.bfloat16(), edges)
    torch.testing.assert_close(rounded, gcn(nodes, edges), atol=0.03, rtol=0)


def test_the_walk_keeps_all_its_mass():
    each = torch.arange(2000)
    edges = torch.stack([each, torch.zeros_like(each), torch.zeros_like(each)])
    mass = walk(torch.full([2000], 1 / 2000), torch.ones(2000, 1).bfloat16(), edges, hops=2)
    assert mass[0].item() == pytest.approx(1, abs=1e-3)


def test_the_keyword_model_gives_nearly_the_same_choice(bot):
    torch.manual_seed(0)
    model = KeywordModel(bot.graph.vectors).eval()
    context = bot.steering.context([Line("user", "I walked my dog")], "volcano")
    situations = [planned(bot.steering, context)]
    with in_bfloat16():
        rounded = model(situations).float().softmax(-1)
    torch.testing.assert_close(rounded, model(situations).softmax(-1), atol=0.02, rtol=0)


def test_the_reader_has_nearly_the_same_loss():
    torch.manual_seed(0)
    model = reader.Tuned(rank=2).eval()
    batch = model.batch(read_lessons("training")[0], seed=0)
    with torch.no_grad():
        with in_bfloat16():
            rounded = model(**batch).item()
        assert rounded == pytest.approx(model(**batch).item(), rel=0.05)


def test_self_play_and_meta_learning_stay_in_float32(monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    AcceleratorState._reset_state(reset_partial_state=True)
    try:
        accelerator, layer = one_process(), torch.nn.Linear(64, 64)
        ones = torch.ones(64, device=accelerator.device)
        exact = layer.to(accelerator.device)(ones)
        assert accelerator.mixed_precision == "bf16"
        assert torch.equal(accelerator.prepare(layer)(ones), exact)
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
