"""Writes a line: samples candidates, drops the faulty ones and picks the best of the rest."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from kg.graph import Graph
from kg.offensive import is_offensive
from kg.words import mentions, words
from models.classifier import Classifier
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
from models.writer.decoding import Candidate, Job, Sampler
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


@dataclass(frozen=True)
class Request:
    history: Sequence[Line]
    coming: Line
    """The speaker, source and keyword of the line to write."""
    about: np.ndarray
    """The encoder's vectors of the lines that it answers, (lines, width)."""
    rng: np.random.Generator
    unwanted: Sequence[str] = ()
    """Earlier tries, not to be repeated."""
    candidates: int = CANDIDATES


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

    def write(self, requests: Sequence[Request]) -> list[str]:
        """A line for each request."""
        guests = [r for r in requests if r.coming.speaker != "bot"]
        if not (guests and self.guest):
            return self._write(requests)
        theirs = iter(self.guest().write(guests))
        ours = iter(self._write([r for r in requests if r.coming.speaker == "bot"]))
        return [next(ours if r.coming.speaker == "bot" else theirs) for r in requests]

    def _write(self, requests: Sequence[Request]) -> list[str]:
        """They are decoded as one batch."""
        pools: list[list[tuple[int, Candidate]]] = [[] for _ in requests]
        waiting = [number for number, r in enumerate(requests) if not self._is_grave(r)]
        for attempt in range(ROUNDS):
            if not waiting:
                break
            sampled = self._draft([requests[number] for number in waiting], attempt)
            for number, candidates in zip(waiting, sampled, strict=True):
                distinct = {candidate.text: candidate for candidate in candidates}.values()
                usable = (c for c in distinct if _may_be_said(c.text, requests[number]))
                pools[number] += [(_faults(c.text, requests[number]), c) for c in usable]
            waiting = [number for number in waiting if all(faults for faults, _ in pools[number])]
        return [self._best(pool, request) for pool, request in zip(pools, requests, strict=True)]

    def _draft(self, requests: Sequence[Request], attempt: int) -> list[list[Candidate]]:
        """Only a further attempt is steered off echoes, as that can bend a sentence."""
        jobs = [
            Job(
                self.prompter.prompt(r.history, r.coming),
                r.coming.keyword,
                r.candidates,
                r.rng,
                said={run for line in r.history for run in runs(line.text)} if attempt else (),
            )
            for r in requests
        ]
        heat = HEAT if requests[0].coming.speaker == "bot" else 1
        return self.sampler.sample(jobs, heat=heat + attempt / 3)

    def _is_grave(self, request: Request) -> bool:
        keyword = request.coming.keyword
        return keyword is not None and self.classifier.subject(keyword) != "fine"

    def _best(self, pool: Sequence[tuple[int, Candidate]], request: Request) -> str:
        """The least faulty that is not harmful, or else fixed words."""
        if not (pool or self._is_grave(request)):
            raise ValueError("The bot found nothing fit to say to that. Try other words.")
        for count in sorted({faults for faults, _ in pool}):
            fit = {c.text: c for faults, c in pool if faults == count}
            for text in self._ranked(list(fit.values()), request):
                if not self.classifier.is_harmful(text):
                    return text
        said = [*(line.text for line in request.history), *request.unwanted]
        keyword = request.coming.keyword
        return least_recent([x.format(keyword) for x in CAREFUL] if keyword else LISTENING, said)

    def _ranked(self, fit: Sequence[Candidate], request: Request) -> list[str]:
        answers, vectors = self.judge.weigh(request.history, [candidate.text for candidate in fit])
        judged = zip(fit, answers, vectors @ request.about.T, strict=True)
        scores = [_score(*scored, request) for scored in judged]
        return [fit[at].text for at in np.argsort(np.negative(scores), kind="stable")]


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


def _may_be_said(text: str, request: Request) -> bool:
    keyword = request.coming.keyword
    return bool(text) and (not keyword or mentions(text, keyword)) and not is_offensive(text)


def _faults(text: str, request: Request) -> int:
    """A lie outweighs any two slips of form."""
    faults = echoes(text, (line.text for line in request.history)) + (text in request.unwanted)
    if request.coming.speaker != "bot":  # A simulated visitor has a life, and types as people do.
        return faults + says_it_is_a_bot(text)
    misfits = misanswers(text, request.history[-1].text)
    return faults + 3 * invents_a_life(text) + misfits + (not is_well_formed(text))


def _score(
    candidate: Candidate, answers: np.ndarray, cosines: np.ndarray, request: Request
) -> float:
    own = [line.text for line in request.history if line.speaker == request.coming.speaker]
    ruts = len(_openings(candidate.text) & _openings(own[-1])) if own else 0
    return (
        sum(candidate.log_probs)
        + JUDGEMENT @ np.log(answers + 1e-3)
        + RELEVANCE * min(cosines.mean(), ENOUGH)
        - ADRIFT_COST * (cosines < ADRIFT).sum()
        - RUT_COST * ruts
        - REPEAT_COST * repeated_words(candidate.text)
        - _risk(candidate.text, request)
    )


def _risk(text: str, request: Request) -> float:
    coming, message = request.coming, request.history[-1].text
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
