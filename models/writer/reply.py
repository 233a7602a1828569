"""Writes a line: samples candidates, drops the faulty ones and picks the best of the rest."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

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
    misanswers,
    repeated_words,
    runs,
    says_it_is_a_bot,
    sentences,
)
from models.writer.decoding import Sampler
from models.writer.manners import evades, is_abrupt, mishears, takes_a_feeling
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import base_of
from models.writer.runtime.decoder import Decoder
from models.writer.runtime.onnx_decoder import OnnxDecoder

CANDIDATES = 20
HEAT = 1.3  # For the bot's lines, so that the ranking has a choice of reactions.
ROUNDS = 4  # Of sampling, while every candidate is faulty.
# A candidate's score is its log-probability in nats, plus these. The sum, not the mean a token,
# is what best told sensible candidates from silly ones: every added word is a chance to go wrong.
JUDGEMENT = np.array([0.0, 0.5, 1.0, 0.5])  # Times the log of each answer of the discriminator.
RELEVANCE = 6.0  # Times its mean cosine with the lines that it answers,
ENOUGH = 0.35  # up to this cosine, since more rewards dragging the visitor's words in.
ADRIFT = 0.21  # Under this cosine with one of them it reads as a change of subject,
ADRIFT_COST = 8.0  # and loses this much.
REPEAT_COST = 3.0  # For each word that a sentence says twice.
RUT_COST = 0.5  # For each sentence that opens as one of the speaker's last line did.
FEELING_COST = 1.5  # For calling the news good or bad: in doubt, "I see" cannot be wrong.
MISHEARD_COST = 6.0  # For echoing what was not said, and for passing over a question.
ABRUPT_COST = 3.0  # Makes up for the likelihood that a lead-in's words use up.
# A grave keyword gets one of these. A writer would ask whether the visitor had ever tried it.
CAREFUL = (
    'On a more serious note, what do you know about the subject of "{}"?',
    'This is a serious subject, so feel free to pass. What comes to mind when you hear "{}"?',
    'If you don\'t mind a serious question, what do you think people get wrong about "{}"?',
)
LISTENING = ("I see. Tell me more, if you like.", "All right. What else is on your mind?")


class Writer:
    def __init__(
        self, sampler: Sampler, prompter: Prompter, judge: Judge, classifier: Classifier
    ) -> None:
        self.sampler, self.prompter = sampler, prompter
        self.judge, self.classifier = judge, classifier
        self.guest: Callable[[], Writer] | None = None
        """Gives the writer of the visitor's side, if that is another."""

    def for_graph(self, graph: Graph) -> "Writer":
        """The same writer, told by this graph what kind of word each keyword is."""
        writer = copy.copy(self)
        writer.prompter = copy.copy(self.prompter)
        writer.prompter.kind = graph.kind
        if guest := self.guest:
            writer.guest = lambda: guest().for_graph(graph)
        return writer

    def write(self, context: Context, coming: Line, count: int = CANDIDATES) -> str:
        """The text of the line whose speaker, source and keyword are `coming`'s."""
        if coming.speaker != "bot" and self.guest:
            return self.guest().write(context, coming, count)
        if coming.keyword and self.classifier.subject(coming.keyword) != "fine":
            return _fixed_words(context, coming)
        pool: dict[str, float] = {}
        for attempt in range(ROUNDS):
            drafts = self._draft(context, coming, count, attempt)
            pool |= {text: drafts[text] for text in drafts if _may_be_said(text, coming)}
            faults = {text: _faults(text, context, coming) for text in pool}
            if not all(faults.values()):
                break
        if not pool:
            raise ValueError("The bot found nothing fit to say to that. Try other words.")
        for fewest in sorted(set(faults.values())):
            fit = {text: pool[text] for text in pool if faults[text] == fewest}
            for text in self._ranked(fit, context, coming):
                if not self.classifier.is_harmful(text):
                    return text
        return _fixed_words(context, coming)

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


def _fixed_words(context: Context, coming: Line) -> str:
    said = [*(line.text for line in context.lines), *context.unwanted]
    keyword = coming.keyword
    return least_recent(
        [frame.format(keyword) for frame in CAREFUL] if keyword else LISTENING, said
    )


def least_recent(lines: Sequence[str], said: Sequence[str]) -> str:
    """The first of the lines that was never said, or else the one said longest ago."""
    places = {line.lower(): place for place, line in enumerate(said)}
    return min(lines, key=lambda line: places.get(line.lower(), -1))


def load_writer(
    adapter: Path, cache: Path, kind: Callable[[str], str], judge: Judge, classifier: Classifier
) -> Writer:
    """In torch where there is a CUDA GPU, and otherwise in ONNX Runtime."""
    decoder: Decoder
    if torch.cuda.is_available():
        from models.writer.runtime.torch_decoder import TorchDecoder, load_merged  # Slow to import.

        decoder = TorchDecoder(load_merged(adapter).to("cuda"), base_of(adapter))
    else:
        decoder = OnnxDecoder(adapter, cache)
    prompter = Prompter(kind, base_of(adapter))
    return Writer(Sampler(decoder, prompter), prompter, judge, classifier)


def _may_be_said(text: str, coming: Line) -> bool:
    keyword = coming.keyword
    return bool(text) and (not keyword or mentions(text, keyword)) and not is_offensive(text)


def _faults(text: str, context: Context, coming: Line) -> int:
    """A lie outweighs any two slips of form."""
    faults = echoes(text, (line.text for line in context.lines)) + (text in context.unwanted)
    if coming.speaker != "bot":  # A simulated visitor has a life, and types as people do.
        return faults + says_it_is_a_bot(text)
    misfits = misanswers(text, context.lines[-1].text)
    return faults + 3 * invents_a_life(text) + misfits + (not is_well_formed(text))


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
        - _risk(text, context, coming)
    )


def _risk(text: str, context: Context, coming: Line) -> float:
    message = context.lines[-1].text
    if coming.speaker != "bot":
        return 0.0
    moves_on = coming.keyword not in (None, coming.source)
    return (
        FEELING_COST * takes_a_feeling(text)
        + MISHEARD_COST * (mishears(text, message) + evades(text, message))
        + ABRUPT_COST * (moves_on and is_abrupt(text))
    )


def _openings(text: str) -> set[tuple[str, ...]]:
    return {tuple(words(sentence)[:2]) for sentence in sentences(text)}
