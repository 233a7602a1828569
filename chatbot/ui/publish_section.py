"""The part of the Chat tab in which an owner publishes a bot, and sees what happened."""

import secrets
from collections.abc import Mapping
from typing import Any

import gradio as gr

from chatbot.bot import Bot
from chatbot.publishing.publisher import PATH, Publisher
from chatbot.ui.editing import Editing
from chatbot.ui.editor_column import EDITS, EditorColumn, holding
from chatbot.ui.errors import REFUSALS
from chatbot.ui.panels import render, wording
from chatbot.ui.visit import Visit
from chatbot.ui.widgets import button, fields, on_download, panel, uploaded, warn

LISTED = 20  # Exits and questions.
CHATS = 50  # On a page.


class PublishSection:
    def __init__(self, bot: Bot, saved: gr.BrowserState, editor: EditorColumn) -> None:
        self._bot, self._editor = bot, editor
        with gr.Accordion("Publish your bot", open=False, elem_classes="later") as section:
            self._panel = panel(script="publish.js")
            with gr.Row(elem_classes=["controls", "saving"]):
                save = button("Save the bot to a file")
        on_download(save, "segue-bot.json", lambda saved: self._of(saved).export(), [saved])
        holding(self._panel.submit, self._act, saved, [self._panel, *editor.panels])
        section.expand(self._act, saved, [self._panel, *editor.panels], **EDITS)
        editor.act_on(self._panel.select)

    def _of(self, saved: object) -> Publisher:
        return self._bot.publisher(Visit(self._bot, saved, None).workspace)

    def _act(self, saved: object, event: gr.EventData) -> Any:
        try:
            publisher, sent = self._of(saved), fields(event)
            shown = {self._panel: _panel(publisher, sent, _take(publisher, sent))}
            if sent.get("action") == "import":
                shown |= self._editor.show(Editing(publisher.workspace, {}))
            return shown
        except REFUSALS as error:
            warn(error)
            return gr.skip()


def _take(publisher: Publisher, sent: Mapping[str, str]) -> str:
    """Does what was asked, and says what came of it."""
    match sent.get("action"):
        case "publish":
            is_update = bool(publisher.link)
            targets = [line for line in sent.get("targets", "").splitlines() if line.strip()]
            name, greeting = sent.get("name", ""), sent.get("greeting", "")
            publisher.publish(name, greeting, targets, ordered="ordered" in sent)
            return "Updated. The link is the same." if is_update else "Published."
        case "withdraw":
            publisher.withdraw()
            return "Withdrawn. The link no longer works, and publishing again makes a new one."
        case "import":
            with uploaded(sent) as path:
                return f"{publisher.load(path)} The bot is published under a new link."
        case "delete":
            publisher.delete_chats()
            return "Deleted your visitors' chats."
    return ""


def _panel(publisher: Publisher, sent: Mapping[str, str], notice: str) -> str:
    space, activity, published = publisher.workspace, publisher.activity(), publisher.published
    handle = sent.get("value", "") if sent.get("action") == "read" else ""
    first = int(text) if (text := sent.get("first", "")[:9]).isdecimal() else 0
    return render(
        "publish.html",
        **wording(space.graph),
        published=published,
        address=f"{PATH}#{published.link}" if published and published.link else "",
        is_behind=publisher.is_behind,
        notice=notice,
        stamp=secrets.token_hex(4),
        limit=space.file_limit,
        activity=activity,
        listed=LISTED,
        first=first if first < len(activity.chats) else 0,
        page=CHATS,
        handle=handle,
        turns=publisher.read(handle) if handle else [],
    )
