"""A message that arrives together with a target, from the page or the endpoint."""

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.inputs import clean_concept, clean_message
from chatbot.systems import DEFAULT
from chatbot.turn import Turn


def deliver(
    bot: Bot,
    chat: Chat | None,
    message: str,
    target: str | None,
    owner: str,
    system: str | None = None,
) -> tuple[Chat, Turn]:
    """Start the chat if need be, and answer. A `target` or `system` of None keeps the chat's."""
    message = clean_message(message)  # First, so that a refused message changes nothing.
    if bot.is_crisis(message):  # A bad target must not stand between this visitor and help.
        chat = chat or bot.start(bot.random_target(np.random.default_rng()), owner=owner)
    elif chat is None:
        chat = bot.start(target or "", owner=owner, system=system or DEFAULT)
    elif target is not None and clean_concept(target, bot.graph) != chat.target:
        chat.retarget(target)
    if system and system != chat.conversation.system:
        chat.switch(system)
    return chat, chat.say(message)
