"""A published bot's page, `/bot#LINK`. Its few listeners can only chat with that bot."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import gradio as gr

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.publishing.publisher import NOTICE
from chatbot.relay import relay
from chatbot.storage.bots import WithdrawnError
from chatbot.turn import Turn
from chatbot.ui import panels
from chatbot.ui.drafts import QUICK_WRITER, Update, draft_carrier, draft_words
from chatbot.ui.endpoint import turns_queue
from chatbot.ui.errors import REFUSALS
from chatbot.ui.message import answer_visitor, unshown
from chatbot.ui.widgets import QUIET, button, composer, fields, panel, warn

# The page's first event brings the link, but that event may have failed.
WITH_LINK = "values[0] = { ...values[0], link: location.hash.slice(1) }"


class BotPage:
    """A tab holds the link and its chat's id. Nothing outlasts it, as pupils share computers."""

    def __init__(self, bot: Bot, page: gr.Blocks) -> None:
        self._bot = bot
        with gr.Column(elem_classes="published"):
            self._chat = panel(panels.render("bot.html"))
            message = composer(panels.composer_form("say", "Say something", "Send"))
            with gr.Row(elem_classes="controls"):
                new, delete = button("New chat"), button("Delete chat")
        self._shown, self._draft = gr.JSON(visible=False), draft_carrier()
        self._listen(page.load, partial(self._act, lambda chat: chat), "segue.visit()")
        self._listen(message.submit, self._reply, **turns_queue(bot))
        self._listen(new.click, partial(self._act, lambda chat: None))
        confirmed = "segue.act(values, 'Delete this chat?')"
        self._listen(delete.click, partial(self._act, _delete), confirmed)

    def _listen(
        self, trigger: Any, listener: Any, start: str = "segue.act(values)", **options: Any
    ) -> None:
        outputs, js = (
            [self._shown, self._chat, self._draft],
            f"(...values) => ({WITH_LINK}, {start})",
        )
        gr.on(
            [trigger], listener, self._shown, outputs, js=js, preprocess=False, **QUIET, **options
        ).then(None, self._shown, js="(shown) => segue.finish(shown)")

    def _reply(self, shown: object, event: gr.EventData) -> Iterator[Update]:
        link, message = _held(shown, "link"), fields(event).get("value", "")

        def write(send: Callable[[Update], None] | None) -> Update:
            def show(chat: Chat, draft: Turn) -> None:
                self._bot.published(link)  # No word follows a withdrawal.
                if send:
                    send({self._draft: draft_words(draft)})

            def say() -> Chat:
                id = chat.id if (chat := self._open(shown)) else None
                return answer_visitor(self._bot, link, id, message, show if send else unshown)[0]

            return self._after(say, link)

        if self._bot.upgrade.default == QUICK_WRITER:
            yield write(None)
        else:
            yield from relay(write)

    def _act(self, action: Callable[[Chat | None], Chat | None], shown: object) -> Update:
        return self._after(lambda: action(self._open(shown)), _held(shown, "link"))

    def _open(self, shown: object) -> Chat | None:
        """If its chat has been deleted, the visitor starts another."""
        with suppress(ValueError):
            return self._bot.visit(_held(shown, "link"), _held(shown, "chat"))
        return None

    def _after(self, action: Callable[[], Chat | None], link: str) -> Update:
        """The page after an action. If it is refused, a toast says why and nothing changes."""
        try:
            chat = action()
            profile = self._bot.published(link).profile
            turns = chat.turns(panels.SHOWN_TURNS) if chat else []
        except WithdrawnError as error:
            return {self._chat: panels.render("bot.html", gone=str(error)), self._draft: ""}
        except REFUSALS as error:
            warn(error)
            return {self._draft: ""}
        count = sum(turn.number + 1 for turn in turns[-1:])
        shown = {"link": link, "chat": chat and chat.id, "turns": count}
        return {
            self._shown: shown | {"stamp": secrets.token_hex(4)},
            self._chat: panels.render("bot.html", profile=profile, turns=turns, notice=NOTICE),
            self._draft: "",
        }


def _delete(chat: Chat | None) -> None:
    if chat:
        chat.delete()


def _held(shown: object, name: str) -> str:
    return str(shown.get(name)) if isinstance(shown, dict) else ""
