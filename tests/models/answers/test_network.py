import random

import pytest
import torch

from kg.triple import Triple
from models.answers.network import GATES, Trees, link_texts
from models.answers.paths import FIRST, masked, paths_from
from models.corpora.graph_questions import read_lessons
from models.training import reader, wordings
from models.training.adml import Settings


def around(triples):
    return lambda concept: [t for t in triples if concept in (t.head, t.tail)]


def test_the_walk_gives_each_path_its_share_of_the_scores():
    lesson = read_lessons("training")[0]
    asked = [*map(lesson.asked, lesson.questions[:5])]
    trees = Trees.of(asked, link_texts(asked))
    scores = torch.randn(len(trees.kind), generator=torch.Generator().manual_seed(0))
    sizes = [len(GATES) + len(paths) for _, paths in asked]
    naive = torch.cat([own.softmax(0) for own in scores.split(sizes)])
    assert trees.kind.max() == len(GATES) + 1
    assert torch.allclose(trees.k(scores), naive, atol=1e-6)


def test_paths_run_both_ways_and_never_turn_back():
    triples = [Triple("a", "Has", "b"), Triple("c", "Has", "b"), Triple("b", "Likes", "a")]
    paths = paths_from("a", around(triples), "")
    assert [[link.far for link in path] for path in paths] == [["b"], ["b", "c"]] * 2


def test_a_hub_keeps_every_relation_and_the_link_that_is_named():
    triples = [Triple("shop", "Sells", f"item{n}") for n in range(2000)]
    paths = paths_from("shop", around([*triples, Triple("shop", "Opens", "nine")]), "got item1500?")
    assert len(paths) <= FIRST
    assert {"item1500", "nine"} <= {path[0].far for path in paths}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How much are the Pup-Cups?", "how much are x?"),
        ("is it safe", "is x safe"),
        ("what's its price", "what's x's price"),
        ("is it true that a pup cup is free", "is it true that x is free"),
    ],
)
def test_the_concept_is_masked(question, expected):
    assert masked(question, "pup cup") == expected


@pytest.mark.parametrize("kind", wordings.EDITS)
def test_an_edit_changes_the_answer_and_keeps_its_relation(kind):
    lesson = read_lessons("training")[0]
    graph, question = wordings.edited(lesson, kind, random.Random(0)), lesson.own[0]
    (path,) = (p for p in graph.asked(question)[1] if [x.way for x in p] == [*question.wanted])
    assert not lesson.around(path[0].far)


def test_the_reader_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "read_lessons", lambda _: read_lessons("training")[:1])
    losses = reader.train_reader(reader.Settings(epochs=8), tmp_path)
    assert losses[-1] < losses[0] / 2
    assert len(wordings.train_wordings(Settings(steps=1), tmp_path, limit=2)) == 1


def test_meta_training_learns_to_learn_a_wording(tmp_path):
    losses = wordings.train_wordings(Settings(steps=12), tmp_path, limit=1)
    assert sum(losses[-3:]) < sum(losses[:3])
