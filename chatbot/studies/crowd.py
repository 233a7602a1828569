"""A study for a paid crowd: its terms, its participants' ids, and its attention checks."""

import random
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from chatbot.studies.blinding import alike
from chatbot.studies.design import Item, Study
from chatbot.studies.rubric import Rubric, name_of
from kg.tables import MEGABYTE, read_json
from models.transcript import Line, Transcript, transcript_of

QUOTA = 20
CHECKS = 2
MADE_CHECKS = 20  # More than one participant gets, so that the answers cannot be passed round.
PARTICIPANT = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@\-]{0,63}")
CODE = re.compile(r"[!-~]{1,64}")
# Model-written. A check's lines are these and the bot's own words, jumbled.
FILLERS = "spoon under the of seven carpet because green ladder whom into Tuesday gravel".split()
SHORTEST_NONSENSE = 7  # Words. Fewer can make sense by chance.
# Who gives this share of the real dialogues their answer to the checks has not told them apart.
NEARLY_ALL = 0.9
FEWEST_ALIKE = 5  # Dialogues. Fewer can all be bad by chance.

Expected = Mapping[str, Sequence[object]]
"""The answers that pass, by their keys. With the key "flagged", a flag passes too."""
Verdict = frozenset[tuple[str, object]]
"""Questions' names with the scores that they got, on whichever turns."""
FLAG: Verdict = frozenset()


@dataclass(frozen=True)
class Crowd:
    link: str
    quota: int
    """The study's dialogues that each participant rates."""
    checks: int
    """The attention checks that each gets besides."""
    code: str = ""
    """The completion code for all. Without one, each participant gets their own."""

    def __post_init__(self) -> None:
        if self.code and not CODE.fullmatch(self.code):
            raise ValueError("A completion code is up to 64 ASCII characters, with no space.")

    @property
    def size(self) -> int:
        return self.quota + self.checks

    @property
    def address(self) -> str:
        """To follow the site's own. A browser sends no fragment, so no proxy's log holds it."""
        return f"#study={self.link}"


@dataclass(frozen=True)
class Check:
    item: Item
    expected: Expected


@dataclass(frozen=True)
class Given:
    """One rater's answer to a dialogue, or to a check if something is `expected`."""

    answers: Mapping[str, object]
    flagged: bool
    expected: Expected | None


def participant_id(text: str) -> str:
    if not PARTICIPANT.fullmatch(text := text.strip()):
        raise ValueError(
            "That is not a participant id. Copy yours from Prolific or Mechanical Turk: "
            "it has up to 64 letters and digits."
        )
    return text


def failed_checks(
    rubric: Rubric, work: Mapping[int, Sequence[Given]], excluded: Collection[int]
) -> dict[int, int]:
    """For each rater. Calling a check nonsense does not pass it for one who calls everything so.

    They are spared if the others call most dialogues nonsense too, as the systems are then bad.
    """
    real = {
        rater: [_as_nonsense(rubric, x) for x in given if not x.expected]
        for rater, given in work.items()
    }
    # How many more of each rater's dialogues were called nonsense than were not.
    leads = {r: len(real[r]) - 2 * real[r].count(None) for r in work if r not in excluded}
    lead, failed = sum(leads.values()), {}
    for rater, given in work.items():
        passed = [_as_nonsense(rubric, x) for x in given if _is_passed(x)]
        alike = sum(x is not None and x in (*passed, FLAG) for x in real[rater])
        is_blind = alike >= max(FEWEST_ALIKE, NEARLY_ALL * len(real[rater]))
        is_spared = lead - leads.get(rater, 0) > 0
        counted = passed.count(None) if is_blind and not is_spared else len(passed)
        failed[rater] = len(given) - len(real[rater]) - counted
    return failed


def can_make_checks(study: Study) -> bool:
    return study.paired or any(question.nonsense for question in study.rubric.questions)


def made_checks(
    study: Study, items: Sequence[Item], count: int, chance: random.Random
) -> list[Check]:
    """The study's own dialogues, with nonsense in place of the bot's lines."""
    if not can_make_checks(study):
        raise ValueError(
            "The rubric does not say which scores suit nonsense, so no checks can be made: "
            "give --check-file, or --checks 0."
        )
    if not (spoken := [i for i in items if any(x.speaker == "bot" for x in i.first.turns)]):
        raise ValueError("No dialogue has a line by the bot, so no checks can be made.")
    checks = []
    for item in chance.choices(spoken, k=max(count, MADE_CHECKS)):
        jumbled = _jumbled(item.first, chance)
        expected: dict[str, Sequence[object]] = {"flagged": [True]}
        if item.second:
            expected["better"] = ["second"]
        else:
            asked = study.rubric.asked(jumbled)
            expected |= {q.key(turn): q.nonsense for q, turn in asked if q.nonsense}
        checks.append(Check(replace(item, first=jumbled), expected))
    return checks


def read_checks(path: Path, study: Study) -> list[Check]:
    """Transcripts that each have an `expect`, or for a pair the turns of a `worse` dialogue."""
    values = [value for _, value in read_json(path, 10 * MEGABYTE)]
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    checks = []
    for number, record in enumerate(records, 1):
        try:
            checks.append(_check(record, study))
        except KeyError as error:
            raise ValueError(f"Check {number} of {path.name} has no {error}.") from None
        except (ValueError, TypeError) as error:
            raise ValueError(f"Check {number} of {path.name} cannot be used: {error}.") from None
    if not checks:
        raise ValueError(f"{path.name} holds no checks.")
    return checks


def _is_passed(given: Given) -> bool:
    if not given.expected:
        return False
    if given.flagged:
        return "flagged" in given.expected
    asked = (key for key in given.expected if key != "flagged")
    return all(given.answers.get(key) in given.expected[key] for key in asked)


def _as_nonsense(rubric: Rubric, given: Given) -> Verdict | None:
    """The answer, if it is one that suits nonsense."""
    if given.flagged:
        return FLAG
    suits = {q.name: q.nonsense for q in rubric.questions if q.nonsense}
    named = ((key.partition(".")[0], score) for key, score in given.answers.items())
    verdict = frozenset((name, score) for name, score in named if name in suits)
    return verdict if verdict and all(score in suits[name] for name, score in verdict) else None


def _check(record: dict[str, Any], study: Study) -> Check:
    if not isinstance(record, dict):
        raise ValueError("it is not a transcript")
    dialogue = transcript_of(record)
    if study.paired:
        worse = transcript_of(record | {"turns": record["worse"]})
        return Check(Item("", dialogue, worse), {"better": ["first"]})
    return Check(Item("", dialogue), _expected(record["expect"], study.rubric, dialogue))


def _expected(given: object, rubric: Rubric, dialogue: Transcript) -> Expected:
    """A question's name alone stands for each turn that it is asked of."""
    if not (isinstance(given, dict) and given):
        raise ValueError('expect must give scores, as {"g_coh": [0, 1]} does')
    expected: dict[str, Sequence[object]] = {}
    for key, value in given.items():
        title, line = re.findall(r"(?s)(.*?)(?:\.(\d+))?$", key)[0]
        right = value if isinstance(value, list) else [value]
        asked = [
            (question, turn)
            for question, turn in rubric.asked(dialogue)
            if question.name == name_of(title) and line in ("", str(turn))
        ]
        if not asked:
            raise ValueError(f"the study does not ask {key[:40]!r} of it")
        if not right or any(score not in asked[0][0].scores for score in right):
            raise ValueError(f"{key} must be {asked[0][0].choice}, or a list of those")
        expected |= {question.key(turn): right for question, turn in asked}
    return expected


def _jumbled(dialogue: Transcript, chance: random.Random) -> Transcript:
    stems = tuple(word[:3] for word in re.findall(r"\w+", dialogue.target.lower()))

    def nonsense(text: str) -> str:
        own, fillers = (
            [word for word in words if not word.lower().startswith(stems)]
            for words in (re.findall(r"[\w']+", alike(text)), FILLERS)
        )
        count = max(SHORTEST_NONSENSE - len(own), len(own) // 2)
        words = own + chance.sample(fillers, min(count, len(fillers)))
        return " ".join(chance.sample(words, len(words))) + "."

    lines = (Line("bot", nonsense(x.text)) if x.speaker == "bot" else x for x in dialogue.turns)
    return replace(dialogue, turns=tuple(lines))
