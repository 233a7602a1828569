import json

import pytest

from chatbot.edit_files import MAX_BROWSER_BYTES
from chatbot.storage.workspaces import BROWSER
from chatbot.workspace import Workspace

MESSAGES = ["I walked my dog", "yes", "what's the damage for a zorblat?", "I had a beer"]


def test_a_saved_bot_behaves_the_same_where_it_is_loaded(bot, shop, publisher, tmp_path):
    space = shop.workspace
    space.note("Quiffle", "Baked <b>today</b>.")
    space.remove("dog", "IsA", "pet")
    space.add_question("what's the damage?", "Costs")
    space.add_example("I spilled my zorblat")
    space.adapt()
    space.add("dog", "Desires", "Quiffle")
    shop.publish("Bean Bot", "Hello there!", ["Zorblat", "Quiffle"], ordered=True)
    space.add("Unpublished", "IsA", "secret")
    shop.save(path := tmp_path / "bean.json")
    assert not any(word in path.read_text() for word in ("Unpublished", shop.link))
    (copy := publisher("copy")).load(path)
    assert copy.export() == path.read_bytes()
    chats = [bot.visit(owner.link, seed=0) for owner in (shop, copy)]
    assert chats[0].workspace.report.steps == chats[1].workspace.report.steps != []
    original, loaded = ([chat.say(message) for message in MESSAGES] for chat in chats)
    assert original == loaded
    with pytest.raises(ValueError, match="only be loaded into an empty graph"):
        copy.load(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "not a bot that Segue saved"),
        ({"version": 2}, "another version"),
        ({"weights": "x"}, "unknown field 'weights'"),
        ({"ordered": "no"}, "'ordered' must be true or false"),
        ({"name": "x" * 61}, "the limit is 60. Nothing was loaded"),
        ({"targets": ["cat", "beer"]}, "which this bot avoids"),
        ({"targets": [7]}, "must be text"),
        ({"examples": [None]}, "Example line 1 .* must be text"),
        ({"edits": [["a", "IsA", "b"]]}, "Row 1 .* must be an object"),
        ({"edits": [{"action": "run", "head": "a"}]}, "unknown action 'run'"),
        ({"edits": [{"action": "add", "head": {}}]}, "must be text"),
        ({"edits": [{"action": "add", "head": "a", "relation": "IsA"}]}, "Row 1 .* tail is empty"),
        ({"edits": [{"action": "avoid", "head": "a"}] * 2001}, "the limit is 2,000"),
        ({"greeting": "x" * MAX_BROWSER_BYTES}, "over the limit of 2 MB"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_loaded(bot, shop, publisher, tmp_path, change, cause):
    (path := tmp_path / "bad.json").write_text(json.dumps(json.loads(shop.export()) | change))
    owner = publisher(Workspace(bot.systems, f"{BROWSER}someone"))
    with pytest.raises(ValueError, match=cause):
        owner.load(path)
    assert (owner.published, owner.workspace.history(), owner.workspace.undone) == (None, [], None)


def test_a_name_in_another_script_is_read_as_written(publisher, tmp_path):
    shop, name = publisher("shop"), "悲拉疾境悲拉疾境"
    shop.publish(name, "Hello!", "cake")
    shop.save(path := tmp_path / "bot.json")
    (copy := publisher("copy")).load(path)
    assert copy.published.profile.name == name


def test_what_an_import_would_leave_out_is_left_out(shop, publisher, tmp_path):
    saved = json.loads(shop.export())
    saved["edits"].append({"action": "note", "head": "Zorblat", "tail": "Fuck off."})
    (path := tmp_path / "rude.json").write_text(json.dumps(saved), "utf-16")
    copy = publisher("copy")
    assert "Left out 1 with offensive or harmful text: row 5" in str(copy.load(path))
    assert copy.workspace.notes == {}
