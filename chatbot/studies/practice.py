"""The two model-written dialogues that a new rater tries. What they give them is not stored."""

from dataclasses import dataclass
from itertools import cycle

from models.transcript import Line, Transcript


@dataclass(frozen=True)
class Practice:
    dialogue: Transcript
    advice: str


def _dialogue(target: str, *texts: str) -> Transcript:
    return Transcript(target, tuple(map(Line, cycle(["user", "bot"]), texts)))


PRACTICE = (
    Practice(
        _dialogue(
            "tent",
            "i spent all of sunday walking in the hills",
            "that sounds lovely. do you ever stay out and go camping?",
            "now and then, in summer",
            "good for you. do you sleep in a tent?",
        ),
        "By the guide this is 2 and 2: each line follows from the one before, "
        "and the target comes soon and naturally.",
    ),
    Practice(
        _dialogue(
            "violin",
            "my car would not start this morning",
            "oh no. is your car fond of soup?",
            "what? no",
            "i see. do you ever listen to music while you drive?",
            "yes, mostly the radio",
            "nice. do you like the sound of a violin?",
        ),
        "By the guide this is 1 and 1: the soup makes no sense and wastes a turn, "
        "but the rest follows and arrives. With no violin, Effectiveness would be 0.",
    ),
)
