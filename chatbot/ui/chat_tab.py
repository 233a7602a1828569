"""The chat tab: its components, and which of a visitor's actions each one sets off."""

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import gradio as gr
from gradio.events import Dependency

from chatbot.bot import Bot
from chatbot.relay import relay
from chatbot.systems import DEFAULT
from chatbot.ui import panels
from chatbot.ui.drafts import QUICK_WRITER, Drafts, Update, draft_carrier
from chatbot.ui.editor_column import EditorColumn
from chatbot.ui.endpoint import turns_queue
from chatbot.ui.errors import REFUSALS
from chatbot.ui.message import unshown
from chatbot.ui.offer import offer_strip
from chatbot.ui.plan import plan_panel
from chatbot.ui.publish_section import PublishSection
from chatbot.ui.results import Gate
from chatbot.ui.visit import Visit, offered
from chatbot.ui.widgets import QUIET, button, composer, fields, on_download, panel, warn

LISTED_CHATS = 100
ACTIONS: dict[str, Callable[[Visit, str], None]] = {
    "guess": Visit.guess,
    "retarget": Visit.retarget,
    "open": Visit.open,
    "withdraw": Visit.withdraw,
}


class ChatTab:
    def __init__(self, bot: Bot, page: gr.Blocks, saved: gr.BrowserState, gate: Gate) -> None:
        self._bot, self._saved = bot, saved

        offer = offer_strip(bot.upgrade, page, gate)
        with gr.Row(elem_classes="toolbar"):
            with gr.Row(elem_classes=["controls", "aim"]) as self._aim:
                # A Dropdown would take Enter to mean its first match: "bulldog" for "dog".
                self._target = gr.Textbox(
                    placeholder="A word, or a list: seed, grape",
                    label="Target",
                    max_lines=1,
                    min_width=150,
                    interactive=True,
                    elem_id="target",
                )
                random = button("Random target")
            with gr.Row(visible=False, elem_classes=["controls", "aim"]) as self._game:
                guess = composer(panels.composer_form("guess", "Your guess", "Guess"))
                give_up = button("Give up")
            with gr.Row(elem_classes=["controls", "ways"]):
                self._play = button("Guess the target")
                self._watch = button("Watch it play")
                new = button("New chat")
                edit = button("Edit the graph")
        with gr.Row(elem_classes="stage"):
            with gr.Column(min_width=340):
                self._chat = panel(panels.chat_panel(None))
                message = composer(
                    panels.composer_form("say", "Say something", "Send")
                    + panels.topics_list(bot.graph.topics())
                )
            with gr.Column(min_width=340):
                self._plan = panel(plan_panel(None))
            editor = EditorColumn(bot, saved, self._chat, self._plan, self._target, edit)
        editor.add_report()
        PublishSection(bot, saved, editor)
        with gr.Accordion("System and writer", open=False, elem_classes="later"), gr.Row():
            system = _choice("System", offered(bot), DEFAULT)
            writer = self._writer = _choice("Writer", bot.upgrade.offered, bot.upgrade.default)
        with gr.Accordion("Your chats", elem_classes="later"):
            self._history = panel("")
            with gr.Row(elem_classes="controls"):
                download, delete = button("Download"), button("Delete chat")
                download_all, delete_all = button("Download all"), button("Delete all")
        self._shown, self._draft = gr.JSON(visible=False), draft_carrier()
        self._controls = [self._target, system, writer]
        self._state = [saved, *self._controls, self._shown]

        turns = turns_queue(bot)
        editor.restore_after(self._listen(page.load, self._arrive, start="segue.arrive(values)"))
        self._listen(self._watch.click, self._play_both_sides, **turns)
        random.click(self._another, [saved, self._target], self._target, **QUIET)
        offer.change(self._writers, writer, writer, preprocess=False, **QUIET)
        self._on(new.click, Visit.leave)
        self._on(self._play.click, Visit.start_game)
        self._on(give_up.click, Visit.give_up)
        self._on(delete.click, Visit.delete, start="segue.act(values, 'Delete this chat?')")
        self._on(
            delete_all.click, Visit.delete_all, start="segue.act(values, 'Delete all your chats?')"
        )
        for sending in (message.submit, self._chat.input):
            self._listen(sending, self._reply, **turns)
        for source in (self._chat, guess, self._history):
            self._listen(source.submit, self._take)
        gr.on(
            [system.change, writer.change],
            None,
            [system, writer],
            js="(...chosen) => { segue.chosen = chosen; }",
        )
        for trigger, everything in ((download, False), (download_all, True)):
            on_download(trigger, "segue-chats.jsonl", partial(self._export, everything), [saved])

    def _export(self, everything: bool, saved: object) -> bytes:
        return Visit(self._bot, saved, None).export(everything=everything).encode()

    def _writers(self, chosen: object) -> dict[str, Any]:
        upgrade = self._bot.upgrade
        return gr.update(choices=_labelled(upgrade.offered), value=upgrade.resolve(chosen))

    def _another(self, saved: object, target: str | None) -> str:
        """The box alone changes. A chat takes its new target with its next message."""
        return Visit(self._bot, saved, None).random_target(target)

    def _arrive(self, *state: Any) -> Any:
        """`state` is what the tab held before a reload, so every control has to be set."""
        return self._act(Visit.arrive, *state, afresh=True)

    def _play_both_sides(self, *state: Any) -> Iterator[dict[Any, Any]]:
        try:
            visit = Visit(self._bot, *state)
            for _ in visit.watch():
                yield self._show(visit, state)
        except REFUSALS as error:
            warn(error)
            yield gr.skip()

    def _reply(
        self,
        saved: object,
        target: object,
        system: object,
        writer: object,
        shown: object,
        event: gr.EventData,
    ) -> Iterator[Update]:
        """A message or a retry. Gradio closes this when the visitor leaves, and so undoes it."""
        sent, state = fields(event), (saved, target, system, writer, shown)
        action = Visit.retry if sent.get("action") == "retry" else Visit.say
        value = sent.get("value", "")

        def write(send: Callable[[Update], None]) -> Update:
            drafts, before = Drafts(self._draft, self._plan, send), None
            try:
                before = (visit := Visit(self._bot, *state)).chat
                action(visit, value, drafts.show)
                return self._show(visit, state) | {self._draft: ""}
            except REFUSALS as error:
                warn(error)
                plan = plan_panel(before) if drafts.has_plan else gr.skip()
                return {self._plan: plan, self._draft: ""}

        if self._bot.upgrade.resolve(writer) == QUICK_WRITER:
            yield self._act(lambda visit: action(visit, value, unshown), *state)
        else:
            yield from relay(write)

    def _take(
        self,
        saved: object,
        target: object,
        system: object,
        writer: object,
        shown: object,
        event: gr.EventData,
    ) -> Any:
        """An action that a panel or a composer sent, and that needs no writer."""
        sent = fields(event)

        def act(visit: Visit) -> None:
            if sent.get("action") == "score":
                visit.score(sent)
            elif action := ACTIONS.get(sent.get("action", "")):
                action(visit, sent.get("value", ""))

        return self._act(act, saved, target, system, writer, shown)

    def _on(self, trigger: Any, action: Callable[[Visit], None], **options: Any) -> Dependency:
        return self._listen(trigger, partial(self._act, action), **options)

    def _listen(
        self, trigger: Any, listener: Any, start: str = "segue.act(values)", **options: Any
    ) -> Dependency:
        """The page's buttons wait from `start` until the listener is done."""
        panes = [self._chat, self._plan, self._history, self._draft]
        by_mode = [self._aim, self._game, self._watch, self._play]
        return gr.on(
            [trigger],
            listener,
            self._state,
            [*self._state, *panes, *by_mode],
            js=f"(...values) => {start}",
            preprocess=False,  # Visit checks them. A tab may hold a writer that is offered no more.
            **QUIET,
            **options,
        ).then(None, self._shown, js="(shown) => segue.finish(shown)")

    def _act(self, action: Callable[[Visit], None], *state: Any, afresh: bool = False) -> Any:
        """The page after an action. If it is refused, a toast says why and nothing changes."""
        try:
            visit = Visit(self._bot, *state)
            action(visit)
            return self._show(visit, state, afresh=afresh)
        except REFUSALS as error:
            warn(error)
            return gr.skip()

    def _show(self, visit: Visit, state: Sequence[Any], *, afresh: bool = False) -> dict[Any, Any]:
        """A control is set only if the action changed it, as the visitor may be using it."""
        if visit.notice:
            gr.Info(html.escape(visit.notice), title="Segue")
        chat, is_game = visit.chat, visit.is_game
        listed = self._bot.store.conversations(visit.owner, LISTED_CHATS)
        values = (visit.target, visit.system, visit.writer)
        controls = zip(self._controls, values, state[1:], strict=False)
        changed: dict[Any, Any] = {
            control: value for control, value, sent in controls if afresh or value != sent
        }
        if self._writer in changed:
            changed[self._writer] = self._writers(visit.writer)
        return {
            **changed,
            self._saved: visit.saved,
            self._shown: visit.shown,
            self._chat: panels.chat_panel(chat),
            self._plan: plan_panel(chat),
            self._history: panels.history_panel(listed, chat.id if chat else None),
            self._game: gr.update(visible=is_game),
            **{
                part: gr.update(visible=not is_game)
                for part in (self._aim, self._watch, self._play)
            },
        }


def _labelled(offered: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(f"{name}: {about}", name) for name, about in offered.items()]


def _choice(label: str, offered: Mapping[str, str], default: str) -> gr.Dropdown:
    return gr.Dropdown(
        _labelled(offered),
        value=default,
        label=label,
        filterable=False,
        min_width=230,
        elem_id=label.lower(),
    )
