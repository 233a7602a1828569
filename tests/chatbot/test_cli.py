import re
from pathlib import Path

import click
import pytest

from chatbot import Bot
from chatbot.cli import main
from models.server import ServerError
from models.transcript import read_transcripts

DOCS = Path(__file__).parents[2] / "docs"


def test_route_prints_the_route_and_its_links(segue, bot):
    lines = segue("route", "dog", "volcano").stdout.splitlines()
    assert lines[0].split(" > ") == bot.route("dog", "volcano")
    assert bot.graph.caption(bot.graph.link("volcano", "mountain")) in lines[-1]


def test_chat_answers_each_line_of_a_pipe_and_goes_on_after_a_bad_one(segue):
    typed = "\ufeffI climbed a mountain\r\n\r\n" + "x" * 2000 + "\nyes\n"
    result = segue("chat", "volcano", "--seed", "0", input=typed)
    assert len(result.stdout.splitlines()) == 2
    assert "volcano" in result.stdout.splitlines()[0]
    assert "reached volcano" in result.stderr
    assert "the limit is 1,000" in result.stderr


@pytest.mark.parametrize("is_terminal", [True, False])
def test_chat_streams_to_a_terminal_alone_and_erases_what_is_withdrawn(
    segue, bot, monkeypatch, is_terminal
):
    tries = [["Fresh air and long walks a", "re shit."], ["Walks are ", "good."], ["Music is g", 0]]

    def respond(*_):
        for piece in tries.pop(0):
            if not piece:
                raise ServerError("broke off")
            yield piece

    writer = bot.systems.writer.responding_with(respond)
    monkeypatch.setattr(bot.systems.writers, "get", lambda _: writer)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: is_terminal)
    typed = "I just got back from walking my dog\nI play the piano\n"
    result = segue("chat", "volcano", input=typed, env={"COLUMNS": "20"}, color=True)
    reply, after = result.stdout.split("\n")
    before = "Fresh air and long walks are\x1b[A\r\x1b[J" if is_terminal else ""
    assert reply.startswith(f"{before}Walks are good. ")
    assert after == ("Music is\r\x1b[J" if is_terminal else "")
    assert "broke off" in result.stderr


def test_eval_prints_the_measures_and_writes_transcripts(segue, data, tmp_path):
    out = tmp_path / "out.jsonl"
    result = segue("eval", "tgconv", "--split", "validation", "--limit", "2", "--out", str(out))
    assert re.search(r"Succ .*\n.*\n\| +2 \| 100\.0", result.stdout)
    assert [len(transcript.turns) > 2 for transcript in read_transcripts(out)] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("route", "dog", ""), "The target is empty."),
        (("chat", "slut"), "offensive"),
        (("--auth", "name"), "NAME:PASSWORD"),
        (("graph", "build", "--conceptnet", "missing.csv"), "There is no file missing.csv"),
    ],
)
def test_bad_input_ends_in_one_line(segue, arguments, cause):
    result = segue(*arguments)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_a_missing_folder_for_the_output_is_refused_before_the_work(segue, tmp_path):
    result = segue("eval", "dykgchat", "--out", tmp_path / "nowhere" / "out.json")
    assert result.exit_code == 2
    assert "nowhere' does not exist" in result.stderr


def test_an_unknown_writer_is_refused_before_anything_is_made(home):
    with pytest.raises(ValueError, match="no writer 'gpt9'"):
        Bot.load(writer="gpt9")
    assert not home.exists()


def commands(command, name):
    yield name, command
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {child}")


@pytest.mark.parametrize(("name", "command"), list(commands(main, "segue")))
def test_every_command_and_option_is_documented(name, command):
    manual = (DOCS / "usage.md").read_text("utf-8")
    options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
    assert not [word for word in (name, *options) if word not in manual]


def test_eval_scores_a_file_made_elsewhere(segue, tmp_path):
    turns = '[{"speaker": "context", "text": "my dog"}, {"speaker": "bot", "text": "A puppy?"}]'
    lines = (f'{{"target": "{target}", "turns": {turns}}}\n' for target in ("puppy", "tax"))
    (path := tmp_path / "theirs.jsonl").write_text("".join(lines))
    assert re.search(r"\| +2 \| 50\.0", segue("eval", "tgconv", "--transcripts", str(path)).stdout)


def test_corpus_prints_statistics_and_agreement_and_writes_both_labels(segue, data, tmp_path):
    printed = segue("corpus", "--limit", "12", "--out", str(out := tmp_path / "out.jsonl")).stdout
    assert re.search(r"All +\| 12 ", printed)
    assert "Their dialogues that we selected too" in printed
    assert set(re.findall(r'"label": "(\w+)"', out.read_text())) == {"positive", "negative"}


def test_corpus_and_a_study_read_the_same_dialogues_from_a_file_with_no_targets(segue, tmp_path):
    (path := tmp_path / "daily.txt").write_text("Hi __eou__ Hello __eou__ Tea ? __eou__\n" * 2)
    assert re.search(r"All +\| 2 +\| 6 ", segue("corpus", path).stdout)
    made = segue("study", "create", "s", path).stdout
    assert "of 2 dialogues" in made
    assert "With no target, so that raters cannot judge the steering: 2." in made
    assert (
        "no target to steer to" in segue("study", "create", "t", path, "--system", "blurt").stderr
    )
