"""A language model that writes a line in its own words: it samples, drops the faulty and ranks.

It writes the questions that no example covers, the simulated visitor's lines, and the whole reply
of an adapter that was trained on someone's own transcripts.
"""

import copy
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from kg.graph import Graph
from kg.offensive import is_offensive
from kg.words import mentions, words
from models.classifier import Classifier
from models.context import Context
from models.discriminator import Judge
from models.transcript import Line
from models.writer.checks import (
    echoes,
    invents_a_life,
    is_well_formed,
    repeated_words,
    runs,
    says_it_is_a_bot,
    sentences,
)
from models.writer.decoding import Sampler
from models.writer.prompt import Prompter

CANDIDATES = 20
HEAT = 1.3  # For the bot's lines, so that the ranking has a choice of reactions.
REMEMBERED = 4096
ROUNDS = 4  # Of sampling, while every candidate is faulty or harmful.
# A candidate's score is its log-probability in nats, plus these. The sum, not the mean a token,
# is what best told sensible candidates from silly ones: every added word is a chance to go wrong.
JUDGEMENT = np.array([0.0, 0.5, 1.0, 0.5])  # Times the log of each answer of the discriminator.
RELEVANCE = 6.0  # Times its mean cosine with the lines that it answers,
ENOUGH = 0.35  # up to this cosine, since more rewards dragging the visitor's words in.
ADRIFT = 0.21  # Under this cosine with one of them it reads as a change of subject,
ADRIFT_COST = 8.0  # and loses this much.
REPEAT_COST = 3.0  # For each word that a sentence says twice.
RUT_COST = 0.5  # For each sentence that opens as one of the speaker's last line did.


class NothingFitError(ValueError):
    pass


class FreeWriter:
    def __init__(
        self, sampler: Sampler, prompter: Prompter, judge: Judge, classifier: Classifier
    ) -> None:
        self.sampler, self.prompter = sampler, prompter
        self.judge, self.classifier = judge, classifier
        self._log_probs = lru_cache(REMEMBERED)(self._score_whole)

    def for_graph(self, graph: Graph) -> "FreeWriter":
        """The same writer, told by this graph what kind of word each keyword is."""
        writer = copy.copy(self)
        writer.prompter = copy.copy(self.prompter)
        writer.prompter.kind = graph.kind
        return writer

    def write(self, context: Context, coming: Line, count: int = CANDIDATES) -> str:
        """The text of the line whose speaker, source and keyword are `coming`'s."""
        pool: dict[str, float] = {}
        for attempt in range(ROUNDS):
            drafts = self._draft(context, coming, count, attempt)
            pool |= {text: drafts[text] for text in drafts if _may_be_said(text, context, coming)}
            faults = {text: _faults(text, context, coming) for text in pool}
            for fewest in sorted(set(faults.values())) if attempt == ROUNDS - 1 else [0]:
                fit = {text: pool[text] for text in pool if faults[text] == fewest}
                for text in self._ranked(fit, context, coming) if fit else ():
                    if not self.classifier.is_harmful(text):
                        return text
        raise NothingFitError("The bot found nothing fit to say to that. Try other words.")

    def likelihoods(
        self, history: Sequence[Line], coming: Line, texts: Sequence[str]
    ) -> np.ndarray:
        """Each text's mean log-probability a token, as the line to come."""
        bodies = [self.prompter.body(Line(coming.speaker, text)) for text in texts]
        return self.sampler.likelihoods(self.prompter.prompt(history, coming), bodies)

    def log_probs(self, texts: Sequence[str]) -> np.ndarray:
        """Of each whole text, as a chat's first line."""
        return self._log_probs(tuple(texts))

    def _score_whole(self, texts: Sequence[str]) -> np.ndarray:
        lengths = [len(self.prompter.body(Line("bot", text))) for text in texts]
        return self.likelihoods([], Line("bot", ""), texts) * lengths

    def _draft(self, context: Context, coming: Line, count: int, attempt: int) -> dict[str, float]:
        """Only a further attempt is steered off echoes, as that can bend a sentence."""
        return self.sampler.sample(
            self.prompter.prompt(context.lines, coming),
            coming.keyword,
            count,
            context.rng,
            heat=(HEAT if coming.speaker == "bot" else 1) + attempt / 3,
            said={run for line in context.lines for run in runs(line.text)} if attempt else (),
        )

    def _ranked(self, fit: Mapping[str, float], context: Context, coming: Line) -> list[str]:
        answers, vectors = self.judge.weigh(context.lines, list(fit))
        judged = zip(fit, answers, vectors @ context.answered.T, strict=True)
        scores = {
            text: fit[text] + _merit(text, judgement, cosines, context, coming)
            for text, judgement, cosines in judged
        }
        return sorted(scores, key=lambda text: -scores[text])


def _may_be_said(text: str, context: Context, coming: Line) -> bool:
    keyword = coming.keyword
    if context.avoids(text):
        return False
    return bool(text) and (not keyword or mentions(text, keyword)) and not is_offensive(text)


def _faults(text: str, context: Context, coming: Line) -> int:
    """A lie outweighs any two slips of form."""
    is_retried = any(text[1:] in line for line in context.unwanted)
    faults = (
        echoes(text, (line.text for line in context.lines)) + is_retried + says_it_is_a_bot(text)
    )
    if coming.speaker != "bot":  # A simulated visitor has a life, and types as people do.
        return faults
    return faults + 3 * invents_a_life(text) + (not is_well_formed(text))


def _merit(
    text: str, answers: np.ndarray, cosines: np.ndarray, context: Context, coming: Line
) -> float:
    own = [line.text for line in context.lines if line.speaker == coming.speaker]
    ruts = len(_openings(text) & _openings(own[-1])) if own else 0
    return (
        JUDGEMENT @ np.log(answers + 1e-3)
        + RELEVANCE * min(cosines.mean(), ENOUGH)
        - ADRIFT_COST * (cosines < ADRIFT).sum()
        - RUT_COST * ruts
        - REPEAT_COST * repeated_words(text)
    )


def _openings(text: str) -> set[tuple[str, ...]]:
    return {tuple(words(sentence)[:2]) for sentence in sentences(text)}
