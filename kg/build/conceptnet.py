"""ConceptNet's two file formats, streamed as triples, without negations or links of spelling."""

import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from kg.triple import Triple
from kg.words import fold

ORIGIN = "ConceptNet"
RENAMED = {
    "ConceptuallyRelatedTo": "RelatedTo",
    "HasFirstSubevent": "HasSubevent",
    "HasLastSubevent": "HasSubevent",
    "InheritsFrom": "IsA",
    "InstanceOf": "IsA",
    "MannerOf": "IsA",
}
LEFT_OUT = re.compile(
    "Not|Antonym|DistinctFrom|ObstructedBy|ExternalURL|Etymolog|FormOf|DerivedFrom|dbpedia"
    "|SimilarSize|HasPain"
)
VERSION_4 = re.compile(
    r"([^\t]*)\t([^\t]*)\t\{'freq': (-?\d+), 'score': (-?\d+), 'rel': u'(\w+)'\}"
)


def read_conceptnet(path: Path) -> Iterator[Triple]:
    """The English triples of a ConceptNet 4 graph or a 5.x assertions dump, plain or .gz."""
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        try:
            triple = _version_5(line) if line.startswith("/a/") else _version_4(line)
        except (ValueError, KeyError):
            raise ValueError(
                f"Line {number} of {path.name} is not a ConceptNet 4 or 5 assertion."
            ) from None
        if triple and triple.weight > 0 and not LEFT_OUT.match(triple.relation):
            yield triple


def _lines(path: Path) -> Iterator[str]:
    with (
        path.open("rb") as raw,
        tqdm(desc=path.name, total=path.stat().st_size, unit="B", unit_scale=True) as progress,
    ):
        stream = gzip.GzipFile(fileobj=raw) if path.suffix == ".gz" else raw
        text = io.TextIOWrapper(stream, "utf-8-sig")
        try:
            while lines := list(itertools.islice(text, 10_000)):
                progress.update(raw.tell() - progress.n)
                yield from lines
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeDecodeError) as error:
            raise ValueError(f"{path.name} is cut short, damaged or not UTF-8: {error}") from None


def _version_4(line: str) -> Triple | None:
    match = VERSION_4.match(line)
    if not match:
        raise ValueError(line)
    head, tail, frequency, score, relation = match.groups()
    if relation == "IsA" and int(score) == 1:  # Unconfirmed, it is often a game's loose hint.
        relation = "RelatedTo"
    return _triple(head, relation, tail, float(score)) if int(frequency) > 0 else None


def _version_5(line: str) -> Triple | None:
    _, relation, head, tail, details = line.split("\t", 4)
    if not (head.startswith("/c/en/") and tail.startswith("/c/en/")):
        return None
    weight = float(json.loads(details)["weight"])
    return _triple(head.split("/")[3], relation.removeprefix("/r/"), tail.split("/")[3], weight)


def _triple(head: str, relation: str, tail: str, weight: float) -> Triple:
    return Triple(fold(head), RENAMED.get(relation, relation), fold(tail), weight, ORIGIN)
