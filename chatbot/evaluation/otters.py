"""The OTTers benchmark: a keyword model for each planner setting, and one writer for them all."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from accelerate.utils import set_seed
from tqdm import tqdm

from chatbot.evaluation import figures
from chatbot.evaluation.overlap import consensus, hits, overlap
from chatbot.evaluation.work import Work
from chatbot.folders import cache_folder
from kg.encoder import Encoder
from kg.graph import Graph
from kg.offensive import is_offensive
from kg.plan.planner import Planner
from models.corpora.otters import Pair, candidates, otters_pairs, prompt_lines
from models.training import keyword, writer
from models.training.checkpoints import one_process
from models.transcript import Transcript
from models.writer.decoding import Sampler
from models.writer.prompt import Prompter
from models.writer.runtime.onnx_decoder import OnnxDecoder

PLANNERS = {  # K and H of Algorithm 1, or None for no plan.
    "K=10, H=3": (10, 3),
    "no plan": None,
    "K=5, H=3": (5, 3),
    "K=20, H=6": (20, 6),
}
COPYING = "copying both sentences"
SAMPLES = 12
KEPT = 3  # Keywords that are scored.


@dataclass(frozen=True)
class Settings:
    limit: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Result:
    name: str
    keywords: list[list[str]]
    bridges: list[str]
    scores: dict[str, str]
    each: list[dict[str, object]]
    """Each pair's own scores."""


def run_otters(settings: Settings, split: str, work: Work) -> list[Result]:
    """`work` must be for these settings."""
    accelerator, graph, encoder = one_process(), Graph.load(), Encoder()
    training, tested = (otters_pairs(name)[: settings.limit] for name in ("train", split))
    seed, runs, prompter = settings.seed, work.folder, Prompter(graph.kind)
    rank = partial(_rank, accelerator, graph, encoder, training, tested, seed, runs / split)
    ranked = {
        name: work.once(f"keywords-{figures.key_of(name)}-{split}", partial(rank, name))
        for name in PLANNERS
    }
    seen = next(iter(ranked.values()))[: len(training)]
    work.once("writer", partial(_train_writer, accelerator, prompter, training, seen, seed, runs))
    sampler = Sampler(OnnxDecoder(runs, cache_folder()), prompter)

    @cache  # The settings often agree on the keywords.
    def written(number: int, keywords: tuple[str, ...]) -> str:
        *history, coming = prompt_lines(tested[number], keywords)
        rng = np.random.default_rng([settings.seed, number])
        prompt = prompter.prompt(history, coming)
        texts = sampler.sample(prompt, coming.keyword, SAMPLES, rng, behind=np.inf)
        return consensus([text for text in texts if not is_offensive(text)] or [""])

    def bridge(tops: list[list[str]], number: int) -> str:
        return written(number, tuple(tops[number][:2]))

    results = []
    for name, rankings in ranked.items():
        tops = [ranking[:KEPT] for ranking in rankings[len(training) :]]
        file = f"bridges-{figures.key_of(name)}-{split}"
        bridges = work.each(file, len(tops), partial(bridge, tops), f"Bridges, {name}")
        results.append(_result(name, tested, tops, bridges))
    copied = [[*pair.target.concepts, *pair.source.concepts][:KEPT] for pair in tested]
    both = [f"{pair.source.text} {pair.target.text}" for pair in tested]
    return [*results, _result(COPYING, tested, copied, both)]


def _rank(
    accelerator: Accelerator,
    graph: Graph,
    encoder: Encoder,
    training: Sequence[Pair],
    tested: Sequence[Pair],
    seed: int,
    runs: Path,
    name: str,
) -> list[list[str]]:
    """Train a keyword model, and give its ranking for each training pair, then each tested one."""
    size = PLANNERS[name]
    planner = Planner(graph, encoder, k=size[0], hops=size[1]) if size else Planner(graph, encoder)
    offers = [
        candidates(pair, planner, encoder, plan=bool(size))
        for pair in tqdm([*training, *tested], f"Planning, {name}")
    ]
    examples = []
    for pair, (keywords, situation) in zip(training, offers, strict=False):
        said = [concept for reference in pair.references for concept in reference.concepts]
        answer = np.array([said.count(concept) for concept in keywords], np.float32)
        if answer.any():
            examples.append(keyword.Example(situation, answer / answer.sum()))
    recipe = keyword.Settings(epochs=4, seed=seed)
    model = keyword.fit_keyword(accelerator, graph, [examples], recipe, runs / "checkpoints")
    return [
        [keywords[number] for number in np.argsort(-model.probabilities(situation))]
        for keywords, situation in offers
    ]


def _train_writer(
    accelerator: Accelerator,
    prompter: Prompter,
    pairs: Sequence[Pair],
    rankings: Sequence[Sequence[str]],
    seed: int,
    out: Path,
) -> None:
    """A reference's keywords are those of its concepts that the keyword model ranks highest."""
    set_seed(seed)
    transcripts = [
        Transcript(pair.target.text, tuple(prompt_lines(pair, keywords, reference.text)))
        for pair, ranking in zip(pairs, rankings, strict=True)
        for reference in pair.references
        for keywords in [[concept for concept in ranking if concept in reference.concepts]]
    ]
    recipe = writer.Settings(rank=16, batch_size=16, seed=seed)
    batches = writer.batches_of(transcripts, prompter, recipe.batch_size, random.Random(seed))
    writer.fit_writer(accelerator, batches, transcripts, prompter, recipe, out)


def _result(name: str, pairs: Sequence[Pair], tops: list[list[str]], bridges: list[str]) -> Result:
    wanted = [
        {concept for bridge in pair.references for concept in bridge.concepts} for pair in pairs
    ]
    scores, own = overlap(bridges, [[bridge.text for bridge in pair.references] for pair in pairs])
    each: list[dict[str, object]] = [
        {"system": name, "source": pair.source.text, "target": pair.target.text}
        | {"bridge": bridges[at]}
        | {figures.key_of(measure): values[at] for measure, values in own.items()}
        for at, pair in enumerate(pairs)
    ]
    for k in (1, 3):
        scores[f"hits@{k}"] = figures.number(hits(tops, wanted, k), ".2f")
        for record, top, gold in zip(each, tops, wanted, strict=True):
            record[f"hits_{k}"] = hits([top], [gold], k) if gold else None
    return Result(name, tops, bridges, scores, each)
