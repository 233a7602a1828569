"""The page is served in this process, with a writer that stops when and where a test says."""

import threading
from contextlib import ExitStack, closing
from queue import Queue

import httpx
import pytest
from playwright.sync_api import expect

from chatbot.storage.bots import GONE
from chatbot.ui import chat_tab, drafts
from chatbot.ui.endpoint import TURNS
from chatbot.ui.page import build_page, launch
from models.server import ServerError
from tests.chatbot.ui.steps import aim, choose, click, drawing, drawn, say, settle
from tests.chatbot.ui.test_editor import teach

MESSAGE = "I just got back from walking my dog."
PATIENCE = 60


class Slow:
    """Answers with the pieces that it is fed, up to a None. A word shows once the next begins."""

    def __init__(self):
        self.pieces, self.begun, self.ended = Queue(), *map(threading.Semaphore, (0, 0))

    def feed(self, *pieces):
        for piece in pieces:
            self.pieces.put(piece)

    def __call__(self, *_):
        self.begun.release()
        try:
            while piece := self.pieces.get(timeout=PATIENCE):
                if isinstance(piece, Exception):
                    raise piece
                yield piece
        finally:
            self.ended.release()


@pytest.fixture(scope="module")
def url(bot):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(bot.systems.writers.offered, "server", "a stand-in")
        yield launch(blocks := build_page(bot))
        blocks.close(verbose=False)


@pytest.fixture
def slow(bot, monkeypatch):
    slow, writers, gpt2 = Slow(), bot.systems.writers, bot.systems.writer
    loaded = {"gpt2": gpt2, "server": gpt2.responding_with(slow)}
    monkeypatch.setattr(writers, "get", lambda name: loaded[writers.resolve(name)])
    yield slow
    slow.feed(*[None] * 4 * TURNS)


@pytest.fixture
def page(browser, url, slow):
    with browser.new_context() as context:
        (page := context.new_page()).goto(url)
        expect(page.locator("#target input")).not_to_have_value("")
        choose(page, "writer", "server")
        aim(page, "volcano")
        yield page


def send(page, message):
    page.get_by_placeholder("Say something").fill(message)
    page.keyboard.press("Enter")


def words(page):
    return page.locator(".draft .words")


def replies(page):
    return page.locator(".line.bot p")


def test_the_plan_comes_first_and_is_drawn_once_and_the_reply_is_announced_once(page, slow):
    send(page, MESSAGE)
    assert "volcano" in drawn(page)
    canvas = drawing(page)
    canvas.evaluate("() => { window.isFirst = true; }")
    slow.feed("Fresh air d")
    expect(words(page)).to_have_text("Fresh air")
    slow.feed("oes wonders f")
    expect(words(page)).to_have_text("Fresh air does wonders")
    assert "Fresh" not in page.get_by_role("log").aria_snapshot()
    slow.feed("or everyone.", None)
    expect(replies(page)).to_contain_text("Fresh air does wonders for everyone.")
    settle(page)
    assert page.get_by_role("log").aria_snapshot().count("Fresh") == 1
    expect(words(page)).to_have_count(0)
    assert canvas.evaluate("() => window.isFirst")


def test_messages_typed_meanwhile_wait_under_the_draft_and_go_in_order(page, slow):
    send(page, MESSAGE)
    slow.feed("Fresh air d")
    expect(words(page)).to_have_text("Fresh air")
    page.keyboard.type("I play the piano\nwe all")
    slow.feed("oes w")
    expect(page.locator(".log .line")).to_have_text([MESSAGE, "Fresh air does", "I play the piano"])
    slow.feed("onders.", None, "Music is g")
    expect(words(page)).to_have_text("Music is")
    slow.feed("ood company.", None)
    expect(page.locator(".line.user")).to_have_text([MESSAGE, "I play the piano"])
    expect(page.get_by_placeholder("Say something")).to_have_value("we all")


def test_an_opener_and_a_retry_stream_and_a_failure_puts_the_page_back(page, slow):
    click(page, MESSAGE)
    slow.feed("Fresh air d")
    expect(page.locator(".log .line")).to_have_text([MESSAGE, "Fresh air"])
    slow.feed("oes wonders.", None)
    expect(replies(page)).to_be_visible()
    settle(page)
    aim(page, "piano")
    click(page, "Retry reply")
    slow.feed("Walks are g")
    expect(page.locator(".log .line:visible")).to_have_text([MESSAGE, "Walks are"])
    expect(page.locator(".plan h2")).to_contain_text("piano")
    slow.feed(ServerError("broke off"))
    expect(page.locator(".plan h2")).to_contain_text("volcano")
    expect(replies(page)).to_be_visible()
    expect(words(page)).to_have_count(0)


def test_a_message_whose_reply_fails_midway_goes_back_into_its_box(page, slow):
    send(page, MESSAGE)
    slow.feed("Fresh air d")
    expect(words(page)).to_have_text("Fresh air")
    slow.feed(ServerError("broke off"))
    expect(page.get_by_placeholder("Say something")).to_have_value(MESSAGE)
    expect(page.locator(".log .line, .drawing")).to_have_count(0)


def test_words_do_not_pull_back_a_visitor_who_has_scrolled_up(page, slow):
    page.add_style_tag(content=".line.unsent { height: 2000px; }")
    send(page, MESSAGE)
    slow.feed("Fresh air d")
    expect(words(page)).to_be_in_viewport()
    page.locator(".log").evaluate("(log) => { log.scrollTop = -500; }")
    slow.feed("oes w")
    expect(words(page)).to_have_text("Fresh air does")
    expect(words(page)).not_to_be_in_viewport()


def test_no_draft_gives_the_game_away(page, slow, bot, monkeypatch):
    sent, show = [], drafts.Drafts.__init__

    def spied(self, carrier, plan, send):
        show(self, carrier, plan, lambda update: (sent.extend(update.values()), send(update)))

    monkeypatch.setattr(drafts.Drafts, "__init__", spied)
    monkeypatch.setattr(bot.graphs, "random_target", lambda *_, **__: "telescope")
    click(page, "Guess the target")
    expect(page.locator(".mystery")).to_be_visible()
    send(page, MESSAGE)
    slow.feed("Bring a t", "elescope along ", "next time.", None, "Walks are g")
    expect(words(page)).to_have_text("Walks are")
    assert "Bring a" in str(sent)
    assert "telescope" not in str(sent) + page.locator(".chat").inner_html()
    expect(page.locator(".mystery")).to_be_visible()


def test_a_visitor_who_leaves_mid_reply_frees_the_writer_and_leaves_no_chat(
    page, slow, bot, monkeypatch
):
    deleted, delete = threading.Event(), bot.store.delete
    monkeypatch.setattr(bot.store, "delete", lambda *x: (delete(*x), deleted.set()))
    send(page, MESSAGE)
    slow.feed("Fresh air d")
    expect(words(page)).to_have_text("Fresh air")
    context, url = page.context, page.url
    page.close()
    for _ in range(100):  # The server notices at a word, and this reply has no last one.
        slow.feed("and ")
        if deleted.wait(0.2):
            break
    assert deleted.is_set()
    assert slow.ended.acquire(timeout=PATIENCE)
    (page := context.new_page()).goto(url)
    expect(page.locator("#target input")).not_to_have_value("")
    expect(page.locator(".history b")).to_have_count(0)


def test_editing_adapting_and_scoring_go_on_while_every_place_for_a_turn_is_taken(
    page, slow, bot, url, monkeypatch
):
    choose(page, "writer", "gpt2")
    say(page, "I climbed a volcano")
    monkeypatch.setattr(bot.systems.writers, "default", "server")
    with ExitStack() as stack:
        stack.callback(slow.feed, *[None] * 4 * TURNS)
        for _ in range(TURNS + 1):
            httpx.post(f"{url}gradio_api/call/chat", json={"data": [MESSAGE, "cat", ""]})
        assert all(slow.begun.acquire(timeout=PATIENCE) for _ in range(TURNS))
        page.get_by_text("Score this chat").click()
        for scale in ("g_coh", "effectiveness"):
            page.locator(f".own [name={scale}]").first.check(force=True)
        click(page, "Save my scores")
        expect(page.get_by_text("You scored this chat")).to_be_visible()
        settle(page)
        click(page, "Edit the graph")
        teach(page, "zorblat", "IsA", "coffee")
        expect(page.locator(".changes")).to_contain_text("zorblat")
        click(page, "Adapt the bot")
        expect(page.get_by_text("What the bot learned")).to_be_visible(timeout=PATIENCE * 1000)
        assert not slow.ended.acquire(blocking=False)


def test_the_quick_writer_has_its_plan_rendered_once_a_turn(page, monkeypatch):
    rendered, real = [], drafts.plan_panel
    for module in (drafts, chat_tab):
        monkeypatch.setattr(module, "plan_panel", lambda *x: rendered.append(x) or real(*x))
    choose(page, "writer", "gpt2")
    say(page, MESSAGE)
    assert len(rendered) == 1


def test_a_published_bot_streams_behind_a_log_in_and_stops_when_withdrawn(
    browser, bot, slow, monkeypatch
):
    monkeypatch.setitem(bot.systems.writers.offered, "server", "a stand-in")
    monkeypatch.setattr(type(bot.upgrade), "default", "server")
    link = (owner := bot.publisher("streamed")).publish("Bean Bot", "Hello!", "volcano")
    address = launch(blocks := build_page(bot), logins=[("ann", "secret")])
    with closing(blocks), browser.new_context() as context:
        (page := context.new_page()).goto(f"{address}bot#{link}")
        page.get_by_label("username").fill("ann")
        page.get_by_label("password").fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Bean Bot")
        send(page, MESSAGE)
        slow.feed("Fresh air d")
        expect(words(page)).to_have_text("Fresh air")
        owner.withdraw()
        slow.feed("oes wonders f")
        expect(page.get_by_role("log")).to_have_text(GONE)
    assert owner.activity().chats == []
