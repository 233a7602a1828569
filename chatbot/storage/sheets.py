"""Raters and their work. A sheet is one rater's copy of one item, known to them only by its number.

Each step is one transaction, so raters at once neither share a sheet nor lose an answer.
"""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sqlite_utils import Database

from chatbot.storage.database import DatabaseFile
from chatbot.storage.studies import Progress, parsed, rater_names, recount
from chatbot.studies.blinding import blinded
from chatbot.studies.crowd import Crowd
from chatbot.studies.design import Study
from models.transcript import Transcript

LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # None that looks like another.
CODE_LENGTH = 16
COMPLETION_LENGTH = 8
HELD_FOR = 15 * 60  # Seconds for which a sheet, or a participant's place, is kept from others.
OPEN, RATED, SKIPPED, FLAGGED = "open", "rated", "skipped", "flagged"
SIDES = ("first", "second")
WITHDRAWN = "The last dialogue is no longer in the study, so your answer was not stored."

SHEET = "rater = ? and study = ? and number = ?"
UNSEEN = """
    with held as (
        select item, count(*) as count from sheets
        where study = :study and state = 'open' and shown > :since group by item
    )
    select id from items left join held on item = id
    where study = :study
        and id not in (select item from sheets where rater = :rater and study = :study)
"""
# Of the items that lack ratings, one of those that have fewest, so that none is left for last
# that only its own raters could take.
NEXT_ITEM = f"""{UNSEEN}
        and expected is null and rated + coalesce(count, 0) < :wanted and flagged < :wanted
        and (given is null or given not in (
            select own_scores.id from own_scores
            join conversations on conversation = conversations.id where owner = :owner
        ))
    order by rated + coalesce(count, 0), random() limit 1
"""
# A participant is paid only for a whole quota, so they get one even of items that are full.
# Flags count in the order, or the broken items would all go to the next participant, and stop them.
NEXT_OF_QUOTA = f"""{UNSEEN}
        and (expected is not null) = :check
    order by flagged >= :wanted, rated + coalesce(count, 0) >= :wanted,
        rated + coalesce(count, 0)
            + (select count(*) from sheets where item = id and state = 'flagged'),
        random()
    limit 1
"""
# The ratings that a study lacks, and those that the participants now at work can still give it.
PLACES = """
    with lacking as (
        select id, :wanted - rated as count from items
        where study = :study and expected is null and rated < :wanted and flagged < :wanted
    ), working as (
        select :quota - total(state = 'rated' and expected is null) as owed,
            (select count(*) from lacking)
                - total(state != 'open' and item in (select id from lacking)) as unanswered
        from sheets join items on item = id
        where rater in (select id from raters where study = :study and completion is null)
            and rater not in (select rater from exclusions where study = :study)
        group by rater
        having max(shown) > :since and total(state = 'flagged' and expected is null) < :quota
    )
    select (select total(count) from lacking), total(max(0, min(owed, unanswered))) from working
"""
# Sheets that the rater left undone, and whose items have since got their ratings from others.
OVERTAKEN = """
    where rater = :rater and study = :study and state in ('open', 'skipped')
        and (select rated from items where id = item) >= :wanted
"""


@dataclass(frozen=True)
class Rater:
    id: int
    name: str
    practised: int
    study: str | None = None
    """A participant's one study. Their name is their id on the crowd's platform."""
    completion: str | None = None
    """A participant's own completion code, once they have finished."""


@dataclass(frozen=True)
class Answer:
    state: str
    scores: Mapping[str, int] = field(default_factory=dict)
    """By `Question.key`."""
    better: str | None = None
    """Of a pair as it is shown: "first", "second" or "neither"."""
    comment: str = ""


@dataclass(frozen=True)
class Sheet:
    """All of an item that a rater may know."""

    number: int
    dialogues: tuple[Transcript, ...]
    answer: Answer

    @property
    def digest(self) -> str:
        """Stands for the text that is shown. A withdrawn sheet's number is used again."""
        return _digest(self.dialogues)


class WithdrawnError(ValueError):
    """The dialogue that a rater answered has left the study."""


class SheetStore:
    def __init__(self, file: DatabaseFile, clock: Callable[[], float] = time.time) -> None:
        self._file, self._clock = file, clock

    def enrol(self, name: str) -> str:
        """A new rater, whatever the name. Returns their private code, of which a hash is kept."""
        code = _private_code()
        with self._file.transaction(write=True) as db:
            db.table("raters").insert({"name": name, "code": _hashed(code), "practised": 0})
        return code

    def join(self, progress: Progress, participant: str) -> str:
        """As `enrol`, but once for each id. One who has answered nothing may start again.

        Their first sheet is dealt at once, as it is a recent sheet that holds their place.
        """
        assert progress.crowd
        study, code = progress.study.name, _private_code()
        query = """
            select id, exists (select 1 from sheets where rater = id and state != 'open')
            from raters where study = ? and name = ? collate nocase
        """
        with self._file.transaction(write=True) as db:
            id, has_answered = db.execute(query, [study, participant]).fetchone() or (None, False)
            if has_answered:
                raise ValueError(
                    "This id has already taken part. To go on, use the browser in which you "
                    "began, or enter the private code that it showed. If you have lost both, "
                    "ask the researcher for a new private code."
                )
            if id:
                db.execute("update raters set code = ? where id = ?", [_hashed(code), id])
            else:
                now = self._clock()
                _check_place(db, progress.study, progress.crowd, now)
                row = {"name": participant, "code": _hashed(code), "practised": 0, "study": study}
                id = db.table("raters").insert(row).last_pk
                assert id
                _deal_quota(db, Rater(id, participant, 0), progress.study, progress.crowd, now)
        return code

    def readmit(self, study: str, name: str) -> str:
        """A new private code for one of the study's raters. The old one stops working."""
        query = "select distinct rater from sheets where study = :study"
        query += " union select id from raters where study = :study"
        code = _private_code()
        with self._file.transaction(write=True) as db:
            names = rater_names(db, study)
            ids = {names[id].casefold(): id for (id,) in db.execute(query, {"study": study})}
            if not (id := ids.get(name.casefold())):
                raise ValueError(f"The study {study} has no rater {name!r}, so nothing changed.")
            db.execute("update raters set code = ? where id = ?", [_hashed(code), id])
        return code

    def rater(self, code: str) -> Rater | None:
        query = "select id, name, practised, study, completion from raters where code = ?"
        with self._file.transaction() as db:
            row = db.execute(query, [_hashed(code)]).fetchone()
        return Rater(*row) if row else None

    def practise(self, rater: Rater, done: int) -> None:
        with self._file.transaction(write=True) as db:
            db.execute(
                "update raters set practised = max(practised, ?) where id = ?", [done, rater.id]
            )
            # A participant keeps their place, and practice adds nothing to a rating's time.
            db.execute(
                "update sheets set shown = ? where rater = ? and state = 'open'",
                [self._clock(), rater.id],
            )

    def last_study(self, rater: Rater) -> str:
        query = "select study from sheets where rater = ? order by shown desc limit 1"
        with self._file.transaction() as db:
            return "".join(study for (study,) in db.execute(query, [rater.id]))

    def tally(self, rater: Rater, study: str) -> dict[str, int]:
        """How many of the rater's sheets are in each state."""
        query = "select state, count(*) from sheets where rater = ? and study = ? group by state"
        with self._file.transaction() as db:
            return dict(db.execute(query, [rater.id, study]))

    def done(self, rater: Rater, crowd: Crowd) -> int:
        """How much of their quota and checks a participant has done."""
        with self._file.transaction() as db:
            rated, _, checked = _work(db, rater)
        return min(rated, crowd.quota) + checked

    def find(
        self,
        rater: Rater,
        study: str,
        *,
        after: int = 0,
        before: int | None = None,
        state: str | None = None,
    ) -> int | None:
        """The number of the rater's first sheet `after` a number, or of their last `before` one."""
        query = f"""
            select {"min" if before is None else "max"}(number) from sheets
            where rater = ? and study = ? and number > ? and number < ?
                and state = coalesce(?, state)
        """
        with self._file.transaction() as db:
            return db.execute(query, [rater.id, study, after, before or 2**62, state]).fetchone()[0]

    def deal(self, rater: Rater, study: Study, owner: str) -> int | None:
        """The number of the rater's unanswered sheet, made if need be. None if no item needs them.

        They get none of the chats that `owner`, their browser, gave to the pool.
        """
        own = "from sheets where rater = :rater and study = :study"
        values = {"rater": rater.id, "study": study.name, "wanted": study.wanted, "owner": owner}
        with self._file.transaction(write=True) as db:
            now = self._clock()
            db.execute(f"update sheets set state = 'lapsed' {OVERTAKEN}", values)
            if row := db.execute(f"select number {own} and state = 'open'", values).fetchone():
                return row[0]
            if not (item := db.execute(NEXT_ITEM, values | {"since": now - HELD_FOR}).fetchone()):
                return None
            return _add_sheet(db, rater, study.name, item[0], now)

    def deal_quota(self, rater: Rater, study: Study, crowd: Crowd) -> int | None:
        """As `deal`, with the checks at random places. It marks a participant who has finished.

        A flagged check is done. Another flag does not count toward the quota, unless the study has
        nothing to put in its place and they have rated more than they flagged. One who has flagged
        a whole quota gets no more.
        """
        with self._file.transaction(write=True) as db:
            return _deal_quota(db, rater, study, crowd, self._clock())

    def show(self, rater: Rater, study: str, number: int) -> Sheet | None:
        """An unanswered sheet that was on the page until now keeps the time that it has had."""
        spent = """
            update sheets set seconds = coalesce(seconds, 0) + max(0, min(:now - shown, :most))
            where rater = :rater and state not in ('rated', 'flagged')
                and shown = (select max(shown) from sheets where rater = :rater)
        """
        query = f"""
            update sheets set shown = ? where {SHEET}
            returning item, swapped, state, scores, better, comment
        """
        with self._file.transaction(write=True) as db:
            if not db.table("sheets").count_where(SHEET, key := [rater.id, study, number]):
                return None
            db.execute(spent, {"rater": rater.id, "now": (now := self._clock()), "most": HELD_FOR})
            row = db.execute(query, [now, *key]).fetchone()
            item, swapped, state, scores, better, comment = row
            dialogues = _dialogues(db, item, swapped)
        answer = Answer(state, json.loads(scores), _turned(better, swapped), comment)
        return Sheet(number, dialogues, answer)

    def dialogues(self, rater: Rater, study: str, number: int) -> tuple[Transcript, ...]:
        """Those of a sheet, as they were shown. The time for its rating runs on."""
        query = f"select item, swapped from sheets where {SHEET}"
        with self._file.transaction() as db:
            if not (row := db.execute(query, [rater.id, study, number]).fetchone()):
                raise WithdrawnError(WITHDRAWN)
            return _dialogues(db, *row)

    def answer(
        self, rater: Rater, study: str, number: int, answer: Answer, *, seen: str | None = None
    ) -> str:
        """On disk when this returns. A second answer corrects the first, unless it is a skip.

        `seen` is the digest of the sheet that the rater read. Returns the sheet's former state.
        """
        where, key = f"where {SHEET}", [rater.id, study, number]
        with self._file.transaction(write=True) as db:
            row = db.execute(f"select item, swapped, state from sheets {where}", key).fetchone()
            if not row or (seen is not None and seen != _digest(_dialogues(db, *row[:2]))):
                raise WithdrawnError(WITHDRAWN)
            item, swapped, state = row
            if answer.state == SKIPPED and state != OPEN:
                return state
            now, is_correction = self._clock(), state in (RATED, FLAGGED)
            db.execute(
                "update sheets set state = ?, scores = ?, better = ?, comment = ?, shown = ?, "
                f"seconds = coalesce(seconds, 0) + iif(?, 0, max(0, ? - shown)) {where}",
                [
                    *(answer.state, json.dumps(answer.scores), _turned(answer.better, swapped)),
                    *(answer.comment, now, is_correction, now, *key),
                ],
            )
            recount(db, "id = ?", [item])
            # A participant's flags stop counting at a whole quota, and count again below it.
            if rater.study and FLAGGED in (state, answer.state):
                theirs = "id in (select item from sheets where rater = ? and state = 'flagged')"
                recount(db, theirs, [rater.id])
        return state


def _check_place(db: Database, study: Study, crowd: Crowd, now: float) -> None:
    values = {"study": study.name, "wanted": study.wanted, "quota": crowd.quota}
    lacking, promised = db.execute(PLACES, values | {"since": now - HELD_FOR}).fetchone()
    if study.closed or not lacking:
        raise ValueError("This study needs no more participants. Please return the task.")
    if promised >= lacking:
        raise ValueError(
            "Every place in this study is taken just now. Please return the task, or try later."
        )


def _work(db: Database, rater: Rater) -> tuple[int, int, int]:
    """The dialogues that a participant has rated, those flagged, and the checks answered."""
    query = """
        select total(expected is null and state = 'rated'),
            total(expected is null and state = 'flagged'),
            total(expected is not null and state != 'open')
        from sheets join items on item = id where rater = ?
    """
    rated, flagged, checked = map(int, db.execute(query, [rater.id]).fetchone())
    return rated, flagged, checked


def _deal_quota(db: Database, rater: Rater, study: Study, crowd: Crowd, now: float) -> int | None:
    query = """
        select number, expected is not null from sheets join items on item = id
        where rater = ? and state = 'open'
    """
    rated, flagged, checked = _work(db, rater)
    dialogues, checks = max(0, crowd.quota - rated), max(0, crowd.checks - checked)
    is_stopped = dialogues and flagged >= crowd.quota
    if waiting := db.execute(query, [rater.id]).fetchone():
        number, is_check = waiting
        if not is_stopped and (checks if is_check else dialogues):
            return number
        # A correction to an earlier answer has left no need for it.
        db.execute(f"delete from sheets where {SHEET}", [rater.id, study.name, number])
    if is_stopped:
        return None
    if left := dialogues + checks:
        values = {"rater": rater.id, "study": study.name, "wanted": study.wanted}
        values["since"] = now - HELD_FOR
        for check in (secrets.randbelow(left) < checks, checks > 0):
            if item := db.execute(NEXT_OF_QUOTA, values | {"check": check}).fetchone():
                return _add_sheet(db, rater, study.name, item[0], now)
    if not checks and (not dialogues or rated > flagged):
        db.execute(
            "update raters set completion = coalesce(completion, ?) where id = ?",
            [_letters(COMPLETION_LENGTH), rater.id],
        )
    return None


def _add_sheet(db: Database, rater: Rater, study: str, item: int, now: float) -> int:
    query = """
        insert into sheets (rater, study, number, item, swapped, state, shown, comment)
        select :rater, :study, coalesce(max(number), 0) + 1, :item, :swapped, 'open', :now, ''
        from sheets where rater = :rater and study = :study returning number
    """
    values = {"rater": rater.id, "study": study, "item": item, "swapped": secrets.randbits(1)}
    return db.execute(query, values | {"now": now}).fetchone()[0]


def _dialogues(db: Database, item: int, swapped: bool) -> tuple[Transcript, ...]:
    texts = db.execute("select first, second from items where id = ?", [item]).fetchone()
    dialogues = tuple(blinded(parsed(text)) for text in texts if text)
    return dialogues[::-1] if swapped else dialogues


def _digest(dialogues: tuple[Transcript, ...]) -> str:
    """Of the blinded text, as anything made from the item's id could tell its system."""
    return hashlib.sha256("".join(d.to_json() for d in dialogues).encode()).hexdigest()[:16]


def _turned(side: str | None, swapped: bool) -> str | None:
    return SIDES[1 - SIDES.index(side)] if swapped and side in SIDES else side


def _letters(count: int) -> str:
    return "".join(secrets.choice(LETTERS) for _ in range(count))


def _private_code() -> str:
    return "-".join(re.findall("....", _letters(CODE_LENGTH)))


def _hashed(code: str) -> str:
    return hashlib.sha256(re.sub("[^A-Z0-9]", "", code.upper()).encode()).hexdigest()
