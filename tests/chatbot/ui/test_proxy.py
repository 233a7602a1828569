"""The page behind a real nginx, configured by docs/proxy.md."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment

import httpx
import pytest
from gradio_client import Client
from playwright.sync_api import expect

from chatbot.edit_files import MAX_BROWSER_BYTES
from chatbot.storage.crowds import CrowdStore
from chatbot.storage.database import DatabaseFile
from chatbot.studies.design import Item, Study
from chatbot.studies.rubric import SSA
from chatbot.ui.page import build_page, launch
from chatbot.ui.results import results_link
from models.transcript import NO_TARGET, Line, Transcript
from tests.chatbot.ui.conftest import CHROMIUM
from tests.chatbot.ui.steps import aim, choose, click, drawing, drawn, say, settle
from tests.chatbot.ui.test_offer import press
from tests.chatbot.ui.test_publishing import publish
from tests.chatbot.ui.test_streaming import MESSAGE, replies, send, slow, words  # noqa: F401

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
PAGE = (Path(__file__).parents[3] / "docs" / "proxy.md").read_text()
ROOT, SUB_PATH, LOG_IN = re.findall(r"```nginx\n(.*?)```", PAGE, re.S)
HOST_LINE = re.search(r"`(proxy_set_header Host .*?)`", PAGE)[1]
PUBLIC = "segue.test"  # Chromium finds it on loopback, but trusts it no more than any other site.
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server { listen 127.0.0.1:%(port)s %(tls)s; %(block)s }
    server {
        listen 127.0.0.1:4180;
        location = /check { if ($cookie_pass != yes) { return 401; } return 200; }
        location = /signin { add_header Set-Cookie "pass=yes; SameSite=Lax"; return 200 Welcome; }
    }
}
"""
TLS = "ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem"
CERTIFY = (
    f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={PUBLIC} -keyout key.pem -out cert.pem"
)

pytestmark = pytest.mark.skipif(not NGINX and not os.environ.get("CI"), reason="needs nginx")


@contextmanager
def served(bot, logins=None):
    page = build_page(bot, secret="link")
    try:
        yield launch(page, logins=logins)
    finally:
        page.close(verbose=False)


@pytest.fixture(scope="module")
def url(bot):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(bot.systems.writers.offered, "server", "a stand-in")
        with served(bot) as url:
            yield url


@pytest.fixture
def nginx(tmp_path):
    """Starts it with a block in front of a page, and gives the address of the page there."""

    def nginx(block, url, scheme="http"):
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            port, other = a.getsockname()[1], b.getsockname()[1]
        text = CONFIGURATION % {"port": port, "block": block, "tls": TLS * (scheme == "https")}
        ports = {"7860": urlsplit(url).port, "4180": other}
        text = re.sub(r":(7860|4180)\b", lambda found: f":{ports[found[1]]}", text)
        (tmp_path / "nginx.conf").write_text(text)
        if scheme == "https":
            subprocess.run(CERTIFY.split(), cwd=tmp_path, check=True, capture_output=True)
        command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        stack.callback((process := stack.enter_context(subprocess.Popen(command))).kill)
        while not (tmp_path / "nginx.pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        return f"{scheme}://127.0.0.1:{port}{re.search(r'location (/[a-z/]*)', block)[1]}"

    with ExitStack() as stack:
        yield nginx


@pytest.fixture
def page(browser):
    rules = [f"--host-resolver-rules=MAP {PUBLIC} 127.0.0.1"]
    remote = browser.browser_type.launch(executable_path=CHROMIUM, args=rules)
    yield remote.new_page(ignore_https_errors=True)
    remote.close()


@pytest.mark.parametrize("block", [ROOT, SUB_PATH, LOG_IN], ids=["root", "sub-path", "log-in"])
def test_the_whole_page_works_behind_each_documented_block(nginx, url, page, slow, block):  # noqa: F811
    address = nginx(block, url)
    public, asked, failed = address.replace("127.0.0.1", PUBLIC), [], []
    if block == LOG_IN:
        assert httpx.get(f"{address}segue/drawing.js").text == "Welcome"
        page.goto(f"{public}signin")
    page.on("request", lambda request: asked.append(request.url))
    page.on("response", lambda response: response.status >= 400 and failed.append(response.url))
    page.goto(public)
    expect(page.locator("#target input")).not_to_have_value("")
    choose(page, "writer", "server")
    aim(page, "volcano")
    send(page, MESSAGE)
    slow.feed("Fresh air d")
    expect(words(page)).to_have_text("Fresh air")
    assert drawn(page)["volcano"] == "target"
    slow.feed("oes wonders.", None)
    expect(replies(page)).to_contain_text("Fresh air does wonders.")
    settle(page)
    expect(page.locator(".better")).to_be_hidden()

    with page.expect_download() as download:
        click(page, "Download")
    assert MESSAGE in download.value.path().read_text()
    click(page, "Edit the graph")
    large = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"a" * (MAX_BROWSER_BYTES + 1)}
    page.locator(".editor [type=file]").set_input_files(large)
    expect(page.get_by_text("2 MB").first).to_be_visible()  # Segue's refusal, not nginx's.
    settle(page)
    link = publish(page, "Guide", "cake")
    assert link.startswith(f"{public}bot#")

    page.get_by_role("button", name="Use via API").click()
    expect(page.get_by_text(f'Client("{public.rstrip("/")}').first).to_be_visible()
    assert "segue.invalid" not in page.locator("body").inner_text()
    client = Client(address, headers={"Cookie": "pass=yes"}, verbose=False, analytics_enabled=False)
    assert client.predict("my dog", "cat", api_name="/chat")["route"][-1] == "cat"

    page.goto(link.replace("#", "/#"))
    expect(page.locator(".log")).to_have_text("Hello from Guide")
    say(page, "I play the piano")
    assert page.url == link

    page.goto(results_link(public, "link"))
    expect(page.locator(".results .who")).to_be_visible()
    assert page.url == public
    assert not [x for x in asked if x.startswith("http") and not x.startswith(public)]
    # Gradio's API page asks after these two, which are turned off with or without a proxy.
    assert not set(failed) - {f"{public}monitoring/summary", f"{public}gradio_api/mcp/schema"}


def test_a_crowds_link_works_under_a_sub_path(nginx, bot, url, page, tmp_path, monkeypatch):
    # Other tests share the bot, and must not find this study.
    monkeypatch.setattr(bot.database, "_db", DatabaseFile(tmp_path / "own.db")._db)
    dialogue = Transcript(NO_TARGET, (Line("user", "Hi"), Line("bot", "Hello")), "x")
    bot.studies.create(Study("proxied", rubric=SSA), [Item("", dialogue)])
    address = CrowdStore(bot.database).link("proxied", checks=0, code="C0DE").address
    public = nginx(SUB_PATH, url).replace("127.0.0.1", PUBLIC)
    page.goto(results_link(f"{public}?PROLIFIC_PID=own", "link"))
    expect(page.get_by_label("The link for participants")).to_have_value(public + address)
    page.goto(f"{public}?PROLIFIC_PID=5f3a{address}")
    click(page, "Start")
    page.get_by_label("0: no").first.check()
    expect(page.locator(".work")).not_to_contain_text("Target")
    click(page, "Save and go on")
    expect(page.locator(".completion")).to_have_text("C0DE")


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_segues_own_log_in_works_under_a_sub_path(nginx, bot, page, scheme):
    with served(bot, [("ann", "word")]) as url:
        block = SUB_PATH if scheme == "https" else SUB_PATH.replace("}", HOST_LINE + "}")
        page.goto(public := nginx(block, url, scheme).replace("127.0.0.1", PUBLIC))
        page.locator("input[type=text]").fill("ann")
        page.locator("input[type=password]").fill("word")
        page.keyboard.press("Enter")
        expect(page.locator("#target input")).not_to_have_value("")
        say(page, "I play the piano")
        expect(drawing(page)).to_be_visible()
        page.goto(f"{public}logout")
        expect(page.locator("input[type=password]")).to_be_visible()
        assert page.url == public


@pytest.mark.parametrize("more", ["", 'proxy_http_version 1.1; proxy_set_header Connection "";'])
def test_no_headers_let_a_visitor_pass_as_local(nginx, url, more):
    address = nginx(ROOT.replace("}", more + "}"), url)
    forged = {"origin": url.rstrip("/"), "host": urlsplit(url).netloc, "connection": "keep-alive"}
    assert press(url, forged, action="look") == "off"
    assert press(address, forged, action="look") == "hidden"
    assert press(address, forged, action="look", secret="link") == "off"


def test_no_header_puts_an_address_into_the_page_or_into_others_examples(bot):
    headers = dict.fromkeys(("host", "x-forwarded-host", "x-gradio-server"), "other.example")
    headers["x-forwarded-proto"] = "https"
    with served(bot) as url:
        httpx.post(f"{url}gradio_api/call/v2/chat", json={"message": ""}, headers=headers)
        answers = [httpx.get(url + path, headers=headers) for path in ("", "config")]
        for answer in (*answers, httpx.get(f"{url}gradio_api/info")):
            assert answer.is_success
            assert not re.search(r"other\.example|segue\.invalid", answer.text)
        assert url.rstrip("/") in answer.text


def test_an_outgoing_proxy_is_not_asked_for_segues_own_page(bot, monkeypatch):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{dead.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "intranet.example")
        with served(bot) as url:
            assert httpx.get(url).is_success
    assert proxy_bypass_environment("intranet.example")
    assert not proxy_bypass_environment("models.example")


def test_a_socks_proxy_without_its_package_ends_in_one_sentence():
    start = "import sys; sys.modules['socksio'] = None; from chatbot.cli import main; main()"
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        env = os.environ | {"http_proxy": f"socks5://127.0.0.1:{dead.getsockname()[1]}"}
        ended = subprocess.run(
            [sys.executable, "-c", start], env=env, capture_output=True, text=True, timeout=300
        )
    assert "run pip install socksio" in ended.stderr
    assert "Traceback" not in ended.stderr
