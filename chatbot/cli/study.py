"""`segue study`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from chatbot.cli.options import (
    COUNT,
    EXISTING_FILE,
    NEW_FILE,
    SEED,
    SYSTEM,
    echo_table,
    open_database,
    save,
    weights_option,
    writer_option,
)

if TYPE_CHECKING:
    from chatbot.storage.studies import StudyStore


@click.group()
def study() -> None:
    """Have people rate dialogues in the page's Rate tab."""


@study.command()
@click.argument("name")
@click.argument("files", type=EXISTING_FILE, nargs=-1)
@click.option("--ratings", type=click.IntRange(1, 100), default=3, help="Wanted for each dialogue.")
@click.option("--side-by-side", is_flag=True, help="Ask which of two systems did better.")
@click.option("--system", "systems", type=SYSTEM, multiple=True, help="Simulate it.")
@click.option(
    "--scenes",
    type=EXISTING_FILE,
    help="Transcripts whose openers and targets are simulated.  [default: FILES, else TGConv test]",
)
@click.option("--targets", type=click.Choice(["easy", "hard", "mixed"]), default="mixed")
@click.option("--protocol", type=click.Choice(["self-play", "visitor"]), default="visitor")
@click.option("--limit", type=COUNT, help="Dialogues of each system.  [default: 100 of TGConv]")
@click.option("--seed", type=SEED, default=0)
@writer_option
@weights_option
def create(
    name: str,
    files: tuple[Path, ...],
    ratings: int,
    side_by_side: bool,
    systems: tuple[str, ...],
    scenes: Path | None,
    targets: str,
    protocol: str,
    limit: int | None,
    seed: int,
    writer: str,
    weights: Path | None,
) -> None:
    """Make a study of the transcripts in FILES, of simulated systems, or of both."""
    from chatbot.studies.design import Study, items_of, read_dialogues, read_systems

    design, store = Study(name, side_by_side, ratings), _studies()
    store.check_free(name)
    if not (files or systems):
        raise ValueError("Give transcript files, or systems to simulate with --system.")
    transcripts, renamed = read_systems(files, limit)
    held = {str(transcript.system).casefold() for transcript in transcripts}
    if both := held & {str(system).casefold() for system in systems}:
        raise ValueError(f"The files already hold the system {min(both)}: rename it there.")
    if systems:
        from tqdm import tqdm

        from chatbot import Bot
        from chatbot.evaluation.simulation import scenes_of, simulate
        from chatbot.evaluation.tgconv import tgconv_scenes

        given = scenes_of(read_dialogues(scenes)[:limit] if scenes else transcripts)
        played = given or tgconv_scenes("test", targets, 2)[: limit or 100]
        bot = Bot.load(writer=writer, weights=weights)
        for system in dict.fromkeys(systems):
            dialogues = simulate(bot, played, protocol, system=system, seed=seed)
            transcripts += tqdm(dialogues, str(system), len(played))
    items = items_of(transcripts, paired=side_by_side)
    store.create(design, items)
    unused = len(transcripts) - len({id(t) for i in items for t in (i.first, i.second) if t})
    kind = "pairs" if side_by_side else "dialogues"
    click.echo(f"Made the study {name} of {len(items):,} {kind}, each to be rated {ratings} times.")
    if renamed:
        click.echo(
            f"Files name the same system, and are kept apart as: {', '.join(renamed)}. "
            "To rate them as one system, join them into one file."
        )
    if aimless := sum(not item.first.target for item in items):
        click.echo(f"With no target, so that raters cannot judge the steering: {aimless:,}.")
    if unused:
        click.echo(f"Left out, as no other system has their opener and target: {unused:,}.")


@study.command()
@click.argument("name", required=False)
@click.option("--ratings", "file", type=EXISTING_FILE, help="Report on this table, not on a study.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
@click.option("--chart", type=NEW_FILE, help="Draw the means in this PNG file.")
def report(name: str | None, file: Path | None, as_json: bool, chart: Path | None) -> None:
    """Print the scores, win rates and agreement of the study NAME, or of a ratings file."""
    from chatbot.studies import display, statistics
    from chatbot.studies.ratings import read_ratings

    if name and file:
        raise ValueError("Give a study's name or --ratings, not both.")
    if file:
        found = statistics.report(read_ratings(file))
    else:
        name = _named(store := _studies(), name)
        found = statistics.report(store.ratings(name), store.own_scores(name))
        if (progress := store.progress(name)).is_open:
            click.echo(f"[open, with {progress.done} of {progress.total} ratings]", err=True)
    if chart and (picture := display.chart(found)):
        save(picture, chart)
    if as_json:
        click.echo(json.dumps(asdict(found), indent=1, allow_nan=False))
        return
    click.echo(display.summary(found))
    for table in display.tables(found):
        click.echo(f"\n{table.title}")
        echo_table(table.rows, table.headers)
    click.echo("".join(f"\n{note}" for note in found.notes))


@study.command()
@click.argument("name", required=False)
@click.option("--out", type=NEW_FILE, help="A .csv, .tsv, .xlsx or .jsonl file.  [default: print]")
@click.option("--format", "kind", type=click.Choice(["csv", "jsonl"]), help="[default: by --out]")
def export(name: str | None, out: Path | None, kind: str | None) -> None:
    """Write out the ratings of the study NAME."""
    from chatbot.studies.ratings import write_ratings

    ratings = (store := _studies()).ratings(_named(store, name))
    save(
        write_ratings(ratings, f".{kind or 'csv'}" if kind or not out else out.suffix.lower()), out
    )


@study.command()
@click.argument("name")
def close(name: str) -> None:
    """Take no more ratings for the study NAME."""
    _studies().close(name)


def _studies() -> "StudyStore":
    from chatbot.storage.studies import StudyStore

    return StudyStore(open_database())


def _named(store: "StudyStore", name: str | None) -> str:
    names = [name] if name else store.names()
    if len(names) != 1:
        raise ValueError(f"Name a study. The studies are: {', '.join(names) or 'none yet'}.")
    return names[0]
