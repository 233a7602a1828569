"""Makes the page work behind a proxy that says nothing of the public address, as nginx's default.

Gradio writes its own address into the page, as it guesses it from the request. But only the browser
knows that address. So Gradio is given a stand-in, and the page works the real one out. No header
can send a visitor elsewhere.
"""

import os
from urllib.parse import quote
from urllib.request import getproxies_environment

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatbot.publishing.publisher import PATH

STAND_IN = "http://segue.invalid"
REDIRECTS = {STAND_IN: "./", f"/{PATH}": f"../{PATH}"}  # Made relative, to keep a sub-path.


class AnyAddress:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With GRADIO_ROOT_PATH, the operator has given the address.
        is_unknown = scope["type"] == "http" and not scope["app"].root_path
        if is_unknown and (address := _address(Request(scope))) is not None:
            headers = MutableHeaders(scope=(scope := dict(scope)))
            del headers["x-forwarded-proto"]
            headers["x-forwarded-host"] = STAND_IN.removeprefix("http://")
            send = _readdressing(send, address.encode())
        await self._app(scope, receive, _unbuffered(send))


def _address(request: Request) -> str | None:
    """What takes the stand-in's place in the answer, if Gradio writes its address into that."""
    match request.scope["path"].rstrip("/"):
        case path if path in ("", f"/{PATH}"):  # In a page, it is always inside a script's string.
            return '" + new URL(".", location).href.slice(0, -1) + "'
        case "/config" | "/login" | "/logout":  # A client then keeps to the address that it asked.
            return ""
        case "/gradio_api/info" | "/gradio_api/openapi.json":  # Examples, for the asker to read.
            page = request.headers.get("referer", str(request.base_url)).partition("?")[0]
            return quote(page.rstrip("/"), safe=":/[]%")
        case path if path.startswith("/gradio_api/call/v2/") and request.method == "POST":
            return ""  # Gradio may make those examples here, and keep them for everyone.
    return None


def _readdressing(send: Send, address: bytes) -> Send:
    start: Message = {}
    parts: list[bytes] = []

    async def readdress(message: Message) -> None:
        if message["type"] == "http.response.start":
            start.update(message)
            return
        parts.append(message.get("body", b""))
        if message.get("more_body"):
            return
        body = b"".join(parts).replace(STAND_IN.encode(), address)
        body = body.replace(b'href="/manifest.json"', b'href="manifest.json"')
        headers = MutableHeaders(scope=start)
        headers["content-length"] = str(len(body))
        if relative := REDIRECTS.get(headers.get("location", "")):
            headers["location"] = relative
        await send(start)
        await send({"type": "http.response.body", "body": body})

    return readdress


def _unbuffered(send: Send) -> Send:
    """Or nginx would hold a reply's words back until it had a buffer full."""

    async def mark(message: Message) -> None:
        is_start = message["type"] == "http.response.start"
        if is_start and "text/event-stream" in Headers(scope=message).get("content-type", ""):
            MutableHeaders(scope=message)["x-accel-buffering"] = "no"
        await send(message)

    return mark


def reach_directly(host: str | None) -> None:
    """Gradio calls its own server as it starts, which HTTP_PROXY would send out of the machine."""
    if proxies := getproxies_environment():
        own = (host or os.environ.get("GRADIO_SERVER_NAME", "")).strip("[]")
        hosts = [*proxies.get("no", "").split(","), "localhost", "127.0.0.1", own]
        if hosts[0] != "*":  # It means all hosts only while it stands alone.
            os.environ["no_proxy"] = ",".join(dict.fromkeys(filter(None, hosts)))
