"""What a conversation gives the next line to work with: its subjects, and the routes from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kg.concepts import ConceptFinder, Mention, new_subject
from kg.edit.overlay import EditedGraph
from kg.encoder import Encoder, unit
from kg.plan.planner import ROUTES, Plan, Planner
from kg.senses import leads_nowhere, link_senses, read_senses, sense_in
from kg.triple import WORDNET, Triple
from kg.trust import TRUSTED
from kg.words import mentions, same_word, words
from models.transcript import Line
from models.writer.checks import sentences

MAX_TURNS = 8
PAUSES = ("upset", "complaint", "why", "goodbye")  # Acts that get a response and no step.
AKIN = 0.6  # A topic this like a refused one is avoided too.
SOURCES = 3  # Of the message's concepts, how many routes may start from.
ASIDE = 3.0  # The cost of starting from a concept, for each unit less salient than the first.
PERSIST = 0.7  # The cost of going on from the bot's own keyword when the visitor named another.
GIST = 0.45  # With nothing named to go on from, a topic this like the message will do,
GIST_WORDS = 4  # if it is this long: "meh" is as like "brother" as that.
HASTE = 0.12  # Added to each hop's cost for each turn gone, so that a drifting chat still arrives.
# Nouns with which a refusal is made, and which it is not about.
OF_TALK = frozenset(
    """allergy business change conversation dislike fan fear hate interest like love mention phobia
    question stand stop subject talk talking taste time topic want""".split()
)


@dataclass(frozen=True)
class Answer:
    """What the graph says of a concept. With no facts and no note, the bot was not told."""

    concept: str
    facts: tuple[Triple, ...] = ()
    note: str | None = None

    @property
    def is_built_in(self) -> bool:
        return not all(fact.is_given for fact in self.facts)


@dataclass(frozen=True)
class Context:
    """A conversation that waits for a line, and what was understood of it."""

    lines: Sequence[Line]
    target: str
    turns_gone: int
    """The turns toward this target, which are the last in `lines` that have keywords."""
    subjects: tuple[Mention, ...]
    answered: np.ndarray
    """The encoder's vectors of the last line and, if that has no subject, of the one before."""
    message: np.ndarray
    """The same, as one vector among the concepts."""
    sources: dict[str, float]
    """The concepts that may be picked up, each with the cost of doing so."""
    used: tuple[str, ...]
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    reached: bool = False
    """Whether the target has been said, so that there is nothing to steer to."""
    speaker: str = "bot"
    """Or "user", when the bot plays the visitor's side too."""
    unwanted: Sequence[str] = ()
    """The last try at the line, not to be repeated,"""
    retries: int = 0
    """and how many there have been."""
    act: str = "remark"
    """What the last line does. `chatbot.listening` fills in this and the rest."""
    focus: str = ""
    """The part of the last line to respond to,"""
    named: tuple[str, ...] = ()
    """the subjects that it names,"""
    near: tuple[str, ...] = ()
    """and the topics that are most like it."""
    avoided: tuple[str, ...] = ()
    """What the visitor has refused or said that they dislike,"""
    is_ruled_out: bool = False
    """and whether the target is that, or a kind of it."""
    is_taboo: Callable[[str], bool] = lambda text: False
    """Whether a text names a subject that the bot's owner has ruled out."""
    answer: Answer | None = None
    """To the last line, if that asked something of the graph. From `chatbot.answering`."""
    show_plan: Callable[[Any], object] = lambda move: None
    """Is given the move once it is chosen,"""
    show: Callable[[str], object] = lambda text: None
    """and this the reply so far. Either raises if the visitor has left."""

    def avoids(self, text: str) -> bool:
        """Whether it names what the visitor has refused, or the owner has ruled out."""
        return self.is_taboo(text) or any(mentions(text, word) for word in self.avoided)

    @property
    def asked(self) -> str | None:
        """The keyword of the line that the last one answers."""
        return self.lines[-2].keyword if len(self.lines) > 1 else None

    @property
    def senses(self) -> dict[str, int]:
        """Of the sources. The bot's own keyword keeps the sense in which it was stepped to."""
        senses = {
            line.keyword: min(link_senses(line.keyword).get(line.source or "", {0}))
            for line in self.lines[-4:]
            if line.keyword and line.keyword in read_senses()
        }
        return senses | {subject.concept: subject.sense for subject in self.subjects}

    @property
    def is_met(self) -> bool:
        """Whether the last line brought up the target itself."""
        is_subject = any(same_word(subject.concept, self.target) for subject in self.subjects)
        return is_subject or mentions(self.lines[-1].text, self.target)


class Steering:
    """Reads conversations, and plans them, on one graph."""

    def __init__(self, planner: Planner, encoder: Encoder) -> None:
        self.planner, self.graph = planner, planner.graph
        self.finder = ConceptFinder(planner.graph)
        self.encoder, self.encode = encoder, encoder.encode_line

    def edited(self, graph: EditedGraph) -> "Steering":
        return Steering(self.planner.edited(graph), self.encoder)

    def subjects(self, text: str) -> tuple[Mention, ...]:
        """Each in the sense that it has there, unless the graph has nothing on that sense."""
        line, graph = self.encode(text), self.graph
        found = (
            replace(x, sense=sense_in(self.encoder, x.concept, line))
            for x in self.finder.find(text, graph.vectors.place(line))
            if x.is_subject
        )
        return tuple(
            x for x in found if graph.taught(x.concept) or not leads_nowhere(x.concept, x.sense)
        )

    def things(self, text: str) -> list[str]:
        """The nouns and topics in a text that could be refused, even if they are negated."""
        graph = self.graph
        spotted = (concept for concept in self.finder.spot(text) if concept not in OF_TALK)
        return [x for x in spotted if graph.is_noun(x) or graph.traits.topic[graph.index[x]]]

    def akin(self, concepts: Sequence[str]) -> list[str]:
        """The concepts, their kinds, and the topics that are very like them."""
        graph, found = self.graph, self._kinds(concepts)
        topics = np.flatnonzero(graph.traits.topic)
        for concept in (concept for concept in concepts if concept in graph):
            alike = topics[graph.matrix[topics] @ self.planner.vector(concept) >= AKIN]
            found += [graph.concepts[number] for number in alike]
        return list(dict.fromkeys(found))

    def is_among(self, concept: str, others: Sequence[str]) -> bool:
        """Whether it names one of the others, or is a kind of one."""
        is_kind = any(same_word(concept, kind) for kind in self._kinds(others))
        return is_kind or any(mentions(concept, other) for other in others)

    def _kinds(self, concepts: Sequence[str]) -> list[str]:
        """The concepts, what is a kind of one, and the topics that name one."""
        graph, found = self.graph, list(concepts)
        for concept in concepts:
            found += [topic for topic in graph.topics() if concept in topic.split()]
            kinds = (t for t in graph.triples(concept) if (t.relation, t.tail) == ("IsA", concept))
            found += [t.head for t in kinds if t.origin == WORDNET or graph.trust(t) >= TRUSTED]
        return found

    def topics_like(self, text: str, count: int) -> tuple[str, ...]:
        topics = np.flatnonzero(self.graph.traits.topic)
        likeness = self.graph.matrix[topics] @ self.graph.vectors.place(self.encode(text))
        return tuple(self.graph.concepts[topics[at]] for at in np.argsort(-likeness)[:count])

    def context(
        self, lines: Sequence[Line], target: str, turns_gone: int = 0, **more: Any
    ) -> Context:
        """`more` are the fields of a `Context` that the lines do not tell."""
        subjects, answered, is_shifted = self._hear(lines)
        steered = [line for line in lines if line.keyword]
        recent = steered[max(0, len(steered) - turns_gone) :]
        used = tuple(word for line in recent for word in (line.source, line.keyword) if word)
        if recent:  # After "Do you sing in the shower?", a question on singing would be the same.
            used += tuple(self.finder.spot(sentences(recent[-1].text)[-1]))
        sources = {
            m.concept: ASIDE * (subjects[0].salience - m.salience) for m in subjects[:SOURCES]
        }
        own = next((line.keyword for line in reversed(lines[-4:]) if line.keyword), None)
        if own and not is_shifted:
            sources[own] = min(sources.get(own, PERSIST), PERSIST)
        message = self.graph.vectors.place(unit(answered.sum(axis=0)))
        if not sources and len(words(lines[-1].text)) >= GIST_WORDS:
            sources = self._gist(message)
        heard = (subjects, answered, message, sources, used)
        return Context(tuple(lines), target, turns_gone, *heard, **more)

    def _hear(self, lines: Sequence[Line]) -> tuple[tuple[Mention, ...], np.ndarray, bool]:
        """The subjects, the vectors of what is answered, and whether the subject was changed.

        After a change only the new part is heard, and after a bare "no" the line before it too.
        """
        last = lines[-1].text
        if (news := new_subject(last)) and (subjects := self.subjects(news)):
            return subjects, self.encode(news)[None], True
        if (subjects := self.subjects(last)) or len(lines) == 1:
            return subjects, self.encode(last)[None], False
        before = lines[-2]
        subjects = () if before.keyword or before.speaker == "bot" else self.subjects(before.text)
        return subjects, np.stack([self.encode(before.text), self.encode(last)]), False

    def _gist(self, message: np.ndarray) -> dict[str, float]:
        """The topics that a message is about without naming them, as "rent" is about landlords."""
        topics = np.flatnonzero(self.graph.traits.topic)
        likeness = self.graph.matrix[topics] @ message
        return {
            self.graph.concepts[topics[at]]: ASIDE * float(likeness.max() - likeness[at])
            for at in np.argsort(-likeness)[:SOURCES]
            if likeness[at] >= GIST
        }

    def plan(self, context: Context, count: int = ROUTES) -> Plan:
        return self.planner.plan(
            context.sources,
            context.target,
            used=context.used,
            turns_left=MAX_TURNS - context.turns_gone,
            haste=HASTE * context.turns_gone,
            message=context.message,
            senses=context.senses,
            count=count,
        )
