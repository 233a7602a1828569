"""The ranges, the pins, and what works without the `train`, `eval` and `race` extras."""

import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from chatbot import cli

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
MODULES = {
    extra: {
        Requirement(line).name.removesuffix("-python").replace("-", "_") for line in EXTRAS[extra]
    }
    for extra in ("train", "eval", "race")
}
OPTIONAL = sorted(set(chain(*MODULES.values())))
VISIT = """
import sys

import httpx
import models.writer.runtime.torch_decoder  # What a GPU chats with.
from chatbot import Bot
from chatbot.cli import main
from chatbot.storage.sheets import RATED, Answer, SheetStore
from chatbot.ui.page import build_page, launch

bot = Bot.load()
url = launch(build_page(bot, secret="secret"), "127.0.0.1", None, None)
httpx.get(url, timeout=60, trust_env=False).raise_for_status()

space = bot.workspace("demo")
space.add("dog", "RelatedTo", "picnic")
assert space.adapt().steps
assert bot.start("pizza", workspace=space).say("we took the dog to the vet").keyword

sheets = SheetStore(bot.database)
rater = sheets.rater(sheets.enrol("Ann"))
number = sheets.deal(rater, bot.studies.progress("starter").study, "")
sheets.answer(rater, "starter", number, Answer(RATED, {"g_coh": 2, "effectiveness": 1}))
main(["study", "report", "--chart", sys.argv[1]])
"""


def without_extras(code, *words):
    """Run the code in a Python to which the extras' packages seem not to be installed."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL!r}))\n"
    command = [sys.executable, "-c", hide + code, *words]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    assert "llama-cpp-python" not in pins  # It takes minutes to compile.
    pinned = (lines for extra, lines in EXTRAS.items() if extra != "race")
    for wanted in map(Requirement, chain(PROJECT["dependencies"], *pinned)):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, wanted


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train writer", "train"),
        ("graph build", "train"),
        ("eval otters", "eval"),
        ("bench", "eval"),
        ("bench --large", "race"),
    ],
)
def test_a_command_without_its_extra_names_it_in_one_line(command, extra):
    result = without_extras("from chatbot.cli import main; main()", *command.split())
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        f'Error: This command needs the {extra} extra: run pip install "segue-chat[{extra}]"'
    ]


def test_each_optional_package_is_traced_to_an_extra_that_installs_it():
    assert sorted(cli.EXTRAS) == OPTIONAL
    for package, extra in cli.EXTRAS.items():
        assert package in MODULES[extra]


@pytest.mark.usefixtures("bot")  # Which downloads the models.
def test_serving_chatting_editing_adapting_and_rating_need_no_extra(tmp_path):
    result = without_extras(VISIT, tmp_path / "chart.png")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "chart.png").exists()
