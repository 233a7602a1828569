"""Tries an owner's example questions on other concepts, without what they teach and with it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from chatbot.answering import look_up
from chatbot.avoidance import guarded_reply, without
from chatbot.listening import listen
from chatbot.report import Comparison, Response
from chatbot.systems import DEFAULT
from chatbot.systems.catalog import Systems
from kg.edit.avoided import avoided_in
from kg.edit.changes import Changes
from kg.words import forms
from models.context import Steering
from models.transcript import Line

ASKED = 3  # The newest questions.


def ask_again(
    systems: Systems, steering: Steering, changes: Changes
) -> Iterator[tuple[Comparison, list[bool]]]:
    """Each question's two replies, and whether each answers by the relation that it asks for."""
    system = systems.get(DEFAULT, steering)
    settings: list[Mapping[str, str]] = [{}, changes.questions]
    for concept, lines, relation in islice(_reworded(steering, changes), ASKED):
        context = steering.context(lines, concept, reached=True)
        context = listen(systems.graphs.classifier, steering, context)
        context, moves = without(avoided_in(steering.graph), context), []
        for questions in settings:
            asked = look_up(systems.graphs, steering, context, questions)
            moves.append(guarded_reply(system, replace(asked, rng=np.random.default_rng(0))))
        responses = [Response({}, move.text) for move in moves]
        right = [{fact.relation.lower() for fact in move.facts} == {relation} for move in moves]
        yield Comparison(lines[-1].text, "", responses, concept), right


def _reworded(steering: Steering, changes: Changes) -> Iterator[tuple[str, list[Line], str]]:
    """A concept that has the relation, lines that ask it of that concept, and the relation.

    The concept is not the one that the question was learned on, unless there is no other.
    """
    for number, (question, relation) in enumerate(reversed(changes.questions.items())):
        triples = [t for t in changes.added.values() if t.relation.lower() == relation.lower()]
        if not triples:
            continue
        sides = [list(dict.fromkeys(getattr(t, end) for t in triples)) for end in ("head", "tail")]
        spotted = steering.finder.spot(question)
        named = ((x, side) for side in sides for x in side if x in spotted)
        own, side = next(named, (sides[0][0], sides[0]))
        others = [concept for concept in side if concept != own] or [own]
        concept = others[number % len(others)]
        name = steering.graph.spelled(concept)
        spellings = "|".join(map(re.escape, forms(own)))
        message = name.join(re.split(rf"(?i)(?<!\w)(?:{spellings})(?!\w)", question))
        # "What's in it?" needs a line for "it" to point to.
        lead = [] if own in spotted else [Line("bot", f"Do you know {name}?", None, concept)]
        yield concept, [*lead, Line("user", message)], relation.lower()
