import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from chatbot import Bot
from chatbot.cli import main
from kg.hub import is_downloaded
from models.writer.runtime.adapter import LARGE

SHARED = Path(__file__).parents[2] / "shared" / "data"

for name in ("URL", "MODEL", "KEY", "TIMEOUT"):  # No test calls the server of whoever runs it.
    os.environ.pop(f"SEGUE_SERVER_{name}", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bot(tmp_path_factory):
    """The real bot, with the shipped graph and weights."""
    return Bot.load(home=tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def graph(bot):
    return bot.graph


@pytest.fixture(scope="session")
def large():
    """For a test of the real 1.7B model, which at 3.4 GB no test may download."""
    names = ("config.json", "tokenizer.json", "model.safetensors")
    if not all(is_downloaded(LARGE.repo, name) for name in names):
        pytest.skip(f"needs {LARGE.repo} in the Hugging Face cache")
    return LARGE


@pytest.fixture
def space(bot):
    """An empty workspace of the real bot."""
    space = bot.workspace("demo")
    yield space
    space.reset()


@pytest.fixture
def segue(bot, monkeypatch):
    """Runs the command line in this process."""
    monkeypatch.setattr(Bot, "load", lambda **_: bot)
    return lambda *words, **options: CliRunner().invoke(main, list(map(str, words)), **options)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the conversations of whoever runs it."""
    monkeypatch.setenv("SEGUE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def data(monkeypatch):
    if not SHARED.is_dir() and not os.environ.get("CI"):  # In CI their absence is a failure.
        pytest.skip("needs the public data sets in ../shared/data")
    monkeypatch.setenv("SEGUE_DATA", str(SHARED))
    return SHARED
