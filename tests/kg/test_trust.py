import re
from itertools import pairwise

import numpy as np
import pytest

from kg.edit.avoided import avoided_in
from kg.labels import pair, read_links
from kg.triple import LABELLED, PHRASES, RELATIONS, Triple
from kg.trust import TRUSTED
from models.training.graph_judges import train_trust


def unlabelled(graph):
    """Triples on links that no label covers, and that say more than "goes with"."""
    triples = (t for topic in graph.topics(2)[::6] for t in graph.triples(topic))
    return [
        t
        for t in triples
        if t.relation not in ("RelatedTo", "SimilarTo") and pair(t.head, t.tail) not in read_links()
    ]


def test_a_false_relation_is_not_stated_though_the_graph_holds_it(graph):
    false = next(t for t in graph.between("cat", "dog") if t.relation == "IsA")
    assert graph.trust(false) < TRUSTED
    assert graph.link("cat", "dog").relation != "IsA"
    assert "kind of" not in graph.caption(false)  # As an older conversation stored it.


def test_an_unlabelled_relation_is_stated_only_if_it_is_trusted(graph):
    triples = unlabelled(graph)
    trusted = [graph.trust(triple) >= TRUSTED for triple in triples]
    assert 0.1 < np.mean(trusted) < 0.9
    for triple, is_trusted in zip(triples, trusted, strict=True):
        phrase = triple.phrase if is_trusted else PHRASES["RelatedTo"]
        assert graph.caption(triple) == f"“{triple.head}” {phrase} “{triple.tail}”"
        link = graph.link(triple.head, triple.tail)
        assert link.relation == "RelatedTo" or graph.trust(link) >= TRUSTED


def test_every_label_lies_on_a_link_and_has_a_known_relation(graph):
    for ends, label in sorted(read_links().items())[::10]:
        assert graph.between(*ends)
        if label:
            assert label.key[1] in RELATIONS
            assert graph.caption(graph.link(*ends)) == label.sentence
            assert re.fullmatch(r"[^<>\t]+[^.]", label.sentence)


def test_routes_keep_off_false_links_and_mostly_say_more_than_goes_with(bot, graph):
    ends = np.random.default_rng(2).choice(graph.topics(), (40, 2), replace=False).tolist()
    routes = [bot.planner.plan({a: 0}, b).routes[0] for a, b in ends]
    assert all(read_links().get(pair(*x), True) for r in routes for x in pairwise(r.concepts))
    captions = [graph.caption(link) for route in routes for link in route.links]
    assert np.mean(["goes with" not in caption for caption in captions]) > 0.75


def test_a_label_goes_with_its_link_and_yields_to_what_is_taught(graph, space):
    links = (graph.link("dog", other) for other in sorted(graph.neighbours("dog")))
    link = next(link for link in links if link.origin == LABELLED)
    space.add(link.head, "chases", link.tail)
    taught = space.graph.link(link.head, link.tail)
    assert space.graph.caption(taught) == f"{link.head} chases {link.tail}"
    space.unlink(link.head, link.tail)
    assert space.graph.link(link.head, link.tail) is None


def test_a_removed_triple_is_not_stated_by_its_label(graph, space):
    links = (graph.link("dog", other) for other in sorted(graph.neighbours("dog")))
    link = next(
        t
        for t in links
        if graph.sentence(t) and t.origin != LABELLED and t.is_directed
        if any(other.relation != t.relation for other in graph.between(t.head, t.tail))
    )
    space.remove(link.head, link.relation, link.tail)
    left = space.graph.link(link.head, link.tail)
    assert (left.head, left.relation) != (link.head, link.relation)


def test_a_triple_from_outside_the_graph_is_called_a_guess(graph):
    caption = graph.caption(Triple("zorblat", "SimilarTo", "coffee", 0, "vectors"))
    assert caption == "A guess: “zorblat” may go with “coffee”"


def test_the_classifier_picks_out_truer_triples_than_the_rest(tmp_path):
    every, trusted, _ = (float(re.match(r"[\d.]+", x)[0]) for _, x in train_trust(tmp_path))
    assert trusted > every + 10
    assert (tmp_path / "trust.safetensors").is_file()


@pytest.mark.parametrize("word", ["walrus", "glacier"])
def test_a_labelled_sentence_says_what_a_word_is(bot, word):
    assert bot.start("piano", seed=0).say(f"what's a {word}?").reply.startswith(f"A {word} is a")


def test_a_label_that_no_source_has_can_be_removed_like_a_triple(bot, space):
    assert bot.graph.link("beef", "meat").origin == LABELLED
    space.avoid("meat")
    assert avoided_in(space.graph).is_in("beef")
    space.remove("beef", "IsA", "meat")
    assert space.graph.link("beef", "meat").relation != "IsA"
    assert not avoided_in(space.graph).is_in("beef")
