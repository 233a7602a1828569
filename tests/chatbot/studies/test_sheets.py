import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from chatbot.storage.database import DatabaseFile
from chatbot.storage.sheets import (
    FLAGGED,
    HELD_FOR,
    RATED,
    SKIPPED,
    Answer,
    SheetStore,
    WithdrawnError,
)
from chatbot.storage.studies import StudyStore
from chatbot.studies.design import Study, items_of
from models.transcript import Line, Transcript

GOOD = Answer(RATED, {"g_coh": 2, "effectiveness": 1})
RATE_FOREVER = """
import pathlib, sys
from chatbot.storage.database import DatabaseFile
from chatbot.storage.sheets import Answer, SheetStore
from chatbot.studies.design import Study

sheets = SheetStore(DatabaseFile(pathlib.Path(sys.argv[1])))
rater = sheets.rater(sheets.enrol("Ann"))
while number := sheets.deal(rater, Study("s"), ""):
    sheets.answer(rater, "s", number, Answer("rated", {"g_coh": 1}, comment=str(number)))
    print(number, flush=True)
"""


def dialogue(number, system):
    lines = (Line("context", f"opener {number}"), Line("bot", f"by {system}", "a", "b"))
    return Transcript("tea", lines, system)


class Room:
    def __init__(self, path, scenes, **design):
        self.now, self.path, self.study = 0.0, path, Study("s", **design)
        self.studies = StudyStore(file := DatabaseFile(path))
        self.sheets = SheetStore(file, lambda: self.now)
        transcripts = [dialogue(n, system) for n in range(scenes) for system in ("x", "y")]
        self.studies.create(self.study, items_of(transcripts, paired=self.study.paired))

    def rater(self, name="Ann"):
        return self.sheets.rater(self.sheets.enrol(name))

    def work(self, rater, answer=lambda sheet: GOOD, limit=10**6, sheets=None):
        sheets, seen = sheets or self.sheets, []
        while len(seen) < limit and (number := sheets.deal(rater, self.study, "")):
            seen.append(sheets.show(rater, "s", number))
            sheets.answer(rater, "s", number, answer(seen[-1]))
        return [sheet.dialogues for sheet in seen]


@pytest.fixture
def room(tmp_path):
    return lambda scenes, **design: Room(tmp_path / "segue.db", scenes, **design)


def test_each_rater_gets_every_dialogue_once_in_their_own_order_and_blind(room):
    room = room(10)
    orders = [room.work(room.rater()) for _ in range(4)]
    assert [len(set(order)) for order in orders] == [20, 20, 20, 0]
    assert orders[0] != orders[1]
    assert all(d.system is d.turns[1].keyword is d.turns[1].source is None for (d,) in orders[0])
    assert {r.rater for r in room.studies.ratings("s")} == {"Ann", "Ann (2)", "Ann (3)"}
    assert not room.studies.progress("s").is_open


def test_twenty_raters_at_once_lose_and_double_nothing(room):
    room = room(30)
    raters = [room.rater(f"r{n}") for n in range(20)]
    stores = [SheetStore(DatabaseFile(room.path)) for _ in range(4)] * 5  # As in four processes.
    with ThreadPoolExecutor(20) as pool:
        done = list(pool.map(lambda r, s: len(room.work(r, sheets=s)), raters, stores))
    ratings = room.studies.ratings("s")
    assert len({(r.dialogue, r.rater) for r in ratings}) == sum(done) == 180
    assert set(Counter(r.dialogue for r in ratings).values()) == {3}


def test_an_acknowledged_rating_survives_kill_9(room):
    room = room(500)
    with subprocess.Popen([sys.executable, "-c", RATE_FOREVER, room.path], stdout=-1) as process:
        told = [process.stdout.readline() for _ in range(40)]
        process.kill()
        told += process.stdout
    assert {int(line) for line in told} <= {int(r.comment) for r in room.studies.ratings("s")}


def test_a_dialogue_that_a_rater_walked_away_from_goes_to_another(room):
    room = room(1, wanted=1)
    ann, bob = room.rater(), room.rater("Bob")
    assert room.sheets.deal(ann, room.study, "") == room.sheets.deal(ann, room.study, "") == 1
    assert len(room.work(bob)) == 1
    room.now += HELD_FOR + 1
    assert len(room.work(bob)) == 1
    assert room.sheets.deal(ann, room.study, "") is None
    room.sheets.answer(ann, "s", 1, GOOD)  # If she had it open, her work is not thrown away.
    assert len(room.studies.ratings("s")) == 3


def test_a_correction_replaces_the_rating_and_keeps_its_time(room):
    room = room(1)
    room.sheets.deal(ann := room.rater(), room.study, "")
    for room.now, answer in (
        (7, GOOD),
        (8, GOOD),
        (9, Answer(RATED, {"g_coh": 0, "effectiveness": 0})),
        (10, Answer(SKIPPED)),
    ):
        room.sheets.answer(ann, "s", 1, answer)
    assert [(r.scores["g_coh"], r.seconds) for r in room.studies.ratings("s")] == [(0, 7)]
    with pytest.raises(ValueError, match="no longer in the study"):
        room.sheets.answer(room.rater(), "s", 1, GOOD)


def test_a_skipped_dialogue_keeps_its_own_time_and_gets_none_of_anothers(room):
    room = room(1)
    ann = room.rater()
    for seconds, answer in ((5, Answer(SKIPPED)), (60, GOOD)):
        room.sheets.show(ann, "s", number := room.sheets.deal(ann, room.study, ""))
        room.now += seconds
        room.sheets.answer(ann, "s", number, answer)
    room.sheets.show(ann, "s", 1)
    room.now += 2
    room.sheets.answer(ann, "s", 1, GOOD)
    assert sorted(r.seconds for r in room.studies.ratings("s")) == [7, 60]


def test_skipped_and_flagged_dialogues_go_to_others_until_enough_have_flagged(room):
    room = room(1, wanted=2)
    for state, count in ((SKIPPED, 2), (FLAGGED, 2), (FLAGGED, 2), (RATED, 0)):
        assert len(room.work(room.rater(), lambda _, state=state: Answer(state))) == count
    assert not room.studies.progress("s").is_open


def test_a_pair_is_shown_in_either_order_and_the_choice_follows_the_dialogue(room):
    def prefer_y(sheet):
        is_first = sheet.dialogues[0].turns[1].text == "by y"
        return Answer(RATED, better="first" if is_first else "second")

    room = room(40, paired=True)
    pairs = room.work(room.rater(), prefer_y)
    assert all(first.turns[0] == second.turns[0] for first, second in pairs)
    assert {first.turns[1].text for first, _ in pairs} == {"by x", "by y"}
    assert {(r.system, r.rival, r.outcome) for r in room.studies.ratings("s")} == {
        ("x", "y", "loss")
    }


def test_only_the_code_resumes_a_raters_work(room):
    sheets = room(1).sheets
    code = sheets.enrol("Ann")
    assert sheets.rater(f" {code.lower().replace('-', ' ')} ") == sheets.rater(code)
    assert sheets.rater(sheets.enrol("Ann")).id != sheets.rater(code).id
    assert sheets.rater("Ann") is sheets.rater("") is None


def test_an_answer_is_stored_only_for_the_text_that_was_read(room):
    room = room(1, paired=True)
    ann, choice = room.rater(), Answer(RATED, better="first")
    sheet = room.sheets.show(ann, "s", room.sheets.deal(ann, room.study, ""))
    other = replace(sheet, dialogues=sheet.dialogues[::-1])
    with pytest.raises(WithdrawnError):
        room.sheets.answer(ann, "s", 1, choice, seen=other.digest)
    assert not room.studies.ratings("s")
    room.sheets.answer(ann, "s", 1, choice, seen=sheet.digest)
    assert len(room.studies.ratings("s")) == 1
