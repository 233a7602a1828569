import html
import json
import re

import pytest

from chatbot.ui.plan import plan_panel
from chatbot.ui.visit import OFFERED


def given(chat):
    """The nodes and edges that the frame is given."""
    return json.loads(html.unescape(re.search(r'data-drawing="(.*?)"', plan_panel(chat))[1]))


def roles(chat):
    nodes = given(chat)["nodes"]
    return {node["concept"]: node["role"] for node in nodes if node["role"] != "explored"}


def route(chat):
    return re.search(r'title="Route: (.*?)"', plan_panel(chat))[1].split(", ")


def test_only_the_visitors_own_words_are_coloured_as_theirs(bot):
    chat = bot.start("volcano", seed=0)
    own = chat.say("I play the pianos").keyword
    assert roles(chat)["piano"] == "heard"
    assert chat.say("yes", target="owl").source == own
    assert roles(chat)[own] == "said"
    chat = bot.start("volcano", seed=0)
    source = chat.say("went bouldering for the first time").source
    assert roles(chat)[source] == "implied"


def test_the_plan_follows_the_graph_through_remove_retry_and_undo(bot, space):
    chat = bot.start("volcano", seed=0, workspace=space)
    first = chat.say("I play the piano").route
    assert "Planned anew" not in plan_panel(chat)
    space.unlink(*first[-2:])
    assert route(chat) == chat.retry().route != first
    assert "Planned anew" not in plan_panel(chat)
    space.undo()
    assert route(chat) == first
    assert "Planned anew" in plan_panel(chat)


def test_a_plan_comes_back_when_the_targets_last_link_does(bot, space):
    chat = bot.start("condor", seed=0, workspace=space)
    chat.say("I play the piano")
    for link in {frozenset((t.head, t.tail)) for t in space.graph.triples("condor")}:
        space.unlink(*link)
    assert chat.retry().keyword is None
    assert "Route:" not in plan_panel(chat)
    space.undo()
    assert route(chat)[-1] == "condor"


@pytest.mark.parametrize("system", OFFERED)
def test_on_an_unchanged_graph_the_plan_is_the_one_that_the_reply_took(bot, system):
    chat = bot.start("condor", seed=1, system=system)
    for message in ("my cat is asleep", "no", "my car broke down", "my cat woke up"):
        chat.say(message)
        assert "Planned anew" not in plan_panel(chat)


def test_the_explored_graph_is_real_links_about_the_route(bot):
    chat = bot.start("volcano", seed=0)
    chat.say("I play the piano")
    nodes, edges = given(chat).values()
    explored = {node["id"] for node in nodes if node["role"] == "explored"}
    ends = [(edge["from"], edge["to"]) for edge in edges if edge["role"] == "explored"]
    assert 24 <= len(explored) <= 40
    assert {concept for concept, _ in ends} == explored
    assert {end for _, end in ends} >= set(route(chat))
    assert all(bot.graph.between(*pair) for pair in ends)


def test_an_avoided_subject_is_not_in_the_explored_graph(bot, space):
    def shown():
        chat = bot.start("volcano", seed=0, workspace=space)
        chat.say("I play the piano")
        return {node["concept"] for node in given(chat)["nodes"] if node["role"] == "explored"}

    subject = min(shown())
    space.avoid(subject)
    assert subject not in shown()
