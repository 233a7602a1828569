"""Studies in SQLite: their items, what has been rated, and the chats that visitors gave."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlite_utils import Database

from chatbot.storage.database import DatabaseFile
from chatbot.studies.crowd import Crowd
from chatbot.studies.design import POOL, Item, Study
from chatbot.studies.ratings import Rating
from chatbot.studies.rubric import TOPKG, rubric_of
from models.transcript import Transcript, transcript_of

GIVEN = "given in (select id from own_scores where conversation = ?)"
# Whether the rater of a row of `sheets` is a participant who has flagged a whole quota.
FLAGS_ALL = """exists (
    select 1 from raters join crowds using (study) where raters.id = sheets.rater and quota <= (
        select count(*) from sheets as own join items as its on own.item = its.id
        where own.rater = raters.id and own.state = 'flagged' and its.expected is null
    )
)"""


@dataclass(frozen=True)
class Progress:
    study: Study
    done: int
    """The ratings that count toward those wanted. An item that is given up counts as full."""
    total: int
    crowd: Crowd | None = None

    @property
    def is_open(self) -> bool:
        return not self.study.closed and self.done < self.total


@dataclass(frozen=True)
class OwnScore:
    g_coh: int
    effectiveness: int
    given: bool
    """Whether the conversation is in the pool."""


class StudyStore:
    def __init__(self, file: DatabaseFile) -> None:
        self._file = file

    def create(self, study: Study, items: Sequence[Item]) -> None:
        for number, item in enumerate(items, 1):
            if not any(study.rubric.asked(item.first)):
                raise ValueError(f"Dialogue {number} has no line by the bot for raters to score.")
        with self._file.transaction(write=True) as db:
            self._check_free(db, study.name)
            _add_study(db, study)
            _add_items(db, study, items)

    def check_free(self, name: str) -> None:
        with self._file.transaction() as db:
            self._check_free(db, name)

    def close(self, name: str) -> None:
        self.progress(name)
        with self._file.transaction(write=True) as db:
            db.execute("update studies set closed = 1 where name = ?", [name])

    def names(self) -> list[str]:
        """The newest first."""
        with self._file.transaction() as db:
            return [name for (name,) in db.execute("select name from studies order by rowid desc")]

    def progress(self, name: str) -> Progress:
        query = """
            select paired, wanted, closed, rubric, count(id) * wanted,
                total(iif(flagged >= wanted, wanted, min(rated, wanted)))
            from studies left join items on study = name and expected is null
            where name = ? group by name
        """
        terms = "select link, quota, checks, code from crowds where study = ?"
        with self._file.transaction() as db:
            row, crowd = (db.execute(sql, [name]).fetchone() for sql in (query, terms))
        if not row:
            names = ", ".join(self.names()) or "none yet"
            raise ValueError(f"There is no study {name!r}. The studies are: {names}.")
        paired, wanted, closed, asked, total, done = row
        rubric = rubric_of(json.loads(asked)) if asked else TOPKG
        study = Study(name, bool(paired), wanted, bool(closed), rubric)
        return Progress(study, int(done), total, crowd and Crowd(*crowd))

    def ratings(self, name: str) -> list[Rating]:
        """One for each turn that was scored, and one for a whole dialogue. None is of a check."""
        self.progress(name)
        query = """
            select item, rater, first, second, difficulty, scores, better, state, seconds, comment,
                (sheets.study, rater) in (select study, rater from exclusions)
            from sheets join items on item = id
            where sheets.study = ? and state in ('rated', 'flagged') and expected is null
            order by item, rater
        """
        with self._file.transaction() as db:
            rows, names = db.execute(query, [name]).fetchall(), rater_names(db, name)
        found = []
        for item, rater, first, second, level, scores, better, state, time, comment, out in rows:
            ours, theirs = parsed(first), parsed(second) if second else None
            rating = Rating(
                system=str(ours.system),
                dialogue=str(item),
                rater=names[rater],
                difficulty=level,
                rival=str(theirs.system) if theirs else "",
                outcome={"first": "win", "second": "loss", "neither": "tie"}.get(better, ""),
                flagged=state == "flagged",
                seconds=round(time, 1),
                comment=comment,
                target=ours.target,
                rival_text=_text(theirs),
                excluded=bool(out),
            )
            for turn, given in _by_turn(json.loads(scores)).items():
                found.append(replace(rating, scores=given, turn=turn, text=_text(ours, turn)))
        return found

    def score_own(self, conversation: str, since: int, score: OwnScore, item: Item) -> None:
        """Taking a conversation back from the pool deletes its copy there, and its ratings.

        A closed pool refuses the conversation, but the scores are stored all the same.
        """
        with self._file.transaction(write=True) as db:
            (id,) = db.execute(
                "insert into own_scores values (null, ?, ?, ?, ?) on conflict do update "
                "set g_coh = excluded.g_coh, effectiveness = excluded.effectiveness returning id",
                [conversation, since, score.g_coh, score.effectiveness],
            ).fetchone()
            if not score.given:
                db.execute("delete from items where given = ?", [id])
            if not score.given or db.table("items").count_where("given = ?", [id]):
                return
            if not db.table("studies").count_where("name = ? and closed", [POOL.name]):
                _add_study(db, POOL)
                _add_items(db, POOL, [item], id)
                return
        raise ValueError(
            "The rating pool is closed, so this chat was not given to it. Your scores are saved."
        )

    def is_given(self, conversation: str) -> bool:
        with self._file.transaction() as db:
            return bool(db.table("items").count_where(GIVEN, [conversation]))

    def withdraw(self, conversation: str) -> None:
        with self._file.transaction(write=True) as db:
            db.execute(f"delete from items where {GIVEN}", [conversation])

    def own_score(self, conversation: str, since: int) -> OwnScore | None:
        query = """
            select g_coh, effectiveness, items.id is not null
            from own_scores left join items on given = own_scores.id
            where conversation = ? and since = ?
        """
        with self._file.transaction() as db:
            row = db.execute(query, [conversation, since]).fetchone()
        return OwnScore(row[0], row[1], bool(row[2])) if row else None

    def own_scores(self, name: str) -> list[Rating]:
        """Of the conversations that visitors gave to this study, and of no others."""
        query = """
            select items.id, first, json_object('g_coh', g_coh, 'effectiveness', effectiveness)
            from items join own_scores on given = own_scores.id where study = ?
        """
        with self._file.transaction() as db:
            rows = db.execute(query, [name]).fetchall()
        return [Rating(str(parsed(x).system), str(id), "", json.loads(s)) for id, x, s in rows]

    def _check_free(self, db: Database, name: str) -> None:
        if name == POOL.name or db.table("studies").count_where("name = ?", [name]):
            raise ValueError(f"The name {name!r} is taken by another study.")


def parsed(text: str) -> Transcript:
    return transcript_of(json.loads(text))


def rater_names(db: Database, study: str) -> dict[int, str]:
    """Raters who gave the same name are told apart by a number. A participant keeps their id."""
    query = (
        "select id, name from raters where study = ? or study is null order by study is null, id"
    )
    names, taken = {}, Counter[str]()
    for id, typed in db.execute(query, [study]):
        names[id] = typed
        while taken[names[id].casefold()]:
            taken[typed.casefold()] += 1
            names[id] = f"{typed} ({taken[typed.casefold()]})"
        taken[names[id].casefold()] += 1
    return names


def recount(db: Database, where: str, values: Sequence[object]) -> None:
    """Brings items' counts up to date. An excluded rater's answers leave room for another's.

    So do the flags of one who flags everything, or a few such could end a study with no ratings.
    """
    count = """
        select count(*) from sheets where item = items.id
            and rater not in (select rater from exclusions where study = items.study)
    """
    rated = f"({count} and state = 'rated')"
    flagged = f"({count} and state = 'flagged' and not {FLAGS_ALL})"
    db.execute(f"update items set rated = {rated}, flagged = {flagged} where {where}", values)


def _by_turn(scores: dict[str, int]) -> dict[int | None, dict[str, int]]:
    turns: dict[int | None, dict[str, int]] = {}
    for key, score in scores.items():
        name, _, turn = key.partition(".")
        turns.setdefault(int(turn) if turn else None, {})[name] = score
    return turns or {None: {}}


def _add_study(db: Database, study: Study) -> None:
    rubric = None if study.rubric == TOPKG else study.rubric.to_json()
    values = [study.name, datetime.now(UTC).isoformat(), study.paired, study.wanted, rubric]
    db.execute("insert or ignore into studies values (?, ?, ?, ?, 0, ?)", values)


def _add_items(db: Database, study: Study, items: Sequence[Item], given: int | None = None) -> None:
    db.conn.executemany(
        "insert into items (study, difficulty, first, second, given) values (?, ?, ?, ?, ?)",
        (
            (study.name, i.difficulty, i.first.to_json(), i.second and i.second.to_json(), given)
            for i in items
        ),
    )


def _text(transcript: Transcript | None, last: int | None = None) -> str:
    lines = transcript.turns[:last] if transcript else ()
    return "\n".join(f"{line.speaker}: {line.text}" for line in lines)
