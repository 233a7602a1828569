"""The HTML of the chat, plan and history panels. Everything that anyone typed is escaped."""

from collections.abc import Sequence

from chatbot.bot import Bot
from chatbot.chat import OPENERS, Chat
from chatbot.turn import Conversation, Phase, Turn
from kg import view
from static import templates

SCRIPT_URL = "segue/vis-network.js"  # Relative, so that it works behind a proxy.
SHOWN_TURNS = 40
SHOWN_CHOICES = 5
# Gradio's HTML component is itself a template engine, and these are its marks.
TEMPLATE_MARKS = {ord(mark): f"&#{ord(mark)};" for mark in "{}$`@\\"}


def chat_panel(conversation: Conversation | None, turns: Sequence[Turn]) -> str:
    if conversation is None:
        return _render("chat.html", turns=[], openers=OPENERS)
    is_current = turns and turns[-1].number >= conversation.since
    return _render(
        "chat.html",
        turns=turns,
        openers=OPENERS,
        target=conversation.target,
        hidden=conversation.hidden,
        offer=turns[-1].offer if is_current and not conversation.hidden else None,
    )


def plan_panel(bot: Bot, chat: Chat | None) -> str:
    if chat is None or chat.conversation.hidden:
        return _render("plan.html", hidden=chat is not None)
    target, leg = chat.target, chat.leg()
    stopped = any(turn.phase == Phase.SUPPORT for turn in leg)
    moves = [view.Move(turn.source, turn.keyword, turn.link) for turn in leg if turn.keyword]
    drawing = last = None
    if moves and not stopped:
        last = next(turn for turn in reversed(leg) if turn.keyword)
        drawing = view.draw(moves, last.routes, last.links, target, SCRIPT_URL)
    return _render(
        "plan.html",
        target=target,
        nearest=None if target in bot.graph else list(bot.planner.anchors(target)),
        drawing=drawing,
        route=last.route if last else [],
        choices=list(last.choices.items())[:SHOWN_CHOICES] if last else [],
        stopped=stopped,
    )


def history_panel(conversations: Sequence[Conversation], current: str | None) -> str:
    return _render("history.html", chats=conversations, current=current)


def _render(template: str, **values: object) -> str:
    return templates.get_template(template).render(values).translate(TEMPLATE_MARKS)
