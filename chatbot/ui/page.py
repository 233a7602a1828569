"""Builds the page and serves it."""

import zlib

import gradio as gr
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from chatbot.bot import Bot
from chatbot.publishing.publisher import PATH
from chatbot.ui.bot_page import BotPage
from chatbot.ui.chat_tab import ChatTab
from chatbot.ui.endpoint import add_endpoint
from chatbot.ui.proxy import AnyAddress, reach_directly
from chatbot.ui.results import Gate
from chatbot.ui.study_tabs import StudyTabs
from kg.hub import SetupError
from kg.view import frame_script
from static import FOLDER

QUEUE = 64  # Requests that may wait. At the back, that is about half a minute on two cores.
SCRIPTS = (FOLDER / "page.js", FOLDER / "plan.js", FOLDER / "results.js")
MASTHEAD = (
    '<header class="masthead"><h1>Segue</h1>'
    "<p>Pick a word. The bot steers the small talk there.</p></header>"
)
CREDIT = (
    '<p class="credit">Links from <a href="https://conceptnet.io">ConceptNet</a> (CC BY-SA 4.0) '
    "and WordNet. Replies by a language model, which can be wrong.</p>"
)
# Outside the log-in and the queue. Segue listens only once its models and database are open.
HEALTH = Route(
    "/health", lambda _: JSONResponse({"status": "ok"}, 200, {"Cache-Control": "no-store"})
)
THEME = gr.themes.Soft(  # System fonts: Gradio's own would be fetched from Google.
    primary_hue="indigo",
    neutral_hue="slate",
    font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
    font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
)


def build_page(
    bot: Bot,
    operator: tuple[str, str] | None = None,
    *,
    secret: str | None = None,
    queue: int = QUEUE,
) -> gr.Blocks:
    """The log-in `operator` opens Results, as does a link with `secret`. Nothing else does."""
    gate = Gate(operator, secret)
    bot.upgrade.resume()
    with gr.Blocks(title="Segue", analytics_enabled=False) as page:
        gr.HTML(MASTHEAD, apply_default_css=False)
        # Gradio sends this secret to every browser. It is fixed so that chats outlive a restart.
        saved = gr.BrowserState(storage_key="segue", secret="segue")
        # Only read: rate.js moves a sign-in from here, where older versions kept it.
        rater = gr.BrowserState(storage_key="segue-rater", secret="segue")
        with gr.Tabs():  # It must hold tabs alone, or Gradio numbers them wrongly.
            with gr.Tab("Chat"):
                ChatTab(bot, page, saved, gate)
            StudyTabs(bot, page, saved, rater, gate)
        gr.HTML(CREDIT, apply_default_css=False)
        add_endpoint(bot)
    with page.route("Bot", PATH, show_in_navbar=False):
        BotPage(bot, page)
        gr.HTML(CREDIT, apply_default_css=False)
    return page.queue(max_size=queue, api_open=False)


def launch(
    page: gr.Blocks,
    host: str | None = None,
    port: int | None = None,
    logins: list[tuple[str, str]] | None = None,
) -> str:
    """Serve in the background, and return the address. Gradio's default host is 127.0.0.1."""
    reach_directly(host)
    try:
        _, url, _ = page.launch(
            server_name=host,
            server_port=port,
            auth=logins,
            theme=THEME,
            css_paths=[FOLDER / f"{name}.css" for name in ("page", "editor", "publish", "rate")],
            head="".join(f"<script>{path.read_text('utf-8')}</script>" for path in SCRIPTS),
            footer_links=["api"],
            app_kwargs={
                "middleware": [Middleware(AnyAddress)],
                "routes": [Route("/segue/drawing.js", _frame_script), HEALTH],
            },
            max_file_size=1,  # Imports come as events, but Gradio always has the upload route.
            share=False,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            prevent_thread_lock=True,
            quiet=True,
        )
    except OSError as error:
        raise SetupError(
            "Could not listen on that address and port: choose others with --host and --port."
        ) from error
    return url


def _frame_script(request: Request) -> Response:
    """For plan.js. A browser keeps it, but asks each time whether an upgrade has changed it."""
    headers = {"ETag": f'"{zlib.crc32(frame_script())}"', "Cache-Control": "no-cache"}
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(frame_script(), headers=headers, media_type="text/javascript")
