"""`segue study`."""

import json
import math
import re
from dataclasses import asdict, astuple, fields, replace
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
    from chatbot.storage.crowds import CrowdStore
    from chatbot.storage.studies import StudyStore
    from chatbot.studies.exports import Export

SITE = "http://127.0.0.1:7860/"
file_option = click.option(
    "--ratings", "file", type=EXISTING_FILE, help="Read this file of ratings, not a study."
)
rubric_option = click.option("--rubric", help="The file's: topkg, ssa or a TOML file.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")


@click.group()
def study() -> None:
    """Have people rate dialogues in the page's Rate tab."""


@study.command()
@click.argument("name")
@click.argument("files", type=EXISTING_FILE, nargs=-1)
@click.option("--ratings", type=click.IntRange(1, 100), default=3, help="Wanted for each dialogue.")
@click.option("--side-by-side", is_flag=True, help="Ask which of two systems did better.")
@click.option("--rubric", default="topkg", help="What raters are asked: topkg, ssa or a TOML file.")
@click.option("--system", "systems", type=SYSTEM, multiple=True, help="Simulate it.")
@click.option(
    "--scenes",
    type=EXISTING_FILE,
    help="Transcripts whose openers and targets are simulated.  [default: FILES, else TGConv test]",
)
@click.option("--targets", type=click.Choice(["easy", "hard", "mixed"]), default="mixed")
@click.option(
    "--protocol",
    type=click.Choice(["self-play", "visitor"]),
    help="[default: as in FILES, else visitor]",
)
@click.option("--limit", type=COUNT, help="Dialogues of each system.  [default: 100 of TGConv]")
@click.option("--seed", type=SEED, default=0)
@writer_option
@weights_option
def create(
    name: str,
    files: tuple[Path, ...],
    ratings: int,
    side_by_side: bool,
    rubric: str,
    systems: tuple[str, ...],
    scenes: Path | None,
    targets: str,
    protocol: str | None,
    limit: int | None,
    seed: int,
    writer: str,
    weights: Path | None,
) -> None:
    """Make a study of the transcripts in FILES, of simulated systems, or of both."""
    from chatbot.studies.design import Study, items_of, protocol_note, read_dialogues, read_systems
    from chatbot.studies.rubric import load_rubric

    design, store = Study(name, side_by_side, ratings, rubric=load_rubric(rubric)), _studies()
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
        from models.transcript import protocol_of

        protocol = protocol or protocol_of(transcripts) or "visitor"
        given = scenes_of(read_dialogues(scenes))[:limit] if scenes else scenes_of(transcripts)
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
    if note := protocol_note(transcripts):
        click.echo(note)
    if aimless := sum(not item.first.target for item in items):
        click.echo(f"With no target, so that raters cannot judge the steering: {aimless:,}.")
    if unused:
        click.echo(f"Left out, as no other system has their opener and target: {unused:,}.")


@study.command()
@click.argument("name")
@click.option("--quota", type=COUNT, help="Dialogues for each participant.  [default: 20]")
@click.option(
    "--checks", type=click.IntRange(0, 100), help="Attention checks besides.  [default: 2]"
)
@click.option("--check-file", type=EXISTING_FILE, help="Your own checks.  [default: nonsense]")
@click.option("--code", help="The completion code.  [default: one for each participant]")
@click.option("--site", default=SITE, help="The address at which participants reach Segue.")
def link(
    name: str,
    quota: int | None,
    checks: int | None,
    check_file: Path | None,
    code: str | None,
    site: str,
) -> None:
    """Give the study NAME to a paid crowd, and print its link. It leaves the Rate tab."""
    from chatbot.studies.crowd import read_checks

    if not re.fullmatch(r"(?i)https?://[^\s/?#][^\s?#]*", site):
        raise ValueError("Give --site as the page's whole address, such as https://example.org/.")
    progress, site = _studies().progress(name), site.removesuffix("/") + "/"
    own = read_checks(check_file, progress.study) if check_file else []
    crowd = _crowds().link(name, quota=quota, checks=checks, code=code, own=own)
    places = math.ceil((progress.total - progress.done) / crowd.quota)
    click.echo(
        f"Link: {site}{crowd.address}\n"
        f"For Prolific: {site}?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}{crowd.address}\n"
        f"Each participant rates: {crowd.quota}. Attention checks besides: {crowd.checks}.\n"
        f"Completion code: {crowd.code or 'one for each participant, in `segue study raters`'}\n"
        f"Participants still needed: {f'at least {places}' if progress.is_open else 0}."
    )


@study.command()
@click.argument("name", required=False)
@file_option
@rubric_option
@json_option
@click.option("--out", type=NEW_FILE, help="Write a .csv, .tsv or .xlsx file instead.")
def raters(
    name: str | None, file: Path | None, rubric: str | None, as_json: bool, out: Path | None
) -> None:
    """Print each rater's time, agreement with the others, and attention checks failed."""
    from chatbot.studies import display
    from chatbot.studies.raters import Standing, standings
    from kg.tables import write_rows

    if not (read := _read(name, file, rubric)):
        found = _crowds().standings(_named(_studies(), name))
    elif read.names_raters:
        found = standings(read.ratings)
    else:
        raise ValueError("The file does not say which rater gave which score.")
    if out:
        columns = [field.name for field in fields(Standing)]
        save(write_rows([columns, *map(astuple, found)], out.suffix.lower()), out)
    elif as_json:
        click.echo(json.dumps(list(map(asdict, found)), indent=1))
    elif found:
        table = display.raters_table(found)
        echo_table(table.rows, table.headers)
    else:
        click.echo("There are no raters yet.")


@study.command()
@click.argument("name")
@click.argument("named", metavar="[RATER]...", nargs=-1)
@click.option("--failed", type=COUNT, metavar="N", help="Also all who failed N checks or more.")
@click.option("--undo", is_flag=True, help="Count them again.")
def exclude(name: str, named: tuple[str, ...], failed: int | None, undo: bool) -> None:
    """Leave raters out of the report of the study NAME. Others get their dialogues."""
    if not (named or failed):
        raise ValueError("Name the raters, as `segue study raters` does, or give --failed.")
    store = _crowds()
    careless = [s.rater for s in store.standings(name) if failed and s.failed >= failed]
    store.exclude(name, chosen := list(dict.fromkeys([*named, *careless])), undo=undo)
    click.echo(f"{'Counted again' if undo else 'Excluded'}: {', '.join(chosen) or 'no one'}.")
    progress = _studies().progress(name)
    click.echo(f"The study has {progress.done} of {progress.total} ratings.")


@study.command()
@click.argument("name")
@click.argument("rater")
def readmit(name: str, rater: str) -> None:
    """Print a new private code for a RATER of the study NAME who has lost theirs."""
    from chatbot.storage.sheets import SheetStore

    _studies().progress(name)  # It says so if there is no such study.
    code = SheetStore(open_database()).readmit(name, rater)
    click.echo(
        f"New private code for {rater}: {code}\n"
        "Send it to them alone. They enter it on the first page, and press Resume."
    )


@study.command()
@click.argument("name", required=False)
@file_option
@rubric_option
@json_option
@click.option("--chart", type=NEW_FILE, help="Draw the means in this PNG file.")
def report(
    name: str | None, file: Path | None, rubric: str | None, as_json: bool, chart: Path | None
) -> None:
    """Print the scores, win rates and agreement of the study NAME, or of a ratings file."""
    from chatbot.studies import display, statistics

    if read := _read(name, file, rubric):
        found = statistics.report(read.ratings, rubric=read.rubric)
        found = replace(found, notes=[*read.notes, *found.notes])
    else:
        name = _named(store := _studies(), name)
        progress = store.progress(name)
        found = statistics.report(
            store.ratings(name), store.own_scores(name), progress.study.rubric
        )
        if progress.is_open:
            click.echo(f"[open, with {progress.done} of {progress.total} ratings]", err=True)
    if chart and (picture := display.chart(found)):
        save(picture, chart)
    if as_json:
        click.echo(display.as_json(found))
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

    name = _named(store := _studies(), name)
    questions = [question.name for question in store.progress(name).study.rubric.questions]
    form = f".{kind or 'csv'}" if kind or not out else out.suffix.lower()
    save(write_ratings(store.ratings(name), questions, form), out)


@study.command()
@click.argument("name")
def close(name: str) -> None:
    """Take no more ratings for the study NAME."""
    _studies().close(name)


def _studies() -> "StudyStore":
    from chatbot.storage.studies import StudyStore

    return StudyStore(open_database())


def _crowds() -> "CrowdStore":
    from chatbot.storage.crowds import CrowdStore

    return CrowdStore(open_database())


def _read(name: str | None, file: Path | None, rubric: str | None) -> "Export | None":
    from chatbot.studies.exports import read_export
    from chatbot.studies.rubric import load_rubric

    if name and file:
        raise ValueError("Give a study's name or --ratings, not both.")
    if rubric and not file:
        raise ValueError("A study keeps the rubric that it was made with: --rubric is for a file.")
    return read_export(file, load_rubric(rubric) if rubric else None) if file else None


def _named(store: "StudyStore", name: str | None) -> str:
    names = [name] if name else store.names()
    if len(names) != 1:
        raise ValueError(f"Name a study. The studies are: {', '.join(names) or 'none yet'}.")
    return names[0]
