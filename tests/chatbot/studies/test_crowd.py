"""Crowd studies and rubrics, through the command line and the HTML that a browser is sent."""

import csv
import gzip
import html
import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from statsmodels.api import OLS

from chatbot.cli import main
from chatbot.storage.crowds import CrowdStore
from chatbot.storage.database import DatabaseFile
from chatbot.storage.sheets import HELD_FOR, SheetStore
from chatbot.storage.studies import StudyStore
from chatbot.studies.ratings import Rating
from chatbot.studies.rubric import SSA, TOPKG, load_rubric
from chatbot.studies.statistics import report
from chatbot.ui.rating import CrowdSitting, Sitting
from models.transcript import Line, Transcript

MANUAL = (Path(__file__).parents[3] / "docs" / "studies.md").read_text("utf-8")
GOOD, BAD = ({"score-g_coh": x, "score-effectiveness": x} for x in "20")


def study(*words):
    result = CliRunner().invoke(main, ["study", *map(str, words)], catch_exceptions=False)
    return result.output if result.exit_code else result.stdout


def as_json(*words):
    return json.loads(study(*words, "--json"))


class Browser:
    """Does what rate.js does."""

    def __init__(self, home, link=None, participant="", clock=lambda: 0.0):
        file = DatabaseFile(home / "segue.db")
        self.stores, self.crowds = (StudyStore(file), SheetStore(file, clock)), CrowdStore(file)
        self.address = {"link": link, "participant": participant} if link else {}
        self.saved, self.page, self.pages = {}, "", []

    def send(self, action="", **fields):
        shown = dict(re.findall(r'data-(rater|seen|study|number)="(.*?)"', self.page))
        sent = shown | {"action": action} | fields | self.address
        if self.address:
            sitting = CrowdSitting(*self.stores, self.crowds, self.saved, sent)
        else:
            sitting = Sitting(*self.stores, self.saved, sent)
        sitting.act()
        self.page, self.saved = sitting.panel(""), sitting.saved
        self.pages.append(self.page)
        return self.page

    def start(self, **fields):
        self.send("enrol", **fields)
        while "Practice" in self.page:
            self.send("practised")
        return self

    def finish(self, answer=lambda page: GOOD if "do you like tea?" in page else BAD):
        while 'class="sheet"' in self.page:
            self.send("rated", **answer(self.page))
        return self

    def flag_all(self):
        while 'class="sheet"' in self.page:
            self.send("flagged")
        return self

    @property
    def is_real(self):
        return "do you like tea?" in self.page

    @property
    def completion(self):
        return "".join(re.findall('class="completion">(.*?)<', self.page))


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def crowd(home, tmp_path, clock):
    """Makes a study of two dialogues a scene, and gives what opens its link."""
    lines = [("user", "Opener {}"), ("bot", "Nice."), ("user", "Yes"), ("bot", "Do you like tea?")]

    def crowd(*terms, design=(), scenes=2):
        dialogues = (
            Transcript("tea", tuple(Line(who, text.format(n)) for who, text in lines), system)
            for n in range(scenes)
            for system in ("hush-a", "hush-b")
        )
        (path := tmp_path / "all.jsonl").write_text("\n".join(d.to_json() for d in dialogues))
        assert "Made" in study("create", "hush", path, *design)
        (link,) = set(re.findall("#study=(.{32})", study("link", "hush", *terms)))
        return lambda participant: Browser(home, link, participant, lambda: clock.now)

    return crowd


@pytest.fixture
def checks_last(monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda count: count - 1)


def test_the_code_comes_after_the_quota_and_its_checks_and_no_page_gives_anything_away(crowd):
    visit = crowd("--quota", 3, "--checks", 2, "--code", "C0DE")
    visit("OTHER").start().finish()
    *before, _ = (ann := visit("ANN").start().finish()).pages
    assert ann.completion == "C0DE"
    assert not [page for page in before if re.search("C0DE|hush|OTHER", page)]
    sheets = [page for page in before if "Number" in page]
    assert [page.count("do you like tea?") for page in sheets].count(0) == 2
    assert len(sheets) == 5
    assert len({re.sub(r'</small>.*?</p>|\d|seen=".*?"', "", page) for page in sheets}) == 1
    assert as_json("report", "hush")["ratings"] == 6
    ann.send("flagged", number="1")
    assert (ann.completion, as_json("report", "hush")["flagged"]) == ("C0DE", 0)


def test_checks_come_at_any_place(crowd):
    visit = crowd("--quota", 2, "--checks", 1, design=["--ratings", 100])
    places = set()
    for number in range(40):
        sheets = [p for p in visit(f"P{number}").start().finish().pages if "Number" in p]
        places.add(["do you like tea?" in page for page in sheets].index(False))
    assert places == {0, 1, 2}


def test_an_id_enrols_once_and_does_not_open_anothers_work(crowd, home):
    visit = crowd("--quota", 2)
    visit("abc").start()
    ann = visit("abc").start().finish()
    assert re.fullmatch(r"\w{8}", ann.completion)
    assert ann.completion in ann.send("enrol", rater="")
    thief = visit("ABC")
    with pytest.raises(ValueError, match="already taken part"):
        thief.start()
    assert ann.completion not in thief.send()
    for elsewhere in (visit("other"), Browser(home)):
        with pytest.raises(ValueError, match="No rater here"):
            elsewhere.send("resume", value=ann.saved["code"])
    assert ann.completion in visit("ABC").send("resume", value=ann.saved["code"])
    assert [(r["rater"], r["code"]) for r in as_json("raters", "hush")] == [("abc", ann.completion)]


def test_one_id_in_many_browsers_at_once_is_one_participant(crowd):
    def join(browser):
        with suppress(ValueError):
            browser.send("enrol")

    visit = crowd()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(join, [visit("abc") for _ in range(8)]))
    assert len(as_json("raters", "hush")) == 1


@pytest.mark.parametrize("id", ["", "{{%PROLIFIC_PID%}}", "=cmd()", "<b>", "a" * 65])
def test_what_is_no_id_is_refused_and_shown_as_text(crowd, id):
    browser = crowd()(id)
    assert 'value="<b>' not in browser.send()
    with pytest.raises(ValueError, match="not a participant id"):
        browser.start()


def test_only_the_link_opens_a_crowds_study(crowd, home):
    crowd()
    assert "opens no study" in Browser(home, "0" * 32, "abc").send("enrol")
    ann = Browser(home).start(value="Ann")
    assert "hush" not in ann.send("study", value="hush")
    with pytest.raises(ValueError, match="not offered"):
        ann.send("rated", study="hush", **GOOD)


def test_one_who_has_begun_can_finish_a_full_study_and_no_one_else_begins(crowd, clock):
    visit = crowd("--quota", 4, design=["--ratings", 1])
    slow = visit("slow").start()
    clock.now += HELD_FOR + 1
    assert visit("quick").start().finish().completion
    with pytest.raises(ValueError, match="no more participants"):
        visit("late").start()
    assert slow.finish().completion


def test_neither_skips_nor_flags_nor_closing_earn_the_code(crowd):
    visit = crowd("--quota", 4, "--code", "C0DE")
    ann, bob = visit("ann").start(), visit("bob").start()
    with pytest.raises(ValueError, match="Please rate"):
        ann.send("skipped")
    assert "rate those that you flagged" in ann.flag_all().page
    assert not ann.completion
    bob.send("flagged")
    assert bob.finish().completion
    study("close", "hush")
    assert "closed before you finished" in ann.send()
    assert (ann.completion, "C0DE" in bob.send()) == ("", True)


def test_a_careless_rater_shows_in_the_table_and_exclusion_reaches_every_figure(crowd, tmp_path):
    visit = crowd("--quota", 4)
    for id in ("ann", "1e5"):
        visit(id).start().finish()
    visit("eve").start().finish(lambda page: GOOD | {"score-g_coh": "0"})
    table = [(r["ratings"], r["agreement"], r["checks"], r["failed"]) for r in as_json("raters")]
    assert table == [(4, 0.75, 2, 0), (4, 0.75, 2, 0), (4, 0.5, 2, 2)]
    before = as_json("report")
    assert "no rater 'evf'" in study("exclude", "hush", "ann", "evf")
    assert "Excluded: eve.\nThe study has 8 of 12" in study("exclude", "hush", "--failed", 1)
    found = as_json("report")
    assert (found["raters"], found["excluded"], found["systems"][0]["g_coh"]["mean"]) == (2, 4, 2)
    assert [r["agreement"] for r in as_json("raters")] == [1, 1, 0.5]
    for kind in ("csv", "xlsx", "jsonl"):
        study("export", "--out", path := tmp_path / f"out.{kind}")
        assert as_json("report", "--ratings", path) == found
    study("raters", "--out", path := tmp_path / "raters.csv")
    assert "'1e5,4," in path.read_text()
    study("exclude", "hush", "EVE", "--undo")
    assert as_json("report") == before
    study("exclude", "hush", "eve")
    visit("new").start().finish()
    assert as_json("report")["ratings"] == 12


def test_a_pairs_check_is_failed_by_choosing_the_nonsense_on_either_side(crowd):
    def choice(page, is_careful):
        is_first = "do you like tea?" in page.partition("Dialogue 2")[0]
        return {"better": "first" if is_first == is_careful else "second"}

    visit = crowd("--checks", 8, design=["--side-by-side"])
    visit("ann").start().finish(lambda page: choice(page, True))
    visit("eve").start().finish(lambda page: choice(page, False))
    assert [(r["ratings"], r["failed"]) for r in as_json("raters")] == [(2, 0), (2, 8)]


@pytest.mark.parametrize(
    ("design", "answer"),
    [
        ([], BAD),
        ([], BAD | {"score-g_coh": "1"}),
        (["--rubric", "ssa"], {"score-sensible.2": "0", "score-sensible.4": "0"}),
        (["--side-by-side"], {"better": "neither"}),
    ],
)
def test_one_answer_for_everything_fails_the_checks(crowd, design, answer):
    crowd("--quota", 5, design=design, scenes=5)("lazy").start().finish(lambda page: answer)
    assert [(r["checks"], r["failed"]) for r in as_json("raters")] == [(2, 2)]
    assert "Excluded: lazy." in study("exclude", "hush", "--failed", 2)


def test_lazy_raters_are_not_saved_by_one_other_answer_nor_by_each_other(crowd, checks_last):
    visit = crowd("--quota", 10, scenes=5)
    visit("ann").start().finish()
    visit("lazy").start().finish(lambda page: BAD)
    visit("sly").start().finish(lambda page: GOOD if "Number 1." in page else BAD)
    assert [r["failed"] for r in as_json("raters")] == [0, 2, 2]


def test_honest_raters_of_a_bad_system_pass_the_checks(crowd):
    visit = crowd("--quota", 6, scenes=3)
    poor = BAD | {"score-g_coh": "1"}
    visit("ann").start().finish(lambda page: poor if "do you like tea?" in page else BAD)
    assert as_json("raters")[0]["failed"] == 0  # She scored the checks lower still.
    visit("bob").start().finish(lambda page: BAD)
    assert [r["failed"] for r in as_json("raters")] == [0, 0]  # She bears him out.


def test_of_many_who_enrol_at_once_only_those_needed_get_a_place(crowd):
    def join(browser):
        with suppress(ValueError):
            browser.send("enrol")
            return browser

    visit = crowd("--quota", 4)
    with ThreadPoolExecutor(8) as pool:
        joined = list(filter(None, pool.map(join, [visit(f"P{n}") for n in range(12)])))
    assert len(joined) == 3
    assert all(browser.start().finish().completion for browser in joined)
    assert "still needed: 0." in study("link", "hush")


def test_a_place_is_held_while_its_participant_works_and_is_not_excluded(crowd, clock):
    visit = crowd("--quota", 4, design=["--ratings", 1])
    (ann := visit("ann")).send("enrol")
    for action in ("practised", "practised", "rated", ""):
        clock.now += HELD_FOR - 1
        with pytest.raises(ValueError, match="Every place"):
            visit("bob").start()
        ann.send(action, **GOOD)
    study("exclude", "hush", "ann")
    assert visit("bob").start().finish().completion


def test_a_place_is_held_only_for_ratings_that_its_participant_can_give(crowd, checks_last):
    visit = crowd("--quota", 4, design=["--ratings", 2])
    for id in ("ann", "bob"):
        (browser := visit(id).start()).send("rated", **GOOD)
    browser.send("flagged")
    assert "Number 1." in visit("eve").start().page


def test_a_flagged_check_is_done(crowd):
    ann = crowd("--quota", 2)("ann").start()
    for done in range(4):
        assert f"rated {done} of 4" in ann.page
        ann.send("rated" if ann.is_real else "flagged", **GOOD)
    assert ann.completion
    assert [(r["ratings"], r["checks"], r["failed"]) for r in as_json("raters")] == [(2, 2, 0)]


@pytest.mark.parametrize("rated", [1, 2])
def test_rating_a_flagged_dialogue_spares_its_replacement_but_no_check(crowd, checks_last, rated):
    ann = crowd("--quota", 2, "--checks", 1)("ann").start()
    for action in ["flagged", *["rated"] * rated, *["back"] * (rated + 1), "rated", ""]:
        ann.send(action, **GOOD)
    assert "rated 2 of 3" in ann.page
    assert not (ann.completion or ann.is_real)
    ann.send("rated", **BAD)
    assert ann.completion


@pytest.mark.parametrize("quota", [2, 4])
def test_those_who_flag_everything_are_stopped_and_leave_the_study_to_others(crowd, quota):
    visit = crowd("--quota", quota, "--checks", 0)
    assert not any(visit(f"P{n}").start().flag_all().completion for n in range(6))
    assert {r["flags"] for r in as_json("raters")} == {quota}
    assert f"still needed: at least {12 // quota}." in study("link", "hush")
    assert visit("ann").start().finish().completion


def test_one_who_was_stopped_goes_on_by_rating_what_they_flagged(crowd):
    ann = crowd("--quota", 2, "--checks", 0)("ann").start().flag_all()
    ann.send("back")
    assert ann.finish().completion


def test_a_broken_dialogue_does_not_stop_each_participant_in_turn(crowd):
    visit = crowd("--quota", 1, "--checks", 0)
    visit("ann").start().flag_all()
    for number in range(3):
        visit(f"P{number}").start().finish()
    rows = list(csv.DictReader(study("export").splitlines(keepends=True)))
    assert len({row["dialogue"] for row in rows}) == 4


def test_a_ratings_time_outlasts_a_reload_and_back_and_leaves_out_practice(crowd, clock):
    ann = crowd("--checks", 0)("ann")
    steps = [(0, "enrol"), (50, "practised"), (50, "practised"), (90, ""), (1, "rated")]
    steps += [(20, "back"), (300, "rated"), (2, "rated"), (10**5, ""), (3, "rated")]
    for seconds, action in steps:
        clock.now += seconds
        ann.send(action, **GOOD)
    assert sorted(r.seconds for r in ann.stores[0].ratings("hush")) == [22, 91, HELD_FOR + 3]


def test_the_operator_lets_in_one_who_lost_their_private_code(crowd):
    visit = crowd("--quota", 2, "--checks", 0)
    (lost := visit("ann").start()).send("rated", **GOOD)
    with pytest.raises(ValueError, match="ask the researcher"):
        visit("ann").start()
    assert "no rater 'bob'" in study("readmit", "hush", "bob")
    assert "no study 'hash'" in study("readmit", "hash", "ann")
    (code,) = re.findall(r"(?:\w{4}-){3}\w{4}", study("readmit", "hush", "ANN"))
    assert "rated 1 of 2" in (ann := visit("ann")).send("resume", value=code)
    assert ann.finish().completion
    assert ann.completion not in lost.send()


def test_the_link_stays_and_its_terms_are_fixed_once_a_participant_begins(crowd):
    visit = crowd()
    assert "the study has 4" in study("link", "hush", "--quota", 5)
    assert "rates: 2. Attention checks besides: 2" in study("link", "hush", "--quota", 2)
    ann = visit("ann").start()
    assert "have begun" in study("link", "hush", "--checks", 1)
    printed = study("link", "hush", "--code", "LATE", "--site", "https://example.org/segue")
    assert "https://example.org/segue/?PROLIFIC_PID={{%PROLIFIC_PID%}}#study=" in printed
    assert "still needed: at least 6" in printed
    assert ann.finish().completion == "LATE"


def test_the_manuals_check_is_dealt_and_judged(crowd, tmp_path):
    (path := tmp_path / "checks.jsonl").write_text(re.findall("(?s)```json\n(.*?)```", MANUAL)[0])
    visit = crowd("--quota", 1, "--check-file", path)
    visit("ann").start().finish()
    visit("eve").start().finish(lambda page: GOOD)
    assert [(r["checks"], r["failed"]) for r in as_json("raters")] == [(1, 0), (1, 1)]
    path.write_text(path.read_text().replace("g_coh", "fluency"))
    assert "does not ask 'fluency'" in study("link", "hush", "--check-file", path)


def test_ssa_is_asked_of_each_bot_turn_and_exported_a_turn_a_row(crowd, tmp_path):
    ann = crowd("--checks", 0, design=["--rubric", "ssa"])("ann").start()
    assert "Practice" not in "".join(ann.pages)
    first = {"score-sensible.2": "1", "score-specific.2": "1"}
    with pytest.raises(ValueError, match="Sensible a score of 0 or 1, for line 4"):
        ann.send("rated", **first)
    ann.send("rated", **first, **{"score-sensible.4": "0", "score-specific.4": "1"})
    ann.finish(lambda page: first | {"score-sensible.4": "1", "score-specific.4": "0"})
    found = as_json("report")
    means = [
        sum(s["means"][n]["mean"] for s in found["systems"]) / 2
        for n in ("sensible", "specific", "ssa")
    ]
    assert (found["ratings"], means) == (4, [7 / 8, 4 / 8, 11 / 16])
    study("export", "--out", path := tmp_path / "out.csv")
    rows = list(csv.DictReader(path.read_text().splitlines(keepends=True)))
    assert [row["turn"] for row in rows] == ["2", "4"] * 4
    assert as_json("report", "--ratings", path) == found


def test_a_mean_of_turns_counts_each_turn_and_its_interval_each_dialogue():
    dialogues = [[1, 1, 1, 1], [0], [1, 0, 0], [1, 1], [0, 0], [1, 0, 1]] * 3
    turns = [(d, t, x) for d, scores in enumerate(dialogues) for t, x in enumerate(scores, 1)]
    ratings = [Rating("a", str(d), "x", {"sensible": x}, turn=t) for d, t, x in turns]
    mean = report(ratings, rubric=SSA).systems[0].means["sensible"]
    groups, _, values = map(list, zip(*turns, strict=True))
    fit = OLS(values, [1] * len(values)).fit("pinv", "cluster", {"groups": groups}, use_t=True)
    assert [mean.mean, mean.low, mean.high] == pytest.approx([9 / 15, *fit.conf_int()[0]])


@pytest.fixture
def rubric(tmp_path):
    (path := tmp_path / "rubric.toml").write_text(re.findall("(?s)```toml\n(.*?)```", MANUAL)[0])
    return path


def test_the_manuals_rubric_is_asked_as_text_and_reported(crowd, rubric, tmp_path):
    title = "=<b>{{7*7}}"
    rubric.write_text(rubric.read_text().replace("Engaging", title))
    ann = crowd(design=["--rubric", rubric])("ann").start()
    assert "<b>{" not in ann.page
    assert title in html.unescape(ann.page)
    ann.finish(lambda page: {"score-b_7_7": "5", "score-fluent.2": "1", "score-fluent.4": "0"})
    assert re.search(r"hush-a .*\| 0\.50 +\| 5\.00", study("report"))
    assert study("export").startswith("system,dialogue,rater,fluent,b_7_7,")
    study("export", "--out", path := tmp_path / "out.csv")
    assert as_json("report", "--ratings", path, "--rubric", rubric) == as_json("report")
    assert as_json("raters")[0]["failed"] == 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("per_turn", "perturn", "question 1 has 'perturn'"),
        ("lowest = 1", 'lowest = "1"', "question 2 must give lowest as a whole number"),
        ("Engaging", "Fluent", "that of another column"),
        ("Engaging", "Rater", "that of another column"),
        ("[1, 2]", "[7]", "as nonsense"),
        ("lowest = 1", 'lowest = 1\nneeds = "Fluent"', "no earlier question"),
        ("instructions", "average", "the same scores"),
        ("[[questions]]", "[questions", "not a rubric in TOML"),
    ],
)
def test_a_bad_rubric_is_explained(rubric, old, new, cause):
    rubric.write_text(rubric.read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        load_rubric(str(rubric))


def test_a_study_stored_before_crowds_opens_whole_and_goes_on(home):
    home.mkdir()
    (stored,) = Path(__file__).parents[1].glob("format_4*")
    with closing(sqlite3.connect(home / "segue.db")) as db:
        db.executescript(gzip.decompress(stored.read_bytes()).decode())
        db.executescript(
            "insert into raters values (2, 'ann', 'x', 2), (3, 'Bob', 'y', 0);"
            "insert into sheets select 2, study, 1, item, 0, 'flagged', 0, 3, null, null, null, ''"
            " from sheets where rater = 1;"
            "insert into sheets select 3, study, 1, item, 0, 'rated', 0, 4, 0, 0, null, ''"
            " from sheets where rater = 1"
        )
    ann = Browser(home)
    studies, _ = ann.stores
    assert [(r.rater, r.scores, r.flagged) for r in studies.ratings("s")] == [
        ("Ann", {"g_coh": 2, "effectiveness": 1}, False),
        ("ann (2)", {}, True),
        ("Bob", {"g_coh": 0, "effectiveness": 0}, False),
    ]
    assert studies.progress("s").study.rubric == TOPKG
    study("link", "s", "--checks", 0)
    ann.send("resume", value="A" * 16)
    while "Practice" in ann.page:
        ann.send("practised")
    assert re.search(r'score-g_coh" value="2"[^>]* checked', ann.send("back"))
