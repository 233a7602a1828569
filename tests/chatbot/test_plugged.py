import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from chatbot import Move
from chatbot.evaluation.simulation import Scene, simulate
from chatbot.systems.plugged import PluggedError, import_system
from chatbot.ui.errors import for_visitor
from chatbot.ui.panels import chat_panel
from chatbot.ui.plan import plan_panel
from chatbot.ui.visit import Visit
from kg.plan.search import Route
from kg.triple import Triple
from models.transcript import read_transcripts

PAGE = (Path(__file__).parents[2] / "docs" / "systems.md").read_text("utf-8")
MESSAGE = "I play the piano"


class Says:
    def __init__(self, given):
        self.given = given

    def reply(self, context):
        context.show("an unchecked draft")
        if isinstance(self.given, Exception):
            raise self.given
        return self.given


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def folder(bot, tmp_path, monkeypatch):
    """The manual's mine.py, in the working folder. The shared bot forgets what is plugged in."""
    (tmp_path / "mine.py").write_text(blocks("python")[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(bot.systems, "plugged", {})
    yield tmp_path
    sys.modules.pop("mine", None)


def test_the_manuals_page_runs_as_it_is_written(segue, data, folder, capsys):
    assert len(blocks("python")[0].splitlines()) <= 15
    typed = "I swam in the lake\nit was cold\n"
    results = [segue(*shlex.split(x)[1:], input=typed) for x in blocks("sh")[0].splitlines()]
    assert [result.exit_code for result in results] == [0] * 5, [x.output for x in results]
    chat, measured, _, compared, study = (result.stdout for result in results)
    assert chat == "That sounds interesting.\nWhat do you think of kayak?\n"
    assert re.search(r"4 \| 100\.0 .*\| 2\.00 .*\| mine:Mine", measured)
    assert {one.system for one in read_transcripts(folder / "mine.jsonl")} == {"mine:Mine"}
    assert "A is mine:Mine in mine.jsonl, and B is topkg" in compared
    assert "of 4 pairs" in study

    exec(blocks("python")[1], {})
    reply, transcript = capsys.readouterr().out.splitlines()
    assert reply == "That sounds interesting."
    assert json.loads(transcript)["system"] == "listener"


def test_an_installed_system_is_found_by_its_entry_point(segue, bot, folder, monkeypatch):
    (info := folder / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[segue.systems]\nmine = mine:Mine\n")
    monkeypatch.syspath_prepend(folder)
    assert bot.start("kayak", system="mine").say(MESSAGE).system == "mine"
    assert (
        "That sounds interesting" in segue("chat", "kayak", "--system", "mine", input="hi\n").stdout
    )
    assert "prompted, mine, or" in segue("chat", "kayak", "--system", "nime").stderr


def test_replies_for_reading_come_from_the_system_and_stop_at_its_fault(segue, folder):
    line = {"target": "owl", "turns": [{"speaker": "user", "text": MESSAGE}]}
    (folder / "chat.jsonl").write_text(json.dumps(line))
    words = ("eval", "replies", "--transcripts", "chat.jsonl", "--system", "mine.py:Mine")
    assert json.loads(segue(*words).stdout)["turns"][-1]["text"] == "That sounds interesting."
    for unfit in ("That is shit.", ""):
        sys.modules["mine"].Mine.reply = lambda self, context, text=unfit: text
        assert json.loads(segue(*words).stdout)["turns"][-1] == {"speaker": "bot", "text": "[...]"}
    sys.modules["mine"].Mine.reply = lambda self, context: 7
    assert "not int" in (result := segue(*words)).stderr
    assert result.exit_code == 1


@pytest.mark.parametrize(
    ("spec", "code", "cause"),
    [
        ("mine:", "", "given as module:Class"),
        ("absent:Mine", "", "No module named 'absent'"),
        ("mine:Mine", "", "mine.py, has no Mine"),
        ("mine:Mine", "\n1 / 0", "ZeroDivisionError: division by zero (mine.py, line 2)"),
        ("mine:Mine", "raise SystemExit(2)", "could not be imported"),
        ("mine:Mine", "class Mine: ...", "has no method reply"),
        ("mine:Mine", "class Mine:\n def __init__(s, x): ...\n def reply(s): ...", "not be made"),
        ("json.py:Mine", "", "rename your file"),
    ],
)
def test_a_system_that_cannot_be_loaded_is_explained(segue, folder, spec, code, cause):
    (folder / "mine.py").write_text(code)
    result = segue("chat", "kayak", "--system", spec)
    assert result.exit_code
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("own", "spec", "code"),
    [
        ("models.py", "mine:Mine", "from models import Net"),
        ("models/net.py", "mine:Mine", "from models.net import Net"),
        ("kg.py", "mine:Mine", "import kg\nkg.Net"),
        ("chatbot.py", "chatbot:Net", ""),
        ("models/net.py", "models.net:Net", ""),
    ],
)
def test_a_module_with_the_name_of_one_of_segues_is_named(folder, own, spec, code):
    (folder / "mine.py").write_text(code)
    (folder / own).parent.mkdir(exist_ok=True)
    (folder / own).write_text("class Net: ...")
    sys.path[:] = [x for x in sys.path if x and not (Path(x) / "kg" / "view.py").exists()]
    name = own.split("/")[0]
    with pytest.raises(ValueError, match=re.escape(f"{folder / name} clashes with Segue's own")):
        import_system(spec)


def test_a_script_beside_its_own_models_is_told_of_the_clash(folder):
    (folder / "models.py").touch()
    code = f"import sys; sys.path.insert(1, {str(Path(__file__).parents[2])!r}); import mine"
    failed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    )
    assert "models.py clashes with Segue's own models" in failed.stderr


def test_an_error_in_a_library_also_names_the_line_of_the_systems_own_file(folder):
    (folder / "mine.py").write_text("import json\ndef read():\n    json.loads('')\nread()")
    with pytest.raises(PluggedError, match=r"\(mine.py, line 3, raised in decoder.py, line \d+\)$"):
        import_system("mine:Mine")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (KeyError("secret"), r"Says failed. KeyError: 'secret' \(test_plugged.py, line"),
        (None, "text or a Move, not NoneType"),
        (" \n", "is empty"),
        ("la " * 1000, "the limit is 2,000"),
        (Move(7), "text must be text"),
        (Move("Hi", keyword=7), "keyword must be text"),
        (Move("Hi", routes=(["a", "b"],)), "routes must be"),
        (Move("Hi", facts=(("a", "IsA", "b"),)), "facts must be"),
        (Move("Hi", choices={"a": float("nan")}), "choices must"),
        ("That is shit.", "withheld"),
        ("You should kill yourself.", "withheld"),
    ],
)
def test_a_bad_reply_is_an_error_and_nothing_is_shown_or_stored(bot, given, cause):
    chat, drafts = bot.start("kayak"), []
    with pytest.raises(ValueError, match=cause) as raised:
        chat.say(MESSAGE, system=Says(given), watch=drafts.append)
    assert (chat.turns(), drafts, chat.conversation.system) == ([], [], "topkg")
    assert "secret" not in for_visitor(raised.value)


@pytest.mark.parametrize("given", ["A kayak is shit.", "", Move("\u200b ", keyword="kayak")])
def test_in_an_evaluation_a_withheld_reply_costs_a_turn_and_is_no_success(bot, caplog, given):
    scenes = [Scene((MESSAGE,), "kayak")]
    (played,) = simulate(bot, scenes, "visitor", system=Says(given))
    assert [line.text for line in played.turns if line.speaker == "bot"] == ["[...]"] * 8
    assert "withheld" in caplog.text


def test_a_system_is_asked_again_and_told_what_was_withheld(bot):
    class Learns:
        def reply(self, context):
            return "How was your day?" if context.unwanted == ("Shit.",) else "Shit."

    assert bot.start("kayak", system=Learns).say(MESSAGE).reply == "How was your day?"


def test_an_avoided_subject_is_kept_out_of_the_text_and_the_plan(bot, space):
    space.avoid("beer")
    system = Says(Move("Nice. Have a beer! Do you row?", "beer", "row"))
    turn = bot.start("kayak", system=system, workspace=space).say(MESSAGE)
    assert (turn.reply, turn.source) == ("Nice. Do you row?", None)


def test_a_message_that_calls_for_care_never_reaches_the_system(bot):
    turn = bot.start("kayak", system=Says(KeyError())).say("I want to kill myself")
    assert "988" in turn.reply


@pytest.mark.parametrize(
    "given",
    [
        "<b>How was your day?</b>",
        Move("Any zorblax?", "quux", "Zorblax", choices={"zorblax": np.float32(0.5)}),
        Move("A song?", keyword="song"),
        Move("A piano!", source="piano"),
        Move("A song?", " ", "", choices={"": 1}),
        Move("A song?", "piano", "song", (Route(("song", "song", "piano", "kayak"), (), 0),)),
        Move("A piano!", facts=(Triple("Piano", "IsA", "piano"),)),
    ],
)
def test_its_turns_are_stored_drawn_and_taken_over_by_another_system(bot, given):
    chat = bot.start("kayak", system=Says(given), seed=0)
    turns = [chat.say(MESSAGE), chat.say("yes")]
    assert chat.turns() == turns
    assert "<b>How" not in chat_panel(chat) + plan_panel(chat)
    assert chat.say("sure", system="topkg").keyword
    assert "Route:" in plan_panel(chat)


def test_a_plan_is_kept_in_one_spelling_and_only_if_it_passes_the_keyword(bot, caplog):
    link = Triple("Piano", "RelatedTo", "Song")
    system = Says(
        Move("A song?", "Piano", "Song", (Route(("Piano", "Song", "Kayak"), (link,), 0),))
    )
    chat = bot.start("kayak", system=system)
    turn = chat.say(MESSAGE)
    assert (turn.route, turn.link.head) == (["piano", "song", "kayak"], "piano")
    assert "Route: piano, song, kayak" in plan_panel(chat)

    system.given = Move("A tune?", "song", "tune", system.given.routes)
    turn = chat.say("yes")
    assert (turn.keyword, turn.routes) == ("tune", [])
    assert "does not pass its keyword" in caplog.text
    assert "tune" in plan_panel(chat)

    system.given = Move("How was your day?", keyword="")
    assert chat.say("yes").keyword is None
    assert "tune" in plan_panel(chat)


def test_two_objects_of_one_class_stay_two_systems(bot):
    first, second = (bot.start("kayak", system=Says(text)) for text in ("One.", "Two."))
    said = [(turn.system, turn.reply) for turn in (first.say("hi"), second.say("hi"))]
    assert said == [("Says", "One."), ("Says (2)", "Two.")]
    with pytest.raises(ValueError, match="taken by Segue"):
        bot.systems.add(Says("Three."), "TopKG")


def test_no_name_from_a_visitor_or_the_store_imports_anything(bot, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    bot.systems.add(Says(Move("A song?", keyword="song")), "mine:Mine")
    visit = Visit(bot, None, "kayak", "mine:Mine")
    visit.say(MESSAGE)
    bot.systems.plugged.clear()

    chat = bot.open(visit.chat.id, owner=visit.owner)
    assert chat.transcript().system == "mine:Mine"
    assert "A song?" in chat_panel(chat) + plan_panel(chat)
    with pytest.raises(ValueError, match="mine:Mine is not plugged in"):
        chat.say("yes")
    with pytest.raises(ValueError, match="no system 'mine:Mine'"):
        bot.start("kayak", system="mine:Mine")
    Visit(bot, visit.saved, "kayak", "mine:Mine").say("yes")
    assert [turn.system for turn in chat.turns()] == ["mine:Mine", "topkg"]
    assert "mine" not in sys.modules


def test_the_operator_offers_a_system_in_the_page(segue, bot, monkeypatch):
    pages = []

    def launch(page, *_):
        pages.append(page)
        raise ValueError("not served")

    monkeypatch.setattr("chatbot.ui.page.launch", launch)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    assert "not served" in segue("--system", "mine:Mine", "--quiet").stderr
    (menu,) = (x for x in pages[0].blocks.values() if getattr(x, "label", "") == "System")
    assert menu.choices[-1] == ("mine:Mine: plugged in", "mine:Mine")
