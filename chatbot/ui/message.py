"""A message that arrives together with a target, from the page or the endpoint."""

from contextlib import suppress

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.safety import accept_message, concern_of
from chatbot.turn import Turn
from chatbot.ui.errors import REFUSALS
from chatbot.workspace import Workspace


def deliver(
    bot: Bot,
    chat: Chat | None,
    message: str,
    target: str | None,
    owner: str,
    system: str | None = None,
    workspace: Workspace | None = None,
    writer: str | None = None,
) -> tuple[Chat, Turn]:
    """Start the chat if need be, and answer. What is given as None stays as the chat has it."""
    message = accept_message(bot.classifier, message)  # First: a refused one changes nothing.
    is_new = chat is None
    if concern_of(bot.classifier, message):  # A bad target must not keep this visitor from help.
        with suppress(ValueError):
            chat = chat or bot.start(target or "", owner=owner, workspace=workspace)
        anywhere = bot.random_target(np.random.default_rng())
        chat, target = chat or bot.start(anywhere, owner=owner, workspace=workspace), None
    elif chat is None:
        chat, target = bot.start(target or "", owner=owner, workspace=workspace), None
    try:
        return chat, chat.say(message, target=target, system=system, writer=writer)
    except REFUSALS:
        if is_new:  # Its id was never given out, so it would only clutter the visitor's list.
            bot.store.delete(owner, chat.id)
        raise
