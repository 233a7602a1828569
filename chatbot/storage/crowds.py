"""The operator's side of a study's raters: the link for a crowd, how each did, and exclusion."""

import json
import random
import secrets
from collections.abc import Sequence
from dataclasses import astuple, replace

from sqlite_utils import Database

from chatbot.storage.database import DatabaseFile
from chatbot.storage.studies import Progress, StudyStore, parsed, rater_names, recount
from chatbot.studies import crowd as crowds
from chatbot.studies.crowd import Check, Crowd, Given
from chatbot.studies.design import POOL, Item, Study
from chatbot.studies.raters import Standing, standings

LINK_BYTES = 16
SAMPLED = 200  # Items, from which checks are made.


class CrowdStore:
    def __init__(self, file: DatabaseFile) -> None:
        self._file, self._studies = file, StudyStore(file)

    def link(
        self,
        name: str,
        *,
        quota: int | None = None,
        checks: int | None = None,
        code: str | None = None,
        own: Sequence[Check] = (),
    ) -> Crowd:
        """Gives the study to a crowd. A later call keeps the link, and what it does not name."""
        progress = self._studies.progress(name)
        study, before, items = (
            progress.study,
            progress.crowd,
            progress.total // progress.study.wanted,
        )
        if name == POOL.name:
            raise ValueError("The pool holds visitors' chats, and cannot be given to a crowd.")
        usual = min(len(own), crowds.CHECKS) or crowds.CHECKS * crowds.can_make_checks(study)
        terms = before or Crowd(secrets.token_hex(LINK_BYTES), min(crowds.QUOTA, items), usual)
        terms = replace(
            terms,
            quota=quota or terms.quota,
            checks=checks if checks is not None else usual if own else terms.checks,
            code=terms.code if code is None else code,
        )
        if terms.quota > items:
            raise ValueError(f"The quota is {terms.quota:,}, but the study has {items:,} to rate.")
        is_new = bool(own) or not before or (before.quota, before.checks) != astuple(terms)[1:3]
        with self._file.transaction(write=True) as db:
            if is_new and db.table("raters").count_where("study = ?", [name]):
                raise ValueError("Participants have begun, so the quota and checks cannot change.")
            if own:
                db.execute("delete from items where study = ? and expected is not null", [name])
            held = db.table("items").count_where("study = ? and expected is not null", [name])
            if not (held or own) and terms.checks:
                own = _made_checks(db, study, terms.checks)
            if terms.checks > held + len(own):
                raise ValueError(
                    f"Each participant is to get {terms.checks} checks, "
                    f"but there are only {held + len(own)}."
                )
            db.table("items").insert_all(_row(name, check) for check in own)
            db.execute(
                "insert or replace into crowds values (?, ?, ?, ?, ?)", [name, *astuple(terms)]
            )
        return terms

    def by_link(self, link: str) -> Progress | None:
        query = "select study from crowds where link = ?"
        with self._file.transaction() as db:
            row = db.execute(query, [link]).fetchone() if link.isascii() else None
        return self._studies.progress(row[0]) if row else None

    def standings(self, name: str) -> list[Standing]:
        """Of every participant, and of each other rater who has answered."""
        progress = self._studies.progress(name)
        crowd = progress.crowd
        answered = "sheets.study = :name and state in ('rated', 'flagged')"
        raters = f"""
            select id, completion, id in (select rater from exclusions where study = :name)
            from raters where study = :name or id in (select rater from sheets where {answered})
            order by id
        """
        answers = f"""
            select rater, expected, scores, better, state from sheets join items on item = id
            where {answered}
        """
        with self._file.transaction() as db:
            roster, sheets = (db.execute(q, {"name": name}).fetchall() for q in (raters, answers))
            names = rater_names(db, name)
        work: dict[int, list[Given]] = {id: [] for id, *_ in roster}
        for id, expected, scores, better, state in sheets:
            given = json.loads(scores) or {"better": better}
            work[id].append(Given(given, state == "flagged", expected and json.loads(expected)))
        left_out = {id for id, _, excluded in roster if excluded}
        failed = crowds.failed_checks(progress.study.rubric, work, left_out)
        known = [
            Standing(
                names[id],
                checks=sum(bool(given.expected) for given in work[id]),
                failed=failed[id],
                code=(crowd.code or completion) if crowd and completion else "",
                excluded=bool(excluded),
            )
            for id, completion, excluded in roster
        ]
        return standings(self._studies.ratings(name), known)

    def exclude(self, name: str, raters: Sequence[str], *, undo: bool = False) -> None:
        """Their ratings are kept, but not counted, and their dialogues go to other raters."""
        taking_part = {standing.rater.casefold() for standing in self.standings(name)}
        if unknown := [rater for rater in raters if rater.casefold() not in taking_part]:
            raise ValueError(f"The study {name} has no rater {unknown[0]!r}, so nothing changed.")
        change = (
            "delete from exclusions where study = ? and rater = ?"
            if undo
            else "insert or ignore into exclusions values (?, ?)"
        )
        with self._file.transaction(write=True) as db:
            ids = {known.casefold(): id for id, known in rater_names(db, name).items()}
            for id in (ids[rater.casefold()] for rater in raters):
                db.execute(change, [name, id])
                theirs = "id in (select item from sheets where study = ? and rater = ?)"
                recount(db, theirs, [name, id])


def _made_checks(db: Database, study: Study, count: int) -> list[Check]:
    query = "select first, second from items where study = ? order by random() limit ?"
    rows = db.execute(query, [study.name, SAMPLED])
    items = [Item("", parsed(first), second and parsed(second)) for first, second in rows]
    return crowds.made_checks(study, items, count, random.Random())


def _row(study: str, check: Check) -> dict[str, str | None]:
    return {
        "study": study,
        "difficulty": "",
        "first": check.item.first.to_json(),
        "second": check.item.second.to_json() if check.item.second else None,
        "expected": json.dumps(check.expected),
    }
