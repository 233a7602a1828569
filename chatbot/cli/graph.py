"""`segue graph`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from chatbot.cli.options import (
    EXISTING_FILE,
    FOLDER,
    NEW_FILE,
    key_of,
    open_graphs,
    save,
    workspace_option,
)
from chatbot.folders import home_folder

if TYPE_CHECKING:
    from chatbot.editor import Editor


@click.group()
def graph() -> None:
    """Work on the knowledge graph."""


@graph.command()
@click.option(
    "--conceptnet",
    metavar="4|5.7|FILE",
    default="4",
    help="ConceptNet 4 from the data folder, 5.7 (a 500 MB download), or a file of either.",
)
@click.option("--wordnet", type=FOLDER, default="/usr/share/wordnet", help="WordNet 3.0's files.")
@click.option(
    "--vectors", type=EXISTING_FILE, help="GloVe or word2vec vectors, in place of MiniLM."
)
@click.option(
    "--out", type=FOLDER, help="[default: the home folder's graph, which the bot then uses]"
)
def build(conceptnet: str, wordnet: Path, vectors: Path | None, out: Path | None) -> None:
    """Compile a graph from ConceptNet, WordNet and word vectors."""
    from chatbot.graphs import graph_folder
    from kg.build.compiler import build_graph
    from kg.build.wordnet import WordNet
    from kg.encoder import Encoder
    from models.corpora.downloads import conceptnet_file

    assertions = conceptnet_file(conceptnet)
    built = build_graph(WordNet(wordnet), assertions, Encoder(), vectors)
    out = out or graph_folder(home_folder())
    built.save(out)
    click.echo(f"Wrote {len(built.concepts):,} concepts and {len(built.table):,} triples to {out}")


@graph.command("import")
@click.argument("file", type=EXISTING_FILE)
@workspace_option
def import_file(file: Path, workspace: str | None) -> None:
    """Make the edits in a CSV, TSV or xlsx FILE: head, relation, tail, any weight and action."""
    click.echo(_editor(workspace).import_file(file, progress=True))


@graph.command()
@workspace_option
@click.option("--out", type=NEW_FILE, help="A .csv, .tsv or .xlsx file.  [default: print CSV]")
def export(workspace: str | None, out: Path | None) -> None:
    """Write out the triples that were added and removed."""
    from chatbot.editor import Editor

    key = key_of(workspace)
    save(Editor(open_graphs(), key).export(out.suffix.lower() if out else ".csv"), out)


@graph.command()
@workspace_option
def undo(workspace: str | None) -> None:
    """Take back the last import or edit."""
    click.echo(f"Undid: {_editor(workspace).undo()}")


@graph.command()
@workspace_option
def redo(workspace: str | None) -> None:
    """Make again the change that was last undone."""
    click.echo(f"Redid: {_editor(workspace).redo()}")


def _editor(workspace: str | None) -> "Editor":
    """The whole bot is loaded only for an adapted workspace, which may have to adapt again."""
    from chatbot.editor import Editor

    key, graphs = key_of(workspace), open_graphs()
    if not graphs.store.adaptation(key):
        return Editor(graphs, key)
    from chatbot.bot import Bot

    return Bot.load().workspace(key)
