"""The tables of DyKgChat (Tuan et al. 2019) and of ADML (Xu and Bao 2024), on HGZHZ.

Each of our rows is a model trained from nothing. The whole graph comes first, as each pair's own
graph gives its reply away.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from chatbot.evaluation.dykgchat import KINDS, Figures, measure
from chatbot.evaluation.figures import number
from chatbot.evaluation.papers.table import Table
from chatbot.evaluation.work import Work
from models.device import working_device
from models.qadpt.model import WIDTH
from models.qadpt.run import Settings, load_run
from models.training.qadpt import train_qadpt

QUICK_STEPS = 60
QUICK_PAIRS = 150
FEW = 300
SHIPPED_WIDTH = 128
MEASURES = {
    "KW-Acc": "kw_acc",
    "KW R": "kw_generic_recall",
    "KW P": "kw_generic_precision",
    "Generated R": "generated_kw_recall",
    "Generated P": "generated_kw_precision",
    "BLEU-2": "bleu_2_lenient",
    "PPL": "ppl",
    **{f"Dist-{n}": f"dist_{n}" for n in range(1, 5)},
}
EDITS = {
    f"{kind.title()} {name}": f"{kind}_{key}_rate"
    for kind in KINDS
    for name, key in (("change", "change"), ("accurate", "accurate_change"))
}
QADPT_MULTI = "57.40 51.97 28.43 44.50 91.22 15.47 86.65 .021 .129 .259 .342"


@dataclass(frozen=True)
class System:
    settings: Settings
    rival: str
    published: str
    with_few: str = ""
    """PPL, BLEU-2 and Dist-2, as published for FEW training pairs."""
    whole_width: int = WIDTH
    """Of the model for the whole graph."""


DYKGCHAT = {
    "taware, 1 hop": System(
        Settings("plain", "taware", 1),
        "TAware",
        "50.21 44.40 35.50 49.18 76.72 14.14 90.11 .011 .061 .135 .198",
    ),
    "taware, 5 hops": System(
        Settings("plain", "taware", 5),
        "TAware +multi",
        "57.71 68.61 28.70 44.50 90.70 13.34 80.48 .022 .122 .122 .239",
    ),
    "qadpt, 1 hop": System(
        Settings("plain", "qadpt", 1),
        "Qadpt",
        "57.61 38.24 28.31 44.50 90.70 14.52 88.24 .013 .081 .169 .242",
    ),
    "qadpt, 5 hops": System(Settings("plain", "qadpt", 5), "Qadpt +multi", QADPT_MULTI),
}
ADML = {
    "weighed, ADML": System(
        Settings("adml"),
        "ADML",
        "59.37 40.37 34.15 47.82 90.07 14.95 82.49 .031 .157 .312 .415",
        "1206 12.93 .167",
        SHIPPED_WIDTH,
    ),
    "weighed, plain": System(
        Settings("plain"), "Qadpt +multi", QADPT_MULTI, "15241 19.35 .716", SHIPPED_WIDTH
    ),
}


def hgzhz_tables(
    work: Work, systems: Mapping[str, System], seed: int, *, quick: bool
) -> Iterator[Table]:
    def scored(system: System, **changes: Any) -> dict[str, str]:
        return _cells(_figures(work, replace(system.settings, seed=seed, **changes), quick=quick))

    whole = Table("whole_graph", "With the whole graph, which no paper reports", list(MEASURES))
    for name, system in systems.items():
        width = system.whole_width
        whole.add_ours(f"{name}, {width} wide", scored(system, graph="whole", width=width))
    yield whole

    title = "With each pair's own graph, as published, which leaks the reply's entities"
    leaked = Table("own_graphs", title, list(MEASURES))
    edited = Table("edits", "Replies that change after an edit to that graph", list(EDITS))
    for name, system in systems.items():
        leaked.add_ours(name, cells := scored(system, graph="sample"))
        leaked.add_published(system.rival, list(MEASURES), system.published)
        edited.add_ours(name, cells)
    yield from (leaked, edited)

    few = Table("few_pairs", f"Trained on {FEW} pairs, each with its own graph", list(MEASURES))
    for name, system in systems.items():
        if system.with_few:
            few.add_ours(name, scored(system, graph="sample", samples=FEW))
            rival = system.rival.removesuffix(" +multi")
            few.add_published(rival, ("PPL", "BLEU-2", "Dist-2"), system.with_few)
    if few.rows:
        yield few


def _figures(work: Work, settings: Settings, *, quick: bool) -> Figures:
    """On the test pairs, with the kind of graph that the model is trained with."""
    parts = (settings.model, settings.hops, settings.method, settings.graph, settings.samples)
    name = "-".join(str(part) for part in parts if part) + "-quick" * quick

    def train_and_score() -> Figures:
        train_qadpt(replace(settings, max_steps=QUICK_STEPS) if quick else settings, folder)
        _, data, model = load_run(folder)
        samples = data.samples("test", settings.graph)[: QUICK_PAIRS if quick else None]
        return measure(model.to(working_device()), samples, settings.seed)[0]

    folder = work.folder / name
    return work.once(name, train_and_score)


def _cells(figures: Figures) -> dict[str, str]:
    found = {name: figures[key] for name, key in (MEASURES | EDITS).items()}
    return {
        name: number(value, ".3f" if name.startswith("Dist") else ".2f")
        for name, value in found.items()
        if value is not None
    }
