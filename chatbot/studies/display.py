"""A study's report as tables and as a chart, for the terminal and the page alike."""

import io
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatbot.studies.raters import Standing
from chatbot.studies.rubric import TOPKG
from chatbot.studies.statistics import Mean, Measure, Report, Scores

TOO_FEW = "too little data"
AGREEMENT = ("Fleiss' kappa", "Krippendorff's alpha")
COLOURS = {"easy": "#8f8af7", "hard": "#e9a23b"}
CHARTED = 60  # Bars.
ABREAST = 3  # Measures side by side, in a table or a chart.

Bar = tuple[str, str, Mean | None]
"""Whose it is, the targets' difficulty, and its length."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


def summary(report: Report) -> str:
    time = "" if report.seconds is None else f" Median time for a rating: {report.seconds:.1f} s."
    counts = f"Ratings: {report.ratings:,}. Raters: {report.raters:,}. Flags: {report.flagged}."
    excluded = f" Excluded, and not counted: {report.excluded:,}." if report.excluded else ""
    return counts + excluded + time


def as_json(report: Report) -> str:
    """TopKG's two measures always have their keys, for the programs that read them."""
    record, usual = asdict(report), dict.fromkeys(question.name for question in TOPKG.questions)
    for scores in (*record["systems"], *record["own_scores"]):
        scores |= {name: scores["means"].get(name) for name in usual}
    record |= {name: usual | record[name] for name in ("kappa", "alpha")}
    return json.dumps(record, indent=1, allow_nan=False)


def raters_table(standings: Sequence[Standing]) -> Table:
    headers = ["Rater", "Ratings", "Flags", "Median s", "Minutes", "Agreement"]
    rows = [
        [
            *(
                s.rater,
                s.ratings,
                s.flags,
                *("" if x is None else x for x in (s.seconds, s.minutes)),
            ),
            "" if s.agreement is None else f"{s.agreement:.0%}",
            *(f"{s.failed} of {s.checks}" if s.checks else "", s.code, "yes" * s.excluded),
        ]
        for s in standings
    ]
    return Table("Raters", [*headers, "Checks failed", "Completion code", "Excluded"], rows)


def tables(report: Report) -> Iterator[Table]:
    if report.systems:
        scale, *others = {measure.scale for measure in report.measures}
        span = f" from {scale[0]} to {scale[1]}" if scale and not others else ""
        yield _scores(f"Mean scores{span}, with 95% intervals", report.systems, report.measures)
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
            [m.title, _number(report.kappa[m.name]), _number(report.alpha[m.name])]
            for m in report.measures
            if m.name in report.kappa
        ]
        yield Table("Agreement", ["Measure", *AGREEMENT], rows)
    if report.own_scores:
        title = "Visitors' scores of their own chats, not counted above"
        yield _scores(title, report.own_scores, report.measures)


def chart(report: Report) -> bytes | None:
    """A PNG, if there is anything to draw."""
    panels = [
        (m.title, m.scale, [(s.system, s.difficulty, s.means[m.name]) for s in report.systems])
        for m in report.measures[:CHARTED]
    ]
    wins: list[Bar] = [
        (f"{w.system} over {w.rival}", w.difficulty, w.rate) for w in report.win_rates
    ]
    panels.append(("Win rate", (0, 1), wins))
    if not (panels := [panel for panel in panels if panel[2]]):
        return None
    height = 0.9 + 0.27 * min(CHARTED, max(len(bars) for *_, bars in panels))
    rows, columns = math.ceil(len(panels) / ABREAST), min(len(panels), ABREAST)
    figure, file = Figure(figsize=(9, height * rows), layout="constrained"), io.BytesIO()
    for number, (title, scale, bars) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(title[:30], parse_math=False)
        _draw(axes, bars[:CHARTED])
        axes.set_xlim(scale)
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def _draw(axes: Axes, bars: Sequence[Bar]) -> None:
    for row, (_, level, mean) in enumerate(bars):
        if mean:
            axes.barh(row, mean.mean, color=COLOURS.get(level, "#9aa4b6"))
        if mean and mean.low is not None and mean.high is not None:
            axes.plot([mean.low, mean.high], [row, row], "|-", color="#1c2434", linewidth=1)
    labels = [f"{name[:30]}, {level[:10]}" for name, level, _ in bars]
    axes.set_yticks(range(len(bars)), labels, parse_math=False, fontsize=9)
    axes.set_ylim(len(bars) - 0.4, -0.6)


def _scores(title: str, systems: Sequence[Scores], measures: Sequence[Measure]) -> Table:
    if len(measures) > ABREAST:
        means = [
            [m.title, s.system, s.difficulty, _mean(s.means[m.name])]
            for m in measures
            for s in systems
        ]
        return Table(title, ["Measure", "System", "Targets", "Mean"], means)
    rows = [
        [s.system, s.difficulty, s.dialogues, s.ratings, *map(_mean, s.means.values())]
        for s in systems
    ]
    headers = ["System", "Targets", "Dialogues", "Ratings", *(m.title for m in measures)]
    return Table(title, headers, rows)


def _number(value: float | None) -> str:
    return TOO_FEW if value is None else f"{value:.3f}"


def _mean(mean: Mean | None, scale: int = 1, digits: int = 2) -> str:
    if mean is None:
        return TOO_FEW
    value, *ends = (f"{scale * x:.{digits}f}" for x in vars(mean).values() if x is not None)
    return f"{value} ({' to '.join(ends)})" if ends else value
