"""The one public endpoint, `/chat`."""

from contextlib import suppress
from typing import Any

import gradio as gr

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.publishing.publisher import NOTICE, PATH
from chatbot.targets import Targets, accept_targets, listed
from chatbot.turn import Turn
from chatbot.ui.errors import REFUSALS, for_visitor
from chatbot.ui.message import answer, answer_visitor

OWNER = "api"  # The page's chats have other owners, so the endpoint cannot open them.
TURNS = 12  # At once: enough to fill the large writer's batch, and to leave threads for the rest.


def turns_queue(bot: Bot) -> dict[str, Any]:
    """The options of every listener that writes a reply: all wait in one queue."""
    return {"concurrency_id": "turns", "concurrency_limit": TURNS}


def add_endpoint(bot: Bot) -> None:
    # Over plain HTTP Gradio fills in no defaults, so another parameter would break every client.
    def chat(message: str, target: str = "", conversation: str = "") -> dict[str, Any]:
        """Answer a message. Give a target to start, then the returned conversation to go on.

        The target may be a menu ("a, b"), a lesson ("a > b"), or a published bot's link.
        """
        id = str(conversation) if conversation else None
        try:
            if isinstance(target, str) and f"{PATH}#" in target:
                return _published(bot, target, message, id)
            talk = bot.open(id, owner=OWNER) if id else None
            (aim, ordered), writer = _new_targets(bot, talk, target), bot.upgrade.default
            talk, turn = answer(bot, talk, message, aim, OWNER, writer=writer, ordered=ordered)
        except REFUSALS as error:
            raise gr.Error(for_visitor(error), print_exception=False) from None
        return _answered(talk.id, turn)

    gr.api(chat, api_name="chat", **turns_queue(bot))


def _new_targets(bot: Bot, talk: Chat | None, target: str) -> tuple[Targets | None, bool]:
    """A client may send its list with every message, and that must not start the list again."""
    if not (target and isinstance(target, str)):
        return target or None, False
    targets, ordered = listed(target, bot.graph)
    if talk and talk.conversation.targets:
        if len(targets) == 1:  # As in Python, one of the list comes first and the rest stay.
            return targets[0], False
        with suppress(ValueError):  # The turn will say so, unless the visitor needs help.
            if {*talk.targets} < {*accept_targets(bot.classifier, targets, bot.graph)}:
                return None, False
    return targets, ordered


def _published(bot: Bot, link: str, message: str, id: str | None) -> dict[str, Any]:
    """With no message and no conversation, only what a client shows before the chat."""
    answered = {}
    if message or id:
        talk, turn = answer_visitor(bot, link, id, message)
        answered = _answered(talk.id, turn)
    profile = bot.published(link).profile
    return answered | {"name": profile.name, "greeting": profile.greeting, "notice": NOTICE}


def _answered(id: str, turn: Turn) -> dict[str, Any]:
    fields = ("reply", "target", "keyword", "route", "reached", "offer", "act")
    facts = [[fact.head, fact.relation, fact.tail] for fact in turn.facts]
    return {"conversation": id, **{x: getattr(turn, x) for x in fields}, "facts": facts}
