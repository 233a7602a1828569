"""The plan panel. If the graph has changed, it shows the last turn planned anew.

If the last reply answered from the graph, its path is drawn too.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from chatbot.chat import Chat
from chatbot.turn import Phase, Turn
from chatbot.ui.panels import SHOWN_TURNS, render, wording
from kg import view
from kg.edit.avoided import avoided_in
from kg.plan.planner import Planner
from kg.triple import IMPORTED, LABELLED, TAUGHT
from kg.words import lemmas, mentions, words
from models.context import MAX_TURNS

SHOWN_CHOICES = 5
EXPLORED_FROM = 7  # The last so many boxes of the way have the explored graph about them.
EXPLORED_WIDTHS = (10, 3)  # G_global's cheapest links, at a fraction of the cost of all of it.


def plan_panel(chat: Chat | None, draft: Turn | None = None) -> str:
    """With a draft, as it will be once that turn is stored."""
    if chat is None or chat.conversation.hidden:
        return render("plan.html", hidden=chat is not None, island=None)
    target, leg, planner = chat.target, chat.leg(), chat.planner
    if draft:  # It may have a new target, and in a retry it takes the place of the last turn.
        target = draft.target
        kept = [turn for turn in leg if turn.number < draft.number and turn.target == target]
        leg = [*kept, draft][-MAX_TURNS:]
    stopped = any(turn.phase == Phase.SUPPORT for turn in leg)
    # An answer takes no step, so the plan stands as it was.
    steered = [turn for turn in leg if turn.keyword or not (turn.source or turn.facts)]
    answer = None if stopped or draft else _answer(chat)
    drawn = _routes(chat, planner, steered, answer) if steered and not stopped else {}
    if answer and not drawn:
        network = view.plan_network([], [], [], target, (), _lost(planner, answer), answer)
        drawn = {"drawing": view.draw(network, planner.graph.spelled)}
    return render(
        "plan.html",
        **wording(planner.graph),
        **drawn,
        answer=answer,
        target=target,
        nearest=None if target in planner.graph else list(planner.anchors(target)),
        island=planner.island(target),
        stopped=stopped,
    )


def _answer(chat: Chat) -> view.Walk | None:
    """Beside a step, only a built-in fact is an answer: a taught one is stated on arriving."""
    for turn in chat.turns(last=1):
        facts = turn.facts
        if turn.keyword:
            facts = [t for t in facts if t != turn.link and t.origin not in (TAUGHT, IMPORTED)]
        if facts:
            first = facts[0]
            is_backward = first.tail == turn.source and not turn.keyword
            return view.Walk(first.tail if is_backward else first.head, facts)
    return None


def _lost(planner: Planner, answer: view.Walk | None) -> set[frozenset[str]]:
    """The ends of those of its facts that have been removed since."""
    return {
        frozenset((fact.head, fact.tail))
        for fact in (answer.facts if answer else ())
        if all(t.relation != fact.relation for t in planner.between(fact.head, fact.tail))
        and not (fact.origin == LABELLED and planner.graph.relabelled(fact.head, fact.tail))
    }


def _routes(
    chat: Chat, planner: Planner, leg: Sequence[Turn], answer: view.Walk | None
) -> dict[str, Any]:
    said, earlier = leg[-1], [turn for turn in leg[:-1] if turn.keyword]
    now, old, workspace = said, [], chat.workspace
    is_edited = bool(workspace and workspace.history(1))
    turns = {turn.number: turn for turn in chat.turns(SHOWN_TURNS)}
    target, is_draft = said.target, not said.reply
    if is_draft or said.number == max(turns):
        # Edits or not: Undo leaves no trace of what it took back.
        now = said if is_draft else chat.replan(said)
        if now.route != said.route:
            old = said.route
        elif is_edited and target in chat.beneath:
            old = chat.replan(said, edited=False).route
            old = old if all(concept in chat.beneath for concept in old) else []
    replanned = now.route != said.route
    if not now.keyword:  # Cut off: all that is left to show is the way that was.
        if not (said.keyword or earlier):
            return {}
        said = said if said.keyword else earlier.pop()
        now, old, replanned = replace(said, routes=[said.route], choices={}), [], False
    shown = [*earlier, now]
    pairs = [
        *pairwise(old),
        *pairwise(now.route),
        *((t.source, t.keyword) for t in earlier if t.link),
    ]
    removed = {frozenset(map(str, pair)) for pair in pairs if not planner.between(*map(str, pair))}
    old = old if old != now.route else []
    stated = planner.graph.stated  # An older release stored links that are not trusted now.
    moves = [
        view.Move(
            t.source, str(t.keyword), t.link and stated(t.link), _origin(t, turns.get(t.number - 1))
        )
        for t in shown
    ]
    crossed = removed | _lost(planner, answer)
    links = list(map(stated, now.links))
    network = view.plan_network(moves, now.routes, links, target, old, crossed, answer)
    way = [node["concept"] for node in network.nodes if node["x"] == 0][-EXPLORED_FROM:]
    explored = planner.around(way, EXPLORED_WIDTHS)
    explored.remove_nodes_from(avoided_in(planner.graph).barred)
    view.add_explored(network, explored, now.avoided)
    steps = {frozenset(pair) for pair in pairwise(now.route)} - removed
    return {
        "drawing": view.draw(network, planner.graph.spelled),
        "route": now.route,
        "links": [link for link in now.links if frozenset((link.head, link.tail)) in steps],
        "choices": list(now.choices.items())[:SHOWN_CHOICES],
        "old": old,
        "implied": any(node["role"] == "implied" for node in network.nodes),
        "edited": is_edited,
        "replanned": replanned,
    }


def _origin(turn: Turn, before: Turn | None) -> str:
    """Who brought up the concept that the reply picked up."""
    if _says(turn.message, turn.source):
        return "heard"
    is_own = before and (before.keyword == turn.source or _says(before.reply, turn.source))
    return "said" if is_own else "implied"


def _says(text: str, concept: str | None) -> bool:
    """Also in an irregular form, as "flew" says `fly`."""
    is_lemma = any(concept in lemmas(word) for word in words(text))
    return is_lemma or mentions(text, concept or "")
