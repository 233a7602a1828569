"""Two servers on one home, as behind a load balancer."""

from playwright.sync_api import expect

from chatbot.bench.server import serving
from tests.chatbot.ui.steps import aim, click, say
from tests.chatbot.ui.test_editor import teach


def test_an_edit_in_one_process_holds_in_the_other_and_a_chat_goes_on_in_either(browser, site):
    with serving(site.home) as other, browser.new_context() as context:
        first, second = context.new_page(), context.new_page()
        first.goto(site.url)
        expect(first.locator("#target input")).not_to_have_value("")
        aim(first, "zorblat")
        say(first, "I play the piano")
        expect(first.locator(".plan .note")).to_contain_text("zorblat is not in the graph")

        # A load balancer would give both one address, and so one local storage.
        saved = first.evaluate("localStorage.segue")
        second.add_init_script(f"localStorage.segue = {saved!r};")
        second.goto(other.url)
        expect(second.locator(".line.user")).to_have_text("I play the piano")
        say(second, "my car broke down")
        click(second, "Edit the graph")
        teach(second, "zorblat", "IsA", "coffee")
        expect(second.locator(".changes")).to_contain_text("zorblat")

        first.get_by_placeholder("Say something").fill("I need a big coffee")
        click(first, "Send")
        said = ["I play the piano", "my car broke down", "I need a big coffee"]
        expect(first.locator(".line.user")).to_have_text(said)
        expect(first.locator(".fact.taught").last).to_have_text("zorblat is a kind of coffee")
