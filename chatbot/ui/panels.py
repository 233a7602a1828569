"""The HTML of the chat and history panels. Everything that anyone typed is escaped."""

from collections.abc import Sequence
from typing import Any

from chatbot.chat import OPENERS, Chat
from chatbot.studies.own import finished
from chatbot.turn import Conversation
from kg.edit.avoided import avoided_in
from kg.graph import Graph
from kg.triple import Triple
from static import templates

SHOWN_TURNS = 40
# Gradio's HTML component is itself a template engine, and these are its marks.
TEMPLATE_MARKS = {ord(mark): f"&#{ord(mark)};" for mark in "{}$`@\\"}


def chat_panel(chat: Chat | None) -> str:
    if chat is None:
        return render("chat.html", turns=[], openers=OPENERS)
    conversation, turns = chat.conversation, chat.turns(SHOWN_TURNS)
    is_current = turns and turns[-1].number >= conversation.since
    return render(
        "chat.html",
        **wording(chat.planner.graph),
        turns=turns,
        openers=OPENERS,
        is_over=bool(finished(chat)),
        own=chat.own_score,
        is_given=chat.is_given,
        conversation=conversation,
        target=conversation.target,
        hidden=conversation.hidden,
        offer=turns[-1].offer if is_current and not conversation.hidden else None,
    )


def history_panel(conversations: Sequence[Conversation], current: str | None) -> str:
    return render("history.html", chats=conversations, current=current)


def composer_form(action: str, label: str, button: str) -> str:
    return render("composer.html", action=action, label=label, button=button)


def topics_list(topics: Sequence[str]) -> str:
    """What the target box suggests."""
    return render("topics.html", topics=topics)


def wording(graph: Graph) -> dict[str, Any]:
    """How a template shows a concept and a triple."""
    avoided = avoided_in(graph)

    def sentence(triple: Triple) -> str:
        """A label's sentence may bring in a third thing, which the owner has ruled out."""
        caption = graph.caption(triple)
        return graph.framed(triple) if avoided.is_in(caption) else caption

    return {"spelled": graph.spelled, "sentence": sentence}


def render(template: str, **values: object) -> str:
    return templates.get_template(template).render(values).translate(TEMPLATE_MARKS)
