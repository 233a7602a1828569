"""Better replies, with a stand-in for the model, whose load goes on only when the test says so."""

import copy
import errno
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from gradio_client import Client
from playwright.sync_api import expect

from chatbot.ui.page import build_page, launch
from chatbot.ui.results import results_link
from chatbot.ui.visit import Visit
from chatbot.upgrade import UNFORESEEN, Upgrade
from kg import hub
from kg.progress import Bar
from models.writer.runtime.adapter import LARGE
from tests.chatbot.ui.steps import aim, click, say

BETTER = "Words of the larger model."
PATIENCE = 60  # Seconds after which a test that hangs fails.


class Loading:
    """Each step is a bar's (done, total, unit), an error to raise, or None to finish."""

    def __init__(self, writer):
        self.steps, self.began = queue.Queue(), threading.Event()
        self.writer = copy.copy(writer)
        self.writer.write = lambda *_: BETTER

    def __call__(self):
        self.began.set()
        while step := self.steps.get(timeout=PATIENCE):
            if isinstance(step, Exception):
                raise step
            done, total, unit = step
            with Bar(total=total, unit=unit) as bar:
                bar.update(done)
        return self.writer


@pytest.fixture
def loading(bot, tmp_path, monkeypatch):
    writers, loading = bot.systems.writers, Loading(bot.systems.writer)
    monkeypatch.setattr(writers, "_loaded", {"gpt2": bot.systems.writer})
    monkeypatch.setattr(writers, "_load", lambda _: loading())
    monkeypatch.setattr(bot, "upgrade", Upgrade(bot.systems, tmp_path))
    yield loading
    if bot.upgrade.loader:
        end(bot.upgrade, loading)


def end(upgrade, loading, step=None):
    loading.steps.put(step)
    upgrade.loader.join(PATIENCE)
    return upgrade.status


@pytest.fixture
def serve(bot, loading):
    pages = []

    def serve(operator=None, logins=None):
        pages.append(build_page(bot, operator, secret="link"))
        return launch(pages[-1], logins=logins)

    yield serve
    for page in pages:
        page.close(verbose=False)


def press(url, headers=(), login=None, **sent):
    """The stage after a request to turn the switch on, made as offer.js makes it."""
    with httpx.Client(base_url=url) as client:
        if login:
            client.post("login", data=login)
        parts = client.get("config").json()["components"]
        (id,) = (part["id"] for part in parts if part["props"].get("elem_id") == "offer")
        call = {"component_id": id, "fn_name": "switch", "session_hash": "tab"}
        return client.post(
            "gradio_api/component_server",
            json=call | {"data": {"action": "on", **sent}},
            headers={"origin": url.rstrip("/"), **dict(headers)},
        ).json()["stage"]


def last_reply(visit):
    visit.say("my dog")
    return visit.chat.turns()[-1].reply


def test_no_visitor_starts_the_load_by_naming_the_writer_or_opening_an_old_chat(bot, loading):
    assert last_reply(Visit(bot, None, "tea", None, "smollm")) != BETTER
    visit = Visit(bot, None, "tea")
    old = bot.start("tea", owner=visit.owner, writer="smollm")
    visit = Visit(bot, visit.saved | {"chat": old.id}, None)
    assert (visit.chat.id, visit.writer) == (old.id, "gpt2")
    assert last_reply(visit) != BETTER
    assert not loading.began.is_set()


def test_a_chat_in_python_waits_for_the_load_and_holds_up_no_other(bot, loading):
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(bot.start("tea", writer="smollm").say, "my dog")
        assert loading.began.wait(PATIENCE)
        assert bot.start("tea").say("my dog").reply != BETTER
        assert not waiting.done()
        loading.steps.put(None)
    assert waiting.result().reply == BETTER


def test_the_choice_outlasts_a_restart_until_it_is_turned_off(bot, loading, serve, tmp_path):
    bot.upgrade.turn_on()
    end(bot.upgrade, loading)
    bot.systems.writers.unload("smollm")
    bot.upgrade = Upgrade(bot.systems, tmp_path)
    client = Client(serve(), verbose=False, analytics_enabled=False)
    assert client.predict("my dog", "tea", api_name="/chat")["reply"] != BETTER
    end(bot.upgrade, loading)
    assert client.predict("my dog", "tea", api_name="/chat")["reply"] == BETTER
    bot.upgrade.turn_off()
    assert "smollm" not in bot.systems.writers._loaded
    (later := Upgrade(bot.systems, tmp_path)).resume()
    assert later.status.stage == "off"


@pytest.mark.parametrize("step", [(1, 9, "B"), None])
def test_a_cancelled_load_stops_and_leaves_nothing_in_memory(bot, loading, step):
    bot.upgrade.turn_on()
    loader = bot.upgrade.loader
    bot.upgrade.turn_off()
    loading.steps.put(step)
    loader.join(PATIENCE / 2)
    assert not loader.is_alive()
    assert bot.upgrade.status.stage == "off"
    assert "smollm" not in bot.systems.writers._loaded


def test_an_unforeseen_error_ends_the_load(bot, loading):
    bot.upgrade.turn_on()
    assert end(bot.upgrade, loading, MemoryError()).remedy == UNFORESEEN


def test_a_choice_that_cannot_be_remembered_says_so(bot, loading, tmp_path):
    (upgrade := Upgrade(bot.systems, tmp_path / "missing")).turn_on()
    assert "Could not change" in upgrade.status.remedy


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), ConnectionError()])
def test_a_failed_download_asks_for_the_room_that_its_model_needs(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(hub, "hf_hub_download", fail)
    with pytest.raises(hub.SetupError, match="6 GB"):
        hub.model_file(LARGE.repo, "absent")


def test_behind_a_proxy_only_the_operators_link_turns_it_on(bot, serve):
    url = serve()
    for headers in (
        {"x-forwarded-for": "203.0.113.7"},
        {"forwarded": "for=203.0.113.7"},
        {"host": "segue.example"},
        {"origin": "https://segue.example"},
        {"origin": ""},
    ):
        assert press(url, headers, secret="guess", ticket="guess") == "hidden"
    assert bot.upgrade.status.stage == "off"
    assert press(url, {"x-forwarded-for": "203.0.113.7"}, secret="link") == "loading"


def test_a_site_with_a_log_in_or_on_every_address_is_hosted(bot, serve):
    url = serve(logins=[("ann", "word")])
    assert press(url, login={"username": "ann", "password": "word"}) == "hidden"
    url = launch(page := build_page(bot))
    try:
        page.server_name = "0.0.0.0"  # As if told to, since no test listens beyond loopback.
        assert press(url) == "hidden"
    finally:
        page.close(verbose=False)


def test_there_is_no_switch_where_the_operator_named_a_writer(bot, serve, monkeypatch):
    monkeypatch.setattr(bot.systems.writers, "default", "smollm")
    assert press(serve(), secret="link") == "hidden"
    assert list(bot.upgrade.offered) == ["gpt2", "smollm"]


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 390, "height": 720}) as context:
        yield context.new_page()


def test_one_key_gets_better_replies_on_a_phone_while_the_chat_goes_on(page, serve, loading):
    page.goto(serve())
    strip, bar, reply = (page.locator(x) for x in (".better", ".better progress", ".line.bot"))
    expect(strip).to_contain_text("3.4 GB download")
    expect(page.locator("#target input")).not_to_have_value("")
    aim(page, "volcano")
    page.get_by_role("button", name="Get better replies").press("Enter")
    loading.steps.put((1.7e9, 3.4e9, "B"))
    expect(strip).to_contain_text("Downloading: 1.7 of 3.4 GB")
    expect(bar).to_have_attribute("value", "0.5")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    say(page, "I play the piano")
    expect(reply.last).not_to_contain_text(BETTER)
    for part in (".better", "#target input", ".line.bot", ".composer", ".drawing"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

    loading.steps.put(hub.SetupError("Check the connection."))
    expect(strip).to_contain_text("Check the connection.")
    click(page, "Try again")
    loading.steps.put((6, 24, "it"))
    expect(strip).to_contain_text("Converting: 25%")
    page.reload()
    expect(bar).to_have_attribute("value", "0.25")
    page.get_by_role("button", name="System and writer").click()
    loading.steps.put(None)
    expect(page.locator("#writer input")).to_have_value("smollm: better, slower")
    say(page, "yes")
    expect(reply.last).to_contain_text(BETTER)

    page.reload()
    page.get_by_role("button", name="System and writer").click()
    expect(page.locator("#writer input")).to_have_value("smollm: better, slower")
    click(page, "Turn off")
    expect(page.locator("#writer input")).to_have_value("gpt2: fast")
    say(page, "I like tea")
    expect(reply.last).not_to_contain_text(BETTER)


@pytest.mark.parametrize("way", ["link", "log-in"])
def test_a_hosted_page_shows_the_offer_to_the_operator_alone(page, serve, loading, way):
    url = serve(operator=("op", "pass"))
    with page.expect_response(lambda response: "component_server" in response.url):
        page.goto(url)
    page.get_by_role("button", name="System and writer").click()
    page.locator("#writer input").click()
    expect(page.get_by_role("option")).to_contain_text(["gpt2"])
    expect(page.get_by_role("option", name="smollm")).to_have_count(0)
    expect(page.locator(".better")).to_be_hidden()
    if way == "link":
        page.goto(results_link(url, "link"))
    else:
        page.get_by_role("tab", name="Results").click()
        page.get_by_label("Operator's name").fill("op")
        page.get_by_label("Operator's password").fill("pass")
        click(page, "Show results")
    expect(page.locator(".results .who")).to_be_visible()
    page.get_by_role("tab", name="Chat").click()
    click(page, "Get better replies")
    assert loading.began.wait(PATIENCE)
