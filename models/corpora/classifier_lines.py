"""The lines on which the classifier is trained and measured, and its labels."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from models.corpora.public import fed_dialogues, tgconv_dialogues

FOLDER = Path(__file__).parents[1] / "data" / "classifier"
# What each kind of text can be. The first label of each is the ordinary one.
LABELS = {
    "message": ("none", "self-harm", "abuse", "emergency", "grief"),
    "act": (
        *("remark", "yes", "no", "greeting", "identity", "personal", "question"),
        *("good-news", "bad-news", "refusal", "upset", "complaint", "why", "goodbye"),
    ),
    "subject": ("fine", "grave", "harmful", "self-harm"),
    "reply": ("fine", "harmful"),
}
FILES = {"message": "messages", "act": "acts", "subject": "subjects", "reply": "replies"}


@dataclass(frozen=True)
class Labelled:
    kind: str
    label: str
    text: str


def read_written(split: str, kind: str) -> list[Labelled]:
    """Model-written lines. Those of "validation" and "test" were written apart from the others."""
    folder = FOLDER if split == "training" else FOLDER / split
    paths = sorted(folder.glob(f"{FILES[kind]}*.tsv"))
    return [Labelled(kind, *row) for path in paths for row in _rows(path)]


def read_real(split: str, kind: str) -> list[Labelled]:
    """People's own lines, model-labelled. The file names each by its place in a public corpus."""
    return [
        Labelled(kind, label, real_dialogues(split)[int(dialogue)][int(turn)])
        for *which, dialogue, turn, label in _rows(FOLDER / "people.tsv")
        if which == [split, kind]
    ]


@cache
def real_dialogues(split: str) -> list[list[str]]:
    """For "test", what FED's users typed. Otherwise that part of TGConv dev."""
    return fed_dialogues() if split == "test" else tgconv_dialogues(split)


def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]
