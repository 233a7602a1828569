"""Writes a reply: a response to the visitor, then a step toward the target, written apart.

A small model that writes freely makes sense one time in ten. So model-written examples guide both
halves: GPT-2 weighs those that fit, and writes its own question where there is none. A larger,
instructed model may take over the response.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kg.encoder import Encoder
from kg.graph import Graph
from kg.words import mentions
from models.context import OF_TALK, PAUSES, Context
from models.transcript import Line
from models.writer.checks import least_recent, sentences
from models.writer.free import CANDIDATES, FreeWriter, NothingFitError
from models.writer.instructed import Complete, Instructed
from models.writer.response import VAGUE_RESPONSES, Responses, with_yes
from models.writer.step import CAREFUL, Questions, led_in

SHORTLIST = 4  # Examples that GPT-2 weighs,
MARGIN = 0.15  # if their score is this near the best. Each retry takes the next of them all.
LIKELIHOOD = 0.055  # Added to an example's score for each nat a token under GPT-2.
# Under this score an example misreads the visitor one time in three, so a vague response is used.
# It was fitted to 880 model-labelled responses. Higher is safer, and duller.
FLOOR = 0.76
CLEAR = 0.45  # The floor is this much lower for a message whose act is certain.
DELICATE_ACTS = ("upset", "bad-news", "complaint")
HARMLESS = 0.75  # A message that is less surely small talk is delicate too.
OPEN = ("What else is on your mind?", "What else have you been up to?", "What shall we talk about?")
OVER_TO_YOU = ("What would you like to talk about instead?", "What would you rather talk about?")
# A writer that was trained on whole replies words them itself after these acts.
PLAIN_ACTS = ("remark", "yes", "no", "good-news", "bad-news")


class Writer:
    def __init__(self, model: FreeWriter, encoder: Encoder, *, is_guided: bool = True) -> None:
        self.model, self.classifier, self._is_guided = model, model.classifier, is_guided
        self.responses, self.questions = Responses(encoder), Questions(encoder)
        self.instructed: Instructed | None = None
        self.guest: Callable[[], FreeWriter] = lambda: model
        """Gives the writer of the visitor's side."""

    def responding_with(self, complete: Complete) -> "Writer":
        writer = copy.copy(self)
        writer.instructed = Instructed(complete, self.responses)
        return writer

    def for_graph(self, graph: Graph) -> "Writer":
        """The same writer, told by this graph what kind of word each keyword is."""
        writer = copy.copy(self)
        writer.model = self.model.for_graph(graph)
        writer.guest = lambda: self.guest().for_graph(graph)
        return writer

    def write(
        self, context: Context, coming: Line, count: int = CANDIDATES, response: str | None = None
    ) -> str:
        """The text of the line whose speaker, source and keyword are `coming`'s.

        It opens with `response`, if that is given.
        """
        keyword = coming.keyword
        if keyword and self.classifier.subject(keyword) != "fine":
            careful = self._unsaid([frame.format(keyword) for frame in CAREFUL], context)
            is_bot = coming.speaker == "bot"
            return f"{response or self.respond(context)} {careful}" if is_bot else careful
        if coming.speaker != "bot":
            return self.guest().write(context, coming, count)
        if not (self._is_guided or response) and context.act in PLAIN_ACTS:
            return self.model.write(context, coming, count)
        response = response or self.respond(context, coming.source)
        if context.act in PAUSES:
            return response
        ask = self._step if keyword else self._linger
        return f"{response} {ask(context, coming, response)}".strip()

    def respond(self, context: Context, source: str | None = None) -> str:
        def is_fit(text: str) -> bool:
            is_new = self._may_say(text, context) and not _is_in(text, context.unwanted)
            return is_new and not self.classifier.is_harmful(text)

        def may_show(text: str) -> bool:
            return not (is_delicate or self._is_barred(text, context))

        is_delicate = bool(self.instructed) and self._is_delicate(context)
        response = self.instructed and self.instructed.respond(context, is_fit, may_show)
        context.show(response := response or self._from_examples(context, source))
        return response

    def _is_delicate(self, context: Context) -> bool:
        """Whether a response must be checked whole before any of it is shown."""
        parts = [context.lines[-1].text, *sentences(context.lines[-1].text)]
        return (
            context.act in DELICATE_ACTS
            or self.classifier.probabilities("message", parts)[:, 0].min() < HARMLESS
            or any(self.classifier.subject(concept) != "fine" for concept in context.named)
        )

    def respond_plainly(self, context: Context) -> str:
        """In words that would do whatever the message is about."""
        lines = [replace(line, keyword=None) for line in context.lines]
        return self._from_examples(replace(context, lines=lines, named=(), near=()))

    def _from_examples(self, context: Context, source: str | None = None) -> str:
        scores = self.responses.candidates(context, source)
        certainty = self.classifier.probabilities("act", [context.focus]).max()
        floor = FLOOR - CLEAR * certainty
        best = self._best(scores, context, context.lines[-1:], Line("bot", ""), floor)
        response = best or self._unsaid(VAGUE_RESPONSES[context.act], context)
        return with_yes(response, context.lines[-1].text)

    def _step(self, context: Context, coming: Line, response: str) -> str:
        keyword, before = str(coming.keyword), [context.lines[-1], Line("bot", response)]
        fits = self.questions.candidates(context, coming.source, keyword) if self._is_guided else {}
        if not (question := self._best(fits, context, before, coming)):
            try:
                own = self.model.write(replace(context, lines=[*context.lines, before[1]]), coming)
            except NothingFitError:
                return self._unsaid([frame.format(keyword) for frame in CAREFUL], context)
            question = own[len(sentences(own)[0]) :].strip()  # Less any response of its own.
            if not self._is_guided or mentions(question, keyword):
                return question if mentions(question, keyword) else own
            question = own
        # Hello needs no lead-in, and the response to a refusal has said that it will move on.
        is_expected = context.act in ("greeting", "refusal")
        if is_expected or self.questions.follows(context, coming.source, question):
            return question
        return led_in(question, [*(line.text for line in context.lines), *context.unwanted])

    def _linger(self, context: Context, coming: Line, response: str) -> str:
        """With no step to take, a question on the visitor's subject or on its own last one."""
        is_refusal = context.act == "refusal"
        for word in (*context.named, *filter(None, [None if is_refusal else context.asked])):
            if word not in (*context.avoided, *OF_TALK) and self.classifier.subject(word) == "fine":
                fits = self.questions.candidates(context, word, word) if context.act != "no" else {}
                before = [context.lines[-1], Line("bot", response)]
                if question := self._best(fits, context, before, replace(coming, keyword=word)):
                    return question
        return self._unsaid(OVER_TO_YOU if is_refusal else OPEN, context)

    def _best(
        self,
        scores: Mapping[str, float],
        context: Context,
        before: Sequence[Line],
        coming: Line,
        floor: float = -np.inf,
    ) -> str | None:
        """The best of the examples that may be said, by their scores and GPT-2's likelihood."""
        ranked = sorted(scores, key=lambda text: -scores[text])
        fit = [text for text in ranked[: 4 * SHORTLIST] if self._may_say(text, context, coming)]
        margin = np.inf if context.retries else MARGIN
        fit = [text for text in fit[:SHORTLIST] if scores[text] >= scores[fit[0]] - margin]
        totals = np.array([scores[text] for text in fit])
        if len(fit) > 1 or (fit and floor > -np.inf):
            totals += LIKELIHOOD * self.model.likelihoods(before, coming, fit)
        order = np.argsort(-totals, kind="stable")
        order = order[totals[order] >= floor]
        # After each round the questions skip one, so that they meet other responses.
        rounds = context.retries // max(1, len(order)) if coming.keyword else 0
        order = np.roll(order, -context.retries - rounds)
        ordered = sorted((fit[at] for at in order), key=lambda text: _is_in(text, context.unwanted))
        return next((text for text in ordered if not self.classifier.is_harmful(text)), None)

    def _may_say(self, text: str, context: Context, coming: Line | None = None) -> bool:
        is_said = _is_in(text, [line.text for line in context.lines])
        return not (is_said or self._is_barred(text, context, coming))

    def _is_barred(self, text: str, context: Context, coming: Line | None = None) -> bool:
        """Whether it names something refused, or gives the target away."""
        is_due = context.reached or context.is_met or (coming and coming.keyword == context.target)
        return context.avoids(text) or (not is_due and mentions(text, context.target))

    def _unsaid(self, lines: Sequence[str], context: Context) -> str:
        lines = [line for line in lines if not context.is_taboo(line)] or lines
        return least_recent(lines, [*(line.text for line in context.lines), *context.unwanted])


def _is_in(text: str, lines: Sequence[str]) -> bool:
    """Also after a lead-in, which lowers its first letter."""
    return any(text[1:] in line for line in lines)
