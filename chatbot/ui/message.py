"""A message that arrives together with a target, from the page or the endpoint."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.safety import DANGERS, HELP, READ_WHEN_TOO_LONG, accept_message, concern_of
from chatbot.storage.bots import WithdrawnError
from chatbot.targets import Targets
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
    target: Targets | None,
    owner: str,
    system: str | None = None,
    workspace: Workspace | None = None,
    writer: str | None = None,
    show: Show = unshown,
    *,
    ordered: bool = False,
) -> tuple[Chat, Turn]:
    """Start the chat if need be, and answer. What is given as None stays as the chat has it."""
    is_new = chat is None
    if chat is None:
        start = partial(bot.start, owner=owner, workspace=workspace)
        try:
            chat = start("" if target is None else target, ordered=ordered)
        except ValueError:  # A bad target must not keep a visitor from help.
            if not concern_of(bot.classifier, accept_message(bot.classifier, message)):
                raise
            key = workspace.key if workspace else None
            chat = start(bot.graphs.random_target(np.random.default_rng(), key=key))
        target = None
    changes = {"target": target, "ordered": ordered, "system": system, "writer": writer}
    return chat, _say(chat, message, is_new, show, changes)


def answer_visitor(
    bot: Bot, link: str, id: str | None, message: str, show: Show = unshown
) -> tuple[Chat, Turn]:
    """The same for a published bot, whose visitors choose nothing."""
    try:
        chat = bot.visit(link, id)
        return chat, _say(chat, message, id is None, show, {"writer": bot.upgrade.default})
    except WithdrawnError:  # Nor must this keep a visitor from help.
        if (concern := concern_of(bot.classifier, str(message)[:READ_WHEN_TOO_LONG])) in DANGERS:
            raise WithdrawnError(HELP[concern]) from None
        raise


def _say(chat: Chat, message: str, is_new: bool, show: Show, changes: dict[str, Any]) -> Turn:
    try:
        return chat.say(message, watch=partial(show, chat), **changes)
    except Exception:  # A refusal, or the visitor has left.
        if is_new:  # Its id was never given out, so it would only clutter the visitor's list.
            chat.delete()
        raise
