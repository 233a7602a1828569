"""The Rate and Results tabs."""

from contextlib import suppress
from typing import Any

import gradio as gr

from chatbot.bot import Bot
from chatbot.storage.crowds import CrowdStore
from chatbot.storage.sheets import SheetStore
from chatbot.studies.design import STARTER, STARTER_FILE, items_of, read_dialogues
from chatbot.ui.errors import REFUSALS, for_visitor
from chatbot.ui.rating import CrowdSitting, Sitting
from chatbot.ui.results import Gate, results_panel
from chatbot.ui.visit import owner_of
from chatbot.ui.widgets import QUIET, fields, panel, warn
from static import FOLDER

OPEN_RATING = "(...detail) => { dispatchEvent(new CustomEvent('segue-rate', { detail })); }"


class StudyTabs:
    def __init__(
        self, bot: Bot, page: gr.Blocks, chats: gr.BrowserState, rater: gr.BrowserState, gate: Gate
    ) -> None:
        self._studies, self._sheets, self._gate = bot.studies, SheetStore(bot.database), gate
        self._crowds = CrowdStore(bot.database)
        if not self._studies.names():
            with suppress(ValueError):  # Another process has just made it.
                self._studies.create(STARTER, items_of(read_dialogues(STARTER_FILE), paired=False))

        # A plain request, where a Gradio event would not tell the script that it had failed.
        def rate(request: object) -> dict[str, Any]:
            return self._rate(request if isinstance(request, dict) else {})

        with gr.Tab("Rate", id="rate", render_children=True) as rate_tab:
            script = (FOLDER / "rate.js").read_text("utf-8")
            gr.HTML(js_on_load=script, server_functions=[rate], apply_default_css=False)
        with gr.Tab("Results", id="results", render_children=True) as results_tab:
            results, secret = panel(script="publish.js"), gr.Textbox(visible=False)
        rate_tab.select(None, [rater, chats], js=OPEN_RATING)
        page.load(None, js="() => { segue.followResultsLink(); segue.followStudyLink(); }")
        gr.on(
            [results_tab.select, results.submit],
            self._results,
            secret,
            results,
            js="() => segue.resultsSecret()",
            **QUIET,
        )

    def _rate(self, request: dict[str, Any]) -> dict[str, Any]:
        """The next panel and the sign-in to keep, or why the panel must stay as it is."""
        given = request["fields"] if isinstance(request.get("fields"), dict) else {}
        sent = {name: value for name, value in given.items() if isinstance(value, str)}
        try:
            stores, saved = (self._studies, self._sheets), request.get("saved")
            sitting = (
                CrowdSitting(*stores, self._crowds, saved, sent)
                if "link" in sent
                else Sitting(*stores, saved, sent)
            )
            sitting.act()
            html = sitting.panel(owner_of(request.get("chats")))
        except REFUSALS as error:
            return {"refusal": for_visitor(error)}
        return {"html": html, "saved": sitting.saved, "taken": not sitting.notice}

    def _results(self, secret: str | None, event: gr.EventData) -> Any:
        try:
            return results_panel(
                self._studies, self._crowds, self._gate, secret or "", fields(event)
            )
        except REFUSALS as error:
            warn(error)
            return gr.skip()
