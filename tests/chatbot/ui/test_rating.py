import gradio as gr
import pytest
from playwright.sync_api import expect

from chatbot.storage.crowds import CrowdStore
from chatbot.storage.database import DatabaseFile
from chatbot.storage.sheets import SheetStore
from chatbot.storage.studies import OwnScore, StudyStore
from chatbot.studies.design import Item, Study, items_of
from chatbot.studies.rubric import SSA
from chatbot.ui.page import build_page, launch
from chatbot.ui.results import SECRET_FILE, results_link, stored_secret
from models.transcript import Line, Transcript
from tests.chatbot.ui.steps import click, say

MARKUP = "<img src=x onerror=hacked=1>"
DIALOGUES = [
    Transcript("tea", (Line("context", opener), Line("bot", text, "hush1", "hush2")), system)
    for opener in ("Hello there", "Nice day")
    for system, text in (("hush-good", "Do you like tea?"), ("hush-bad", "soup is a hat ."))
]
LONG = [
    Transcript("tea", tuple(Line("bot", f"Line {n} of dialogue {d}") for n in range(24)), "x")
    for d in range(4)
]


@pytest.fixture
def studies(site):
    """With no pool, whatever other tests gave to it."""
    with (file := DatabaseFile(site.home / "segue.db")).transaction(write=True) as db:
        db.execute("delete from items where study = 'pool'")
        db.execute("delete from studies where name = 'pool'")
    return StudyStore(file)


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def settle(page):
    expect(page.locator("[aria-busy=true] > .rate, .rate.settling")).to_have_count(0)


def press(page, *keys, then):
    settle(page)
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".work")).to_contain_text(then)
    settle(page)


def entered(page):
    ticks = [tick.get_attribute("value") for tick in page.locator(".sheet :checked").all()]
    return *ticks, page.get_by_label("Comment").input_value()


def another_tab(page):
    (other := page.context.new_page()).goto(page.url)
    expect(other.locator("#target input")).not_to_have_value("")
    return other


def reopen(page, then):
    page.reload()
    tab(page, "Rate")
    press(page, then=then)


def reload(page, then):
    page.reload()
    press(page, then=then)


def expect_no_results(page):
    tab(page, "Results")
    expect(page.locator(".results")).to_contain_text("for the operator alone")
    assert "hush" not in page.content()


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
    expect_no_results(ann)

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

    for page in (eve, visit()):  # Neither the last rating nor staying signed out opens them.
        expect_no_results(page)
    eve.goto(results_link(site.url, stored_secret(site.home)))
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


def test_a_crowd_rates_each_turn_by_its_link_and_the_operator_excludes_one(visit, site, studies):
    lines = [("user", "Hello there"), ("bot", "Hi, how are you?"), ("bot", "Do you like tea?")]
    dialogue = Transcript("tea", tuple(Line(*line) for line in lines), "hush")
    studies.create(Study("paid", rubric=SSA), items_of([dialogue], paired=False))
    crowds = CrowdStore(DatabaseFile(site.home / "segue.db"))
    address = crowds.link("paid", checks=1, code="C0DE<b>").address

    (ann := visit()).goto(f"{site.url}?PROLIFIC_PID=5f3a&STUDY_ID=1{address}")
    expect(ann.get_by_label("Your Prolific or")).to_have_value("5f3a")
    expect(ann.get_by_role("tab", name="Chat")).to_be_hidden()
    press(ann, "Enter", then="rated 0 of 2")
    for then in ("rated 1 of 2", "You have finished"):
        reload(ann, "Number")
        assert "C0DE" not in ann.content()
        is_real = "do you like tea?" in ann.locator(".dialogues").inner_text()
        press(ann, *("1011" if is_real else "00"), "Enter", then=then)
    reload(ann, "C0DE<b>")

    (eve := visit(width=390)).goto(site.url + address)
    eve.get_by_label("Your Prolific or").fill("5F3A")
    press(eve, "Enter", then="already taken part")
    eve.get_by_label("Your Prolific or").fill("A2EVE")
    press(eve, "Enter", then="rated 0 of 2")
    press(eve, "1", "1", "0", then="Number 1.")
    reload(eve, "Number 1.")
    assert entered(eve) == ("1", "1", "0", "")
    expect(eve.locator(".scale:disabled")).to_have_count(1)
    assert eve.evaluate("document.documentElement.scrollWidth <= innerWidth")
    press(eve, "Enter", then="rated 1 of 2")

    (other := visit()).goto(f"{site.url}{address}?workerId=A2EVE&assignmentId=1")
    other.get_by_label("Begun in another browser").fill(eve.locator(".who code").text_content())
    press(other, "Enter", then="rated 1 of 2")
    press(other, *"110", "Enter", then="C0DE<b>")

    ann.goto(results_link(site.url, stored_secret(site.home)))
    expect(ann.get_by_label("The link for participants")).to_have_value(site.url + address)
    expect(ann.locator(".raters tr", has_text="A2EVE")).to_contain_text("1 of 1")
    click(ann, "Exclude A2EVE")
    expect(ann.locator(".results")).to_contain_text("Excluded, and not counted: 1.")
    expect(ann.locator(".results tr", has_text="hush")).to_contain_text("0.75")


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


def test_a_closed_pool_says_so_and_the_scores_stay(visit, site, studies):
    with DatabaseFile(site.home / "segue.db").transaction(write=True) as db:
        db.execute("insert into studies values ('pool', '', 0, 3, 1, null)")
    say(page := visit("tea"), "I like tea")
    page.get_by_text("Score this chat").click()
    for scale in page.locator(".own .scale").all():
        scale.get_by_text("2: yes").click()
    page.get_by_label("Give it to the rating pool").check()
    click(page, "Save my scores")
    expect(page.get_by_text("The rating pool is closed")).to_be_visible()
    page.reload()
    expect(page.locator(".own summary")).to_have_text("You scored this chat 2 and 2")


def test_the_link_opens_results_in_its_own_tab_and_leaves_the_address_bar(visit, site):
    link, page = results_link(site.url, stored_secret(site.home)), another_tab(visit(width=390))
    page.goto(link[:-1])
    expect(page.locator(".results")).to_contain_text("incomplete or out of date")
    (page := page.context.new_page()).goto(link)
    expect(page.locator(".results")).to_contain_text("Ratings: ")
    assert page.url == site.url
    page.reload()
    tab(page, "Results")
    click(page, "starter")
    expect(page.locator(".results [aria-current]")).to_have_text("starter")
    expect_no_results(another_tab(page))


def test_older_tabs_follow_the_sign_in_and_cannot_undo_it(visit, studies):
    studies.create(Study("tabs"), items_of(DIALOGUES, paired=False))
    first = visit()
    idle, at_the_form = another_tab(first), another_tab(first)
    tab(at_the_form, "Rate")
    at_the_form.get_by_label("Your name").fill("Twin")
    enrol(first, "Ann")
    tab(idle, "Rate")
    press(idle, then="Ann, your private code")
    press(at_the_form, "Enter", then="changed in another tab")
    reopen(first, "Ann, your private code")

    first.on("dialog", lambda dialog: dialog.accept())
    click(first, "Sign out")
    enrol(first, "Bob")
    press(idle, "2", "2", "Enter", then="Bob, your private code")
    assert not studies.ratings("tabs")
    assert entered(idle) == ("",)


def test_a_sign_in_that_gradio_stored_still_opens(visit, site):
    code = SheetStore(DatabaseFile(site.home / "segue.db")).enrol("Olga")
    with gr.Blocks(analytics_enabled=False) as older:
        state = gr.BrowserState(storage_key="segue-rater", secret="segue")
        older.load(lambda: {"code": code, "study": "starter", "earlier": ""}, None, state)
    (writer := visit().context.browser.new_page()).goto(launch(older))
    stored = writer.wait_for_function("localStorage.getItem('segue-rater')").json_value()
    writer.close()
    older.close(verbose=False)

    page = visit()
    page.evaluate("(stored) => localStorage.setItem('segue-rater', stored)", stored)
    for _ in range(2):
        reopen(page, f"Olga, your private code is {code}")
    page.on("dialog", lambda dialog: dialog.accept())
    click(page, "Sign out")
    press(page, then="Rate dialogues")
    reopen(page, "Rate dialogues")


def test_a_draft_outlives_back_a_lost_connection_and_a_reload(visit, site, studies):
    studies.create(Study("drafts"), items_of(DIALOGUES, paired=False))
    enrol(page := visit(), "Ann")
    press(page, "0", "0", "Enter", then="Number 2.")
    press(page, "2", "1", "c", *"odd", "Escape", "b", then="Number 1.")
    assert entered(page) == ("0", "0", "")
    expect(page.get_by_text("not saved yet")).to_be_hidden()
    press(page, "1", then="Number 1.")
    expect(page.get_by_text("not saved yet")).to_be_visible()
    press(page, "Enter", then="Number 2.")
    assert entered(page) == ("2", "1", "odd")
    reopen(page, "Number 2.")
    page.context.set_offline(True)
    press(page, "Enter", then="could not be reached")
    site.kill_and_restart()
    page.context.set_offline(False)
    assert entered(page) == ("2", "1", "odd")
    press(page, "Enter", then="Number 3.")
    assert entered(page) == ("",)
    found = {
        (r.scores["g_coh"], r.scores["effectiveness"], r.comment) for r in studies.ratings("drafts")
    }
    assert found == {(1, 0, ""), (2, 1, "odd")}


def test_a_double_click_or_key_answers_one_dialogue(visit, studies):
    studies.create(Study("twice"), items_of(DIALOGUES, paired=False))
    enrol(page := visit(), "Ann")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    box = page.get_by_role("button", name="Flag as broken").bounding_box()
    page.mouse.click(box["x"] + 20, box["y"] + 10)
    expect(page.locator(".work")).to_contain_text("Number 2.")
    page.mouse.click(box["x"] + 20, box["y"] + 10)
    page.keyboard.press("f")
    page.clock.resume()
    settle(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "1", "1", "Enter", then="Number 3.")
    assert sorted(rating.flagged for rating in studies.ratings("twice")) == [False, True]


def test_ticks_for_a_withdrawn_chat_reach_no_other(visit, site, studies):
    with DatabaseFile(site.home / "segue.db").transaction(write=True) as db:
        db.execute("insert into conversations (id, owner) values ('0', ''), ('1', '')")
    for id, dialogue in zip("01", LONG, strict=False):
        studies.score_own(id, 0, OwnScore(1, 1, given=True), Item("easy", dialogue))
    enrol(page := visit(), "Ann")
    click(page, "pool")
    expect(page.locator(".work [aria-current]")).to_have_text("pool")
    press(page, "2", "2", "c", *"odd", "Escape", then="Number 1.")
    studies.withdraw(page.locator(".dialogues").inner_text().strip()[-1])
    tab(other := another_tab(page), "Rate")
    press(other, then="Number 1.")
    assert entered(other) == ("",)
    press(page, "Enter", then="no longer in the study")
    assert entered(page) == ("",)
    assert not studies.ratings("pool")


@pytest.mark.parametrize(("width", "height"), [(390, 720), (1280, 800)])
def test_each_dialogue_opens_at_its_target_and_each_refusal_is_seen(visit, studies, width, height):
    studies.create(Study(f"long {width}"), items_of(LONG, paired=False))
    (page := visit()).set_viewport_size({"width": width, "height": height})
    enrol(page, "Ann")
    for name, then in (("Skip", "Number 2."), ("Back", "Number 1.")):
        click(page, name)
        press(page, then=then)
        expect(page.locator(".rate .target")).to_be_in_viewport(ratio=1)
    press(page, "1", "Enter", then="Give Effectiveness a score")
    expect(page.locator(".refusal")).to_be_in_viewport(ratio=0.9)
    press(page, "1", "Enter", then="Number 2.")
    expect(page.locator(".rate .target")).to_be_in_viewport(ratio=1)
    (box := page.get_by_label("Comment")).fill(box.get_attribute("placeholder"))
    assert box.evaluate("(box) => box.scrollWidth <= box.clientWidth")


def test_the_operators_log_in_opens_results_too(bot, browser):
    served, context = build_page(bot, ("op", "pass"), secret="link"), browser.new_context()
    try:
        (page := context.new_page()).goto(url := launch(served))
        expect_no_results(page)
        for password, then in (("wrong", "not the operator's"), ("pass", "Ratings: 0")):
            assert "starter" not in page.locator(".results").inner_text()
            page.get_by_label("Operator's name").fill("op")
            page.get_by_label("Operator's password").fill(password)
            click(page, "Show results")
            expect(page.get_by_text(then)).to_be_visible()
        (page := context.new_page()).goto(results_link(url, "link"))
        expect(page.get_by_text("Ratings: 0")).to_be_visible()
    finally:
        context.close()
        served.close(verbose=False)


def test_the_link_outlives_the_sites_log_in(bot, browser):
    served, context = build_page(bot, secret="link"), browser.new_context()
    try:
        url = launch(served, logins=[("ann", "pass")])
        (page := context.new_page()).goto(results_link(url, "link"))
        page.locator("input[type=text]").fill("ann")
        page.locator("input[type=password]").fill("pass")
        page.get_by_role("button").first.click()
        expect(page.get_by_text("Ratings: 0")).to_be_visible()
    finally:
        context.close()
        served.close(verbose=False)


def test_the_start_prints_the_same_link_until_its_file_is_deleted(segue, home, monkeypatch):
    monkeypatch.setattr("chatbot.ui.page.launch", lambda *_: "http://127.0.0.1:7860/")
    monkeypatch.setattr(gr.Blocks, "block_thread", lambda _: None)
    first, second = lines = segue().stdout.splitlines()
    assert first == "Segue is at http://127.0.0.1:7860/"
    assert second.endswith(f" http://127.0.0.1:7860/#results={stored_secret(home)}")
    assert segue().stdout.splitlines() == lines
    assert (home / SECRET_FILE).stat().st_mode & 0o077 == 0
    (home / SECRET_FILE).unlink()
    assert stored_secret(home) not in second
