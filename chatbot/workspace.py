"""A workspace: edits to the graph, and the keyword model adapted to them."""

import threading
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache

import safetensors.torch

from chatbot.adaptation import NothingToLearnError, adapt, adapt_again
from chatbot.editor import Editor
from chatbot.report import Report
from chatbot.storage.workspaces import StoredAdaptation
from chatbot.systems.catalog import Systems
from models.context import Steering
from models.keyword.adaptable import AdaptableModel
from models.training.adml import Weights

_renewing = threading.Lock()


class Workspace(Editor):
    def __init__(self, systems: Systems, key: str) -> None:
        super().__init__(systems.graphs, key)
        self._systems = systems

    @property
    def steering(self) -> Steering:
        return self._graphs.steering(self.key)

    @property
    def questions(self) -> dict[str, str]:
        """The example questions that are in effect, each with its relation: those adapted to."""
        report = self.report if self.changes.questions else None
        return report.questions if report else {}

    @property
    def report(self) -> Report | None:
        """Of the adaptation that is in effect."""
        stored = self._adaptation()
        return Report.from_json(stored.report) if stored else None

    @property
    def model(self) -> AdaptableModel:
        """An adaptation of other weights, such as an older release's, is first learned again."""
        systems, stored = self._systems, self._adaptation()
        if stored and stored.model != systems.policy_id:
            stored = self._renewed()
        return _adapted(systems, stored.shifts) if stored else systems.policy

    def _renewed(self) -> StoredAdaptation | None:
        systems = self._systems
        with _renewing:  # A published bot's visitors must not each do it.
            if (stored := self._adaptation()) and stored.model != systems.policy_id:
                shifts = adapt_again(systems.policy, self.steering, Report.from_json(stored.report))
                stored = replace(stored, model=systems.policy_id, shifts=_packed(shifts))
                self._store.renew_adaptation(stored)
        return stored

    def adapt(self) -> Report:
        """Take a few gradient steps on the edits. Chats go on, and then use the result."""
        version, steering, changes = self._store.version(self.key), self.steering, self.changes
        if not (changes.added or changes.removed):
            raise NothingToLearnError("There is nothing to adapt to yet. Edit the graph first.")
        shifts, report = adapt(self._systems, steering, changes)
        model = self._systems.policy_id
        self._store.add_adaptation(self.key, version, model, _packed(shifts), report.to_json())
        return report

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Adapts again if the change cost what was learned of an edit that stands or is new."""
        if not (practised := self._practised()):
            yield
            return
        before = self._taught()
        yield
        taught, left = self._taught(), self._practised()
        if (practised - left) & taught or (not left and taught - before):
            with suppress(NothingToLearnError):
                self.adapt()

    def _taught(self) -> set[Collection[str]]:
        changes = self.changes
        pairs = (frozenset((t.head, t.tail)) for t in changes.added.values())
        return {*pairs, *changes.questions.items()}

    def _practised(self) -> set[Collection[str]]:
        report = self.report
        return _learned(report) if report else set()

    def _adaptation(self) -> StoredAdaptation | None:
        """The last one, unless a triple or question that it learned has been removed since."""
        if not (stored := self._store.adaptation(self.key)):
            return None
        learned = _learned(Report.from_json(stored.report))
        if not learned and stored.change != self._store.version(self.key):
            return None  # Its report was of other edits.
        return stored if learned <= self._taught() else None


def _learned(report: Report) -> set[Collection[str]]:
    return {*map(frozenset, report.steps), *report.questions.items()}


def _packed(shifts: Weights) -> bytes:
    return zlib.compress(safetensors.torch.save(shifts))


@lru_cache(16)
def _adapted(systems: Systems, shifts: bytes) -> AdaptableModel:
    return systems.policy.shifted(safetensors.torch.load(zlib.decompress(shifts)))
