"""Expiry, the log and the health check."""

import logging
import re
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from gradio_client import Client

from chatbot.bench.server import serving
from chatbot.expiry import expiring
from chatbot.storage.conversations import Store
from chatbot.storage.database import NAME, DatabaseFile
from chatbot.storage.sheets import RATED, Answer, SheetStore
from chatbot.storage.studies import OwnScore, StudyStore
from chatbot.studies.design import POOL, Item, Study
from chatbot.turn import Conversation, Phase, Turn
from kg.hub import SetupError
from models.server import ServerError
from models.transcript import Line, Transcript


def ago(days):
    return datetime.now(UTC) - timedelta(days)


def add_chat(store, id, started, *turns):
    """Ages are in days. A turn's is None if it was stored before turns had a time."""
    store.add(Conversation(id, "ann", ago(started).isoformat(), "route", 0, "tea"))
    for number, age in enumerate(turns):
        created = None if age is None else ago(age).isoformat()
        store.add_turn(
            id, Turn(number, f"said in {id}", "", "tea", Phase.STEERING, created=created)
        )


def on_disk(home):
    return b"".join(file.read_bytes() for file in home.glob(f"{NAME}*"))


@pytest.fixture
def file(home):
    return DatabaseFile(home / NAME)


def test_a_chat_is_erased_by_its_last_turn_or_else_by_its_start(file, home):
    store = Store(file)
    kept = {"resumed": (90, None, 60, 29), "just-begun": (0,), "untimed-new": (29, None)}
    gone = {"idle": (90, 60, 31), "empty": (31,), "untimed-old": (31, None)}
    for id, ages in (kept | gone).items():
        add_chat(store, id, *ages)
    assert b"said in idle" in on_disk(home)
    assert store.expire(ago(30)) == len(gone)
    assert {chat.id for chat in store.conversations("ann")} == kept.keys()
    assert len(store.turns("resumed")) == 3
    assert not [id for id in gone if f"said in {id}".encode() in on_disk(home)]


def test_one_sweep_erases_however_many_there_are(file):
    with file.transaction(write=True) as db:
        rows = ({"id": str(n), "created": ago(2).isoformat()} for n in range(450))
        db.table("conversations").insert_all(rows)
    assert Store(file).expire(ago(1)) == 450


def test_expiry_takes_a_given_copy_and_its_ratings_and_leaves_a_studys_own(file, home):
    store, studies, sheets = Store(file), StudyStore(file), SheetStore(file)
    given, made = (
        Item("easy", Transcript("tea", (Line("bot", x),), "x")) for x in ("i hum", "tea?")
    )
    add_chat(store, "old", 40, 40)
    studies.score_own("old", 0, OwnScore(2, 2, given=True), given)
    studies.create(study := Study("mine", False, 1), [made])
    rater = sheets.rater(sheets.enrol("Bob"))
    for each in (POOL, study):
        sheets.answer(
            rater,
            each.name,
            sheets.deal(rater, each, ""),
            Answer(RATED, {"g_coh": 1, "effectiveness": 1}),
        )
    assert len(studies.ratings("pool")) == 1
    store.expire(ago(30))
    assert (len(studies.ratings("pool")), len(studies.ratings("mine"))) == (0, 1)
    assert b"i hum" not in on_disk(home)


def test_expiry_leaves_workspaces(bot, space):
    space.add("zorblat", "IsA", "coffee")
    bot.start("zorblat", workspace=space, owner="expiring").say("I need a coffee")
    bot.store.expire(datetime.now(UTC))
    assert bot.store.conversations("expiring") == []
    assert bot.route("coffee", "zorblat", workspace=space) == ["coffee", "zorblat"]


def test_sweeps_go_on_after_one_fails(caplog):
    sweeps, third = [], threading.Event()

    def expire(since):
        sweeps.append(since)
        if len(sweeps) < 3:
            raise SetupError("The disk is full.")
        third.set()

    with expiring(SimpleNamespace(expire=expire), 30, every=0.01):
        assert third.wait(60)
    assert ago(31) < sweeps[0] <= ago(30)
    assert "The disk is full." in caplog.text


@pytest.mark.parametrize("days", ["0", "-1", "soon", "9" * 12])
def test_a_senseless_number_of_days_is_refused(segue, days):
    result = segue("--keep-days", days)
    assert result.exit_code == 2
    assert "--keep-days" in result.stderr


def test_each_turn_is_logged_once_however_it_ends_and_without_its_words(bot, caplog, monkeypatch):
    def respond(*_):
        yield "Fresh air and long "
        raise ServerError("broke off")

    caplog.set_level(logging.INFO, "segue.turns")
    chat = bot.start("volcano", seed=0)
    chat.say("I walked my dog")
    chat.retry()
    writer = bot.systems.writer.responding_with(respond)
    monkeypatch.setattr(bot.systems.writers, "get", lambda _: writer)
    with pytest.raises(ServerError):
        chat.say("we went up a hill")
    next(texts := chat.stream("we went up a hill"))
    texts.close()
    line = r"chat=([0-9a-f]{8}) turn=(\d) outcome=(\w+) plan_ms=\d+( words_ms=\d+)? total_ms=\d+"
    found = [re.fullmatch(line, message) for message in caplog.messages]
    ends = [("0", "stored"), ("0", "stored"), ("1", "ServerError"), ("1", "left")]
    assert [match.group(2, 3) for match in found] == ends
    assert len({match[1] for match in found}) == 1
    assert found[-1][4]


@pytest.mark.usefixtures("bot")  # Which downloads the models.
def test_a_site_expires_old_chats_logs_turns_and_is_healthy_without_a_log_in(file, home, capfd):
    add_chat(Store(file), "old", 8, 8)
    add_chat(Store(file), "new", 6, 6)
    with serving(home, auth="ann:pass", options=["--keep-days", "7"]) as server:
        assert httpx.get(f"{server.url}health").json() == {"status": "ok"}
        assert httpx.get(f"{server.url}config").status_code == 401
        client = Client(server.url, auth=("ann", "pass"), verbose=False, analytics_enabled=False)
        answer = client.predict("I walked my dog", "volcano", api_name="/chat")
    assert [chat.id for chat in Store(file).conversations("ann")] == ["new"]
    assert b"said in old" not in on_disk(home)
    log = capfd.readouterr().err
    assert log.count("outcome=stored") == 1
    assert not [x for x in ("dog", "volcano", answer["conversation"], "127.0.0.1") if x in log]
