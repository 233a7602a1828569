import gzip
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sqlite_utils import Database

from chatbot import Bot
from chatbot.storage.bots import BotStore, Profile
from chatbot.storage.conversations import Store
from chatbot.storage.database import DatabaseFile
from chatbot.storage.migrations import migrations
from chatbot.storage.sheets import SheetStore
from chatbot.storage.studies import OwnScore
from chatbot.storage.workspaces import BROWSER, EditStore
from chatbot.turn import Conversation, Phase, Turn
from kg.hub import SetupError
from kg.triple import Triple

FORMAT_4 = Path(__file__).with_name("format_4.sql.gz")
CHAT = Conversation("c1", "ann", "2026-01-01T00:00:00+00:00", "route", 7, "volcano")
TURN = Turn(
    0,
    "my dog'); drop table turns; --",
    "Do you like the park?",
    "volcano",
    Phase.STEERING,
    "dog",
    "park",
    [["dog", "park", "volcano"]],
    [Triple("dog", "AtLocation", "park", 2.0, "ConceptNet")],
)
PLAYED = replace(TURN, number=1, choices={"park": 0.75, "walk": 0.25}, played=True)
ADD_TURNS_FOREVER = """
import itertools, pathlib, sys
from chatbot.storage.conversations import Store
from chatbot.storage.database import DatabaseFile
from chatbot.turn import Phase, Turn

store = Store(DatabaseFile(pathlib.Path(sys.argv[1])))
for number in itertools.count(1):
    store.add_turn("c1", Turn(number, "m" * 900, "r", "volcano", Phase.CHATTING))
    print(number, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "segue.db"


@pytest.fixture
def store(path):
    store = Store(DatabaseFile(path))
    store.add(CHAT)
    store.add_turn(CHAT.id, TURN)
    return store


def test_a_conversation_survives_reopening_and_is_its_owners_alone(store, path):
    reopened = Store(DatabaseFile(path))
    assert reopened.conversation("c1", "ann") == CHAT
    assert reopened.turns("c1") == [TURN]
    assert reopened.conversations("bob") == []
    with pytest.raises(ValueError, match="no such conversation"):
        reopened.conversation("c1", "bob")
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("pragma journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize(("number", "turns"), [(1, [TURN]), (2, [TURN, PLAYED])])
def test_a_database_of_each_format_opens_whole(path, number, turns):
    with closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parent / f"format_{number}.sql").read_text())
    store = Store(DatabaseFile(path))
    assert store.conversations("ann") == [CHAT]
    assert store.turns("c1") == turns


def test_workspaces_and_studies_of_format_4_open_whole(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "segue.db")) as db:
        db.executescript(gzip.decompress(FORMAT_4.read_bytes()).decode())
    bot = Bot.load()
    space = bot.workspace("demo")
    assert bot.store.turns("c1") == [TURN, PLAYED]
    assert space.triples("zorblat") == [("ZorBlat", "IsA", "coffee")]
    assert ("dog", "IsA", "pet") not in space.triples("dog")
    assert space.changes.examples == space.report.examples == ["my zorblat"]
    assert space.model.head.keys.equal(bot.systems.policy.head.keys)  # It is learned again.
    assert bot.graphs.store.adaptation(space.key).model == bot.systems.policy_id
    (rating,) = bot.studies.ratings("s")
    assert (rating.system, rating.scores, rating.comment) == (
        "blurt",
        {"g_coh": 2, "effectiveness": 1},
        "fine",
    )
    assert SheetStore(bot.database).rater("A" * 16).name == rating.rater == "Ann"
    assert bot.studies.own_score("c1", 0) == OwnScore(1, 2, given=True)


@pytest.mark.parametrize("number", range(5, 12))
def test_what_each_later_format_added_is_kept_and_the_rest_gets_its_default(path, number):
    added = [
        "conversations set writer = 'smollm'",
        "turns set system = 'greedy'",
        "changes set undone = 1",
        "turns set act = 'refusal'",
        """turns set avoided = '["cat"]'""",
    ]
    with closing(sqlite3.connect(path)) as db:
        db.executescript(gzip.decompress(FORMAT_4.read_bytes()).decode())
        later = [step.name for step in migrations.pending(Database(db))][number - 4 :]
        migrations.apply(Database(db), stop_before=later)
        db.executescript("".join(f"update {change};" for change in added[: number - 4]))
        assert len(migrations.applied(Database(db))) == number
    file = DatabaseFile(path)
    store = Store(file)
    kept = {
        "system": "greedy" if number >= 6 else None,
        "act": "refusal" if number >= 8 else None,
        "avoided": ["cat"] if number >= 9 else [],
    }
    assert store.conversations("ann") == [replace(CHAT, writer="smollm")]
    assert store.turns("c1") == [replace(TURN, **kept), replace(PLAYED, **kept)]
    assert bool(EditStore(file).undone("demo")) == (number >= 7)
    new = replace(TURN, number=2, system="route", act="no", avoided=["dog", "ice cream"])
    store.add_turn("c1", new)
    assert store.turns("c1", last=1) == [new]
    store.update(lesson := replace(CHAT, targets=("volcano", "café"), ordered=True))
    assert store.conversations("ann") == [lesson]
    bots, profile = BotStore(file), Profile("Bot", "Hi!", ("zorblat",), ordered=False)
    link = bots.publish("demo", profile, EditStore(file).version("demo"), adapted=True)
    assert bots.by_link(link).profile == profile
    assert EditStore(file).read(bots.by_link(link).key)[0] == EditStore(file).read("demo")[0]


def test_a_new_turn_has_its_time_and_an_old_one_has_none(bot, path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(gzip.decompress(FORMAT_4.read_bytes()).decode())
    assert [turn.created for turn in Store(DatabaseFile(path)).turns("c1")] == [None, None]
    chat = bot.start("volcano", system="blurt")
    turn = chat.say("hello")
    assert chat.conversation.created < turn.created == chat.turns()[0].created


def test_a_browsers_old_chat_joins_its_workspace(path):
    owner, script = "f" * 64, (Path(__file__).parent / "format_1.sql").read_text()
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script.replace("'ann'", f"'{owner}'"))
    assert Store(DatabaseFile(path)).conversation("c1", owner).workspace == BROWSER + owner


def test_a_turn_is_not_overwritten_by_another_process(store):
    with pytest.raises(ValueError, match="changed elsewhere"):
        store.add_turn("c1", replace(TURN, message="other"))
    assert store.turns("c1") == [TURN]


def test_deleting_wipes_the_owners_text_from_the_disk_and_no_one_elses(store, path):
    store.add(replace(CHAT, id="c2", owner="bob"))
    store.delete("bob", "c1")
    assert store.turns("c1") == [TURN]
    store.delete("ann")
    assert store.conversations("ann") == []
    assert len(store.conversations("bob")) == 1
    assert not any(b"my dog" in file.read_bytes() for file in path.parent.glob("segue.db*"))


def test_kill_9_loses_no_stored_turn(store, path):
    command = [sys.executable, "-c", ADD_TURNS_FOREVER, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        told = [int(process.stdout.readline()) for _ in range(50)]
        process.kill()
        told += map(int, process.stdout)
    stored = [turn.number for turn in Store(DatabaseFile(path)).turns("c1")]
    assert stored[: len(told) + 1] == [0, *told]


def test_a_full_disk_is_explained_and_recovered_from(store):
    store._file._db.execute("pragma max_page_count = 1")
    big = replace(TURN, number=1, message="m" * 50_000)
    with pytest.raises(SetupError, match=r"disk is full.*free space"):
        store.add_turn("c1", big)
    assert store.turns("c1") == [TURN]
    store._file._db.execute("pragma max_page_count = 100000")
    store.add_turn("c1", big)
    assert store.turns("c1") == [TURN, big]


def test_a_database_from_a_newer_version_is_refused_untouched(store, path):
    store._file._db.table("_sqlite_migrations").insert({"migration_set": "segue", "name": "future"})
    store._file._db.close()
    before = path.read_bytes()
    with pytest.raises(SetupError, match="newer version"):
        Store(DatabaseFile(path))
    assert path.read_bytes() == before


def test_a_damaged_database_is_refused_untouched(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(SetupError, match=r"damaged.*backup"):
        Store(DatabaseFile(path))
    assert path.read_bytes() == b"not a database" * 100
