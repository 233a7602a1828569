"""The options and the output that several commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from chatbot.folders import home_folder
from chatbot.systems import DEFAULT, SYSTEMS

if TYPE_CHECKING:
    from chatbot.graphs import Graphs
    from chatbot.storage.database import DatabaseFile


class _Output(click.File):
    """Lazy, as a refused command must not empty the file. Its folder is checked before the work."""

    def __init__(self) -> None:
        super().__init__("w", "utf-8", lazy=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value != "-":
            click.Path(dir_okay=False, writable=True).convert(value, param, ctx)
            click.Path(exists=True, file_okay=False).convert(Path(value).parent, param, ctx)
        return super().convert(value, param, ctx)


class _System(click.ParamType):
    """A system of one's own is imported at once, so that a slip shows before the models load."""

    name = "system"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str) or value in SYSTEMS:
            return value
        from chatbot.systems.plugged import import_system, installed_system

        try:
            return import_system(value) if ":" in value else installed_system(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


SYSTEM = _System()
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
OUTPUT = _Output()
COUNT = click.IntRange(min=1)
SEED = click.IntRange(0, 2**32 - 1)
QADPT_RUN = Path("runs/qadpt")

writer_option = click.option(
    "--writer", default="gpt2", help="gpt2, smollm, server, or a folder from `segue train writer`."
)
system_option = click.option(
    "--system",
    type=SYSTEM,
    default=DEFAULT,
    help=f"{', '.join(SYSTEMS)}, an installed one, or your own as module:Class.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
workspace_option = click.option("--workspace", metavar="NAME", help="[default: everyone's graph]")
weights_option = click.option(
    "--weights", type=FOLDER, help="A folder from `segue train`, in place of the shipped weights."
)


def open_database() -> "DatabaseFile":
    from chatbot.storage.database import NAME, DatabaseFile

    return DatabaseFile(home_folder() / NAME)


def open_graphs() -> "Graphs":
    from chatbot.graphs import Graphs

    return Graphs(home_folder(), open_database())


def key_of(workspace: str | None) -> str:
    from chatbot.editor import workspace_key
    from chatbot.storage.workspaces import EVERYONE

    return EVERYONE if workspace is None else workspace_key(workspace)


def save(data: bytes, out: Path | None) -> None:
    """To the file, or to standard output."""
    with click.open_file(str(out or "-"), "wb", atomic=bool(out)) as file:
        file.write(data)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Without those that were left out, so that the library's own defaults hold."""
    return {name: value for name, value in options.items() if value is not None}


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, indent=1))


def echo_table(
    rows: Iterable[Sequence[object]], headers: Sequence[str] = ("Measure", "Result")
) -> None:
    from tabulate import tabulate

    if rows := list(rows):
        click.echo(tabulate(rows, headers, "github", disable_numparse=True))
