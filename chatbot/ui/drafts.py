"""What the page shows of a turn while it is being written."""

import json
from collections.abc import Callable
from typing import Any

import gradio as gr

from chatbot.chat import Chat
from chatbot.turn import Turn
from chatbot.ui.plan import plan_panel

Update = dict[Any, Any]
QUICK_WRITER = "gpt2"  # Its turn is over before a draft could be read, so it shows none.


def draft_carrier() -> gr.HTML:
    """Unseen. It hands each draft to page.js, so that no word has the whole chat rendered anew."""
    script = "watch('value', () => segue.showDraft(props.value));"
    return gr.HTML("", html_template="<span></span>", js_on_load=script, elem_id="draft")


def draft_words(draft: Turn) -> str:
    return json.dumps(
        {"message": draft.message, "reply": draft.reply, "isRetry": draft.retries > 0}
    )


class Drafts:
    """Of one turn. The plan is rendered once, and the words are sent without it."""

    def __init__(self, carrier: gr.HTML, plan: gr.HTML, send: Callable[[Update], object]) -> None:
        self._carrier, self._plan, self._send = carrier, plan, send
        self.has_plan = False

    def show(self, chat: Chat, draft: Turn) -> None:
        update = {self._carrier: draft_words(draft)}
        if draft.keyword and not self.has_plan:
            update[self._plan], self.has_plan = plan_panel(chat, draft), True
        self._send(update)
