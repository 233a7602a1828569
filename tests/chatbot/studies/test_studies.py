import pytest

from chatbot.storage.database import DatabaseFile
from chatbot.storage.sheets import RATED, Answer, SheetStore
from chatbot.storage.studies import OwnScore, StudyStore
from chatbot.studies.design import (
    POOL,
    STARTER_FILE,
    Item,
    difficulty,
    read_dialogues,
    read_systems,
)
from chatbot.studies.own import score_own
from chatbot.studies.statistics import report
from models.transcript import Line, Transcript


@pytest.fixture
def theirs(tmp_path):
    turns = (Line("context", "I climbed a mountain"), Line("bot", "any lava ?"))
    lines = (Transcript(target, turns).to_json() + "\n" for target in ("snow", "caldera"))
    (tmp_path / "theirs.jsonl").write_text("".join(lines))
    return tmp_path / "theirs.jsonl"


def test_systems_are_simulated_on_a_files_own_openers_and_targets(segue, home, theirs):
    made = segue(
        "study", "create", "s", theirs, "--system", "blurt", "--side-by-side", "--ratings", 1
    )
    assert "2 pairs, each to be rated 1" in made.stdout
    sheets = SheetStore(file := DatabaseFile(home / "segue.db"))
    rater, study = sheets.rater(sheets.enrol("Ann")), StudyStore(file).progress("s").study
    while number := sheets.deal(rater, study, ""):
        sheets.answer(rater, "s", number, Answer(RATED, better="neither"))
    exported = segue("study", "export", "s").stdout
    assert "blurt,1,Ann,,,easy,theirs,tie" in exported
    assert "blurt,2,Ann,,,hard,theirs,tie" in exported
    (path := theirs.with_suffix(".csv")).write_text(exported)
    assert segue("study", "report", "--ratings", path).stdout == segue("study", "report").stdout
    assert len(segue("study", "export", "--format", "jsonl").stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("target", "level"),
    [("dog", "easy"), ("The Dogs", "easy"), ("caldera", "hard"), ("zorblax", "hard")],
)
def test_a_target_is_hard_if_it_is_rare_or_outside_the_graph(target, level):
    assert difficulty(target) == level


def test_a_study_that_cannot_be_made_or_found_is_explained(segue, theirs):
    assert segue("study", "create", "s", theirs).exit_code == 0
    for words, cause in [
        (("create", "s", theirs), "is taken"),
        (("create", "t"), "Give transcript files"),
        (("create", "t", theirs, "--side-by-side"), "No two systems"),
        (("create", "<b>", theirs), "A study's name"),
        (("report", "t"), "The studies are: s."),
    ]:
        assert cause in segue("study", *words).stderr


@pytest.mark.parametrize(
    ("files", "systems"),
    [
        ({"old.json": "topkg", "new.json": "TopKG "}, ["topkg (old.json)", "TopKG (new.json)"]),
        ({"a/x/out.json": None, "b/x/out.json": None}, ["a/x/out.json", "b/x/out.json"]),
        ({"ours.json": None, "b.json": "ours"}, ["ours.json", "ours (b.json)"]),
        ({"a/out.json": "x", "b/out.json": "y"}, ["x", "y"]),
        ({"a/out.json": "x", "a/../a/out.json": "x"}, ["x"]),
    ],
)
def test_two_files_never_make_one_system(tmp_path, files, systems):
    for name, system in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(Transcript("tea", (Line("bot", "tea?"),), system).to_json())
    transcripts, _ = read_systems([tmp_path / name for name in files], None)
    assert [transcript.system for transcript in transcripts] == systems


def test_the_limit_is_of_each_system_in_a_file(tmp_path):
    lines = (Transcript(x, (Line("bot", "tea?"),), name) for name in "abA" for x in ("tea", "cup"))
    (path := tmp_path / "both.jsonl").write_text("\n".join(x.to_json() for x in lines))
    assert [x.system for x in read_systems([path], 3)[0]] == [*"aabba"]
    assert [x.system for x in read_systems([path], 1)[0]] == [*"ab"]


def test_a_system_is_simulated_under_the_files_protocol_or_the_command_says_so(
    segue, tmp_path, monkeypatch
):
    def simulate(bot, scenes, protocol, system, seed):
        between = [Line("user", "Oh.")] * (protocol == "visitor")
        return [Transcript(x.target, (said, *between, said), system) for x in scenes]

    monkeypatch.setattr("chatbot.evaluation.simulation.simulate", simulate)
    said, path = Line("bot", "Tea?"), tmp_path / "alone.jsonl"
    lines = (Transcript(x, (said, said)).to_json() for x in ("tea", "tea", "cup", "pot"))
    path.write_text("\n".join(lines))
    words = (path, "--system", "blurt")
    assert segue("study", "create", "s", *words).stdout.endswith("rated 3 times.\n")
    printed = segue("study", "create", "t", *words, "--protocol", "visitor").stdout
    assert "of alone are self-play, and those of blurt have a visitor" in printed
    assert (
        "of 2 dialogues" in segue("study", "create", "u", "--scenes", *words, "--limit", 2).stdout
    )


def test_two_runs_of_one_system_can_be_compared_and_the_command_says_how(segue, theirs):
    named = theirs.read_text().replace('{"target"', '{"system": "topkg", "target"')
    for file in (files := [theirs.with_name("old.jsonl"), theirs.with_name("new.jsonl")]):
        file.write_text(named)
    printed = segue("study", "create", "s", *files, "--side-by-side").stdout
    assert "of 2 pairs" in printed
    assert "kept apart as: topkg (new.jsonl), topkg (old.jsonl)" in printed


def test_a_closed_pool_refuses_a_chat_and_keeps_its_scores(tmp_path):
    studies = StudyStore(file := DatabaseFile(tmp_path / "segue.db"))
    with file.transaction(write=True) as db:
        db.execute("insert into conversations (id) values ('early'), ('late')")
    item = Item("easy", Transcript("tea", (Line("bot", "tea?"),), "x"))
    studies.score_own("early", 0, OwnScore(2, 2, given=True), item)
    studies.close("pool")
    with pytest.raises(ValueError, match="pool is closed"):
        studies.score_own("late", 0, OwnScore(1, 0, given=True), item)
    assert studies.own_score("late", 0) == OwnScore(1, 0, given=False)
    for score in (OwnScore(0, 0, given=True), OwnScore(0, 1, given=False)):
        studies.score_own("early", 0, score, item)
        assert studies.own_score("early", 0) == score


def test_the_starter_study_is_several_systems_on_the_same_openers():
    dialogues = read_dialogues(STARTER_FILE)
    systems, scenes = {d.system for d in dialogues}, {(d.turns[0], d.target) for d in dialogues}
    assert {"topkg", "route"} < systems
    assert len(dialogues) == len(systems) * len(scenes)


def test_a_chat_joins_the_pool_only_by_choice_and_leaves_with_its_owners_word(bot):
    chat = bot.start("tea", system="blurt", owner="ann")
    with pytest.raises(ValueError, match="once it has reached"):
        score_own(bot.studies, chat, OwnScore(2, 2, given=True))
    chat.say("my secret is that I hum")
    chat.say("this comes after the end")
    sheets = SheetStore(bot.database)
    rater = sheets.rater(sheets.enrol("Bob"))
    score_own(bot.studies, chat, OwnScore(1, 0, given=False))
    assert chat.own_score == OwnScore(1, 0, given=False)
    assert sheets.deal(rater, POOL, "bob") is None

    for _ in range(2):
        score_own(bot.studies, chat, OwnScore(2, 0, given=True))
    assert sheets.deal(rater, POOL, "ann") is None
    (shown,) = sheets.show(rater, "pool", sheets.deal(rater, POOL, "bob")).dialogues
    assert [line.text for line in shown.turns] == ["my secret is that i hum", "do you like tea?"]
    sheets.answer(rater, "pool", 1, Answer(RATED, {"g_coh": 0, "effectiveness": 0}))
    found = report(bot.studies.ratings("pool"), bot.studies.own_scores("pool"))
    assert [scores.means["g_coh"].mean for scores in (*found.systems, *found.own_scores)] == [0, 2]
    bot.store.delete("ann")
    assert bot.studies.progress("pool").total == 0
    assert not bot.studies.ratings("pool")
