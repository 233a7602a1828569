"""Studies in SQLite: their items, what has been rated, and the chats that visitors gave."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlite_utils import Database

from chatbot.storage.database import DatabaseFile
from chatbot.studies.design import POOL, Item, Study
from chatbot.studies.ratings import Rating
from models.transcript import Transcript, transcript_of

GIVEN = "given in (select id from own_scores where conversation = ?)"


@dataclass(frozen=True)
class Progress:
    study: Study
    done: int
    """The ratings that count toward those wanted. An item that is given up counts as full."""
    total: int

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
            select paired, wanted, closed, count(id) * wanted,
                total(iif(flagged >= wanted, wanted, min(rated, wanted)))
            from studies left join items on study = name where name = ? group by name
        """
        with self._file.transaction() as db:
            row = db.execute(query, [name]).fetchone()
        if not row:
            names = ", ".join(self.names()) or "none yet"
            raise ValueError(f"There is no study {name!r}. The studies are: {names}.")
        paired, wanted, closed, total, done = row
        return Progress(Study(name, bool(paired), wanted, bool(closed)), int(done), total)

    def ratings(self, name: str) -> list[Rating]:
        """Raters who gave the same name are told apart by a number."""
        self.progress(name)
        query = """
            select item, rater, first, second, difficulty, g_coh, effectiveness, better, state,
                seconds, comment
            from sheets join items on item = id
            where sheets.study = ? and state in ('rated', 'flagged') order by item, rater
        """
        with self._file.transaction() as db:
            rows = db.execute(query, [name]).fetchall()
            raters = db.execute("select id, name from raters order by id").fetchall()
        names, taken = {}, Counter[str]()
        for id, typed in raters:
            names[id] = typed
            while taken[names[id].casefold()]:
                taken[typed.casefold()] += 1
                names[id] = f"{typed} ({taken[typed.casefold()]})"
            taken[names[id].casefold()] += 1
        found = []
        for item, rater, first, second, level, g_coh, effect, better, state, time, comment in rows:
            ours, theirs = parsed(first), parsed(second) if second else None
            outcome = {"first": "win", "second": "loss", "neither": "tie"}.get(better, "")
            rating = Rating(
                system=str(ours.system),
                dialogue=str(item),
                rater=names[rater],
                g_coh=g_coh,
                effectiveness=effect,
                difficulty=level,
                rival=str(theirs.system) if theirs else "",
                outcome=outcome,
                flagged=state == "flagged",
                seconds=round(time, 1),
                comment=comment,
                target=ours.target,
                text=_text(ours),
                rival_text=_text(theirs),
            )
            found.append(rating)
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
            select items.id, first, g_coh, effectiveness
            from items join own_scores on given = own_scores.id where study = ?
        """
        with self._file.transaction() as db:
            rows = db.execute(query, [name]).fetchall()
        return [Rating(str(parsed(first).system), str(id), "", *rest) for id, first, *rest in rows]

    def _check_free(self, db: Database, name: str) -> None:
        if name == POOL.name or db.table("studies").count_where("name = ?", [name]):
            raise ValueError(f"The name {name!r} is taken by another study.")


def parsed(text: str) -> Transcript:
    return transcript_of(json.loads(text))


def _add_study(db: Database, study: Study) -> None:
    values = [study.name, datetime.now(UTC).isoformat(), study.paired, study.wanted]
    db.execute("insert or ignore into studies values (?, ?, ?, ?, 0)", values)


def _add_items(db: Database, study: Study, items: Sequence[Item], given: int | None = None) -> None:
    db.conn.executemany(
        "insert into items (study, difficulty, first, second, given) values (?, ?, ?, ?, ?)",
        (
            (study.name, i.difficulty, i.first.to_json(), i.second and i.second.to_json(), given)
            for i in items
        ),
    )


def _text(transcript: Transcript | None) -> str:
    return "\n".join(f"{x.speaker}: {x.text}" for x in transcript.turns) if transcript else ""
