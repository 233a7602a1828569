"""`segue corpus`."""

import json
from pathlib import Path
from typing import TextIO

import click

from chatbot.cli.options import COUNT, EXISTING_FILE, OUTPUT, echo_table
from chatbot.folders import home_folder


@click.command()
@click.argument("file", type=EXISTING_FILE, required=False)
@click.option("--out", type=OUTPUT, help="Write the positives and negatives here, as JSON Lines.")
@click.option("--limit", type=COUNT, help="Use the first N dialogues.")
def corpus(file: Path | None, out: TextIO | None, limit: int | None) -> None:
    """Select target-oriented dialogues from the chit-chat in FILE, or from TGConv dev."""
    from chatbot.evaluation import corpus as report
    from chatbot.graphs import load_graph
    from kg.encoder import Encoder
    from models.corpora.dialogue_files import read_dialogue_file
    from models.corpora.downloads import fetch
    from models.corpora.public import records
    from models.corpora.target_oriented import select

    dev = "tgconv/dev/raw.json"
    found = [one.turns for one in read_dialogue_file(file or fetch(dev)) if len(one.turns) > 1]
    if not found:
        raise ValueError(f"{file} holds no dialogue of two or more utterances.")
    dialogues = [[line.text for line in turns] for turns in found[:limit]]
    samples = select(dialogues, load_graph(home_folder()), progress=True)
    if out:
        for sample in samples:
            print(json.dumps(report.record(sample), ensure_ascii=False), file=out)
    echo_table(report.statistics(samples, Encoder()), report.HEADERS)
    if file is None or report.is_published(file, dev):
        click.echo()
        theirs = [row["dialog"] for row in records("tgconv/dev/concepts_nv.json")]
        echo_table(report.agreement(samples, theirs), ["Beside the authors' selection", "Result"])
