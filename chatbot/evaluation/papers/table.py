"""A table that holds our rows and a paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from chatbot.evaluation.figures import Figure


@dataclass(frozen=True)
class Table:
    key: str
    """Its name in JSON."""
    title: str
    measures: Sequence[str]
    rows: list[list[str]] = field(default_factory=list)

    @property
    def headers(self) -> list[str]:
        return ["System", "From", *self.measures]

    def add_ours(self, system: str, cells: Mapping[str, str]) -> None:
        self._add(system, "Segue", cells)

    def add_published(self, system: str, measures: Sequence[str], figures: str) -> None:
        """`figures` are as the paper prints them, apart by spaces."""
        cells = [Figure(text, float(text)) for text in figures.split()]
        self._add(system, "published", dict(zip(measures, cells, strict=True)))

    def _add(self, system: str, source: str, cells: Mapping[str, str]) -> None:
        self.rows.append([system, source, *(cells.get(name, "") for name in self.measures)])
