"""A reply that is printed as it is written."""

import shutil
import sys

import click

from chatbot.turn import Turn

UP, ERASE_BELOW = "\x1b[A", "\r\x1b[J"


class GrowingLine:
    """A pipe cannot take words back, so it gets only whole replies."""

    def __init__(self) -> None:
        self._shown, self._is_live = "", sys.stdout.isatty()

    def show(self, draft: Turn) -> None:
        if self._is_live:
            click.echo(self._change_to(draft.reply), nl=False)

    def finish(self, turn: Turn) -> None:
        click.echo(self._change_to(turn.reply))

    def erase(self) -> None:
        click.echo(self._change_to(""), nl=False)

    def _change_to(self, text: str) -> str:
        shown, self._shown = self._shown, text
        if text.startswith(shown):
            return text[len(shown) :]
        wraps = (len(shown) - 1) // shutil.get_terminal_size().columns
        return UP * wraps + ERASE_BELOW + text
