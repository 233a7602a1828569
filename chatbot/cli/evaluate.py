"""`segue eval`."""

import json
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

import click

from chatbot.cli.options import (
    COUNT,
    EXISTING_FILE,
    FOLDER,
    NEW_FILE,
    OUTPUT,
    QADPT_RUN,
    SEED,
    echo_json,
    echo_table,
    given,
    json_option,
    save,
    system_option,
    weights_option,
    writer_option,
)

split_option = click.option(
    "--split", type=click.Choice(["test", "validation"]), default="validation"
)
protocol_option = click.option(
    "--protocol", type=click.Choice(["self-play", "visitor", "terse"]), default="visitor"
)
scores_option = click.option(
    "--scores", type=OUTPUT, help="Write each item's own scores here, as JSON Lines."
)
MEASURES = ("Measure", "Result")

Table = tuple[Iterable[Sequence[object]], Sequence[str]]
"""Rows, and their headers."""


def echo_tables(as_json: bool, **tables: Table) -> None:
    from chatbot.evaluation.figures import records

    if as_json:
        echo_json({name: records(*table) for name, table in tables.items()})
        return
    for at, table in enumerate(tables.values()):
        if at:
            click.echo()
        echo_table(*table)


def write_lines(records: Iterable[Mapping[str, object]], file: TextIO | None) -> None:
    if file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@click.group("eval")
def evaluate() -> None:
    """Run a benchmark."""


@evaluate.command()
@click.option(
    "--split",
    type=click.Choice(["test", "validation"]),
    help="Tune on validation alone.  [default: validation, or test with --mtgp]",
)
@click.option("--targets", type=click.Choice(["easy", "hard", "mixed"]), default="easy")
@protocol_option
@click.option("--context", type=click.IntRange(1, 2), default=2, help="Utterances to start from.")
@system_option
@click.option("--transcripts", "scored", type=EXISTING_FILE, help="Score this file, and play none.")
@click.option("--mtgp", is_flag=True, help="Score MTGP's published dialogues, and play none.")
@click.option("--limit", type=COUNT, help="Use the first N rows.")
@click.option("--out", type=OUTPUT, help="Write the transcripts here.")
@scores_option
@json_option
@click.option("--seed", type=SEED, default=0)
@writer_option
@weights_option
def tgconv(
    split: str | None,
    targets: str,
    protocol: str,
    context: int,
    system: Any,
    scored: Path | None,
    mtgp: bool,
    limit: int | None,
    out: TextIO | None,
    scores: TextIO | None,
    as_json: bool,
    seed: int,
    writer: str,
    weights: Path | None,
) -> None:
    """Play TGConv's rows, and print Succ, Smooth, Turns, Coh and Echo with 95% intervals."""
    from tqdm import tqdm

    from chatbot import Bot
    from chatbot.evaluation import measures
    from chatbot.evaluation import tgconv as benchmark
    from chatbot.evaluation.comparison import read_scored
    from chatbot.evaluation.simulation import simulate
    from kg.encoder import Encoder
    from models.transcript import by_system

    split = split or ("test" if mtgp else "validation")
    if mtgp and (scored or protocol not in benchmark.MTGP or (split, targets) != ("test", "easy")):
        raise ValueError(
            "MTGP published the test rows' easy targets, in self-play and with a visitor."
        )
    if scored or mtgp:
        files = read_scored(scored).values() if scored else [benchmark.mtgp_transcripts(protocol)]
        found = [transcript for own in files for transcript in own[:limit]]
        coming, encoder = tqdm(found, disable=True), Encoder()
    else:
        scenes = benchmark.tgconv_scenes(split, targets, context)[:limit]
        bot = Bot.load(writer=writer, weights=weights)
        played = simulate(bot, scenes, protocol, system=system, seed=seed)
        coming, encoder = tqdm(played, total=len(scenes)), bot.encoder
    transcripts = []
    for transcript in coming:
        transcripts.append(transcript)
        if out:
            print(transcript.to_json(), file=out, flush=True)
    rows = []
    for name, own in by_system(transcripts, "").items():
        tallies = benchmark.tallies_of(own, encoder, protocol)
        write_lines(map(measures.scores, own, tallies), scores)
        rows.append(benchmark.row_of(name, tallies))
    if as_json:
        echo_tables(as_json, systems=(rows, benchmark.HEADERS))
    else:
        click.echo(benchmark.table(rows))


@evaluate.command()
@click.argument("first", metavar="A", type=EXISTING_FILE)
@click.argument("second", metavar="[B]", type=EXISTING_FILE, required=False)
@protocol_option
@scores_option
@json_option
def compare(
    first: Path, second: Path | None, protocol: str, scores: TextIO | None, as_json: bool
) -> None:
    """Test A's transcripts against B's, paired by opening and target. A may hold both systems."""
    from chatbot.evaluation import comparison, measures
    from chatbot.evaluation.tgconv import tallies_of
    from kg.encoder import Encoder

    rivals = comparison.read_rivals([first, second] if second else [first])
    pairs, encoder = comparison.pairs_of(*rivals), Encoder()
    if left_out := sum(map(len, rivals)) - 2 * len(pairs):
        note = f"Left out, as the other system lacks their opening and target: {left_out:,}."
        click.echo(note, err=True)
    sides = list(zip(*pairs, strict=True))
    ours, theirs = tallies = [tallies_of(side, encoder, protocol) for side in sides]
    each = (map(measures.scores, *side) for side in zip(sides, tallies, strict=True))
    write_lines(({"a": a, "b": b} for a, b in zip(*each, strict=True)), scores)
    differences = comparison.compare(ours, theirs)
    if as_json:
        echo_json({name.lower(): asdict(found) for name, found in differences.items()})
        return
    a, b = pairs[0]
    click.echo(f"A is {a.system} in {first}, and B is {b.system} in {second or first}.")
    click.echo(f"There are {len(pairs):,} pairs.\n")
    echo_table(comparison.table(ours, theirs, differences), comparison.HEADERS)


@evaluate.command()
@split_option
@click.option("--transcripts", type=EXISTING_FILE, help="Answer these chats' lines instead.")
@click.option("--limit", type=COUNT, default=80, help="Lines to answer.")
@click.option("--out", type=OUTPUT, default="-", help="Write the transcripts here.")
@click.option("--seed", type=SEED, default=0, help="Draws the lines and targets.")
@system_option
@writer_option
def replies(
    split: str,
    transcripts: Path | None,
    limit: int,
    out: TextIO,
    seed: int,
    system: Any,
    writer: str,
) -> None:
    """Answer real people's lines, each as the first of a chat, for `segue eval sheet`."""
    from tqdm import tqdm

    from chatbot import Bot
    from chatbot.evaluation.ssa import answer, moments_of, real_openings
    from chatbot.systems.plugged import PluggedError
    from models.transcript import read_transcripts

    if transcripts:
        moments = moments_of(read_transcripts(transcripts))[:limit]
    else:
        moments = real_openings(split, limit, seed)
    with tempfile.TemporaryDirectory() as home:
        bot = Bot.load(writer=writer, home=Path(home))
        name = bot.systems.accept(system)
        for moment in tqdm(moments):
            try:
                print(answer(bot, moment, seed, name).to_json(), file=out, flush=True)
            except PluggedError:
                raise
            except ValueError as error:  # A refused target or message.
                tqdm.write(f"[left out: {error}]", file=sys.stderr)


@evaluate.command()
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--out", type=NEW_FILE, required=True, help="The CSV file for the readers.")
@click.option("--key", type=NEW_FILE, required=True, help="Whose each row is. Keep it from them.")
@click.option("--seed", type=SEED, default=0)
def sheet(files: tuple[Path, ...], out: Path, key: Path, seed: int) -> None:
    """Shuffle the replies in FILES of transcripts into a blind sheet. Put the baseline first."""
    from chatbot.evaluation.ssa import blind_sheet
    from models.transcript import read_transcripts

    rows, whose = blind_sheet({str(path): read_transcripts(path) for path in files}, seed)
    save(rows, out)
    save(json.dumps(whose).encode(), key)


@evaluate.command()
@click.argument("sheets", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--key", type=EXISTING_FILE, required=True, help="From `segue eval sheet`.")
@scores_option
@json_option
def ssa(sheets: tuple[Path, ...], key: Path, scores: TextIO | None, as_json: bool) -> None:
    """Score the filled SHEETS, one for each reader."""
    from chatbot.evaluation.ssa import HEADERS, read_key, read_shares, reply_scores, table

    shares = read_shares(sheets, whose := read_key(key))
    write_lines(reply_scores(shares, whose), scores)
    echo_tables(as_json, systems=(table(shares), HEADERS))


@evaluate.command()
@split_option
@click.option("--limit", type=COUNT, help="Use the first N graphs.")
@click.option(
    "--out", "--scores", type=OUTPUT, help="Write each message, reply and mark here, as JSON Lines."
)
@json_option
@writer_option
@weights_option
def answers(
    split: str,
    limit: int | None,
    out: TextIO | None,
    as_json: bool,
    writer: str,
    weights: Path | None,
) -> None:
    """Teach unseen graphs, and score what the bot states and answers, and how it adapts."""
    from chatbot import Bot
    from chatbot.evaluation.answers import HEADERS, by_method, in_chats
    from chatbot.turn import Turn
    from models.corpora.graph_questions import read_lessons

    def write(measure: str, is_right: bool, turn: Turn) -> None:
        marked = {"measure": measure + " (wrong)" * (not is_right), "right": is_right}
        said = {"message": turn.message, "reply": turn.reply, "facts": [*map(str, turn.facts)]}
        write_lines([{**marked, **said}], out)

    lessons = read_lessons(split)[:limit]
    with tempfile.TemporaryDirectory() as home:
        bot = Bot.load(writer=writer, weights=weights, home=Path(home))
        measures = list(in_chats(bot, lessons, write))
    methods = by_method(bot.graphs.reader, bot.encoder, lessons, weights)
    echo_tables(as_json, measures=(measures, MEASURES), methods=(methods, HEADERS))


@evaluate.command()
@split_option
@scores_option
@json_option
@weights_option
def classifier(split: str, scores: TextIO | None, as_json: bool, weights: Path | None) -> None:
    """Score the reading of messages, targets and replies, with 95% intervals."""
    from chatbot.evaluation.classifier import Marks, report
    from models.classifier import Classifier
    from models.weights import CLASSIFIER, check_weights, find_weights

    def write(measure: str, marks: Marks) -> None:
        write_lines(({"measure": measure, "text": x, "counts": bool(y)} for x, y in marks), scores)

    path = find_weights(weights and check_weights(weights), CLASSIFIER)
    echo_tables(as_json, measures=(report(Classifier(path), split, write), MEASURES))


@evaluate.command()
@click.option("--split", type=click.Choice(["test", "dev"]), default="test")
@click.option("--limit", type=COUNT, help="Use the first N pairs of each split.")
@click.option("--runs", type=FOLDER, default="runs/otters", help="Where its work is kept.")
@click.option("--out", type=OUTPUT, help="Write each setting's keywords and bridges here.")
@scores_option
@json_option
@click.option("--seed", type=SEED)
def otters(
    split: str, runs: Path, out: TextIO | None, scores: TextIO | None, as_json: bool, **options: Any
) -> None:
    """Train on OTTers' train split, and score the bridges and keywords, with the ablations."""
    from chatbot.evaluation.otters import Settings, run_otters
    from chatbot.evaluation.work import Work

    settings = Settings(**given(options))
    results = run_otters(settings, split, Work(runs, settings))
    if out:
        for result in results:
            record = {"system": result.name, "keywords": result.keywords, "bridges": result.bridges}
            print(json.dumps(record), file=out)
    rows = ([result.name, *result.scores.values()] for result in results)
    write_lines((pair for result in results for pair in result.each), scores)
    echo_tables(as_json, systems=(rows, ["System", *results[0].scores]))


@evaluate.command()
@click.option("--limit", type=COUNT, default=300, help="Edits to test.")
@click.option(
    "--out", "--scores", type=OUTPUT, help="Write each query's outcome here, as JSON Lines."
)
@json_option
@click.option("--seed", type=SEED, default=0, help="Draws the edits.")
@weights_option
def edits(limit: int, out: TextIO | None, as_json: bool, seed: int, weights: Path | None) -> None:
    """Compare no adaptation, fine-tuning, MAML and ADML on edits that none has seen."""
    from chatbot.evaluation.adapting import HEADERS, Benchmark, by_kind, table
    from models.weights import check_weights

    outcomes = Benchmark(weights and check_weights(weights), limit, seed).run()
    write_lines(map(vars, outcomes), out)
    kinds = by_kind(outcomes), ["Taught step, by edit", "The edit alone", "ADML, 3 shots"]
    echo_tables(as_json, methods=(table(outcomes), HEADERS), kinds=kinds)


@evaluate.command()
@click.option(
    "--model", type=FOLDER, help="From `segue train qadpt`.  [default: runs/qadpt, or the shipped]"
)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test")
@click.option("--limit", type=COUNT, help="Use the first N pairs.")
@click.option("--examples", type=click.IntRange(min=0), default=0, help="Print N of the edits.")
@click.option("--out", type=OUTPUT, help="Write the figures here, as JSON.")
@scores_option
@json_option
@click.option("--seed", type=SEED, default=0, help="Draws the edits.")
def dykgchat(
    model: Path | None,
    split: str,
    limit: int | None,
    examples: int,
    out: TextIO | None,
    scores: TextIO | None,
    as_json: bool,
    seed: int,
) -> None:
    """Score Qadpt or TAware on DyKgChat, with the whole graph and with each pair's own."""
    from chatbot.evaluation.dykgchat import pair_scores, run_dykgchat
    from models.qadpt.run import SETTINGS, SHIPPED_RUN

    model = model or (QADPT_RUN if (QADPT_RUN / SETTINGS).exists() else SHIPPED_RUN)
    report = run_dykgchat(model, split, limit, seed, examples)
    write_lines(pair_scores(model, split, limit), scores)
    if out:
        print(json.dumps(report.figures, indent=1), file=out)
    for example in report.examples:
        click.echo(f"{example}\n", err=as_json)
    if as_json:
        echo_json(report.figures)
        return
    trained = given(report.figures["training"]).items()
    whose = "The shipped model" if model == SHIPPED_RUN else str(model)
    click.echo(f"{whose}, trained with {', '.join(f'{name} {x}' for name, x in trained)}.\n")
    whole = report.figures["whole_graph"]
    rows = (
        [name, *("-" if x is None else f"{x:.4g}" for x in (whole[name], report.figures[name]))]
        for name in whole
    )
    echo_table(rows, ["Measure", "Whole graph", "Each pair's graph, which leaks its reply"])
    click.echo(f"\nSmoothed unigram counts get a ppl of {report.figures['unigram_ppl']:.4g}.")
