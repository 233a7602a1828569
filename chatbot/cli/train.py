"""`segue train`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from chatbot.cli.options import (
    COUNT,
    EXISTING_FILE,
    FOLDER,
    QADPT_RUN,
    SEED,
    echo_table,
    given,
    writer_option,
)
from models.writer.runtime.adapter import BASES, RESPONDER

RATE = click.FloatRange(0, 1, min_open=True)

out_option = click.option(
    "--out",
    type=FOLDER,
    default="runs/weights",
    help="Where the weights go. Earlier stages' weights are taken from there, or else as shipped.",
)


def supervised_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--seed", type=SEED),
        click.option("--limit", type=click.IntRange(min=10), help="Use only N items of each set."),
        click.option("--learning-rate", type=RATE),
        click.option("--epochs", type=COUNT),
        out_option,
    ):
        command = option(command)
    return command


@click.group()
def train() -> None:
    """Train a model. A run that was stopped goes on from its last checkpoint."""


@train.command("writer")
@click.option("--out", type=FOLDER, default="runs/writer", help="Where the adapter goes.")
@click.option("--base", type=click.Choice(list(BASES)), help="[default: gpt2, or --start-from's]")
@click.option("--bridges", type=EXISTING_FILE, help="Transcripts.  [default: the examples]")
@click.option("--chit-chat", type=click.IntRange(min=0), help="Public turns to add to --bridges.")
@click.option("--limit", type=COUNT, help="Use only N dialogues.")
@click.option("--start-from", metavar="WRITER", help="Train on from this writer, not from nothing.")
@click.option("--learning-rate", type=RATE)
@click.option("--epochs", type=COUNT)
@click.option("--seed", type=SEED)
def train_writer(out: Path, bridges: Path | None, start_from: str | None, **options: Any) -> None:
    """Fine-tune GPT-2 or SmolLM2 with LoRA to write a reply from its context and keyword."""
    from models.training import writer
    from models.writer.runtime.adapter import find_adapter

    start = find_adapter(start_from) if start_from else None
    settings = writer.Settings(**given(options))
    loss = writer.train_writer(settings, out, bridges, start)
    if loss is not None:
        click.echo(f"Validation loss of bot turns: {loss:.3f} nats a token")
    click.echo(f"Use it with --writer {out}")


@train.command()
@click.option("--out", type=FOLDER, default="runs/smollm", help="Where the calibration goes.")
def calibration(out: Path) -> None:
    """Measure what is needed to run smollm's model in 8 bits. This takes 8 GB of memory."""
    from models.training.calibration import calibrate_responder

    calibrate_responder(out)
    click.echo(f"To use it, copy the files in {out} to {RESPONDER}")


@train.command()
@supervised_options
def classifier(out: Path, **options: Any) -> None:
    """Fine-tune the classifier that reads messages, targets and replies."""
    from models.training.classifier import Settings, train_classifier

    train_classifier(Settings(**given(options)), out)
    click.echo(f"Score it with: segue eval classifier --weights {out}")


@train.command()
@supervised_options
def reader(out: Path, **options: Any) -> None:
    """Fine-tune the reader that walks the graph to answer a question."""
    from models.training.reader import Settings, train_reader

    train_reader(Settings(**given(options)), out)
    click.echo(f"Next: segue train wordings --out {out}")


@train.command()
@out_option
@click.option("--method", type=click.Choice(["adml", "maml"]), help="MAML is for comparison.")
@click.option("--limit", type=COUNT, help="Use only N graphs.")
@click.option("--steps", type=COUNT)
@click.option("--seed", type=SEED)
def wordings(out: Path, limit: int | None, **options: Any) -> None:
    """Meta-train the reader to learn an owner's wording from three questions."""
    from models.training.adml import Settings
    from models.training.wordings import train_wordings

    train_wordings(Settings(**given(options)), out, limit)
    click.echo(f"Score it with: segue eval answers --weights {out}")


@train.command()
@supervised_options
def discriminator(out: Path, **options: Any) -> None:
    """Train the discriminator, which ranks replies and rewards PPO."""
    from models.training.discriminator import Settings, train_discriminator

    echo_table(train_discriminator(Settings(**given(options)), out))


@train.command()
@click.option("--out", type=FOLDER, default="runs/graph", help="Where the weights go.")
def judges(out: Path) -> None:
    """Train the classifiers of a triple's trust and of a message's subject."""
    from kg.labels import DATA
    from models.training.graph_judges import train_subjects, train_trust

    echo_table([*train_trust(out), *train_subjects(out)])
    click.echo(f"To use them, copy the files in {out} to {DATA}")


@train.command()
@supervised_options
@click.option("--links/--no-links", default=True, help="Withhold them to see what they add.")
def keyword(out: Path, **options: Any) -> None:
    """Train the keyword model on the corpus, the labelled choices and the graded steps."""
    from models.training.keyword import Settings, train_keyword

    echo_table(train_keyword(Settings(**given(options)), out))


@train.command()
@out_option
@click.option("--rollouts", type=COUNT, help="In the simulator.")
@click.option("--finishing", type=click.IntRange(min=0), help="Rollouts of full self-play.")
@click.option("--episodes", type=click.IntRange(2, 1000), help="In a rollout.")
@click.option("--seed", type=SEED)
@writer_option
def ppo(out: Path, writer: str, **options: Any) -> None:
    """Tune the keyword model on the graph and then in self-play, and plot the learning curve."""
    from chatbot import Bot
    from chatbot.evaluation.self_play import SelfPlay
    from models import weights
    from models.corpora.public import tgconv_rows
    from models.keyword.model import KeywordModel
    from models.training.curve import plot_curve
    from models.training.ppo import Settings, summary, train_ppo
    from models.training.simulator import Simulator

    bot = Bot.load(writer=writer, weights=out if weights.has_weights(out) else None)
    model = KeywordModel.load(weights.find_weights(out, weights.SUPERVISED), bot.graph.vectors)
    rows, held_out = tgconv_rows("training"), Simulator(bot.steering, tgconv_rows("validation"))
    settings, before = Settings(**given(options)), summary(held_out.best_play(model))
    simulator, self_play = Simulator(bot.steering, rows), SelfPlay(bot, rows)
    log = train_ppo(model, simulator, settings, out / "checkpoints", self_play)
    weights.save_weights(model, out / weights.POLICY)
    (out / "ppo.json").write_text(json.dumps(log, indent=1), "utf-8")
    plot_curve(log, out / "ppo.png")
    results = {"Before": before, "After": summary(held_out.best_play(model.cpu()))}
    table = ([name, *(f"{x:.4g}" for x in result.values())] for name, result in results.items())
    echo_table(table, ["On held-out scenes", *before])


@train.command()
@out_option
@click.option("--method", type=click.Choice(["adml", "maml"]), help="MAML is for comparison.")
@click.option("--edits", type=COUNT, default=240, help="Made-up edits to draw the tasks from.")
@click.option("--steps", type=COUNT)
@click.option("--seed", type=SEED)
def adml(out: Path, edits: int, **options: Any) -> None:
    """Meta-train the keyword model to learn an edit from a few examples."""
    from models.training.adml import Settings
    from models.training.meta_keyword import train_adml

    echo_table(train_adml(Settings(**given(options)), edits, out))


@train.command()
@click.option("--out", type=FOLDER, default=QADPT_RUN, help="Where the model goes.")
@click.option("--method", type=click.Choice(["plain", "augmented", "maml", "adml"]), default="adml")
@click.option("--model", type=click.Choice(["weighed", "qadpt", "taware"]), default="weighed")
@click.option("--hops", type=click.IntRange(1, 10), default=5, help="Through the graph.")
@click.option("--series", type=click.Choice(["hgzhz", "friends"]), default="hgzhz")
@click.option(
    "--graph",
    type=click.Choice(["whole", "sample"]),
    default="whole",
    help="The whole graph, or the benchmark's graph for each pair, which leaks its reply.",
)
@click.option("--width", type=click.IntRange(16, 1024), help="Of the GRUs.  [default: 256]")
@click.option("--samples", type=click.IntRange(min=8), help="Train on N pairs, drawn by the seed.")
@click.option("--max-steps", type=COUNT, help="Stop here, if dev loss has not stalled.")
@click.option("--learning-rate", type=RATE)
@click.option("--seed", type=SEED)
def qadpt(out: Path, **options: Any) -> None:
    """Train Qadpt or TAware on DyKgChat, until dev loss stalls."""
    from models.qadpt.run import Settings
    from models.training.qadpt import train_qadpt

    looks = train_qadpt(Settings(**given(options)), out)
    echo_table(([x.step, f"{x.dev_perplexity:.2f}"] for x in looks), ["Step", "Dev PPL"])
    click.echo(f"Score it with: segue eval dykgchat --model {out}")
