"""The cells of an evaluation's tables, which are read by people as text and by programs as JSON."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from scipy.stats import binomtest


class Figure(str):
    """A cell's text, with the unrounded numbers behind it."""

    data: Any

    def __new__(cls, text: str, data: Any) -> "Figure":
        figure = super().__new__(cls, text)
        figure.data = data
        return figure


def number(value: float, form: str = "") -> Figure:
    return Figure(format(value, form), value if isinstance(value, int) else float(value))


def interval(value: float, low: float, high: float, form: str) -> Figure:
    text = f"{value:{form}} ({low:{form}} to {high:{form}})"
    return Figure(text, {"value": float(value), "interval": [float(low), float(high)]})


def share(outcomes: Sequence[bool]) -> Figure:
    """A percentage, with its count and its 95% interval."""
    hits, count = int(sum(outcomes)), len(outcomes)
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    text = f"{hits / count:.1%} of {count:,} ({low:.1%} to {high:.1%})"
    data = interval(100 * hits / count, 100 * low, 100 * high, "").data
    return Figure(text, data | {"count": count})


def key_of(header: str) -> str:
    """A column's name in JSON: "One hop" is one_hop."""
    return re.sub(r"\W+", "_", header.lower()).strip("_")


def records(rows: Iterable[Sequence[object]], headers: Sequence[str]) -> list[dict[str, Any]]:
    return [dict(zip(map(key_of, headers), map(_data, row), strict=True)) for row in rows]


def _data(cell: object) -> Any:
    return cell.data if isinstance(cell, Figure) else str(cell).strip() or None
