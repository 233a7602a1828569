"""The graph editor beside the chat, and the report of the adaptation under both."""

from functools import partial
from typing import Any

import gradio as gr
from gradio.events import Dependency

from chatbot.bot import Bot
from chatbot.ui.editing import Editing
from chatbot.ui.errors import REFUSALS
from chatbot.ui.plan import plan_panel
from chatbot.ui.visit import Visit
from chatbot.ui.widgets import QUIET, fields, on_download, panel, warn

ADAPT = "Adapt the bot"
EXPORTS = {"CSV": ".csv", "TSV": ".tsv", "xlsx": ".xlsx"}
# So many visitors are served at once, or one's long import or adaptation would hold up all others.
EDITS: dict[str, Any] = {"concurrency_id": "edits", "concurrency_limit": 12, **QUIET}
ADAPTATIONS: dict[str, Any] = {"concurrency_limit": 4, **QUIET}


class EditorColumn:
    def __init__(
        self,
        bot: Bot,
        saved: gr.BrowserState,
        chat: gr.HTML,
        plan: gr.HTML,
        target: gr.Textbox,
        opener: gr.Button,
    ) -> None:
        self._bot, self._saved, self._plan, self._target = bot, saved, plan, target
        self._chat, self._opener = chat, opener
        opener.elem_classes = [*(opener.elem_classes or ()), "editor-opener"]  # For editor.js.
        with gr.Column(min_width=340, elem_classes="editor-column"):  # Shown once it has a panel.
            self._editor = panel(script="editor.js")
            with gr.Row(elem_classes="exports"):
                self._adapt = gr.Button(ADAPT, variant="primary", size="md", min_width=120, scale=2)
                for name, kind in EXPORTS.items():
                    trigger = gr.Button(f"\u2193 {name}", size="md", min_width=60)
                    on_download(
                        trigger, f"segue-triples{kind}", partial(self._export, kind), [saved]
                    )

    def add_report(self) -> None:
        """Where the report goes, which completes the components that the listeners need."""
        self._report = panel(script="editor.js")
        triggers = (self._editor.submit, self._plan.submit, self._chat.select, self._opener.click)
        for trigger in triggers:
            self.act_on(trigger)
        # It has a queue of its own and does not hold the page, so the chat goes on.
        self._adapt.click(
            self._learn, self._saved, [self._adapt, self._report], **ADAPTATIONS
        ).then(self._plan_now, self._saved, self._plan, **EDITS)

    def act_on(self, trigger: Any) -> None:
        """The event's fields are an action of the editor's."""
        holding(
            trigger, self._act, self._saved, [self._editor, self._report, self._plan, self._target]
        )

    def restore_after(self, arrival: Dependency) -> None:
        """A visitor who has edits finds the editor open."""

        def restore(saved: object) -> dict[Any, Any]:
            workspace = Visit(self._bot, saved, None).workspace
            has_edits = workspace.history(1) or workspace.undone
            return self.show(Editing(workspace, {})) if has_edits else gr.skip()

        arrival.then(restore, self._saved, self.panels, **EDITS)

    @property
    def panels(self) -> list[gr.HTML]:
        return [self._editor, self._report]

    def _act(self, saved: object, event: gr.EventData) -> dict[Any, Any]:
        sent = fields(event)
        if sent.get("action") == "close":
            return {self._editor: "", self._report: ""}
        try:
            visit = Visit(self._bot, saved, None)
            if sent.get("action") == "aim":
                return {self._target: sent.get("value")}
            (editing := Editing(visit.workspace, sent)).act()
            return self.show(editing) | {self._plan: plan_panel(visit.chat)}
        except REFUSALS as error:
            warn(error)
            return gr.skip()

    def show(self, editing: Editing) -> dict[Any, Any]:
        return {self._editor: editing.editor_panel(), self._report: editing.report_panel()}

    def _learn(self, saved: object) -> Any:
        yield gr.update(value="Adapting\u2026", interactive=False), gr.skip()
        report: Any = gr.skip()
        try:
            workspace = Visit(self._bot, saved, None).workspace
            workspace.adapt()
            report = Editing(workspace, {}).report_panel(is_result=True)
        except REFUSALS as error:
            warn(error)
        yield gr.update(value=ADAPT, interactive=True), report

    def _plan_now(self, saved: object) -> str:
        return plan_panel(Visit(self._bot, saved, None).chat)

    def _export(self, kind: str, saved: object) -> bytes:
        return Visit(self._bot, saved, None).workspace.export(kind)


def holding(trigger: Any, listener: Any, inputs: Any, outputs: Any) -> None:
    """The page's buttons wait until the listener is done."""
    begun = trigger(listener, inputs, outputs, js="(...values) => segue.begin(values)", **EDITS)
    begun.then(None, js="() => segue.hold(false)")
