"""The Rate and Results tabs."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import gradio as gr

from chatbot.bot import Bot
from chatbot.storage.sheets import SheetStore
from chatbot.studies.design import STARTER, STARTER_FILE, items_of, read_dialogues
from chatbot.ui.errors import REFUSALS
from chatbot.ui.rating import Sitting
from chatbot.ui.results import Gate, results_panel
from chatbot.ui.visit import owner_of
from chatbot.ui.widgets import QUIET, fields, panel, warn

LOOPBACK = ("127.0.0.1", "localhost", "::1")
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
RATERS_AT_ONCE = 8


class StudyTabs:
    def __init__(
        self,
        bot: Bot,
        page: gr.Blocks,
        chats: gr.BrowserState,
        saved: gr.BrowserState,
        operator: tuple[str, str] | None,
    ) -> None:
        self._studies, self._sheets = bot.studies, SheetStore(bot.database)
        self._page, self._operator = page, operator
        if not self._studies.names():
            with suppress(ValueError):  # Another process has just made it.
                self._studies.create(STARTER, items_of(read_dialogues(STARTER_FILE), paired=False))

        with gr.Tab("Rate", id="rate", render_children=True) as rate_tab:
            rate = panel()
        with gr.Tab("Results", id="results", render_children=True) as results_tab:
            results = panel()
        gr.on(
            [rate_tab.select, rate.submit],
            self._rate,
            [saved, chats],
            [saved, rate],
            js="(...values) => segue.begin(values)",
            concurrency_limit=RATERS_AT_ONCE,
            **QUIET,
        ).then(None, js="() => { segue.hold(false); segue.focusRating(); }")
        gr.on([results_tab.select, results.submit], self._results, saved, results, **QUIET)

    def _rate(self, saved: object, chats: object, event: gr.EventData) -> Any:
        try:
            (sitting := Sitting(self._studies, self._sheets, saved, fields(event))).act()
            html = sitting.panel(owner_of(chats))
            return sitting.saved, html
        except REFUSALS as error:
            warn(error)
            return gr.skip()

    def _results(self, saved: object, event: gr.EventData, request: gr.Request) -> Any:
        gate = Gate(self._operator, self._is_hosted(request))
        try:
            sitting = Sitting(self._studies, self._sheets, saved, {})
            return results_panel(self._studies, gate, sitting, fields(event))
        except REFUSALS as error:
            warn(error)
            return gr.skip()

    def _is_hosted(self, request: gr.Request) -> bool:
        """Anything but a browser on this machine, talking straight to an unshared server."""
        headers = dict(request.headers)
        hosts = (self._page.server_name, urlsplit(f"//{headers.get('host', '')}").hostname)
        is_proxied = any(name in headers for name in PROXY_HEADERS)
        return bool(self._page.auth) or is_proxied or not all(host in LOOPBACK for host in hosts)
