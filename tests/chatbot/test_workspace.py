import gzip
import html
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from chatbot.editor import Editor
from chatbot.graphs import Graphs
from chatbot.storage import workspaces as stored
from chatbot.storage.database import DatabaseFile
from chatbot.storage.workspaces import BROWSER
from chatbot.ui.plan import plan_panel
from kg.words import fold, mentions


def talk(chat, opener):
    turns = [chat.say(opener)]
    while len(turns) < 8 and not turns[-1].reached:
        turns.append(chat.say("yes"))
    return turns


def test_a_taught_concept_is_reached_by_its_link_and_spelled_as_typed(bot, space):
    space.add("ZorBlat latte", "is a", "Coffee")
    assert space.triples("zorblat LATTE") == [("ZorBlat latte", "IsA", "coffee")]
    assert bot.route("dog", "zorblat latte", workspace="demo")[-2:] == ["coffee", "zorblat latte"]
    last = talk(bot.start("Zorblat Latte", seed=0, workspace="demo"), "I drink tea all day")[-1]
    assert "ZorBlat latte" in last.reply
    assert (last.link.origin, last.source) == ("taught", "coffee")


def test_a_taught_name_may_hold_marks_that_another_target_may_not(bot, space):
    space.add("R&B", "IsA", "music")
    assert "R&B" in talk(bot.start("r&b", seed=0, workspace="demo"), "I love music")[-1].reply
    with pytest.raises(ValueError, match="letters, digits"):
        bot.start("r&b")


def test_letter_case_makes_no_second_concept_or_triple(space):
    space.add("Flat zorblat", "IsA", "coffee")
    space.add("flat ZORBLAT", "isa", "coffees")
    space.add("flat zorblat", "made of", "milk", 2)
    assert {head for head, _, _ in space.triples("flat zorblat")} == {"Flat zorblat"}
    assert len(space.history()) == 2
    space.change(("flat zorblat", "IsA", "coffee"), "flat zorblat", "IsA", "tea")
    assert space.graph.spelled("flat zorblat") == "Flat zorblat"


def test_an_edit_holds_from_the_very_next_turn_of_an_open_chat(bot, space):
    chat = bot.start("volcano", seed=0, workspace="demo")
    assert chat.say("I play the piano").keyword != "volcano"
    space.add("guitar", "RelatedTo", "volcano", 5)
    assert chat.say("mostly the guitar").route == ["guitar", "volcano"]


def test_a_removed_link_is_never_used_and_undo_brings_it_back(bot, space):
    first, gone = bot.route("dog", "volcano"), set()
    for _ in range(4):
        route = bot.route("dog", "volcano", workspace=space)
        assert gone.isdisjoint(map(frozenset, pairwise(route)))
        space.unlink(*route[-2:])
        gone.add(frozenset(route[-2:]))
    for _ in range(4):
        space.undo()
    assert bot.route("dog", "volcano", workspace=space) == first
    with pytest.raises(ValueError, match="nothing to undo"):
        space.undo()


@pytest.mark.parametrize("target", ["volcano", "zorblat", "espresso martini"])
def test_a_target_that_is_cut_off_is_said_to_be_and_gets_no_invented_link(bot, space, target):
    space.add("zorblat", "IsA", "coffee")
    for other in space.graph.neighbours(target) or bot.planner.anchors(target):
        space.unlink(target, other)
    with pytest.raises(ValueError, match="cut off"):
        bot.route("dog", target, workspace=space)
    chat = bot.start(target, seed=0, workspace=space)
    turn = chat.say("I drink coffee on the mountain")
    assert (turn.route, turn.links, mentions(turn.reply, target)) == ([], [], False)
    assert "cannot steer there" in plan_panel(chat)


def test_the_plan_marks_no_link_as_removed_that_never_was(bot, space):
    for ends in pairwise(["piano", "zorblat", "quibbet", "volcano"]):
        space.add(ends[0], "RelatedTo", ends[1])
    chat = bot.start("volcano", seed=0, workspace=space)
    assert chat.say("I found a zorblat").source == "zorblat"
    assert '"mark": "removed"' not in html.unescape(plan_panel(chat))
    space.unlink(*chat.turns()[0].route[-2:])
    assert '"mark": "removed"' in html.unescape(plan_panel(chat))


def test_a_change_is_one_step_of_history(space):
    space.change(("dog", "IsA", "pet"), "dog", "IsA", "robot")
    assert ("dog", "IsA", "pet") not in space.triples("dog")
    assert ("dog", "IsA", "robot") in space.triples("robot")
    assert space.undo() == "Changed dog IsA pet to dog IsA robot"
    assert ("dog", "IsA", "pet") in space.triples("dog")


def test_a_name_one_typo_from_a_concept_gets_suggestions(space):
    assert space.suggestions("cofefe")[0] == "coffee"
    assert space.suggestions("coffee") == space.suggestions("zorblat") == []


def test_a_workspace_is_on_disk_and_apart_from_all_others(bot, space, tmp_path):
    space.add("zorblat", "IsA", "coffee")
    assert Editor(Graphs(tmp_path, bot.database), "demo").triples("zorblat")
    assert not bot.workspace("other").triples("zorblat")
    assert "zorblat" not in bot.graph
    for name in ("", "../x", f"{BROWSER}abc", None):
        with pytest.raises(ValueError, match="workspace's name"):
            bot.workspace(name)


@pytest.mark.parametrize(
    ("triple", "cause"),
    [
        (("", "IsA", "dog"), "head is empty"),
        (("dog", "?", "cat"), "relation must be"),
        (("dog", "IsA", "Dogs"), "two different"),
        (("dog", "IsA", "x" * 10_000), "limit is 120"),
        (("dog", "IsA", "bitch"), "offensive"),
        (("dog", "IsA", "+++"), "letter or a digit"),
        (("dog", "IsA", 7), "must be text"),
    ],
)
def test_a_bad_triple_is_refused_and_changes_nothing(space, triple, cause):
    with pytest.raises(ValueError, match=cause):
        space.add(*triple)
    assert not space.history()


def test_a_triple_that_is_not_there_cannot_be_removed(space):
    with pytest.raises(ValueError, match="no triple dog IsA volcano"):
        space.remove("dog", "IsA", "volcano")


def test_the_limits_on_edits_and_on_workspaces_hold(bot, space, monkeypatch):
    monkeypatch.setattr(stored, "MAX_EDITS", 1)
    with bot.database.transaction() as db:  # Other tests' workspaces count too.
        (held,) = db.execute("select count(distinct workspace) from changes").fetchone()
    monkeypatch.setattr(stored, "MAX_WORKSPACES", held + 1)
    space.add("dog", "IsA", "robot")
    with pytest.raises(ValueError, match="2 edits, and the limit is 1"):
        space.add("cat", "IsA", "robot")
    with pytest.raises(ValueError, match="no room for another workspace"):
        bot.workspace("other").add("cat", "IsA", "robot")


def test_a_shops_many_wares_are_all_reached_and_crowd_out_no_old_link(bot, space, tmp_path):
    (path := tmp_path / "shop.csv").write_text(
        "".join(f"Blend {n},IsA,coffee\n" for n in range(99))
    )
    space.import_file(path)
    assert bot.route("tea", "blend 7", workspace=space)[-2:] == ["coffee", "blend 7"]
    assert bot.route("coffee", "volcano", workspace=space) == bot.route("coffee", "volcano")


def test_a_full_workspace_can_remove_and_correct_and_a_removal_makes_room(space, monkeypatch):
    monkeypatch.setattr(stored, "MAX_EDITS", 2)
    space.add("dog", "IsA", "robot")
    space.add("cat", "IsA", "robot")
    space.remove("dog", "IsA", "pet")
    space.change(("cat", "IsA", "robot"), "cat", "IsA", "rocket")
    with pytest.raises(ValueError, match=r"limit is 2\. Remove some"):
        space.add("owl", "IsA", "robot")
    space.remove("dog", "IsA", "robot")
    space.add("owl", "IsA", "robot")
    assert [triple[0] for triple in space.changes.triples()] == ["cat", "owl"]
    for weight in (2, 3, 4):
        space.add("owl", "IsA", "robot", weight)
    with pytest.raises(ValueError, match="history is full"):
        space.add("owl", "IsA", "robot", 5)
    space.unlink("owl", "robot")
    assert not space.graph.between("owl", "robot")


def test_redo_brings_back_what_was_undone_until_there_is_a_new_edit(space):
    for name in ("zorblat", "quibbet"):
        space.add(name, "IsA", "coffee")
    space.undo()
    space.undo()
    assert space.redo() == "Added zorblat IsA coffee"
    assert ("zorblat" in space.graph, "quibbet" in space.graph) == (True, False)
    space.add("flurb", "IsA", "tea")
    with pytest.raises(ValueError, match="nothing to redo"):
        space.redo()
    assert [*space.changes.names] == ["zorblat", "coffee", "flurb", "tea"]


def test_a_history_stored_before_there_was_redo_stands_and_can_be_undone_and_redone(tmp_path):
    dump = gzip.decompress(Path(__file__).with_name("format_4.sql.gz").read_bytes())
    with closing(sqlite3.connect(tmp_path / "segue.db")) as db:
        db.executescript(dump.decode())
        (count,) = db.execute("select count(*) from edits").fetchone()
    store = stored.EditStore(DatabaseFile(tmp_path / "segue.db"))
    (edits, _), adaptation = store.read("demo"), store.adaptation("demo")
    assert (len(edits), store.undone("demo")) == (count, None)
    undone = [store.undo("demo") for _ in store.history("demo")]
    assert (store.read("demo"), store.adaptation("demo")) == (([], {}), None)
    assert [store.redo("demo") for _ in undone] == undone[::-1]
    assert (store.read("demo")[0], store.adaptation("demo").shifts) == (edits, adaptation.shifts)


def test_undo_redo_and_reset_touch_no_change_but_the_one_that_was_seen(space):
    for name in ("zorblat", "quibbet", "flurb"):
        space.add(name, "IsA", "coffee")
    last, _, first = space.history()
    space.undo(last.id)
    for act in (space.undo, space.redo, space.reset):
        with pytest.raises(ValueError, match="edited elsewhere"):
            act(first.id)
    assert (len(space.history()), space.undone) == (2, last)


@pytest.mark.parametrize("name", ["Flat Zorb", "flat-zorb", "The Flat Zorb"])
def test_a_names_capitals_hyphens_and_article_are_corrected_in_all_its_triples(space, name):
    space.add("flat zorb", "IsA", "coffee")
    space.add("milk", "PartOf", "flat zorb", 2)
    space.change(("flat zorb", "IsA", "coffee"), name, "IsA", "coffee")
    assert {*space.changes.triples()} == {(name, "IsA", "coffee", 1), ("milk", "PartOf", name, 2)}
    assert space.undo() == f"Changed flat zorb IsA coffee to {name} IsA coffee"
    assert space.triples("flat zorb")[0][0] == "flat zorb"


def test_a_built_in_name_takes_capitals_and_a_change_of_nothing_is_no_history(bot, space):
    space.add("paris", "HasA", "zorblat")
    space.change(("paris", "HasA", "zorblat"), "paris", "HasA", "zorblat")
    assert len(space.history()) == 1
    space.change(("paris", "HasA", "zorblat"), "Paris", "HasA", "zorblat")
    assert space.triples("zorblat") == [("Paris", "HasA", "zorblat")]
    assert space.graph.respell("Do you like paris?", ["paris"]) == "Do you like Paris?"
    assert bot.graph.spelled("paris") == "paris"


def test_a_name_without_triples_is_no_concept_and_a_chat_about_it_goes_on(bot, space):
    space.add("zorblta", "IsA", "coffee")
    space.add("Quibet", "IsA", "tea")
    chat = bot.start("zorblta", seed=0, workspace=space)
    assert chat.say("I need a coffee").keyword == "zorblta"
    chat.retarget("volcano")
    space.change(("zorblta", "IsA", "coffee"), "zorblat", "IsA", "coffee")
    space.remove("quibet", "IsA", "tea")
    assert [name for name in ("zorblta", "quibet") if name in space.graph] == []
    assert (space.suggestions("zorblt"), space.suggestions("quibbet")) == (["zorblat"], [])
    assert chat.say("yes").route[-1] == "volcano"
    space.add("QUIBET", "IsA", "tea")
    assert space.graph.spelled("quibet") == "QUIBET"


@pytest.mark.parametrize(
    "name",
    [
        *("C++", "C#", "R&B", ".NET", "AC/DC", "Yahoo!", "Pok\u00e9mon Go", "7 Up", "Area 51"),
        *("St. John's Wort", "Mr. Whiskers", "Grandma\u2019s Scone", "The Legend of Zelda"),
        *("Good Morning, Vietnam", "Yu-Gi-Oh!", "Zorb (the big one)", "Lord of the Zorb Rings 2"),
    ],
)
def test_any_name_is_heard_is_a_target_and_is_said_as_typed(bot, space, name):
    space.add(name, "RelatedTo", "coffee")
    for message in (f"{name} is great", f"i was thinking about {name.lower()}.", f"({name})?"):
        assert space.steering.subjects(message)[0].concept == fold(name)
    last = talk(bot.start(name, seed=0, workspace=space), "I need a coffee")[-1]
    assert (last.reached, last.reply.count(name)) == (True, 1)


@pytest.mark.parametrize(
    ("name", "start"),
    [("Wi-Fi 6", "Wi-Fi"), ("The Hitchhiker's Guide to the Galaxy and Its Zorbs", "Hitchhiker")],
)
def test_the_bot_finishes_a_name_that_it_has_begun(bot, space, name, start):
    space.add(name, "RelatedTo", "coffee")
    reply = bot.start(name, seed=0, workspace=space).say("I need a coffee").reply
    assert (name in reply, reply.count(start)) == (True, 1)


@pytest.mark.parametrize(
    ("message", "heard"),
    [
        ("I use C# and C++", ["c#", "c++"]),
        ("a net, or vitamin C", []),
        ("st johns wort and mr whiskers", ["st. john's wort", "mr. whiskers"]),
        ("two of grandma's scones", ["grandma's scone"]),
        ("my Legend of Zelda's map", ["the legend of zelda"]),
        ("ice cream", []),
    ],
)
def test_a_name_is_heard_without_its_punctuation_but_not_without_its_signs(space, message, heard):
    names = ["C++", "C#", ".NET", "St. John's Wort", "Mr. Whiskers", "Grandma's Scone", "cream"]
    for name in (*names, "The Legend of Zelda"):
        space.add(name, "IsA", "zorblat")
    assert [c for c in space.steering.finder.spot(message) if c in space.changes.names] == heard
