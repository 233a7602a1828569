"""Who may see a study's results, and their HTML."""

import base64
import hmac
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from chatbot.storage.crowds import CrowdStore
from chatbot.storage.studies import StudyStore
from chatbot.ui.panels import render

PAUSE = 1.0  # Seconds after a wrong log-in. Results have one queue, so guesses come no faster.
SHOWN_COMMENTS = 50
SECRET_FILE = "results.key"
SECRET_BYTES = 16


def stored_secret(home: Path) -> str:
    """Made on the first start and then kept, so that a bookmark outlives a restart."""
    path = home / SECRET_FILE
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if not (secret := path.read_text("utf-8").strip()):
        path.write_text(secret := secrets.token_hex(SECRET_BYTES), "utf-8")
    return secret


def results_link(url: str, secret: str) -> str:
    """results.js reads it. A browser sends no fragment, so no proxy's log holds the secret."""
    return f"{url}#results={quote(secret)}"


@dataclass(frozen=True)
class Gate:
    operator: tuple[str, str] | None
    """The operator's name and password, if they set one."""
    secret: str | None
    """That of the operator's link."""
    ticket: str = field(default_factory=lambda: secrets.token_hex(SECRET_BYTES))
    """Given for the log-in, to requests outside Results' queue, where guesses are not slowed."""

    def admits_ticket(self, ticket: str) -> bool:
        return _is_same(ticket, self.ticket)

    def admits_link(self, secret: str) -> bool:
        return bool(self.secret) and _is_same(secret, self.secret)

    def admits_login(self, sent: Mapping[str, str]) -> bool:
        """Whether the operator's log-in was sent. A wrong one is refused."""
        if not (self.operator and (sent.get("name") or sent.get("password"))):
            return False
        if not _is_same((sent.get("name"), sent.get("password")), self.operator):
            time.sleep(PAUSE)
            raise ValueError("That is not the operator's log-in.")
        return True


def _is_same(given: object, wanted: object) -> bool:
    return hmac.compare_digest(repr(given).encode(), repr(wanted).encode())


def results_panel(
    studies: StudyStore, crowds: CrowdStore, gate: Gate, secret: str, sent: Mapping[str, str]
) -> str:
    """Results name systems and raters, so each request must bring the secret or the log-in."""
    is_logged_in, names = gate.admits_login(sent), studies.names()
    if not (is_logged_in or gate.admits_link(secret)):
        return render(
            "results.html", locked=True, is_wrong=bool(secret), can_log_in=bool(gate.operator)
        )
    if not names:
        return render("results.html")
    progress = studies.progress(sent.get("study") or names[0])
    name = progress.study.name
    login = {key: sent[key] for key in ("name", "password")} if is_logged_in else {}
    if (action := sent.get("action")) in ("exclude", "include"):
        crowds.exclude(name, [sent.get("rater", "")], undo=action == "include")
        progress = studies.progress(name)

    from chatbot.studies import display, statistics  # Their libraries are slow to import.

    ratings = studies.ratings(name)
    report = statistics.report(ratings, studies.own_scores(name), progress.study.rubric)
    remarks = {r.sheet: r for r in ratings if r.comment or r.flagged}.values()
    chart = display.chart(report)
    return render(
        "results.html",
        names=names,
        progress=progress,
        login=login and login | {"ticket": gate.ticket},
        summary=display.summary(report),
        tables=list(display.tables(report)),
        notes=report.notes,
        chart=chart and base64.b64encode(chart).decode(),
        raters=display.raters_table(crowds.standings(name)),
        remarks=list(remarks)[:SHOWN_COMMENTS],
    )
