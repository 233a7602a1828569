"""Segue: a chatbot that steers small talk to a target word."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chatbot.bot import Bot
    from chatbot.systems.base import Move

__all__ = ["Bot", "Move"]


def __getattr__(name: str) -> "type[Bot | Move]":
    """Import each when it is asked for, so that `segue --help` does not wait for the libraries."""
    if name == "Bot":
        from chatbot.bot import Bot

        return Bot
    if name == "Move":
        from chatbot.systems.base import Move

        return Move
    raise AttributeError(name)
