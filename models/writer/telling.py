"""The part of a reply that comes from the graph: an answer, or a fact about a taught concept."""

import re
from collections.abc import Sequence
from itertools import groupby

from kg.graph import Graph
from kg.triple import Triple
from kg.words import fold, mentions
from models.context import PAUSES, Answer, Context
from models.transcript import Line
from models.writer.checks import least_recent
from models.writer.facts import noun_phrases, statement
from models.writer.free import FreeWriter
from models.writer.step import LEAD_INS

LISTED = 5  # Tails in one sentence,
SENTENCES = 4  # and sentences in one answer.
UNTOLD = (
    "I wasn't told that about {}, and I'd rather not guess.",
    "I haven't been told that about {}, sorry.",
)
UNFIT = "I'd rather not repeat what I was told about that."
INVITATIONS = (
    "Is there anything else you'd like to know?",
    "Had you heard that before?",
    "Does that surprise you?",
)
ONLY_INVITATION = "Is there anything you'd like to know about {}?"
YES_OR_NO = re.compile(r"(^|[,.!] )(is|are|was|were|do|does|did|can|could|has|have|will|would)\b")


class Teller:
    def __init__(self, graph: Graph, model: FreeWriter) -> None:
        self._graph, self._judge, self._classifier = graph, model.log_probs, model.classifier

    def answer(self, answer: Answer, context: Context) -> str:
        """The graph holds no denials, so "does it have nuts?" gets what is known, never a no."""
        if answer.note:
            is_named = mentions(answer.note, answer.concept)
            return answer.note if is_named else f"About {self._name(answer.concept)}: {answer.note}"
        if not answer.facts:
            return self._unsaid(UNTOLD, answer.concept, context)
        message = context.lines[-1].text
        ends = {end for fact in answer.facts for end in (fact.head, fact.tail)} - {answer.concept}
        is_hedged = YES_OR_NO.search(fold(message)) and not any(mentions(message, x) for x in ends)
        if answer.is_built_in and (sentence := self._graph.sentence(answer.facts[0])):
            return f"{sentence}."
        if is_hedged:
            return self.say(answer.facts, "All I was told is that")
        return self.say(answer.facts)

    def say(self, facts: Sequence[Triple], lead_in: str = "") -> str:
        groups = [list(alike) for _, alike in groupby(facts, lambda t: (t.head, t.relation))]
        said = [group[:LISTED] for group in groups[:SENTENCES]]
        sentences = [
            statement(group, self._graph.spelled, self._judge, opens=bool(number) or not lead_in)
            for number, group in enumerate(said)
        ]
        if any(map(self._classifier.is_harmful, sentences)):
            return UNFIT
        left = len(facts) - sum(map(len, said))
        return " ".join([lead_in, *sentences, f"I was told of {left:,} more." * bool(left)]).strip()

    def is_about_an_item(self, context: Context) -> bool:
        return bool(self._items(context))

    def news(self, coming: Line, context: Context) -> Answer | None:
        """What to tell of the item that a reply steps to, or else stays on.

        That is its note, or the fact that leads to it, or another that has not been told.
        """
        graph, concept = self._graph, coming.keyword or next(iter(self._items(context)), "")
        is_item = graph.is_taught(concept) or (concept == context.target and graph.taught(concept))
        if not is_item or context.avoids(concept) or coming.speaker != "bot":
            return None
        if not coming.keyword and context.act in (*PAUSES, "refusal"):
            return None
        told = [line.text for line in context.lines if line.speaker == "bot"]
        note = graph.note(concept)
        if note and not (any(note in text for text in told) or context.avoids(note)):
            return Answer(concept, (), note)
        facts = [
            fact
            for fact in graph.taught(concept)
            if not (context.avoids(f"{fact.head} {fact.tail}") or context.is_taboo(str(fact)))
            and not any(mentions(x, fact.head) and mentions(x, fact.tail) for x in told)
        ]
        source = coming.source if coming.source != concept else None
        facts.sort(key=lambda fact: (source not in (fact.head, fact.tail), fact.head != concept))
        return Answer(concept, (facts[context.retries % len(facts)],) if facts else ())

    def tell(self, news: Answer, coming: Line, context: Context) -> str:
        """A note is given as written, so the concept is named first if the note does not."""
        text = news.note or ""
        if news.facts and coming.keyword and not coming.source and context.act != "greeting":
            said = [line.text for line in context.lines]
            text = self.say(news.facts, least_recent(LEAD_INS[:-1], said))
        elif news.facts:
            text = self.say(news.facts)
        elif text and not mentions(text, news.concept):
            text = f"That brings me to {self._name(news.concept)}. {text}"
        invitation = self._unsaid(INVITATIONS if text else [ONLY_INVITATION], news.concept, context)
        return text if text.endswith("?") else f"{text} {invitation}".strip()

    def _items(self, context: Context) -> list[str]:
        """The owner's items that the last line names, or is in answer to."""
        before = [x.keyword or x.source for x in context.lines[-2:-1] if not context.named]
        return [x for x in (*context.named, *before) if x and self._graph.is_taught(x)]

    def _name(self, concept: str) -> str:
        name = self._graph.spelled(concept)
        options = noun_phrases(name)
        return options[int(self._judge([f"Ask me about {x}." for x in options]).argmax())]

    def _unsaid(self, frames: Sequence[str], concept: str, context: Context) -> str:
        said = [*(line.text for line in context.lines), *context.unwanted]
        name = self._name(concept)
        return least_recent([frame.format(name) for frame in frames], said)
