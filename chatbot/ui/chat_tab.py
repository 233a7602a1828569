"""The chat tab: its components, and which of a visitor's actions each one sets off."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import gradio as gr
import numpy as np
from gradio.events import Dependency

from chatbot.bot import Bot
from chatbot.systems import DEFAULT
from chatbot.ui import panels
from chatbot.ui.editor_column import EditorColumn
from chatbot.ui.endpoint import turns_queue
from chatbot.ui.errors import REFUSALS
from chatbot.ui.plan import plan_panel
from chatbot.ui.visit import OFFERED, Visit
from chatbot.ui.widgets import QUIET, button, fields, on_download, panel, warn

LISTED_CHATS = 100


class ChatTab:
    def __init__(self, bot: Bot, page: gr.Blocks, saved: gr.BrowserState) -> None:
        self._bot, self._saved = bot, saved

        with gr.Row(elem_classes="controls"):
            self._target = gr.Dropdown(
                bot.graph.topics(),
                value=None,
                label="Target: pick or type a word",
                allow_custom_value=True,
                scale=1,
                min_width=250,
                elem_id="target",
            )
            with gr.Row(visible=False, elem_classes="controls") as self._game:
                guess = gr.Textbox(placeholder="Your guess", label="Your guess", container=False)
                try_guess = button("Guess", variant="primary")
                give_up = button("Give up")
            self._random = button("Random target")
            self._watch = button("Watch it play")
            play = button("Guess the target")
            new = button("New chat")
            edit = button("Edit the graph")
        with gr.Row():
            with gr.Column(min_width=340):
                self._chat = panel(panels.chat_panel(None))
                with gr.Row(elem_classes="controls"):
                    self._message = gr.Textbox(
                        placeholder="Say something",
                        label="Message",
                        container=False,
                        max_lines=1,
                        elem_id="message",
                    )
                    send = button("Send", variant="primary")
                with gr.Row(elem_classes="controls"):
                    retry, download, delete = (
                        gr.Button(text, size="md", min_width=90)
                        for text in ("Retry reply", "Download", "Delete chat")
                    )
                with gr.Row(elem_classes="controls"):
                    self._system = gr.Dropdown(
                        [(f"{name}: {about}", name) for name, about in OFFERED.items()],
                        value=DEFAULT,
                        label="System",
                        filterable=False,
                        min_width=230,
                        elem_id="system",
                    )
                    self._writer = gr.Dropdown(
                        [(f"{name}: {about}", name) for name, about in bot.writers.offered.items()],
                        value=bot.writers.default,
                        label="Writer",
                        filterable=False,
                        min_width=230,
                        elem_id="writer",
                    )
            with gr.Column(min_width=340):
                self._plan = panel(plan_panel(None))
            editor = EditorColumn(bot, saved, self._plan, self._target, edit)
        editor.add_report()
        self._state = [saved, self._target, self._system, self._writer]
        with gr.Accordion("Your chats"):
            self._history = panel("")
            with gr.Row(elem_classes="controls"):
                download_all, delete_all = button("Download all"), button("Delete all")

        message, turns = self._message, turns_queue(bot)
        editor.restore_after(self._on([page.load], Visit.arrive))
        self._on([message.submit, send.click], Visit.say, typed=message, **turns)
        self._on([retry.click], Visit.retry, **turns)
        self._listen([self._watch.click], self._play_both_sides, [], **turns)
        self._random.click(self._another, self._target, self._target, **QUIET)
        self._on([new.click], Visit.leave)
        self._on([play.click], Visit.start_game)
        self._on([guess.submit, try_guess.click], Visit.guess, typed=guess)
        self._on([give_up.click], Visit.give_up)
        self._on([delete.click], Visit.delete, question="Delete this chat?")
        self._on([delete_all.click], Visit.delete_all, question="Delete all your chats?")
        self._on_button_in(self._chat, **turns)
        self._on_button_in(self._history)
        for trigger, everything in ((download, False), (download_all, True)):
            on_download(trigger, "segue-chats.jsonl", partial(self._export, everything), [saved])

    def _export(self, everything: bool, saved: object) -> bytes:
        return Visit(self._bot, saved, None).export(everything=everything).encode()

    def _another(self, target: str | None) -> str:
        """The box alone changes. A chat takes its new target with its next message."""
        return self._bot.random_target(np.random.default_rng(), besides=target)

    def _play_both_sides(self, *state: Any) -> Iterator[dict[Any, Any]]:
        try:
            visit = Visit(self._bot, *state)
            for _ in visit.watch():
                yield self._show(visit)
        except REFUSALS as error:
            warn(error)
            yield gr.skip()

    def _on(
        self,
        triggers: Sequence[Any],
        action: Callable[..., None],
        typed: gr.Textbox | None = None,
        **options: Any,
    ) -> Dependency:
        """`typed` is a box whose text goes to the action, and which is emptied if that succeeds."""
        boxes = [typed] if typed else []

        def listener(*values: Any) -> dict[Any, Any]:
            state, texts = values[: len(self._state)], values[len(self._state) :]
            updates = self._act(state, lambda visit: action(visit, *texts))
            return updates | dict.fromkeys(boxes, "") if updates else gr.skip()

        return self._listen(triggers, listener, boxes, **options)

    def _on_button_in(self, source: gr.HTML, **options: Any) -> None:
        actions = {
            "say": Visit.say,
            "retarget": Visit.retarget,
            "open": Visit.open,
            "withdraw": Visit.withdraw,
        }

        def act(visit: Visit, sent: dict[str, str]) -> None:
            if sent.get("action") == "score":
                visit.score(sent)
            elif action := actions.get(sent.get("action", "")):
                action(visit, sent.get("value", ""))

        def listener(
            saved: object, target: str, system: str, writer: str, event: gr.EventData
        ) -> dict[Any, Any]:
            state = (saved, target, system, writer)
            return self._act(state, partial(act, sent=fields(event))) or gr.skip()

        self._listen([source.submit], listener, [], **options)

    def _listen(
        self,
        triggers: Sequence[Any],
        listener: Any,
        boxes: list[gr.Textbox],
        question: str | None = None,
        **options: Any,
    ) -> Dependency:
        """The page's controls wait until the listener is done. `question` asks to confirm first."""
        shown = [self._chat, self._plan, self._history, self._game, self._random, self._watch]
        return gr.on(
            triggers,
            listener,
            [*self._state, *boxes],
            [*self._state, *shown, *boxes],
            js=f"(...values) => segue.begin(values, {json.dumps(question)})",
            **QUIET,
            **options,
        ).then(None, js="() => segue.hold(false)")

    def _act(self, state: Sequence[Any], action: Callable[[Visit], None]) -> dict[Any, Any]:
        """The page after an action. If it is refused, a toast says why and nothing changes."""
        try:
            visit = Visit(self._bot, *state)
            action(visit)
            return self._show(visit)
        except REFUSALS as error:
            warn(error)
            return {}

    def _show(self, visit: Visit) -> dict[Any, Any]:
        if visit.notice:
            gr.Info(html.escape(visit.notice), title="Guess the target")
        chat = visit.chat
        conversation = chat.conversation if chat else None
        hidden = bool(conversation and conversation.hidden)
        target = chat.planner.graph.spelled(chat.target) if chat else visit.target
        listed = self._bot.store.conversations(visit.owner, LISTED_CHATS)
        return {
            self._saved: visit.saved,
            self._target: gr.update(value=None if hidden else target, visible=not hidden),
            self._system: visit.system,
            self._writer: visit.writer,
            self._chat: panels.chat_panel(chat),
            self._plan: plan_panel(chat),
            self._history: panels.history_panel(listed, chat.id if chat else None),
            self._game: gr.update(visible=hidden),
            self._random: gr.update(visible=not hidden),
            self._watch: gr.update(visible=not hidden),
        }
