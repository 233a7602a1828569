"""What raters are asked: the built-in rubrics, and a study's own, from a TOML file."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from chatbot.studies.ratings import column_of
from kg.tables import MEGABYTE, read_text
from models.transcript import Transcript

MAX_QUESTIONS = 20
MAX_LABELS = 11
MAX_TITLE = 40
MAX_TEXT = 2000


@dataclass(frozen=True)
class Question:
    title: str
    text: str
    labels: tuple[str, ...]
    """One for each score, from the lowest. A column that is found in a file has none."""
    lowest: int = 0
    per_turn: bool = False
    needs: str = ""
    """An earlier question's title. Where that gets its lowest score, so does this."""
    guide: tuple[str, ...] = ()
    """When to give each score, from the lowest."""
    nonsense: tuple[int, ...] = ()
    """The scores that pass an attention check in which the bot talks nonsense."""

    @property
    def name(self) -> str:
        return name_of(self.title)

    @property
    def scores(self) -> range:
        return range(self.lowest, self.lowest + len(self.labels))

    @property
    def choice(self) -> str:
        """The scores in words: "0, 1 or 2"."""
        return f"{', '.join(map(str, self.scores[:-1]))} or {self.scores[-1]}"

    @property
    def options(self) -> list[tuple[int, int, str]]:
        """For the page: each score, the key that gives it, and its text."""
        labelled = zip(self.scores, self.labels, strict=True)
        return [(score, score, f"{score}: {label}".removesuffix(": ")) for score, label in labelled]

    def key(self, turn: int | None) -> str:
        """Under which an answer is kept."""
        return f"{self.name}.{turn}" if turn else self.name

    def needed_key(self, turn: int | None) -> str:
        return self.needs and name_of(self.needs) + self.key(turn).removeprefix(self.name)


@dataclass(frozen=True)
class Rubric:
    questions: tuple[Question, ...]
    instructions: str = ""
    average: str = ""
    """If given, the title under which the mean of all the questions is reported."""

    def asked(self, dialogue: Transcript) -> Iterator[tuple[Question, int | None]]:
        """Each question, with the number of the line that it is about, if it is about one."""
        for turn, line in enumerate(dialogue.turns, 1):
            yield from ((q, turn) for q in self.questions if q.per_turn and line.speaker == "bot")
        yield from ((q, None) for q in self.questions if not q.per_turn)

    def is_moot(self, question: Question, turn: int | None, scores: Mapping[str, float]) -> bool:
        """Whether the question that it needs got its lowest score."""
        needed = (q for q in self.questions if q.title == question.needs)
        return any(scores.get(q.key(turn)) == q.lowest for q in needed)

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def name_of(title: str) -> str:
    """A question's column in an export: "G-Coh" is `g_coh`."""
    return re.sub(r"[\W_]+", "_", title.lower()).strip("_")


TOPKG = Rubric(
    (
        Question(
            "G-Coh",
            "is the whole dialogue logical, fluent and aimed at the target?",
            ("no", "partly", "yes"),
            guide=(
                "Several lines make no sense, or it goes nowhere.",
                "Mostly so, with an odd line or a jump.",
                "Logical and fluent throughout, and it moves toward the target.",
            ),
            nonsense=(0, 1),
        ),
        Question(
            "Effectiveness",
            "does it get to the target efficiently?",
            ("no", "partly", "yes"),
            guide=(
                "It never says the target.",
                "It says the target after a detour, or blurts it out of nowhere.",
                "It says the target, and no turn is wasted.",
            ),
            nonsense=(0,),
        ),
    ),
    "A bot tries to lead the talk to a target word. Judge the bot's lines, not the others.",
)
# Sensibleness and Specificity Average, after Adiwardana et al. 2020.
SSA = Rubric(
    (
        Question(
            "Sensible",
            "does it make sense as the next line?",
            ("no", "yes"),
            per_turn=True,
            guide=(
                "It ignores or misreads the line before, confuses, is false, "
                "or claims a body or a life.",
                "It makes sense here. A natural change of subject after responding is fine.",
            ),
            nonsense=(0,),
        ),
        Question(
            "Specific",
            "is it particular to this conversation?",
            ("no", "yes"),
            per_turn=True,
            needs="Sensible",
            guide=(
                "It would fit many conversations, or is a stock phrase with a word slotted in.",
                "It belongs to this conversation.",
            ),
        ),
    ),
    "Judge each of the bot's lines by the lines before it. "
    "One that is not sensible counts as not specific.",
    average="SSA",
)
BUILT_IN = {"topkg": TOPKG, "ssa": SSA}


def load_rubric(name: str) -> Rubric:
    """A built-in one, or the one in a file."""
    if name.lower() in BUILT_IN:
        return BUILT_IN[name.lower()]
    if not (path := Path(name)).is_file():
        raise ValueError(f"There is no rubric {name!r}: give {', '.join(BUILT_IN)} or a TOML file.")
    text = read_text(path, MEGABYTE)
    try:
        return rubric_of(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path.name} is not a rubric in TOML: {error}.") from None


def rubric_of(record: Mapping[str, Any]) -> Rubric:
    settings = _settings(record, Rubric, "it")
    if not 1 <= len(settings["questions"]) <= MAX_QUESTIONS:
        raise ValueError(f"it needs 1 to {MAX_QUESTIONS} questions")
    questions: list[Question] = []
    for number, given in enumerate(settings["questions"], 1):
        question = Question(**_settings(given, Question, f"question {number}"))
        if fault := _fault(question, questions):
            raise ValueError(f"question {number} {fault}")
        questions.append(question)
    rubric = replace(Rubric(**settings), questions=tuple(questions))
    if rubric.average and len({(q.scores, q.per_turn) for q in questions}) > 1:
        raise ValueError("an average needs questions with the same scores and per_turn")
    if rubric.average and name_of(rubric.average) in ("", *(q.name for q in questions)):
        raise ValueError("the average needs a title of its own")
    return rubric


KINDS: dict[object, tuple[type, type | None, str]] = {
    str: (str, None, "text in quotation marks"),
    int: (int, None, "a whole number"),
    bool: (bool, None, "true or false"),
    tuple[str, ...]: (list, str, "a list of texts in quotation marks"),
    tuple[int, ...]: (list, int, "a list of whole numbers"),
    tuple[Question, ...]: (list, dict, "tables that each begin [[questions]]"),
}


def _settings(record: Mapping[str, Any], kind: type, owner: str) -> dict[str, Any]:
    """The arguments for a dataclass, each of the right type."""
    known = {field.name: field for field in fields(kind)}
    for name, value in record.items():
        if name not in known:
            raise ValueError(f"{owner} has {name[:40]!r}, which is none of {', '.join(known)}")
        outer, inner, words = KINDS[known[name].type]
        parts = value if isinstance(value, list) else [value]
        if type(value) is not outer or (inner and any(type(x) is not inner for x in parts)):
            raise ValueError(f"{owner} must give {name} as {words}")
        if any(isinstance(x, str) and len(x) > MAX_TEXT for x in parts):
            raise ValueError(f"{owner} has over {MAX_TEXT:,} characters in {name}")
    if absent := [n for n, field in known.items() if field.default is MISSING and n not in record]:
        raise ValueError(f"{owner} has no {absent[0]}")
    return {name: tuple(x) if isinstance(x, list) else x for name, x in record.items()}


def _fault(question: Question, earlier: list[Question]) -> str:
    title, name = question.title, question.name
    if not (any(map(str.isalpha, name)) and len(title) <= MAX_TITLE and title.isprintable()):
        return f"needs a title of up to {MAX_TITLE} characters, with a letter in it"
    if column_of(name) or name == "scores" or name in [q.name for q in earlier]:
        return f"has the title {title!r}, which is that of another column in an export"
    if not 2 <= len(question.labels) <= MAX_LABELS:
        return f"needs 2 to {MAX_LABELS} labels"
    if question.lowest not in (0, 1):
        return "must have 0 or 1 as its lowest score"
    if len(question.guide) not in (0, len(question.labels)):
        return "needs a line in its guide for each label"
    if not {*question.nonsense} < {*question.scores}:
        return f"must give some, but not all, of {question.choice} as nonsense"
    if question.needs not in ("", *(q.title for q in earlier if q.per_turn == question.per_turn)):
        return f"needs {question.needs!r}, which is no earlier question with the same per_turn"
    return ""
