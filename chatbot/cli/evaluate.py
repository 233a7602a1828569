"""`segue eval`."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import click

from chatbot.cli.options import (
    COUNT,
    EXISTING_FILE,
    FOLDER,
    NEW_FILE,
    OUTPUT,
    SEED,
    echo_table,
    given,
    save,
    system_option,
    weights_option,
    writer_option,
)

split_option = click.option(
    "--split", type=click.Choice(["test", "validation"]), default="validation"
)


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
@click.option("--protocol", type=click.Choice(["self-play", "visitor", "terse"]), default="visitor")
@click.option("--context", type=click.IntRange(1, 2), default=2, help="Utterances to start from.")
@system_option
@click.option("--transcripts", "scored", type=EXISTING_FILE, help="Score this file, and play none.")
@click.option("--mtgp", is_flag=True, help="Score MTGP's published dialogues, and play none.")
@click.option("--limit", type=COUNT, help="Use the first N rows.")
@click.option("--out", type=OUTPUT, help="Write the transcripts here.")
@click.option("--seed", type=SEED, default=0)
@writer_option
@weights_option
def tgconv(
    split: str | None,
    targets: str,
    protocol: str,
    context: int,
    system: str,
    scored: Path | None,
    mtgp: bool,
    limit: int | None,
    out: TextIO | None,
    seed: int,
    writer: str,
    weights: Path | None,
) -> None:
    """Play TGConv's rows, and print Succ, Smooth, Turns, Coh and Echo with 95% intervals."""
    from tqdm import tqdm

    from chatbot import Bot
    from chatbot.evaluation.simulation import simulate
    from chatbot.evaluation.tgconv import MTGP, mtgp_transcripts, table, tgconv_scenes
    from kg.encoder import Encoder
    from models.transcript import read_transcripts

    split = split or ("test" if mtgp else "validation")
    if mtgp and (scored or protocol not in MTGP or (split, targets) != ("test", "easy")):
        raise ValueError(
            "MTGP published the test rows' easy targets, in self-play and with a visitor."
        )
    if scored or mtgp:
        found = (read_transcripts(scored) if scored else mtgp_transcripts(protocol))[:limit]
        if not any(line.speaker == "bot" for transcript in found for line in transcript.turns):
            raise ValueError('There is nothing to score: no turn has the speaker "bot".')
        coming, encoder = tqdm(found, disable=True), Encoder()
    else:
        scenes = tgconv_scenes(split, targets, context)[:limit]
        bot = Bot.load(writer=writer, weights=weights)
        played = simulate(bot, scenes, protocol, system=system, seed=seed)
        coming, encoder = tqdm(played, total=len(scenes)), bot.encoder
    transcripts = []
    for transcript in coming:
        transcripts.append(transcript)
        if out:
            print(transcript.to_json(), file=out, flush=True)
    click.echo(table(transcripts, encoder, protocol))


@evaluate.command()
@split_option
@click.option("--transcripts", type=EXISTING_FILE, help="Answer these chats' lines instead.")
@click.option("--limit", type=COUNT, default=80, help="Lines to answer.")
@click.option("--out", type=OUTPUT, default="-", help="Write the transcripts here.")
@click.option("--seed", type=SEED, default=0, help="Draws the lines and targets.")
@writer_option
def replies(
    split: str, transcripts: Path | None, limit: int, out: TextIO, seed: int, writer: str
) -> None:
    """Answer real people's lines, each as the first of a chat, for `segue eval sheet`."""
    from tqdm import tqdm

    from chatbot import Bot
    from chatbot.evaluation.ssa import answer, moments_of, real_openings
    from models.transcript import read_transcripts

    if transcripts:
        moments = moments_of(read_transcripts(transcripts))[:limit]
    else:
        moments = real_openings(split, limit, seed)
    with tempfile.TemporaryDirectory() as home:
        bot = Bot.load(writer=writer, home=Path(home))
        for moment in tqdm(moments):
            with suppress(ValueError):  # A refused target.
                print(answer(bot, moment, seed).to_json(), file=out, flush=True)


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
def ssa(sheets: tuple[Path, ...], key: Path) -> None:
    """Score the filled SHEETS, one for each reader."""
    from chatbot.evaluation.ssa import HEADERS, read_key, score

    echo_table(score(sheets, read_key(key)), HEADERS)


@evaluate.command()
@split_option
@click.option("--limit", type=COUNT, help="Use the first N graphs.")
@click.option("--out", type=OUTPUT, help="Write each message and reply here, as JSON Lines.")
@writer_option
@weights_option
def answers(
    split: str, limit: int | None, out: TextIO | None, writer: str, weights: Path | None
) -> None:
    """Teach unseen graphs, and score what the bot states and answers, and how it adapts."""
    from chatbot import Bot
    from chatbot.evaluation.answers import HEADERS, by_method, in_chats
    from chatbot.turn import Turn
    from models.corpora.graph_questions import read_lessons

    def write(measure: str, turn: Turn) -> None:
        if out:
            record = {"measure": measure, "message": turn.message, "reply": turn.reply}
            print(json.dumps(record | {"facts": [*map(str, turn.facts)]}), file=out)

    lessons = read_lessons(split)[:limit]
    with tempfile.TemporaryDirectory() as home:
        bot = Bot.load(writer=writer, weights=weights, home=Path(home))
        echo_table(in_chats(bot, lessons, write))
    click.echo()
    echo_table(by_method(bot.graphs.reader, bot.encoder, lessons, weights), HEADERS)


@evaluate.command()
@split_option
@weights_option
def classifier(split: str, weights: Path | None) -> None:
    """Score the reading of messages, targets and replies, with 95% intervals."""
    from chatbot.evaluation.classifier import report
    from models.classifier import Classifier
    from models.weights import CLASSIFIER, check_weights, find_weights

    path = find_weights(weights and check_weights(weights), CLASSIFIER)
    echo_table(report(Classifier(path), split))


@evaluate.command()
@click.option("--split", type=click.Choice(["test", "dev"]), default="test")
@click.option("--limit", type=COUNT, help="Use the first N pairs of each split.")
@click.option("--runs", type=FOLDER, default="runs/otters", help="Where its models are kept.")
@click.option("--out", type=OUTPUT, help="Write each setting's keywords and bridges here.")
@click.option("--seed", type=SEED)
def otters(split: str, runs: Path, out: TextIO | None, **options: Any) -> None:
    """Train on OTTers' train split, and score the bridges and keywords, with the ablations."""
    from chatbot.evaluation.otters import Settings, run_otters

    results = run_otters(Settings(**given(options)), split, runs)
    if out:
        for result in results:
            record = {"system": result.name, "keywords": result.keywords, "bridges": result.bridges}
            print(json.dumps(record), file=out)
    rows = ([result.name, *result.scores.values()] for result in results)
    echo_table(rows, ["System", *results[0].scores])


@evaluate.command()
@click.option("--limit", type=COUNT, default=300, help="Edits to test.")
@click.option("--out", type=OUTPUT, help="Write each query's outcome here, as JSON Lines.")
@click.option("--seed", type=SEED, default=0, help="Draws the edits.")
@weights_option
def edits(limit: int, out: TextIO | None, seed: int, weights: Path | None) -> None:
    """Compare no adaptation, fine-tuning, MAML and ADML on edits that none has seen."""
    from chatbot.evaluation.adapting import HEADERS, Benchmark, by_kind, table
    from models.weights import check_weights

    outcomes = Benchmark(weights and check_weights(weights), limit, seed).run()
    if out:
        out.writelines(json.dumps(vars(outcome)) + "\n" for outcome in outcomes)
    echo_table(table(outcomes), HEADERS)
    click.echo()
    echo_table(by_kind(outcomes), ["Taught step, by edit", "The edit alone", "ADML, 3 shots"])


@evaluate.command()
@click.option("--model", type=FOLDER, default="runs/qadpt", help="From `segue train qadpt`.")
@click.option("--split", type=click.Choice(["test", "dev"]), default="test")
@click.option("--limit", type=COUNT, help="Use the first N pairs.")
@click.option("--examples", type=click.IntRange(min=0), default=0, help="Print N of the edits.")
@click.option("--out", type=OUTPUT, help="Write the figures here, as JSON.")
@click.option("--seed", type=SEED, default=0, help="Draws the edits.")
def dykgchat(
    model: Path, split: str, limit: int | None, examples: int, out: TextIO | None, seed: int
) -> None:
    """Score Qadpt or TAware on DyKgChat, with its own graphs and with the whole graph."""
    from chatbot.evaluation.dykgchat import run_dykgchat

    report = run_dykgchat(model, split, limit, seed, examples)
    for example in report.examples:
        click.echo(f"{example}\n")
    trained = given(report.figures["training"]).items()
    click.echo(f"Trained with {', '.join(f'{name} {value}' for name, value in trained)}.\n")
    whole = report.figures["whole_graph"]
    rows = (
        [name, *("-" if x is None else f"{x:.4g}" for x in (report.figures[name], whole[name]))]
        for name in whole
    )
    echo_table(rows, ["Measure", "Each pair's graph", "Whole graph"])
    click.echo(f"\nSmoothed unigram counts get a ppl of {report.figures['unigram_ppl']:.4g}.")
    if out:
        print(json.dumps(report.figures, indent=1), file=out)
