"""The strip that offers better replies: who is shown it, and what it says."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import gradio as gr

from chatbot.ui.panels import render
from chatbot.ui.results import Gate
from chatbot.upgrade import Status, Upgrade
from kg.hub import is_downloaded
from models.writer.runtime.adapter import LARGE
from static import FOLDER

DOWNLOAD, DISK, MEMORY = "3.4 GB", "6 GB", "8 GB"
SMALL_FILE = 5e7  # Bytes. The tokenizer and the like would make the bar fill up and start again.
PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")


def offer_strip(upgrade: Upgrade, page: gr.Blocks, gate: Gate) -> gr.HTML:
    """Its `change` event says that the writers on offer may have changed."""

    # A plain request, so that it does not wait in the queue behind the turns.
    def switch(sent: object, request: gr.Request) -> dict[str, Any]:
        sent = sent if isinstance(sent, dict) else {}
        is_operator = gate.admits_link(str(sent.get("secret"))) or gate.admits_ticket(
            str(sent.get("ticket"))
        )
        is_own = not gate.operator and is_own_machine(page, request)
        if not (upgrade.is_possible and (is_operator or is_own)):
            return {"stage": "hidden"}
        if sent.get("action") == "on":
            upgrade.turn_on()
        elif sent.get("action") == "off":
            upgrade.turn_off()
        return wording(upgrade.status)

    return gr.HTML(
        render("offer.html"),
        js_on_load=(FOLDER / "offer.js").read_text("utf-8"),
        server_functions=[switch],
        apply_default_css=False,
        elem_id="offer",
    )


def is_own_machine(page: gr.Blocks, request: gr.Request) -> bool:
    """A proxy in front of loopback shows in its headers, the Host or the browser's Origin.

    A visitor can forge those where it adds no header, as nginx by default, but not the Connection
    that browsers send and proxies drop. The Origin also keeps out other sites' pages that are open
    in the owner's browser.
    """
    headers = dict(request.headers)
    if page.auth or page.root_path or any(name.startswith(PROXY_HEADERS) for name in headers):
        return False
    if headers.get("connection", "").lower() != "keep-alive":
        return False
    listens_on = str(page.server_name).strip("[]")
    addresses = (f"//{headers.get('host', '')}", headers.get("origin", ""))
    try:
        hosts = [listens_on, *(urlsplit(address).hostname or "" for address in addresses)]
        return all(host == "localhost" or ip_address(host).is_loopback for host in hosts)
    except ValueError:
        return False


def wording(status: Status) -> dict[str, Any]:
    """What offer.js shows. `on` and `off` label the buttons, and `share` fills the bar."""
    shown: dict[str, Any] = {"stage": status.stage}
    if status.stage == "off":
        done = ", done" if is_downloaded(LARGE.repo, "model.safetensors") else ""
        needs = f"{DOWNLOAD} download{done}. Needs {DISK} of disk, {MEMORY} of memory."
        return shown | {"title": "Larger model:", "detail": needs, "on": "Get better replies"}
    if status.stage == "on":
        return shown | {"title": "Better replies are on.", "off": "Turn off"}
    if status.stage == "failed":
        buttons = {"on": "Try again", "off": "Turn off"}
        return shown | {"title": "Better replies failed.", "detail": status.remedy, **buttons}
    shown |= {"title": "Loading the model.", "detail": "You can chat on.", "off": "Cancel"}
    now = status.progress
    if not now or now.done >= now.total or (now.is_download and now.total < SMALL_FILE):
        return shown
    shown["share"] = now.done / now.total
    if now.is_download:
        amount = f"{now.done / 1e9:.1f} of {now.total / 1e9:.1f} GB"
        return shown | {"title": "Downloading:", "detail": f"{amount}. You can chat on."}
    return shown | {"title": "Converting:", "detail": f"{shown['share']:.0%}. You can chat on."}
