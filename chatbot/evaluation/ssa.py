"""Sensible and specific replies (after Meena, Adiwardana et al. 2020), by blind reading."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap

from chatbot.bot import Bot
from chatbot.evaluation.figures import Figure, interval, number
from chatbot.evaluation.simulation import stand_in
from chatbot.systems import DEFAULT
from chatbot.systems.plugged import UnfitReplyError
from chatbot.turn import Phase
from kg.tables import MEGABYTE, read_rows, write_rows
from kg.words import mentions, words
from models.corpora.classifier_lines import real_dialogues
from models.corpora.public import tgconv_rows
from models.transcript import Line, Transcript, by_system

COLUMNS = ("id", "context", "reply", "sensible", "specific")
HEADERS = ("Replies from", "Replies", "Sensible", "Specific", "SSA", "Over the first")
SHOWN_LINES = 5
MIN_WORDS = 5  # A shorter line seldom makes sense without what it answered.
ANSWERS = {"1": 1, "yes": 1, "y": 1, "true": 1, "0": 0, "no": 0, "n": 0, "false": 0}

Key = dict[str, list[int]]
"""For each system in each file of transcripts, the sheet's row for each of its replies."""


def real_openings(split: str, count: int, seed: int) -> list[Transcript]:
    """People's own lines, each with a target. In "test", every second was typed in FED's chats."""
    rng, rows = random.Random(seed), tgconv_rows(split)
    pools = [[line for row in rows for line in row.dialogue]]
    if split == "test":
        pools.append([line for lines in real_dialogues(split) for line in lines])
    pools = [sorted({line for line in pool if len(words(line)) >= MIN_WORDS}) for pool in pools]
    for pool in pools:
        rng.shuffle(pool)
    lines = [line for pair in zip(*pools, strict=False) for line in pair][:count]
    targets = (
        [row.easy_target, row.hard_target][rng.randrange(2)] for row in rng.choices(rows, k=count)
    )
    pairs = zip(lines, targets, strict=False)
    return [Transcript(target, (Line("user", line),)) for line, target in pairs]


def moments_of(transcripts: Iterable[Transcript]) -> list[Transcript]:
    """Each chat up to each of its visitor's lines, so that every system answers the same ones."""
    return [
        Transcript(transcript.target, transcript.turns[: at + 1])
        for transcript in transcripts
        for at, line in enumerate(transcript.turns)
        if line.speaker == "user"
    ]


def answer(bot: Bot, moment: Transcript, seed: int, system: str = DEFAULT) -> Transcript:
    """The moment as context, and the bot's reply as if the earlier replies had been its own."""
    chat, lines = bot.start(moment.target, seed=seed), moment.turns
    for message, reply in pairwise(lines):
        if (message.speaker, reply.speaker) == ("user", "bot"):
            own = chat.say(message.text, writer="gpt2")  # Its words are thrown away.
            was_reached = any(turn.reached for turn in chat.turns()[:-1])
            phase = Phase.ARRIVED if mentions(reply.text, own.target) else Phase.STEERING
            said = replace(own, reply=reply.text, source=reply.source, keyword=reply.keyword)
            phase = Phase.CHATTING if was_reached else phase
            bot.store.add_turn(chat.id, replace(said, phase=phase, retries=1))
    try:
        turn = chat.say(lines[-1].text, system=system, writer=bot.systems.writers.default)
        reply = Line("bot", turn.reply, turn.source, turn.keyword)
    except UnfitReplyError as error:
        reply = Line("bot", stand_in(error))
    context = (Line("context", line.text) for line in lines)
    return Transcript(moment.target, (*context, reply), system)


def blind_sheet(files: Mapping[str, Sequence[Transcript]], seed: int) -> tuple[bytes, Key]:
    """A CSV with a shuffled row for each distinct reply in its context, and its key."""
    replies = {}
    for file, transcripts in files.items():
        systems = by_system(transcripts, Path(file).stem) or {"": []}
        for system, own in systems.items():
            name = f"{system} ({file})" if len(systems) > 1 else file
            replies[name] = [reply for transcript in own for reply in _replies(transcript)]
    if empty := [name for name, found in replies.items() if not found]:
        raise ValueError(f'There is nothing to read in {empty[0]}: no turn has the speaker "bot".')
    rows = sorted({row for found in replies.values() for row in found})
    random.Random(seed).shuffle(rows)
    ids = {row: id for id, row in enumerate(rows, 1)}
    sheet = write_rows([COLUMNS, *((id, *row, "", "") for row, id in ids.items())], ".csv")
    return sheet, {name: [ids[row] for row in found] for name, found in replies.items()}


def read_key(path: Path) -> Key:
    try:
        return {name: [*map(int, ids)] for name, ids in json.loads(path.read_bytes()).items()}
    except (ValueError, TypeError, AttributeError):
        raise ValueError(f"{path.name} is not a key from `segue eval sheet`.") from None


def read_shares(sheets: Sequence[Path], key: Key) -> dict[str, np.ndarray]:
    """For each entry of the key, (replies, 2): the percentage of readers who said each yes."""
    labels = defaultdict(list)
    for path in sheets:
        read = _read_labels(path)
        if missing := sorted({id for ids in key.values() for id in ids} - read.keys()):
            raise ValueError(f"{path.name} has no row with the id {missing[0]}.")
        for id, pair in read.items():
            labels[id].append(pair)
    return {name: 100 * np.mean([labels[id] for id in ids], axis=1) for name, ids in key.items()}


def table(shares: Mapping[str, np.ndarray]) -> Iterator[list[str]]:
    first = next(iter(shares.values()))
    for name, own in shares.items():
        means = (number(mean, ".0f") for mean in (*own.mean(axis=0), own.mean()))
        yield [name, number(len(own)), *means, "" if own is first else _difference(own, first)]


def reply_scores(shares: Mapping[str, np.ndarray], key: Key) -> Iterator[dict[str, object]]:
    for name, own in shares.items():
        for id, (sensible, specific) in zip(key[name], own.tolist(), strict=True):
            yield {"replies_from": name, "id": id, "sensible": sensible, "specific": specific}


def _replies(transcript: Transcript) -> Iterator[tuple[str, str]]:
    """The two sides take turns, so the line before a reply is shown as the visitor's."""
    for at, line in enumerate(transcript.turns):
        if line.speaker == "bot":
            before = enumerate(reversed(transcript.turns[:at][-SHOWN_LINES:]))
            said = [f"{'Bot' if back % 2 else 'Visitor'}: {x.text}" for back, x in before]
            yield "\n".join(reversed(said)), line.text


def _read_labels(path: Path) -> dict[int, tuple[int, int]]:
    """A reply that is not sensible is not specific, and may leave that cell empty."""
    rows = read_rows(path, 20 * MEGABYTE)
    needed = {"id", "sensible", "specific"}
    start = next((at for at, (_, x) in enumerate(rows) if needed <= {*map(str.lower, x)}), None)
    if start is None:
        raise ValueError(f"{path.name} needs the columns id, sensible and specific.")
    labels, header = {}, [cell.lower() for cell in rows[start][1]]
    for place, cells in rows[start + 1 :]:
        row = dict(zip(header, (cell.lower().removesuffix(".0") for cell in cells), strict=False))
        try:
            sensible = ANSWERS[row["sensible"]]
            labels[int(row["id"])] = sensible, sensible and ANSWERS[row["specific"]]
        except (KeyError, ValueError):
            raise ValueError(
                f"Row {place} of {path.name} needs an id, and 1 or 0 under sensible and specific."
            ) from None
    return labels


def _difference(own: np.ndarray, first: np.ndarray) -> str:
    def gap(ours: np.ndarray, theirs: np.ndarray, axis: int = -1) -> np.ndarray:
        return ours.mean(axis) - theirs.mean(axis)

    both = own.mean(axis=1), first.mean(axis=1)
    if min(map(len, both)) < 2:
        return Figure(f"{gap(*both):+.0f}", {"value": float(gap(*both)), "interval": None})
    low, high = bootstrap(both, gap, method="percentile", rng=0).confidence_interval
    return interval(float(gap(*both)), low, high, "+.0f")
