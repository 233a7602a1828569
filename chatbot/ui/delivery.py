"""A message that arrives together with a target, from the page or the endpoint."""

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.inputs import clean_concept, clean_message
from chatbot.systems import DEFAULT
from chatbot.turn import Turn
from chatbot.workspace import Workspace


def deliver(
    bot: Bot,
    chat: Chat | None,
    message: str,
    target: str | None,
    owner: str,
    system: str | None = None,
    workspace: Workspace | None = None,
) -> tuple[Chat, Turn]:
    """Start the chat if need be, and answer. A `target` or `system` of None keeps the chat's."""
    message = clean_message(message)  # First, so that a refused message changes nothing.
    if bot.is_crisis(message):  # A bad target must not stand between this visitor and help.
        anywhere = bot.random_target(np.random.default_rng())
        chat = chat or bot.start(anywhere, owner=owner, workspace=workspace)
    elif chat is None:
        chat = bot.start(target or "", owner=owner, system=system or DEFAULT, workspace=workspace)
    elif target is not None and clean_concept(target, chat.planner.graph) != chat.target:
        chat.retarget(target)
    if system and system != chat.conversation.system:
        chat.switch(system)
    return chat, chat.say(message)
