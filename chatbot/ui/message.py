"""A message that arrives together with a target, from the page or the endpoint."""

from collections.abc import Callable
from functools import partial

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.safety import accept_message, concern_of
from chatbot.turn import Turn
from chatbot.workspace import Workspace

Show = Callable[[Chat, Turn], object]
"""Is given each draft of a turn, with its chat, which may be new."""


def unshown(chat: Chat, draft: Turn) -> None:
    pass


def answer(
    bot: Bot,
    chat: Chat | None,
    message: str,
    target: str | None,
    owner: str,
    system: str | None = None,
    workspace: Workspace | None = None,
    writer: str | None = None,
    show: Show = unshown,
) -> tuple[Chat, Turn]:
    """Start the chat if need be, and answer. What is given as None stays as the chat has it."""
    is_new = chat is None
    if chat is None:
        start = partial(bot.start, owner=owner, workspace=workspace)
        try:
            chat = start(target or "")
        except ValueError:  # A bad target must not keep a visitor from help.
            if not concern_of(bot.classifier, accept_message(bot.classifier, message)):
                raise
            chat = start(bot.graphs.random_target(np.random.default_rng()))
        target = None
    watch = partial(show, chat)
    try:
        return chat, chat.say(message, target=target, system=system, writer=writer, watch=watch)
    except Exception:  # A refusal, or the visitor has left.
        if is_new:  # Its id was never given out, so it would only clutter the visitor's list.
            bot.store.delete(owner, chat.id)
        raise
