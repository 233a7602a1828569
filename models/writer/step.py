"""The second half of a reply: a question that holds the keyword, and any lead-in that it needs."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from kg.encoder import Encoder, unit
from kg.words import mentions
from models.context import Context
from models.writer.checks import echoes, least_recent
from models.writer.examples import read_questions

# A question's fit is its cosine with what it follows, plus these.
FITTED = 0.2  # It was written to follow this subject.
ECHO = -0.25  # It repeats five words of an earlier line.
TOLD = 0.7  # Over this cosine, it asks what the visitor has just said,
TOLD_COST = 3.0  # and loses this much for each unit more.
FOLLOWS = 0.35  # From this cosine a question follows, whatever the plan's link.

# One who has just spoken of a thing is not asked whether they know or like it.
WHETHER = re.compile(
    r"Have you (ever )?(been|seen|tried)|Do you (like|have|play|know)|Would you like to"
)
ASKS = ("question", "personal", "identity")
LEAD_INS = ("By the way,", "On another note,", "Changing the subject,", "Random question,")
# A grave keyword gets one of these. A writer would ask whether the visitor had ever tried it.
CAREFUL = (
    'On a more serious note, what do you know about the subject of "{}"?',
    'This is a serious subject, so feel free to pass. What comes to mind when you hear "{}"?',
    'If you don\'t mind a serious question, what do you think people get wrong about "{}"?',
)


class Questions:
    """Finds the model-written questions on a word, and how well each follows."""

    def __init__(self, encoder: Encoder) -> None:
        self._questions, self._encoder = read_questions(), encoder

    def prepare(self, context: Context, keywords: Iterable[str]) -> None:
        """Embeds together the questions that `candidates` would embed one by one."""
        afters = ("", *context.sources, *(subject.concept for subject in context.subjects))
        keys = product(keywords, afters)
        self._encoder.recall([text for key in keys for text in self._questions.get(key, ())])

    def candidates(self, context: Context, source: str | None, keyword: str) -> dict[str, float]:
        """Each with its fit. With the keyword as its own source, they stay on the subject."""
        afters = {"": 0.0} | {subject.concept: FITTED / 2 for subject in context.subjects}
        if source:
            afters[source] = FITTED * _is_current(context, source)
        if context.act == "no":  # One who has never hiked has no favourite trail.
            afters.pop(keyword, None)
        said, fits = [line.text for line in context.lines], {}
        is_told = mentions(context.lines[-1].text, keyword) and context.act not in ASKS
        for after, bonus in afters.items():
            for question in self._questions.get((keyword, after), ()):
                if is_told and WHETHER.match(question):
                    continue
                is_echo = echoes(question, said)
                text = re.sub("^Have you ever ", "Ever ", question) if is_echo else question
                if not any(question[1:] in line or text[1:] in line for line in said):
                    (vector,) = self._encoder.recall([question])
                    told = float(vector @ context.answered[-1]) - TOLD
                    fit = _cosine(context, vector) - TOLD_COST * max(0, told)
                    fits[text] = fit + bonus + ECHO * echoes(text, said)
        return fits

    def best(self, context: Context, source: str | None, keyword: str) -> tuple[str, float] | None:
        """The keyword's question that fits best, and its fit. None if GPT-2 must write one."""
        fits = self.candidates(context, source, keyword)
        return max(fits.items(), key=lambda item: item[1], default=None)

    def is_fitted(self, question: str, source: str, keyword: str) -> bool:
        """Whether it was written to follow this subject."""
        return question in self._questions.get((keyword, source), ())

    def can_stay(self, word: str) -> bool:
        return (word, word) in self._questions

    def follows(self, context: Context, source: str | None, question: str) -> bool:
        """Whether it is no change of subject. `source` is None if the plan's link is a leap."""
        is_linked = source is not None and _is_current(context, source)
        return is_linked or _cosine(context, self._encoder.encode_line(question)) >= FOLLOWS


def led_in(question: str, said: Sequence[str]) -> str:
    lead_in = least_recent(LEAD_INS, said)
    is_name = re.match(r"I\b|\w+[A-Z]", question)
    return f"{lead_in} {question if is_name else question[0].lower() + question[1:]}"


def _cosine(context: Context, question: np.ndarray) -> float:
    return float(question @ unit(np.sum(context.answered, axis=0)))


def _is_current(context: Context, source: str) -> bool:
    """Whether the talk is still on it: the visitor named it, or nothing else."""
    return not context.subjects or any(source == subject.concept for subject in context.subjects)
