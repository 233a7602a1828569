"""Who may see a study's results, and their HTML."""

import base64
import hmac
import time
from collections.abc import Mapping
from dataclasses import dataclass

from chatbot.storage.studies import StudyStore
from chatbot.ui.panels import render
from chatbot.ui.rating import Sitting

PAUSE = 1.0  # Seconds after a wrong log-in. Results have one queue, so guesses come no faster.
SHOWN_COMMENTS = 50


@dataclass(frozen=True)
class Gate:
    operator: tuple[str, str] | None
    """The operator's name and password, if they set one."""
    is_hosted: bool

    def admits(self, sent: Mapping[str, str]) -> bool:
        """Whether the operator's log-in was sent. A wrong one is refused."""
        if not (self.operator and (sent.get("name") or sent.get("password"))):
            return False
        typed, wanted = repr((sent.get("name"), sent.get("password"))), repr(self.operator)
        if not hmac.compare_digest(typed.encode(), wanted.encode()):
            time.sleep(PAUSE)
            raise ValueError("That is not the operator's log-in.")
        return True


def results_panel(
    studies: StudyStore, gate: Gate, sitting: Sitting, sent: Mapping[str, str]
) -> str:
    """The log-in comes with each request, so nothing that a browser keeps can stand for it."""
    is_operator, names = gate.admits(sent), studies.names()
    if (gate.is_hosted or gate.operator) and not is_operator:
        return render("results.html", locked=True, can_log_in=bool(gate.operator))
    if not names:
        return render("results.html")
    progress = studies.progress(sent.get("study") or names[0])
    name = progress.study.name
    login = {key: sent[key] for key in ("name", "password")} if is_operator else {}
    values = {"names": names, "progress": progress, "login": login}
    if progress.is_open and not is_operator and sitting.has_rated(name):
        return render("results.html", **values)

    from chatbot.studies import display, statistics  # Their libraries are slow to import.

    ratings = studies.ratings(name)
    report = statistics.report(ratings, studies.own_scores(name))
    chart = display.chart(report)
    return render(
        "results.html",
        **values,
        summary=display.summary(report),
        tables=list(display.tables(report)),
        notes=report.notes,
        chart=chart and base64.b64encode(chart).decode(),
        remarks=[rating for rating in ratings if rating.comment or rating.flagged][:SHOWN_COMMENTS],
    )
