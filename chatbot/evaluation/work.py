"""The finished pieces of a long evaluation, kept so that a stopped run goes on where it was."""

import hashlib
import json
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, FileLock, Timeout
from tqdm import tqdm

import chatbot
import kg
import models

BY_PRODUCT = re.compile(r"__pycache__|checkpoints|\..*|.*~")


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
        with _locked(path), path.open("a+b") as file:
            file.seek(0)
            *lines, torn = file.read().split(b"\n")
            file.truncate(file.tell() - len(torn))
            done = min(len(lines), count)
            for at in tqdm(range(done, count), title, count, initial=done, disable=not title):
                lines.append(json.dumps(make(at), ensure_ascii=False).encode())
                file.write(lines[-1] + b"\n")
                file.flush()
        return [json.loads(line) for line in lines[:count]]


def _locked(path: Path) -> AcquireReturnProxy:
    lock = FileLock(path.with_suffix(".lock"))
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        print(f"Another run is making {path.stem}, so this one waits for it.", file=sys.stderr)
        return lock.acquire()


@cache
def _segue() -> list[str]:
    """The shipped graph and weights lie in the packages too."""
    return [_contents(Path(package.__path__[0])) for package in (chatbot, kg, models)]


def _contents(folder: Path) -> str:
    """Without what running or editing leaves behind."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(map(BY_PRODUCT.fullmatch, name.parts)):
            digest.update(name.as_posix().encode() + path.read_bytes())
    return digest.hexdigest()
