"""The `segue` command: a thin skin on the library. Each command imports what it alone needs."""

import gc
import logging
import os
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from chatbot.cli.corpus import corpus
from chatbot.cli.evaluate import evaluate
from chatbot.cli.graph import graph
from chatbot.cli.options import (
    COUNT,
    SEED,
    SYSTEM,
    echo_table,
    key_of,
    open_graphs,
    system_option,
    weights_option,
    workspace_option,
    writer_option,
)
from chatbot.cli.reproduce import reproduce
from chatbot.cli.study import study
from chatbot.cli.train import train
from kg.hub import SetupError
from kg.threads import limit_threads
from models.server import ServerError

COMMANDLINE = click.core.ParameterSource.COMMANDLINE
# The extra in pyproject.toml that installs each optional package.
EXTRAS = {
    "peft": "train",
    "wordfreq": "train",
    "psutil": "eval",
    "pycocoevalcap": "eval",
    "sacrebleu": "eval",
    "gguf": "race",
    "llama_cpp": "race",
}


class Commands(click.Group):
    """Bad input and faults of the machine end in their one sentence, not in a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, SetupError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            package = (error.name or "").partition(".")[0]
            if not (extra := EXTRAS.get(package)):
                raise
            raise click.ClickException(
                f'This command needs the {extra} extra: run pip install "segue-chat[{extra}]"'
            ) from error
        except ImportError as error:
            if "socksio" not in str(error):
                raise
            raise click.ClickException(
                "The environment names a SOCKS proxy: unset it, or run pip install socksio"
            ) from error


@click.group(
    cls=Commands,
    commands=[corpus, evaluate, graph, reproduce, study, train],
    invoke_without_command=True,
    context_settings={"show_default": True},
)
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: the first free from 7860]")
@click.option(
    "--auth",
    multiple=True,
    envvar="SEGUE_AUTH",
    metavar="NAME:PASSWORD",
    help="Ask for this log-in. May be repeated, or set in SEGUE_AUTH.",
)
@click.option(
    "--operator",
    envvar="SEGUE_OPERATOR",
    metavar="NAME:PASSWORD",
    help="A log-in that also opens studies' results. May be set in SEGUE_OPERATOR.",
)
@click.option(
    "--keep-days",
    type=click.IntRange(1, 36500),
    envvar="SEGUE_KEEP_DAYS",
    metavar="N",
    help="Erase each chat N days after its last turn. May be set in SEGUE_KEEP_DAYS.",
)
@click.option("--quiet", is_flag=True, help="Log only warnings and errors, and no line a turn.")
@click.option(
    "--system",
    "systems",
    type=SYSTEM,
    multiple=True,
    help="Offer your own system in the page too, as module:Class. May be repeated.",
)
@writer_option
@weights_option
@click.pass_context
def main(
    context: click.Context,
    host: str | None,
    port: int | None,
    auth: tuple[str, ...],
    operator: str | None,
    keep_days: int | None,
    quiet: bool,
    systems: tuple[Any, ...],
    writer: str,
    weights: Path | None,
) -> None:
    """Segue steers small talk to a target word. With no command, it serves the page."""
    limit_threads()
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) == COMMANDLINE for name in context.params):
            raise click.UsageError("Put a command's options after its name.")
        return
    logins, operators = list(map(_login, auth)), [_login(operator)] if operator else []
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("segue").setLevel(logging.WARNING if quiet else logging.INFO)
    gc.disable()  # A start makes millions of lasting objects, and searching them frees nothing.
    try:
        from chatbot import Bot
        from chatbot.expiry import expiring
        from chatbot.folders import home_folder
        from chatbot.ui.page import build_page, launch
        from chatbot.ui.results import results_link, stored_secret

        bot = Bot.load(writer=writer, weights=weights)
        for system in systems:
            bot.systems.accept(system)
        secret = stored_secret(home_folder())
        page = build_page(bot, *operators, secret=secret)
        gc.freeze()
    finally:
        gc.enable()
    url = launch(page, host, port, logins + operators if logins else None)
    with expiring(bot.store, keep_days) if keep_days else nullcontext():
        click.echo(f"Segue is at {url}\nResults, for you and no rater: {results_link(url, secret)}")
        page.block_thread()


def _login(text: str) -> tuple[str, str]:
    name, _, password = text.partition(":")
    if not (name and password):
        raise ValueError("A log-in must be given as NAME:PASSWORD.")
    return name, password


@main.command()
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--ordered", is_flag=True, help="Take several targets in order, not the nearest first."
)
@click.option("--seed", type=SEED, help="Makes the replies repeatable.")
@writer_option
@weights_option
@system_option
@workspace_option
def chat(targets: tuple[str, ...], writer: str, weights: Path | None, **options: Any) -> None:
    """Chat toward each TARGET: a message a line in, a reply a line out."""
    from chatbot import Bot
    from chatbot.cli.terminal import GrowingLine
    from chatbot.turn import Phase

    talk = Bot.load(writer=writer, weights=weights).start(targets, **options)
    for target in talk.targets:
        if talk.planner.island(target) == []:
            click.echo(f"[no link to {target} is left, so the bot cannot steer there]", err=True)
        elif target not in talk.planner.graph:
            nearest = ", ".join(talk.planner.anchors(target))
            click.echo(f"[{target} is not in the graph, and joins through {nearest}]", err=True)
    if sys.stdin.isatty():
        heading = ", ".join(talk.targets)
        click.echo(f"[heading for {heading}: say something, or Ctrl-D to leave]", err=True)
    for message in click.open_file("-", encoding="utf-8-sig", errors="replace"):
        if not message.strip():
            continue
        line = GrowingLine()
        try:
            turn = talk.say(message.strip(), watch=line.show)
        except (ValueError, ServerError) as error:
            line.erase()
            click.echo(f"[{error}]", err=True)
            continue
        line.finish(turn)
        if turn.phase == Phase.ARRIVED:
            left = [target for target in talk.targets if target != turn.target]
            more = (
                f"still to come: {', '.join(left)}"
                if left
                else f"another target to try: {turn.offer}"
            )
            click.echo(f"[reached {turn.target}; {more}]", err=True)


@main.command()
@click.argument("start", metavar="FROM")
@click.argument("target", metavar="TO")
@workspace_option
def route(start: str, target: str, workspace: str | None) -> None:
    """Print the best route between two words, and the links that it stands on."""
    from chatbot.graphs import find_route

    planner = open_graphs().planner(key_of(workspace))
    found = find_route(planner, start, target)
    click.echo(" > ".join(found.concepts))
    for link in found.links:
        click.echo(f"  {planner.graph.caption(link)} ({link.origin})")


@main.command()
@click.option("--repeats", type=COUNT, default=7, help="Timings of which each median is taken.")
@click.option("--large", is_flag=True, help="Instead, measure smollm and race it with llama.cpp.")
@click.option("--load", is_flag=True, help="Instead, put a crowd on a real server, on loopback.")
@click.option("--visitors", type=click.IntRange(1, 60), default=20, help="With --load.")
@click.option("--seconds", type=COUNT, default=300, help="With --load.")
@click.option(
    "--typing",
    type=click.IntRange(0),
    default=0,
    metavar="SECONDS",
    help="With --load: about how long each visitor takes over a message.",
)
def bench(repeats: int, large: bool, load: bool, visitors: int, seconds: int, typing: int) -> None:
    """Measure speed and memory beside plain transformers. Your conversations are not touched."""
    if large and load:
        raise click.UsageError("Give --large or --load, not both.")
    if large:
        from chatbot.bench.large import report
    else:
        from chatbot.bench.speed import report
    from chatbot.bench import crowd

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        rows = crowd.report(home, visitors, seconds, typing) if load else report(home, repeats)
        echo_table(rows)
