"""What a visitor is told when an action fails."""

import logging

from chatbot.systems.plugged import PluggedError
from kg.hub import SetupError
from models.server import ServerError

REFUSALS = (ValueError, SetupError)


def for_visitor(error: Exception) -> str:
    """A fault of the machine names paths and remedies that are for the operator alone."""
    if isinstance(error, PluggedError):
        logging.getLogger("segue").error("%s", error)
        return "That system failed to reply: choose another, or ask the server's operator."
    if isinstance(error, SetupError):
        logging.getLogger("segue").error("%s", error)
        if not isinstance(error, ServerError):
            return "The server could not use its disk or a model: try later, or ask its operator."
    return str(error)
