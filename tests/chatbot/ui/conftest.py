"""The real page, the real model and a real Chromium."""

import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from chatbot.bench.server import serving
from tests.chatbot.ui.steps import aim

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


class Site:
    def __init__(self, home):
        self.home, self.stack = home, ExitStack()
        self.url = self.stack.enter_context(serving(home)).url

    def kill_and_restart(self):
        self.stack.close()
        self.stack.enter_context(serving(self.home, port=urlsplit(self.url).port))


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    with site.stack:
        yield site


@pytest.fixture
def visit(browser, site):
    """Opens the page in a new browser profile. No test may cause a request to another host."""
    contexts, requests = [], []

    def visit(target=None, width=1280, height=900, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        contexts[-1].on("request", lambda request: requests.append(request.url))
        page = contexts[-1].new_page()
        page.goto(site.url)
        expect(page.locator("#target input")).not_to_have_value("")
        if target:
            aim(page, target)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not [url for url in requests if url.startswith("http") and not url.startswith(site.url)]
