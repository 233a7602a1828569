"""The page is served in this process, so that one visitor's work can be held up."""

import threading

import pytest
from playwright.sync_api import expect

from chatbot.ui.page import build_page, launch
from chatbot.workspace import Workspace
from tests.chatbot.ui.steps import click
from tests.chatbot.ui.test_editor import teach


@pytest.mark.parametrize("work", ["import_file", "adapt"])
def test_one_visitors_long_work_holds_up_no_other(bot, browser, monkeypatch, tmp_path, work):
    begun, over, real = threading.Event(), threading.Event(), getattr(Workspace, work)

    def first_is_held(*arguments):
        if not begun.is_set():
            begun.set()
            over.wait()
        return real(*arguments)

    monkeypatch.setattr(Workspace, work, first_is_held)
    (path := tmp_path / "shop.csv").write_text("dog,RelatedTo,picnic")
    url = launch(blocks := build_page(bot))
    pages = [browser.new_page(), browser.new_page()]
    try:
        for page in pages:
            page.goto(url)
            expect(page.locator("#target input")).not_to_have_value("")
            click(page, "Edit the graph")
            teach(page, "zorblat", "IsA", "coffee")
            expect(page.locator(".changes")).to_contain_text("zorblat")
            if work == "adapt":
                click(page, "Adapt the bot")
            else:
                page.get_by_label("Import triples").set_input_files(path)
            assert begun.wait(60)
        result = "What the bot learned" if work == "adapt" else "Imported 1 triple and"
        expect(pages[1].get_by_text(result)).to_be_visible(timeout=60_000)
        expect(pages[0].get_by_text(result)).to_have_count(0)
        over.set()
        expect(pages[0].get_by_text(result)).to_be_visible(timeout=60_000)
    finally:
        over.set()
        for page in pages:
            page.close()
        blocks.close(verbose=False)
