"""`segue reproduce`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from chatbot.cli.options import (
    COUNT,
    FOLDER,
    SEED,
    echo_json,
    echo_table,
    json_option,
    weights_option,
    writer_option,
)

if TYPE_CHECKING:
    from chatbot.evaluation.papers.table import Table
    from chatbot.evaluation.work import Work

BARELY_TRAINED = "A quick look, with little training and few test pairs: not our results."


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--seed", type=SEED, default=0),
        json_option,
        click.option("--runs", type=FOLDER, default="runs/reproduce", help="Where work is kept."),
        click.option("--quick", is_flag=True, help="A rough look, in five minutes at most."),
    ):
        command = option(command)
    return command


def echo_paper(work: "Work", tables: Iterable["Table"], note: str, *, as_json: bool) -> None:
    """Each table is printed as soon as it is whole."""
    from chatbot.evaluation.figures import records

    click.echo(f"Work is kept in {work.folder}, and a stopped run goes on from there.", err=True)
    if as_json:
        found = {table.key: records(table.rows, table.headers) for table in tables}
        echo_json({**found, "note": note})
        return
    for table in tables:
        click.echo(f"{table.title}\n")
        echo_table(table.rows, table.headers)
        click.echo()
    click.echo(note)


@click.group()
def reproduce() -> None:
    """Make a paper's tables, with our rows beside the published ones."""


@reproduce.command()
@shared_options
@click.option("--limit", type=COUNT, help="Use the first N test rows.")
@writer_option
@weights_option
def topkg(
    quick: bool,
    runs: Path,
    as_json: bool,
    seed: int,
    limit: int | None,
    writer: str,
    weights: Path | None,
) -> None:
    """TopKG's conversations on TGConv, with the ablations and baselines."""
    from chatbot import Bot
    from chatbot.evaluation.papers.topkg import QUICK_ROWS, tgconv_tables
    from chatbot.evaluation.work import Work
    from chatbot.writers import identity_of
    from models.weights import check_weights

    work = Work(runs / "topkg", seed, identity_of(writer), weights and check_weights(weights))
    limit = limit or (QUICK_ROWS if quick else None)
    tables = tgconv_tables(
        work, limit, seed, lambda home: Bot.load(writer=writer, weights=weights, home=home)
    )
    note = (
        "The published rows are context, and not like for like: the paper's script runs 100 "
        "dialogues, skips pairs with no path and matches substrings."
    )
    echo_paper(work, tables, note, as_json=as_json)


@reproduce.command()
@shared_options
def otters(quick: bool, runs: Path, as_json: bool, seed: int) -> None:
    """TopKG's bridges on OTTers, with the planner's ablations."""
    from chatbot.evaluation.otters import Settings
    from chatbot.evaluation.papers.topkg import QUICK_PAIRS, otters_tables
    from chatbot.evaluation.work import Work

    settings = Settings(QUICK_PAIRS if quick else None, seed)
    work = Work(runs / "otters", settings)
    note = "Copying the two given sentences scores well too, so overlap says little about a bridge."
    tables = otters_tables(work, settings)
    echo_paper(work, tables, BARELY_TRAINED if quick else note, as_json=as_json)


@reproduce.command()
@shared_options
def dykgchat(quick: bool, runs: Path, as_json: bool, seed: int) -> None:
    """DyKgChat's Qadpt and TAware, on the whole graph and on each pair's own."""
    _hgzhz("dykgchat", runs, seed, quick=quick, as_json=as_json)


@reproduce.command()
@shared_options
def adml(quick: bool, runs: Path, as_json: bool, seed: int) -> None:
    """ADML beside plain training on DyKgChat, with all the pairs and with 300."""
    _hgzhz("adml", runs, seed, quick=quick, as_json=as_json)


def _hgzhz(paper: str, runs: Path, seed: int, *, quick: bool, as_json: bool) -> None:
    from chatbot.evaluation.papers.qadpt import ADML, DYKGCHAT, hgzhz_tables
    from chatbot.evaluation.work import Work

    work = Work(runs / paper, seed)
    tables = hgzhz_tables(work, ADML if paper == "adml" else DYKGCHAT, seed, quick=quick)
    note = "KW is choosing an entity at all, R is recall and P precision. BLEU-2 is NLTK 3.2's."
    echo_paper(work, tables, f"{note}\n{BARELY_TRAINED}" if quick else note, as_json=as_json)
