"""The one public endpoint, `/chat`."""

from typing import Any

import gradio as gr

from chatbot.bot import Bot
from chatbot.ui.errors import REFUSALS, for_visitor
from chatbot.ui.message import answer

OWNER = "api"  # The page's chats have other owners, so the endpoint cannot open them.
TURNS = 12  # At once: enough to fill the large writer's batch, and to leave threads for the rest.


def turns_queue(bot: Bot) -> dict[str, Any]:
    """The options of every listener that writes a reply: all wait in one queue."""
    return {"concurrency_id": "turns", "concurrency_limit": TURNS}


def add_endpoint(bot: Bot) -> None:
    def chat(message: str, target: str = "", conversation: str = "") -> dict[str, Any]:
        """Answer a message. Give a target to start, then the returned conversation to go on."""
        try:
            talk = bot.open(str(conversation), owner=OWNER) if conversation else None
            writer = bot.upgrade.default
            talk, turn = answer(bot, talk, message, target or None, OWNER, writer=writer)
        except REFUSALS as error:
            raise gr.Error(for_visitor(error), print_exception=False) from None
        fields = ("reply", "target", "keyword", "route", "reached", "offer", "act")
        facts = [[fact.head, fact.relation, fact.tail] for fact in turn.facts]
        return {"conversation": talk.id, **{x: getattr(turn, x) for x in fields}, "facts": facts}

    gr.api(chat, api_name="chat", **turns_queue(bot))
