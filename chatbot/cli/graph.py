"""`segue graph`."""

from pathlib import Path

import click

from chatbot.cli.options import EXISTING_FILE, FOLDER
from chatbot.folders import home_folder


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
    from chatbot.routes import graph_folder
    from kg.build import build_graph
    from kg.encoder import Encoder
    from kg.wordnet import WordNet
    from models.datasets import conceptnet_file

    assertions = conceptnet_file(conceptnet)
    built = build_graph(WordNet(wordnet), assertions, Encoder(), vectors)
    out = out or graph_folder(home_folder())
    built.save(out)
    click.echo(f"Wrote {len(built.concepts):,} concepts and {len(built.table):,} triples to {out}")
