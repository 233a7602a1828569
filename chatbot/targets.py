"""A chat's targets: which may be chosen, which of several comes next, and what to offer after."""

from collections import deque
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from chatbot.safety import accept_target
from chatbot.turn import Conversation
from kg.edit.avoided import avoided_in
from kg.graph import Graph
from kg.triple import TAUGHT
from kg.words import fold
from models.classifier import Classifier
from models.context import Context, Steering

MAX_TARGETS = 50
SHORTLIST = 4  # Of a menu, the targets likest to the talk that get a plan. Each plan takes time.
ITEMS = 2_000  # An offer comes from so many of the owner's newest triples: all of a browser's.

Targets = str | Sequence[str]


def accept_targets(classifier: Classifier, targets: Targets, graph: Graph) -> tuple[str, ...]:
    """The concepts that are meant, each once."""
    avoided = avoided_in(graph)
    if isinstance(targets, str) or not isinstance(targets, Sequence):
        return (avoided.check(accept_target(classifier, targets, graph)),)
    if not 0 < len(targets) <= MAX_TARGETS:
        raise ValueError(f"Give 1 to {MAX_TARGETS} targets, not {len(targets):,}.")
    accepted = []
    for number, target in enumerate(targets, 1):
        try:
            accepted.append(avoided.check(accept_target(classifier, target, graph)))
        except ValueError as error:
            place = f"Target {number} of {len(targets)}: " * (len(targets) > 1)
            raise ValueError(f"{place}{error}") from None
    return tuple(dict.fromkeys(accepted))


def listed(text: str, known: Container[str]) -> tuple[list[str], bool]:
    """The targets in a line, and whether they are in order: `a > b` are, and `a, b` not."""
    if fold(text) in known:  # A taught name may hold either mark.
        return [text], False
    parts = [part.strip() for part in text.split(">" if ">" in text else ",")]
    return [part for part in parts if part] or [text], ">" in text


def aimed(now: Conversation, target: Targets, ordered: bool, since: int) -> Conversation:
    """A list takes the place of the chat's. A word from that comes first, and the rest follow."""
    if isinstance(target, str):
        rest = tuple(x for x in now.targets if x != target and target in now.remaining)
        first, ordered = target, now.ordered
    else:
        first, rest = target[0], tuple(target) if target[1:] else ()
    now = replace(now, target=first, targets=rest, ordered=bool(rest and ordered))
    return replace(now, since=since, hidden=False, guessed=None)


def is_new(now: Conversation, target: Targets, ordered: bool) -> bool:
    if isinstance(target, str):
        return target != now.target
    return tuple(target) != now.remaining or (len(target) > 1 and ordered != now.ordered)


def onward(steering: Steering, now: Conversation, context: Context, number: int) -> Conversation:
    """The conversation with the target that turn `number` should head for."""
    if not now.targets:
        return now
    left = _open(steering, now.targets, context.avoided)
    if context.reached or not _open(steering, [now.target], context.avoided):
        if not (left := [target for target in left if target != now.target]):
            return now
        target = _following(steering, now, left)
        now = replace(now, target=target, targets=tuple(left), since=number)
        context = replace(context, turns_gone=0)
    if now.ordered or now.target not in left:
        return now
    return replace(now, target=_nearest(steering, context, now.target, left))


def offer(
    steering: Steering, now: Conversation, refused: Sequence[str], done: Container[str]
) -> str | None:
    """The next of the chat's list, or else the owner's item that is likest to its target."""
    others = [target for target in now.targets if target != now.target]
    if left := _open(steering, others, refused):
        return _following(steering, now, left)
    newest = deque(steering.graph.taught_triples(), ITEMS)
    heads = dict.fromkeys(triple.head for triple in newest if triple.origin == TAUGHT)
    items = [item for item in heads if item != now.target and item not in done]
    likest = _likest(steering, items, steering.planner.vector(now.target))
    return next((item for item in likest if _open(steering, [item], refused)), None)


def _open(steering: Steering, targets: Sequence[str], refused: Sequence[str]) -> list[str]:
    """Those that the visitor has not refused, and the owner has not avoided or cut off."""
    avoided = avoided_in(steering.graph)
    return [
        target
        for target in targets
        if not (avoided.is_in(target) or steering.is_among(target, refused))
        and steering.planner.island(target) != []
    ]


def _following(steering: Steering, now: Conversation, left: Sequence[str]) -> str:
    return (left if now.ordered else _likest(steering, left, steering.planner.vector(now.target)))[
        0
    ]


def _likest(steering: Steering, concepts: Sequence[str], vector: np.ndarray) -> list[str]:
    return sorted(concepts, key=lambda concept: -float(steering.planner.vector(concept) @ vector))


def _nearest(steering: Steering, context: Context, present: str, menu: Sequence[str]) -> str:
    """One that the visitor has named, or else the one with the cheapest route.

    Once under way, the bot turns to another only if that is fewer hops off too, or it would dither.
    """
    if named := [target for target in menu if replace(context, target=target).is_met]:
        return max(named, key=len)  # "Iced latte" names a latte too.
    if len(menu) == 1 or not context.sources:
        return present
    vector, costs, hops = steering.planner.vector, {}, {}
    talk = np.array([context.message, *map(vector, context.sources)])
    shortlist = sorted(menu, key=lambda target: -(talk @ vector(target)).max())[:SHORTLIST]
    for target in dict.fromkeys([present, *shortlist]):
        if not (plan := steering.plan(replace(context, target=target), 1)).fresh:
            costs[target], hops[target] = plan.routes[0].cost, len(plan.routes[0].concepts)
    best = min(costs, key=costs.__getitem__, default=present)
    is_kept = context.turns_gone and present in hops and hops[present] <= hops[best]
    return present if is_kept else best
