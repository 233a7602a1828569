"""Segue: a chatbot that steers small talk to a target word."""

from typing import TYPE_CHECKING

from chatbot.clashes import clash_behind

if TYPE_CHECKING:
    from chatbot.bot import Bot
    from chatbot.systems.base import Move

__all__ = ["Bot", "Move"]


def __getattr__(name: str) -> "type[Bot | Move]":
    """Import each when it is asked for, so that `segue --help` does not wait for the libraries."""
    try:
        if name == "Bot":
            from chatbot.bot import Bot

            return Bot
        if name == "Move":
            from chatbot.systems.base import Move

            return Move
    except ImportError as error:  # A script's own folder is searched before Segue's.
        if note := clash_behind(error):
            error.add_note(note.strip())
        raise
    raise AttributeError(name)
