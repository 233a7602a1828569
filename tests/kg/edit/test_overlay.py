import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.edit.changes import ADD, REMOVE, Changes, Edit, clean_relation, clean_weight
from kg.edit.overlay import EditedGraph, Patched
from kg.triple import IMPORTED, TAUGHT

WORDS = ["dog", "park", "cat", "animal", "pet", "zorblat", "flurb"]
EDITS = st.builds(
    lambda action, ends, relation: Edit(action, ends[0], relation, ends[1]),
    st.sampled_from([ADD, REMOVE]),
    st.permutations(WORDS),
    st.sampled_from(["IsA", "RelatedTo", "AtLocation", "SoldWith"]),
)


def edited(bot, planner, edits, origin=TAUGHT):
    meanings = {word: bot.encoder.encode_line(word) for word in WORDS}
    return planner.edited(EditedGraph(planner.graph, Changes.of(edits, origin), meanings, origin))


def keys(graph):
    found = (triple for word in WORDS for triple in graph.triples(word))
    return {Edit(ADD, t.head, t.relation, t.tail).key for t in found}


@settings(max_examples=25)
@given(st.lists(EDITS, max_size=8), st.lists(EDITS, max_size=8))
def test_two_layers_of_edits_give_the_graph_of_applying_them_in_turn(bot, everyones, own):
    expected = keys(bot.graph)
    for edit in everyones + own:
        (expected.add if edit.action == ADD else expected.discard)(edit.key)
    planner = edited(bot, edited(bot, bot.planner, everyones, IMPORTED), own)
    graph = planner.graph
    assert keys(graph) == expected
    for word in (word for word in WORDS if word in graph):
        steps = {graph.concepts[number] for number in planner.steps.to[graph.index[word]]} - {word}
        assert steps <= graph.neighbours(word)
        assert len(steps) == min(32, len(graph.neighbours(word)))


def test_an_edit_leaves_the_graph_beneath_and_all_other_steps_alone(bot):
    planner = edited(bot, bot.planner, [Edit(ADD, "zorblat", "IsA", "dog")])
    assert "zorblat" not in bot.graph
    assert planner.graph.kind("zorblat") == "animal"
    everyone = np.arange(len(bot.graph.concepts))
    assert (planner.steps.to[everyone] == bot.planner.steps.to).all()  # A leaf leads nowhere.
    assert planner.vector("zorblat") @ planner.vector("dog") > 0.6


def test_a_patched_array_reads_as_a_changed_copy_would():
    base = np.arange(8.0).reshape(4, 2)
    patched = Patched(base, np.array([1, 4]), np.array([[-1.0, -2], [-3, -4]]))
    expected, rows = (
        np.array([[0, 1], [-1, -2], [4, 5], [6, 7], [-3, -4]]),
        np.array([[4, 0], [1, 3]]),
    )
    assert (patched[rows] == expected[rows]).all()
    assert [patched[row].tolist() for row in range(5)] == expected.tolist()
    assert base[1].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("relation", "spellings"),
    [
        ("IsA", ["is a", "ISA", "is_a", "/r/IsA", " Is An ", "is a kind of"]),
        ("RelatedTo", ["related to", "is related to", "goes with"]),
        ("SoldWith", ["sold with", "SOLD WITH", "sold_with", "SoldWith"]),
    ],
)
def test_a_relation_may_be_typed_in_many_ways(relation, spellings):
    assert set(map(clean_relation, spellings)) == {relation}


def test_weights_are_numbers_in_range():
    assert list(map(clean_weight, [None, " ", "2,5", "2.5", 3])) == [1, 1, 2.5, 2.5, 3]
    for bad in ("heavy", "nan", "inf", "0", "-1", "1,000", 1001):
        with pytest.raises(ValueError, match="weight"):
            clean_weight(bad)
