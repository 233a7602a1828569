"""The public dialogue corpora, split so that validation rows are never trained on."""

import csv
import json
import re
from dataclasses import dataclass
from statistics import mean
from typing import Any

from models.corpora.downloads import fetch

VALIDATION_DIALOGUES = 300  # The last of TGConv dev.


@dataclass(frozen=True)
class Row:
    """One TGConv benchmark row."""

    dialogue: tuple[str, ...]
    easy_target: str
    hard_target: str


@dataclass(frozen=True)
class Judgement:
    """A reply, and the score of its coherence from 1 to 5."""

    context: tuple[str, ...]
    reply: str
    score: float


def tgconv_rows(split: str) -> list[Row]:
    """The rows of "test", of "validation" (cut from dev's last dialogues) or of "training"."""
    found = records(f"tgconv/{'test' if split == 'test' else 'dev'}/concepts_nv.json")
    rows = [Row(tuple(r["dialog"]), r["easy_target"], r["hard_target"]) for r in found]
    if split == "test":
        return rows
    held_out = "\n\n".join("\n".join(lines) for lines in tgconv_dialogues("validation"))
    return [row for row in rows if ("\n".join(row.dialogue) in held_out) == (split == "validation")]


def tgconv_dialogues(split: str) -> list[list[str]]:
    """TGConv dev's whole dialogues, of "training" or of "validation"."""
    dialogues = [record["session"] for record in records("tgconv/dev/raw.json")]
    cut = len(dialogues) - VALIDATION_DIALOGUES
    return dialogues[cut:] if split == "validation" else dialogues[:cut]


def chit_chat() -> list[list[str]]:
    """Training dialogues: TGConv dev without its validation part, and Synthetic-Persona-Chat."""
    with fetch("synthetic-persona-chat/valid.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["Best Generated Conversation"] for row in csv.DictReader(file)]
    synthetic = [re.findall(r"^User \d: *(.+)", t, re.MULTILINE) for t in texts if "[" not in t]
    return tgconv_dialogues("training") + synthetic


def fed_dialogues() -> list[list[str]]:
    """What people typed in FED's 125 chats, two thirds of them with bots. For testing alone."""
    rows = json.loads(fetch("ratings/fed_data.json").read_bytes())
    whole = (row["context"] for row in rows if "response" not in row)
    return [re.findall(r"^User: (.*)", text, re.MULTILINE) for text in whole]


def grade_judgements() -> list[Judgement]:
    """The ConvAI2 rows. Most come from TGConv test, so they are for the final check alone."""
    rows = json.loads(fetch("ratings/grade_human_judgement.json").read_bytes())
    return [
        Judgement(
            tuple(r["Context"].split("|||")), r["Response"], mean(json.loads(r["HumanScores"]))
        )
        for r in rows
        if r["Dataset"] == "convai2"
    ]


def records(name: str) -> list[dict[str, Any]]:
    """The lines of one of the JSON Lines files in `models.corpora.downloads.SOURCES`."""
    with fetch(name).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]
