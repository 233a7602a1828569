"""The Gradio components and listeners that all tabs use."""

import base64
import html
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from chatbot.ui.errors import REFUSALS, for_visitor
from static import FOLDER

QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


def button(text: str, **options: Any) -> gr.Button:
    return gr.Button(text, scale=0, size="md", min_width=64, **options)


def panel(value: str = "", script: str | None = None) -> gr.HTML:
    """HTML whose buttons and forms set off its `submit` event: see actions.js.

    The file `script` runs after that, in a scope of its own.
    """
    actions, own = ((FOLDER / x).read_text("utf-8") if x else "" for x in ("actions.js", script))
    return gr.HTML(value, js_on_load=f"{actions}\n{{\n{own}}}", apply_default_css=False)


def composer(value: str, **options: Any) -> gr.HTML:
    """A form whose text waits its turn, and comes back if it is not taken: see page.js."""
    script = "segue.compose(element, trigger);"
    return gr.HTML(value, js_on_load=script, apply_default_css=False, **options)


def fields(event: gr.EventData) -> dict[str, str]:
    """What actions.js sent. Anything that is not text counts as not sent."""
    sent = event._data if isinstance(event._data, dict) else {}
    return {name: value for name, value in sent.items() if isinstance(value, str)}


@contextmanager
def uploaded(sent: Mapping[str, str]) -> Iterator[Path]:
    """The file that actions.js sent. It is on disk only while it is read."""
    with tempfile.TemporaryDirectory() as folder:
        plain = "".join(c if c.isalnum() or c in " .-" else "_" for c in sent.get("name", "")[-60:])
        path = Path(folder) / (plain.lstrip(".") or "file")
        path.write_bytes(base64.b64decode(sent.get("data", "")))
        yield path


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
