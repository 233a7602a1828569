"""Downloads that go wrong, from a server that the test runs on loopback."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kg import encoder
from kg.hub import REVISIONS, SetupError
from models.corpora import downloads
from models.writer.runtime.adapter import BASES, GPT2, LARGE

BODY = b"x" * 5000
FETCH = f"from kg.hub import *; path = model_file('{GPT2.repo}', 'file')\n"


class Flaky(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.mode == "unreachable":
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(BODY)))
        self.send_header("ETag", '"abc"')
        self.send_header("X-Repo-Commit", REVISIONS[GPT2.repo])
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write({"whole": BODY, "cut": BODY[:100], "unreachable": b""}[self.server.mode])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        server.mode, server.requests = "whole", []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def python(code, **variables):
    """Retries come without their pauses."""
    command = [sys.executable, "-c", f"import time; time.sleep = lambda _: None\n{code}"]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("mode", ["cut", "unreachable"])
def test_a_failed_model_download_names_the_remedy_and_the_next_try_works(server, tmp_path, mode):
    code = FETCH + "print(path.stat().st_size)"
    hub = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    server.mode = mode
    assert "check the connection to huggingface.co" in python(code, **hub).stderr.splitlines()[-1]
    server.mode = "whole"
    assert python(code, **hub).stdout == f"{len(BODY)}\n"


def test_a_model_comes_from_its_pinned_commit_wherever_main_has_gone(server, tmp_path):
    repo = tmp_path / f"models--{GPT2.repo.replace('/', '--')}"
    for name, text in {"refs/main": "f" * 40, f"snapshots/{'f' * 40}/file": "newer"}.items():
        (repo / name).parent.mkdir(parents=True)
        (repo / name).write_text(text)
    code = FETCH + f"print(path.parent.name, is_downloaded('{GPT2.repo}', 'file'))"
    hub = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    pinned = REVISIONS[GPT2.repo]
    assert python(code, **hub).stdout.split() == [pinned, "True"]
    assert f"/{GPT2.repo}/resolve/{pinned}/file" in server.requests
    server.requests.clear()
    assert python(code, **hub).stdout.split() == [pinned, "True"]
    assert server.requests == []


def test_every_model_is_pinned_to_the_commit_that_the_credits_name():
    from models.training import minilm

    used = {encoder.REPO, minilm.REPO, *(base.repo for base in (*BASES.values(), LARGE))}
    assert REVISIONS.keys() == used
    rows = (Path(__file__).parents[1] / "docs" / "credits.md").read_text("utf-8").splitlines()
    for repo, commit in REVISIONS.items():
        assert re.fullmatch("[0-9a-f]{40}", commit)
        assert any(repo in row and commit[:7] in row for row in rows), repo


def test_once_set_up_the_bot_asks_the_hub_for_nothing(bot, server):
    code = "from chatbot import Bot; print(Bot.load().start('cat').say('my dog').keyword)"
    assert python(code, HF_ENDPOINT=server.url).stdout.strip() in bot.graph
    assert server.requests == []


def test_a_damaged_model_file_is_named(tmp_path, monkeypatch):
    (path := tmp_path / "tokenizer.json").write_text('{"cut')
    monkeypatch.setattr(encoder, "model_file", lambda *_: path)
    with pytest.raises(SetupError, match=r"tokenizer\.json is damaged: delete it"):
        encoder.Encoder()


def test_data_is_kept_only_whole_and_checked_at_each_use(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SEGUE_DATA", str(tmp_path))
    entry = f"{downloads.CONCEPTNET_5} {hashlib.sha256(BODY).hexdigest()} {server.url}/dump"
    (registry := tmp_path / "registry.txt").write_text(entry)
    monkeypatch.setattr(downloads, "REGISTRY", registry)
    server.mode = "cut"
    with pytest.raises(SetupError, match="Could not download"):
        downloads.conceptnet_file("5.7")
    server.mode = "whole"
    path = downloads.conceptnet_file("5.7")
    assert path.read_bytes() == BODY
    path.write_bytes(b"altered")
    with pytest.raises(SetupError, match="not the published file"):
        downloads.conceptnet_file("5.7")
