"""What a rater can do in the Rate tab, and what it then shows."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from chatbot.inputs import one_line
from chatbot.storage.crowds import CrowdStore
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
from chatbot.studies.crowd import participant_id
from chatbot.studies.design import POOL, Study
from chatbot.studies.practice import PRACTICE
from chatbot.studies.rubric import TOPKG, Question, Rubric
from chatbot.ui.panels import render
from models.transcript import Transcript

MAX_NAME = 60
MAX_COMMENT = 1000
OTHER_TAB = "The sign-in was changed in another tab, so your last step here was not taken."
NO_STUDY = "This link opens no study. Check that all of it was copied."
FIELD = "score-"  # Begins a question's name in the form, as a rubric may call it anything.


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
        rater = self._rater(self._code)
        if action and self._sent.get("rater", "") != (str(rater.id) if rater else ""):
            self.notice = OTHER_TAB
        elif action == "enrol":
            self._code = self._enrol(value)
        elif action == "resume":
            if not (rater := self._rater(value[:100])):
                raise ValueError("No rater here has that code. Check it, and the page's address.")
            self._code, self._study = value.strip().upper(), self._sheets.last_study(rater)
        elif action == "leave":
            self._code = ""
        elif action == "study":
            self._study = value
        elif rater and action == "try":
            self._tried = Answer(RATED, _scores(self._sent, TOPKG, PRACTICE[0].dialogue))
        elif rater and action == "practised":
            self._sheets.practise(rater, min(self._number() + 1, rater.practised + 1))
        elif rater and action in (RATED, FLAGGED, SKIPPED, "back", "skips"):
            self._work(rater, action)

    def panel(self, owner: str) -> str:
        """`owner` is the browser's, whose own chats it is not given."""
        if not (rater := self._rater(self._code)):
            return self._render(TOPKG)
        studies = self._offered(rater, self._studies.names())
        progress = self._choose(studies)
        rubric = progress.study.rubric if progress else TOPKG
        if rubric == TOPKG and rater.practised < len(PRACTICE):
            return self._practice(rater)
        if not progress:
            return self._render(rubric, rater=rater)
        study = progress.study
        sheet = self._sheets.show(rater, study.name, self._wanted) if self._wanted else None
        if not (sheet or study.closed) and (number := self._sheets.deal(rater, study, owner)):
            sheet = self._sheets.show(rater, study.name, number)
        return self._render(
            rubric,
            rater=rater,
            studies=[p.study.name for p in studies if p.is_open or p is progress],
            progress=progress,
            sheet=sheet,
            tally=self._sheets.tally(rater, study.name),
        )

    def _rater(self, code: str) -> Rater | None:
        """A participant's code works only under their study's link."""
        rater = self._sheets.rater(code)
        return rater if rater and not rater.study else None

    def _enrol(self, name: str) -> str:
        return self._sheets.enrol(one_line(name, "name", MAX_NAME))

    def _offered(self, rater: Rater, names: Iterable[str]) -> list[Progress]:
        """A study with a link is for those who have it, and any rater who began before."""
        studies = map(self._studies.progress, names)
        return [p for p in studies if not p.crowd or self._sheets.tally(rater, p.study.name)]

    def _answered(self, rater: Rater) -> Study:
        """The study that the page showed."""
        if found := self._offered(rater, {self._sent.get("study", "")} & {*self._studies.names()}):
            return found[0].study
        raise ValueError("That study is not offered here. Reload the page.")

    def _work(self, rater: Rater, action: str) -> None:
        study, number = self._answered(rater), self._number()
        self._study = study.name
        if action == "back":
            self._wanted = self._sheets.find(rater, study.name, before=number) or number
        elif action == "skips":
            self._wanted = self._sheets.find(rater, study.name, state=SKIPPED)
        elif study.closed:
            raise ValueError("This study has been closed, and takes no more ratings.")
        else:
            try:
                self._store(rater, study, action)
            except WithdrawnError as error:
                self.notice = str(error)

    def _store(self, rater: Rater, study: Study, state: str) -> None:
        number, seen = self._number(), self._sent.get("seen", "")
        comment = self._sent.get("comment", "").strip()
        answer = Answer(state, comment=comment and one_line(comment, "comment", MAX_COMMENT))
        if state == RATED and study.paired:
            if (better := self._sent.get("better")) not in (*SIDES, "neither"):
                raise ValueError("Choose the better dialogue, or neither.")
            answer = replace(answer, better=better)
        elif state == RATED:
            (dialogue,) = self._sheets.dialogues(rater, study.name, number)
            answer = replace(answer, scores=_scores(self._sent, study.rubric, dialogue))
        was = self._sheets.answer(rater, study.name, number, answer, seen=seen)
        skipped = SKIPPED if was == SKIPPED else None
        self._wanted = self._sheets.find(rater, study.name, after=number, state=skipped)

    def _practice(self, rater: Rater, **values: object) -> str:
        practice = PRACTICE[rater.practised]
        trial = Sheet(rater.practised, (practice.dialogue,), self._tried or Answer(""))
        return self._render(
            TOPKG, rater=rater, sheet=trial, practice=practice, tried=self._tried, **values
        )

    def _render(self, rubric: Rubric | None, **values: object) -> str:
        return render(
            "rate.html", rubric=rubric, field=FIELD, code=self._code, notice=self.notice, **values
        )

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


class CrowdSitting(Sitting):
    """The same, under a study's link. `sent` also holds the link and the participant's id.

    The page is not told the study's name, nor its progress, which would give the checks away.
    """

    def __init__(
        self,
        studies: StudyStore,
        sheets: SheetStore,
        crowds: CrowdStore,
        saved: object,
        sent: Mapping[str, str],
    ) -> None:
        super().__init__(studies, sheets, saved, sent)
        self._progress = crowds.by_link(sent["link"])
        self._participant = sent.get("participant", "").strip()

    @property
    def saved(self) -> dict[str, str]:
        return {"code": self._code}

    def act(self) -> None:
        is_back = self._sent.get("action") == "enrol" and self._rater(self._code)
        if self._progress and not is_back:
            super().act()

    def panel(self, owner: str) -> str:
        if not (self._progress and (crowd := self._progress.crowd)):
            return self._render(None, gone=NO_STUDY)
        study = self._progress.study
        if not (rater := self._rater(self._code)):
            return self._render(study.rubric, crowd=crowd.size, participant=self._participant[:64])
        is_working = not (rater.completion or study.closed)
        if is_working and study.rubric == TOPKG and rater.practised < len(PRACTICE):
            return self._practice(rater, crowd=crowd.size)
        number = self._sheets.deal_quota(rater, study, crowd) if is_working else None
        completion, sheet = (self._rater(self._code) or rater).completion, None
        if is_working and not completion:
            sheet = self._sheets.show(rater, study.name, self._wanted) if self._wanted else None
            if number and not sheet:
                sheet = self._sheets.show(rater, study.name, number)
        return self._render(
            study.rubric,
            rater=rater,
            crowd=crowd.size,
            sheet=sheet,
            done=self._sheets.done(rater, crowd),
            is_closed=study.closed,
            completion=completion and (crowd.code or completion),
        )

    def _rater(self, code: str) -> Rater | None:
        rater = self._sheets.rater(code)
        if not (rater and self._progress and rater.study == self._progress.study.name):
            return None
        return rater if rater.name.lower() == self._participant.lower() else None

    def _enrol(self, name: str) -> str:
        assert self._progress
        return self._sheets.join(self._progress, participant_id(self._participant))

    def _answered(self, rater: Rater) -> Study:
        assert self._progress
        return self._progress.study

    def _work(self, rater: Rater, action: str) -> None:
        if action == SKIPPED:
            raise ValueError("Please rate this dialogue, or flag it if it cannot be judged.")
        if not rater.completion:
            super()._work(rater, action)


def scores(sent: Mapping[str, str]) -> tuple[int, int]:
    """A visitor's G-Coh and Effectiveness for their own chat."""
    g_coh, effectiveness = (_score(sent.get(q.name), q, None) for q in TOPKG.questions)
    return g_coh, effectiveness


def _scores(sent: Mapping[str, str], rubric: Rubric, dialogue: Transcript) -> dict[str, int]:
    found: dict[str, int] = {}
    for question, turn in rubric.asked(dialogue):
        is_moot, key = rubric.is_moot(question, turn, found), question.key(turn)
        found[key] = question.lowest if is_moot else _score(sent.get(FIELD + key), question, turn)
    return found


def _score(text: str | None, question: Question, turn: int | None) -> int:
    if text is None or text not in map(str, question.scores):
        line = f", for line {turn}" if turn else ""
        raise ValueError(f"Give {question.title} a score of {question.choice}{line}.")
    return int(text)
