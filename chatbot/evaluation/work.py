"""The finished pieces of a long evaluation, kept so that a stopped run goes on where it was."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from tqdm import tqdm

import chatbot
import kg
import models

BY_PRODUCTS = {"__pycache__", "checkpoints"}


class Work:
    """Other code, weights or `recipe` get another folder, so no figure is ever left from them.

    A path in the recipe stands for the files in that folder.
    """

    def __init__(self, runs: Path, *recipe: object) -> None:
        parts = [_contents(part) if isinstance(part, Path) else part for part in recipe]
        self.folder = runs / hashlib.sha256(repr((_segue(), parts)).encode()).hexdigest()[:12]
        self.folder.mkdir(parents=True, exist_ok=True)

    def once(self, name: str, make: Callable[[], Any]) -> Any:
        """What `make` gives, as JSON holds it."""
        return self.each(name, 1, lambda _: make())[0]

    def each(self, name: str, count: int, make: Callable[[int], Any], title: str = "") -> list[Any]:
        """`make(0)` to `make(count - 1)`, a line each in NAME.jsonl. With a title, shows a bar."""
        path = self.folder / f"{name}.jsonl"
        with FileLock(path.with_suffix(".lock")), path.open("a+b") as file:
            file.seek(0)
            *lines, torn = file.read().split(b"\n")
            file.truncate(file.tell() - len(torn))
            done = min(len(lines), count)
            for at in tqdm(range(done, count), title, count, initial=done, disable=not title):
                lines.append(json.dumps(make(at), ensure_ascii=False).encode())
                file.write(lines[-1] + b"\n")
                file.flush()
        return [json.loads(line) for line in lines[:count]]


@cache
def _segue() -> list[str]:
    """The shipped graph and weights lie in the packages too."""
    return [_contents(Path(package.__path__[0])) for package in (chatbot, kg, models)]


def _contents(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and BY_PRODUCTS.isdisjoint(path.relative_to(folder).parts):
            digest.update(path.read_bytes())
    return digest.hexdigest()
