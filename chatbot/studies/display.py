"""A study's report as tables and as a chart, for the terminal and the page alike."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatbot.studies.ratings import MEASURES
from chatbot.studies.statistics import Mean, Report, Scores

TOO_FEW = "too little data"
AGREEMENT = ("Fleiss' kappa", "Krippendorff's alpha")
COLOURS = {"easy": "#8f8af7", "hard": "#e9a23b"}
CHARTED = 60  # Bars.


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


def summary(report: Report) -> str:
    time = "" if report.seconds is None else f" Median time for a rating: {report.seconds:.1f} s."
    return f"Ratings: {report.ratings:,}. Raters: {report.raters:,}. Flags: {report.flagged}.{time}"


def tables(report: Report) -> Iterator[Table]:
    if report.systems:
        yield _scores("Mean scores from 0 to 2, with 95% intervals", report.systems)
    if report.win_rates:
        headers = ["System", "Against", "Targets", "Wins", "Ties", "Losses", "Win rate, %"]
        rows = [
            [
                *(w.system, w.rival, w.difficulty, w.wins, w.ties, w.losses),
                *(_mean(w.rate, 100, 0), _number(w.kappa), _number(w.alpha)),
            ]
            for w in report.win_rates
        ]
        yield Table("Side by side, a tie being half a win", [*headers, *AGREEMENT], rows)
    if report.systems:
        rows = [
            [t, _number(report.kappa[n]), _number(report.alpha[n])] for n, t in MEASURES.items()
        ]
        yield Table("Agreement", ["Measure", *AGREEMENT], rows)
    if report.own_scores:
        yield _scores("Visitors' scores of their own chats, not counted above", report.own_scores)


def chart(report: Report) -> bytes | None:
    """A PNG, if there is anything to draw."""
    panels = [
        (title, 2, [(s.system, s.difficulty, getattr(s, name)) for s in report.systems])
        for name, title in MEASURES.items()
    ]
    wins = [(f"{w.system} over {w.rival}", w.difficulty, w.rate) for w in report.win_rates]
    if not (panels := [panel for panel in [*panels, ("Win rate", 1, wins)] if panel[2]]):
        return None
    height = 0.9 + 0.27 * min(CHARTED, max(len(bars) for *_, bars in panels))
    figure, file = Figure(figsize=(9, height), layout="constrained"), io.BytesIO()
    for number, (title, top, bars) in enumerate(panels, 1):
        _draw(
            figure.add_subplot(1, len(panels), number, title=title, xlim=(0, top)), bars[:CHARTED]
        )
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def _draw(axes: Axes, bars: Sequence[tuple[str, str, Mean | None]]) -> None:
    for row, (_, level, mean) in enumerate(bars):
        if mean:
            axes.barh(row, mean.mean, color=COLOURS.get(level, "#9aa4b6"))
        if mean and mean.low is not None and mean.high is not None:
            axes.plot([mean.low, mean.high], [row, row], "|-", color="#1c2434", linewidth=1)
    labels = [f"{name[:30]}, {level[:10]}" for name, level, _ in bars]
    axes.set_yticks(range(len(bars)), labels, parse_math=False, fontsize=9)
    axes.set_ylim(len(bars) - 0.4, -0.6)


def _scores(title: str, systems: Sequence[Scores]) -> Table:
    rows = [
        [s.system, s.difficulty, s.dialogues, s.ratings, _mean(s.g_coh), _mean(s.effectiveness)]
        for s in systems
    ]
    return Table(title, ["System", "Targets", "Dialogues", "Ratings", *MEASURES.values()], rows)


def _number(value: float | None) -> str:
    return TOO_FEW if value is None else f"{value:.3f}"


def _mean(mean: Mean | None, scale: int = 1, digits: int = 2) -> str:
    if mean is None:
        return TOO_FEW
    value, *ends = (f"{scale * x:.{digits}f}" for x in vars(mean).values() if x is not None)
    return f"{value} ({' to '.join(ends)})" if ends else value
