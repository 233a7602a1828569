import pytest
from playwright.sync_api import expect

from chatbot.storage.file import DatabaseFile
from chatbot.storage.studies import StudyStore
from chatbot.studies.design import Study, items_of
from chatbot.ui.page import build_page, launch
from models.transcript import Line, Transcript
from tests.chatbot.ui.steps import click, say

MARKUP = "<img src=x onerror=hacked=1>"
DIALOGUES = [
    Transcript("tea", (Line("context", opener), Line("bot", text, "hush1", "hush2")), system)
    for opener in ("Hello there", "Nice day")
    for system, text in (("hush-good", "Do you like tea?"), ("hush-bad", "soup is a hat ."))
]


@pytest.fixture
def studies(site):
    return StudyStore(DatabaseFile(site.home / "segue.db"))


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def press(page, *keys, then):
    expect(page.locator("body.waiting")).to_have_count(0)
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".work")).to_contain_text(then)
    expect(page.locator("body.waiting")).to_have_count(0)


def enrol(page, name):
    tab(page, "Rate")
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Your name").focus()
    press(page, "Enter", then="Practice 1 of 2")
    for then in ("Practice 2 of 2", "Number 1."):
        press(page, "1", "1", "Enter", then="By the guide this is")
        press(page, "Enter", then=then)


def rate(page, then):
    score = "2" if "like tea" in page.locator(".dialogues").inner_text() else "0"
    press(page, score, score, "Enter", then=then)


def test_three_raters_take_a_study_to_its_report_by_keys_alone(visit, site, studies):
    studies.create(Study("three"), items_of(DIALOGUES, paired=False))
    ann, twin, eve = pages = [visit() for _ in range(3)]
    for page, name in zip(pages, ("Ann", "Ann", MARKUP), strict=True):
        enrol(page, name)
    press(ann, "1", "1", "c", *"hmm", "Escape", "Enter", then="Number 2.")
    assert not ann.locator(".sheet input:checked").count()
    press(ann, "b", then="you rated this")
    expect(ann.get_by_label("Comment")).to_have_value("hmm")
    rate(ann, "Number 2.")
    press(ann, "s", then="Number 3.")
    assert "hush" not in ann.content()
    tab(ann, "Results")
    expect(ann.locator(".results")).to_contain_text("closed to you")

    site.kill_and_restart()
    code, phone = ann.locator(".who code").text_content(), visit(width=390)
    tab(phone, "Rate")
    phone.get_by_label("Your code").fill(code.lower())
    click(phone, "Resume")
    press(phone, then="You have rated 1.")
    for then in ("Number 4.", "Return to the 1 skipped"):
        rate(phone, then)
    press(phone, "s", then="Number 2.")
    rate(phone, "Thank you")
    for page in (twin, eve):
        page.reload()
        tab(page, "Rate")
        press(page, then="You have rated 0.")
        page.get_by_label("Comment").fill(MARKUP)
        press(page, "Escape", then="Number 1.")
        for count in range(1, 5):
            rate(page, f"You have rated {count}.")

    tab(eve, "Results")
    expect(eve.locator(".results")).to_contain_text("Finished, with 12 of 12")
    expect(eve.locator(".results tr", has_text="hush-good")).to_contain_text("2.00")
    expect(eve.locator(".results tr", has_text="G-Coh").last).to_contain_text("1.000")
    expect(eve.locator(".results img")).to_have_count(1)
    expect(eve.locator(".remark b", has_text=MARKUP)).to_be_visible()
    assert eve.evaluate("window.hacked") is None


def test_two_dialogues_are_compared_side_by_side_or_flagged(visit, studies):
    studies.create(Study("pairs", paired=True, wanted=1), items_of(DIALOGUES, paired=True))
    enrol(page := visit(), "Ann")
    is_first = "like tea" in page.locator(".dialogues > div").first.inner_text()
    press(page, "1" if is_first else "2", "Enter", then="Number 2.")
    press(page, "f", then="Thank you")
    found = {(r.system, r.outcome, r.flagged) for r in studies.ratings("pairs")}
    assert found == {("hush-bad", "loss", False), ("hush-bad", "", True)}


def test_a_visitor_scores_their_chat_and_then_gives_it_to_the_pool(visit, studies):
    page = visit("tea")
    say(page, "I like tea")
    page.get_by_text("Score this chat").click()
    for scale in page.locator(".own .scale").all():
        scale.get_by_text("2: yes").click()
    click(page, "Save my scores")
    expect(page.locator(".own summary")).to_have_text("You scored this chat 2 and 2")
    assert "pool" not in studies.names()
    page.locator(".own summary").click()
    page.get_by_label("Give it to the rating pool").check()
    click(page, "Save my scores")
    expect(page.locator(".own summary")).to_contain_text("gave it to the rating pool")
    assert studies.progress("pool").total == 3
    page.locator(".offer button").click()
    click(page, "Take it back")
    expect(page.get_by_text("in the rating pool")).to_have_count(0)
    assert studies.progress("pool").total == 0


@pytest.mark.parametrize(
    ("operator", "headers"), [(("op", "pass"), {}), (None, {"X-Forwarded-For": "192.0.2.1"})]
)
def test_a_hosted_sites_results_need_the_operators_log_in(bot, browser, operator, headers):
    served, context = build_page(bot, operator), browser.new_context(extra_http_headers=headers)
    try:
        (page := context.new_page()).goto(launch(served))
        tab(page, "Results")
        expect(page.locator(".results")).to_contain_text("need the operator's log-in")
        for password, then in (("wrong", "not the operator's"), ("pass", "Ratings: 0")) * bool(
            operator
        ):
            assert "starter" not in page.locator(".results").inner_text()
            page.get_by_label("Operator's name").fill("op")
            page.get_by_label("Operator's password").fill(password)
            click(page, "Show results")
            expect(page.get_by_text(then)).to_be_visible()
    finally:
        context.close()
        served.close(verbose=False)
