"""The Gradio components and listeners that all tabs use."""

import base64
import html
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from chatbot.ui.errors import REFUSALS, for_visitor
from static import FOLDER

QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


def button(text: str, **options: Any) -> gr.Button:
    return gr.Button(text, scale=0, size="md", min_width=64, **options)


def panel(value: str = "") -> gr.HTML:
    """HTML whose buttons and forms set off its `submit` event: see actions.js."""
    script = (FOLDER / "actions.js").read_text("utf-8")
    return gr.HTML(value, js_on_load=script, apply_default_css=False)


def composer(value: str, **options: Any) -> gr.HTML:
    """A form whose text waits its turn, and comes back if it is not taken: see page.js."""
    script = "segue.compose(element, trigger);"
    return gr.HTML(value, js_on_load=script, apply_default_css=False, **options)


def fields(event: gr.EventData) -> dict[str, str]:
    """What actions.js sent. Anything that is not text counts as not sent."""
    sent = event._data if isinstance(event._data, dict) else {}
    return {name: value for name, value in sent.items() if isinstance(value, str)}


def on_download(
    trigger: gr.Button, name: str, make: Callable[..., bytes], inputs: Sequence[Any]
) -> None:
    def listener(*values: object) -> str:
        try:
            return f"{name},{base64.b64encode(make(*values)).decode()}"
        except REFUSALS as error:
            warn(error)
            return ""

    file = gr.Textbox(visible=False)
    trigger.click(listener, list(inputs), file, **QUIET).success(
        None, file, js="(file) => segue.download(file)"
    )


def warn(error: Exception) -> None:
    gr.Warning(html.escape(for_visitor(error)), title="Sorry")
