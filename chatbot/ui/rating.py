"""What a rater can do in the Rate tab, and what it then shows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from chatbot.inputs import one_line
from chatbot.storage.sheets import (
    FLAGGED,
    RATED,
    SIDES,
    SKIPPED,
    Answer,
    Rater,
    Sheet,
    SheetStore,
    WithdrawnError,
)
from chatbot.storage.studies import Progress, StudyStore
from chatbot.studies.design import POOL
from chatbot.studies.practice import PRACTICE
from chatbot.studies.ratings import MEASURES, SCORES
from chatbot.ui.panels import render

MAX_NAME = 60
MAX_COMMENT = 1000
OTHER_TAB = "The sign-in was changed in another tab, so your last step here was not taken."


class Sitting:
    """One action of one browser. `saved` is from its local storage, and `sent` from the page."""

    def __init__(
        self, studies: StudyStore, sheets: SheetStore, saved: object, sent: Mapping[str, str]
    ) -> None:
        kept = saved if isinstance(saved, dict) else {}
        self._studies, self._sheets, self._sent = studies, sheets, sent
        self._code, self._study = (str(kept.get(name) or "") for name in ("code", "study"))
        self._wanted: int | None = None  # The sheet to show, if not the next that needs doing.
        self._tried: Answer | None = None
        self.notice = ""
        """Why the action was not taken, where the page that sent it was out of date."""

    @property
    def saved(self) -> dict[str, str]:
        return {"code": self._code, "study": self._study}

    def act(self) -> None:
        action, value = self._sent.get("action"), self._sent.get("value", "")
        rater = self._sheets.rater(self._code)
        if action and self._sent.get("rater", "") != (str(rater.id) if rater else ""):
            self.notice = OTHER_TAB
        elif action == "enrol":
            self._code = self._sheets.enrol(one_line(value, "name", MAX_NAME))
        elif action == "resume":
            if not (rater := self._sheets.rater(value[:100])):
                raise ValueError("No rater has that code. Check it, or start with your name.")
            self._code, self._study = value.strip().upper(), self._sheets.last_study(rater)
        elif action == "leave":
            self._code = ""
        elif action == "study":
            self._study = value
        elif rater and action == "try":
            self._tried = Answer(RATED, *scores(self._sent))
        elif rater and action == "practised":
            self._sheets.practise(rater, min(self._number() + 1, rater.practised + 1))
        elif rater and action in (RATED, FLAGGED, SKIPPED, "back", "skips"):
            study = self._studies.progress(self._sent.get("study", "")).study
            self._study, number = study.name, self._number()
            if action == "back":
                self._wanted = self._sheets.find(rater, study.name, before=number) or number
            elif action == "skips":
                self._wanted = self._sheets.find(rater, study.name, state=SKIPPED)
            elif study.closed:
                raise ValueError("This study has been closed, and takes no more ratings.")
            else:
                self._store(rater, study.name, self._answer(action, study.paired))

    def panel(self, owner: str) -> str:
        """`owner` is the browser's, whose own chats it is not given."""
        if not (rater := self._sheets.rater(self._code)):
            return render("rate.html", rater=None, notice=self.notice)
        values = {"rater": rater, "code": self._code, "notice": self.notice}
        if rater.practised < len(PRACTICE):
            practice = PRACTICE[rater.practised]
            trial = Sheet(rater.practised, (practice.dialogue,), self._tried or Answer(""))
            return render("rate.html", **values, sheet=trial, practice=practice, tried=self._tried)
        studies = [self._studies.progress(name) for name in self._studies.names()]
        if not (progress := self._choose(studies)):
            return render("rate.html", **values)
        study = progress.study
        sheet = self._sheets.show(rater, study.name, self._wanted) if self._wanted else None
        if not (sheet or study.closed) and (number := self._sheets.deal(rater, study, owner)):
            sheet = self._sheets.show(rater, study.name, number)
        return render(
            "rate.html",
            **values,
            studies=[p.study.name for p in studies if p.is_open or p is progress],
            progress=progress,
            sheet=sheet,
            tally=self._sheets.tally(rater, study.name),
        )

    def _store(self, rater: Rater, study: str, answer: Answer) -> None:
        number, seen = self._number(), self._sent.get("seen", "")
        try:
            was = self._sheets.answer(rater, study, number, answer, seen=seen)
        except WithdrawnError as error:
            self.notice = str(error)
        else:
            state = SKIPPED if was == SKIPPED else None
            self._wanted = self._sheets.find(rater, study, after=number, state=state)

    def _choose(self, studies: list[Progress]) -> Progress | None:
        """The one that was chosen, else the newest that is open. The pool comes last."""
        ranked = sorted(
            studies,
            key=lambda p: (p.study.name != self._study, not p.is_open, p.study.name == POOL.name),
        )
        self._study = ranked[0].study.name if ranked else ""
        return ranked[0] if ranked else None

    def _number(self) -> int:
        with suppress(ValueError):
            return max(0, min(int(self._sent.get("number", "")), 2**31))
        return 0

    def _answer(self, state: str, is_paired: bool) -> Answer:
        comment = self._sent.get("comment", "").strip()
        answer = Answer(state, comment=comment and one_line(comment, "comment", MAX_COMMENT))
        if state != RATED:
            return answer
        if not is_paired:
            g_coh, effectiveness = scores(self._sent)
            return replace(answer, g_coh=g_coh, effectiveness=effectiveness)
        if (better := self._sent.get("better")) not in (*SIDES, "neither"):
            raise ValueError("Choose the better dialogue, or neither.")
        return replace(answer, better=better)


def scores(sent: Mapping[str, str]) -> tuple[int, int]:
    for name, title in MEASURES.items():
        if sent.get(name) not in [str(score) for score in SCORES]:
            raise ValueError(f"Give {title} a score of 0, 1 or 2.")
    return int(sent["g_coh"]), int(sent["effectiveness"])
