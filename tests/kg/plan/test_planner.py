from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.labels import read_grades
from kg.plan.expansion import expand
from kg.plan.search import MAX_HOPS
from models.transcript import Line


@pytest.fixture(scope="module")
def planner(bot):
    return bot.planner


def test_a_route_takes_everyday_steps(planner):
    assert planner.plan({"cook": 0}, "condor").routes[0].concepts[-2:] == ("bird", "condor")
    assert planner.plan({"dog": 0}, "volcano").routes[0].concepts[-2:] == ("mountain", "volcano")


def test_a_lead_has_a_direction_and_lies_on_a_link(planner, graph):
    assert planner.steps.grade("pet", "cat") > planner.steps.grade("cat", "pet")
    for subject, keyword in sorted(read_grades())[::20]:
        assert keyword in graph.neighbours(subject)


def test_routes_keep_to_graded_steps_more_than_their_links_alone_would(planner, graph, monkeypatch):
    pairs = np.random.default_rng(1).choice(graph.topics(), (40, 2), replace=False).tolist()

    def share_graded():
        routes = [planner.plan({a: 0}, b).routes[0].concepts for a, b in pairs]
        return np.mean([planner.steps.grade(*s) > 0 for route in routes for s in pairwise(route)])

    charged = share_graded()
    monkeypatch.setattr("kg.plan.costs.BY_GRADE", (0, 0, 0))
    assert charged > share_graded() + 0.1


def test_only_an_ungraded_step_between_unlike_concepts_is_a_leap(planner):
    assert planner.is_leap("fork", "scaffold")
    assert not planner.is_leap("pet", "cat")
    assert not planner.is_leap("cat", "pet")


def test_the_global_graph_holds_every_route_and_alternatives_set_out_differently(planner):
    plan = planner.plan({"dog": 0, "walking": 0.2}, "piano")
    assert isinstance(plan.graph, nx.Graph)
    assert 500 < len(plan.graph) < 2000
    assert all(nx.is_path(plan.graph, route.concepts) for route in plan.routes)
    assert len({route.concepts[1] for route in plan.routes}) == len(plan.routes) > 2


@pytest.mark.parametrize("target", ["volcano", "condor", "tryptophan", "espresso martini"])
def test_a_far_target_leaves_eight_choices(planner, target):
    routes = planner.plan({"piano": 0}, target, count=8).routes
    assert len({route.concepts[1] for route in routes}) == 8


def test_a_hop_takes_the_k_nearest_to_the_concept_and_the_k_nearest_to_the_goal(planner, graph):
    def reached(goal):
        start = [graph.index["animal"]]
        edges = expand(graph, planner.steps, start, planner.vector(goal), k=3, hops=1)
        return {graph.concepts[neighbour] for _, neighbour, *_ in edges}

    nearest = {graph.concepts[n] for n in planner.steps.to[graph.index["animal"], :3]}
    assert nearest <= reached("condor") & reached("salmon")
    assert "bird" in reached("condor")
    assert "fish" in reached("salmon")
    assert len(reached("condor")) <= 6


def test_most_routes_have_two_to_five_hops_through_topics(planner, graph):
    pairs = np.random.default_rng(0).choice(graph.topics(), (100, 2)).tolist()
    routes = [planner.plan({a: 0}, b).routes[0].concepts for a, b in pairs if a != b]
    assert np.mean([2 <= len(route) - 1 <= 5 for route in routes]) > 0.85
    assert np.mean([c in graph.topics() for route in routes for c in route[1:-1]]) > 0.9


def test_the_message_tips_an_ambiguous_word_toward_its_sense(bot):
    def first_step(message):
        context = bot.steering.context([Line("user", message)], "weekend")
        return bot.steering.plan(replace(context, sources={"bass": 0})).keyword

    assert "fish" in first_step("I caught a huge bass in the lake with my new rod")
    assert "fish" not in first_step("I play bass in a rock band")


def test_a_target_outside_the_graph_joins_through_its_nearest_concepts(planner, graph):
    assert "espresso martini" not in graph
    route = planner.plan({"dog": 0}, "espresso martini").routes[0]
    assert route.concepts[-2] in {"espresso", "martini", "coffee", "cocktail", "caffe latte"}
    assert route.links[-1].origin == "vectors"


def test_with_nothing_to_start_from_it_opens_a_subject_and_does_not_blurt(planner):
    plan = planner.plan({}, "volcano")
    assert plan.fresh
    assert plan.routes[0].concepts[0] == plan.keyword
    assert plan.routes[0].concepts[2:] == ("volcano",)


@given(choice=st.data(), turns_left=st.integers(1, 8))
def test_every_route_is_a_simple_path_that_arrives_in_time(planner, graph, choice, turns_left):
    concept = st.sampled_from(graph.concepts) | st.sampled_from(graph.topics())
    target = choice.draw(concept)
    sources = choice.draw(st.dictionaries(concept, st.floats(0, 2), max_size=3))
    used = choice.draw(st.sets(st.sampled_from(graph.topics(2)), max_size=12)) - {target}
    plan = planner.plan(sources, target, used=used, turns_left=turns_left)
    assert plan.routes
    for route in plan.routes:
        to_say = route.concepts if plan.fresh else route.concepts[1:]
        assert to_say[-1] == target
        assert len(to_say) <= min(turns_left, MAX_HOPS)
        assert len(set(route.concepts)) == len(route.concepts)
        assert not used & set(to_say)
        assert plan.fresh or route.concepts[0] in sources
        assert list(route.links) == [graph.link(*step) for step in pairwise(route.concepts)]
