"""What a visitor types is neither changed nor lost."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.chatbot.ui.steps import aim, choose, click, drawn, say, settle

REQUESTS = "**/queue/join*"


def target(page):
    return page.locator("#target input")


def box(page):
    return page.get_by_placeholder("Say something")


def second_tab(page):
    (other := page.context.new_page()).goto(page.url)
    expect(other.locator(".line.user")).to_have_count(1)
    return other


@contextmanager
def no_answer_yet(page):
    """Holds back the page's next request."""
    held = []
    page.route(REQUESTS, lambda route: held.append(route), times=1)
    yield
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()


@contextmanager
def outage(page, site, fault):
    """It ends when Gradio has found the server again, and reloaded the page."""
    page.context.set_offline(True) if fault == "offline" else site.stack.close()
    try:
        yield
    finally:
        with page.expect_event("load", timeout=120_000):
            page.context.set_offline(False) if fault == "offline" else site.kill_and_restart()


def test_the_target_is_the_word_typed_and_not_one_that_holds_it(visit):
    page = visit()
    for word, key in (("dog", "Enter"), ("tea", "Tab"), ("art", "Enter"), ("owl", "Enter")):
        target(page).clear()
        page.keyboard.type(word)
        page.keyboard.press(key)
        expect(target(page)).to_have_value(word)
    page.keyboard.type("I play the piano\n")
    expect(page.locator(".history b")).to_have_text("owl")
    assert target(page).evaluate("(box) => box.list.options.length") > 1000


def test_what_is_typed_while_a_reply_is_awaited_is_kept_and_sent_in_order(visit):
    page = visit("Volcanoes")
    with no_answer_yet(page):
        page.keyboard.type("I have a sister\nand my brother\nwe all")
        expect(page.locator(".unsent")).to_have_text(["I have a sister", "and my brother"])
        aim(page, "piano")
    expect(page.locator(".line.user")).to_have_text(["I have a sister", "and my brother"])
    settle(page)
    expect(box(page)).to_have_value("we all")
    expect(target(page)).to_have_value("piano")
    expect(page.locator(".chat .divider")).to_have_text("New target: piano")


@pytest.mark.parametrize("fault", ["offline", "restart"])
def test_a_message_that_finds_no_server_stays_in_its_box(visit, site, fault):
    page = visit("volcano")
    say(page, "I play the piano")
    with outage(page, site, fault):
        aim(page, "owl")
        page.keyboard.type("and my brother\n")
        expect(box(page)).to_have_value("and my brother")
        page.keyboard.type(" too\n")
        expect(box(page)).to_have_value("and my brother too")
    expect(box(page)).to_have_value("and my brother too")
    click(page, "Send")
    expect(page.locator(".line.user")).to_have_text(["I play the piano", "and my brother too"])
    assert "owl" in drawn(page)


def test_a_message_that_finds_the_queue_full_can_be_sent_again(visit):
    page = visit("volcano")
    page.route(REQUESTS, lambda route: route.fulfill(status=503, json={}), times=2)
    for keys in ("I play\n", " the piano\n"):
        with page.expect_response(REQUESTS):
            page.keyboard.type(keys)
        settle(page)
    expect(box(page)).to_have_value("I play the piano")
    click(page, "Send")
    expect(page.locator(".line.user")).to_have_text("I play the piano")


def test_a_message_whose_answer_was_lost_is_not_offered_twice(visit):
    page = visit("volcano")
    say(page, "I play the piano")

    def lose(route):
        route.fetch()  # Returns once the turn is over.
        route.abort()

    page.route("**/queue/data*", lose, times=1)
    with page.expect_event("load"):
        page.keyboard.type("and my brother\n")
    expect(page.locator(".line.user")).to_have_count(2)
    settle(page)
    expect(box(page)).to_have_value("")


def test_a_new_target_and_system_outlast_a_reload_and_a_retry_takes_them(visit):
    page = visit("volcano")
    say(page, "I play the piano")
    aim(page, "owl")
    choose(page, "system", "blurt")
    page.reload()
    click(page, "Retry reply")
    expect(page.locator(".line.bot p")).to_have_text("Do you like owl?")
    expect(target(page)).to_have_value("owl")


def test_a_stale_tab_switches_nothing_back_and_retries_no_unseen_reply(visit):
    page = visit("volcano")
    say(page, "I play the piano")
    writing, retrying = second_tab(page), second_tab(page)
    aim(page, "owl")
    choose(page, "system", "route: the cheapest route")
    say(page, "my car broke down")
    replies = page.locator(".line.bot p").all_inner_texts()
    click(retrying, "Retry reply")
    expect(retrying.locator(".line.bot p")).to_have_text(replies)
    box(writing).fill("I love pizza")
    click(writing, "Send")
    expect(writing.locator(".line.user")).to_have_count(3)
    expect(target(writing)).to_have_value("owl")
    expect(writing.locator(".choices")).to_have_count(0)
    assert "owl" in drawn(writing)
