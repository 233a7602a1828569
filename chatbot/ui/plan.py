"""The plan panel. After an edit it shows the last turn planned anew, beside the old route."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from chatbot.chat import Chat
from chatbot.turn import Phase, Turn
from chatbot.ui.panels import SCRIPT_URL, render, wording
from kg import view
from kg.planner import Planner
from kg.triple import TAUGHT

SHOWN_CHOICES = 5


def plan_panel(chat: Chat | None) -> str:
    if chat is None or chat.conversation.hidden:
        return render("plan.html", hidden=chat is not None, island=None)
    target, leg, planner = chat.target, chat.leg(), chat.planner
    stopped = any(turn.phase == Phase.SUPPORT for turn in leg)
    steered = [turn for turn in leg if turn.keyword]
    return render(
        "plan.html",
        **wording(planner.graph),
        **(_routes(chat, planner, steered) if steered and not stopped else {}),
        target=target,
        nearest=None if target in planner.graph else list(planner.anchors(target)),
        island=planner.island(target),
        stopped=stopped,
    )


def _routes(chat: Chat, planner: Planner, turns: Sequence[Turn]) -> dict[str, Any]:
    *earlier, said = turns
    now, old, workspace = said, [], chat.workspace
    is_edited = bool(workspace and workspace.history(1))
    if is_edited or any(link.origin == TAUGHT for link in said.links):
        now = chat.replan(said)
        if now.route != said.route:
            old = said.route
        elif is_edited and chat.target in chat.beneath:
            old = chat.replan(said, edited=False).route
            old = old if all(concept in chat.beneath for concept in old) else []
    replanned = now.route != said.route
    if not now.keyword:  # Cut off: all that is left to show is the way that was.
        now, old, replanned = replace(said, routes=[said.route], choices={}), [], False
    shown = [*earlier, now]
    pairs = [
        *pairwise(old),
        *pairwise(now.route),
        *((t.source, t.keyword) for t in earlier if t.link),
    ]
    removed = {frozenset(map(str, pair)) for pair in pairs if not planner.between(*map(str, pair))}
    old = old if old != now.route else []
    moves = [view.Move(turn.source, str(turn.keyword), turn.link) for turn in shown]
    network = view.plan_network(moves, now.routes, now.links, chat.target, old, removed)
    steps = {frozenset(pair) for pair in pairwise(now.route)} - removed
    return {
        "drawing": view.draw(network, planner.graph.spelled, SCRIPT_URL),
        "route": now.route,
        "links": [link for link in now.links if frozenset((link.head, link.tail)) in steps],
        "choices": list(now.choices.items())[:SHOWN_CHOICES],
        "old": old,
        "edited": is_edited,
        "replanned": replanned,
    }
