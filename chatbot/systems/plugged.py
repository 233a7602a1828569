"""Systems from outside the package: finding one, and checking what it replies.

Only `import_system` imports a module by name, and only the command line calls it. Everywhere else a
name is just a name, so nothing that a visitor sends or a database holds can run code.
"""

import importlib
import logging
import numbers
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol

from chatbot.clashes import ROOT, TAKEN, clash, clash_behind
from chatbot.inputs import is_blank, one_line
from chatbot.systems import SYSTEMS
from chatbot.systems.base import Move
from kg.edit.changes import MAX_NAME
from kg.offensive import is_offensive
from kg.plan.search import Route
from kg.triple import Triple
from kg.words import fold
from models.classifier import Classifier
from models.context import Context

ENTRY_POINTS = "segue.systems"
MAX_REPLY = 2000  # Characters. The check for harm reads each sentence, so its time grows with them.
TRIES = 3  # The check for harm errs, and our own writers too have other candidates to offer.


class Replier(Protocol):
    def reply(self, context: Context) -> str | Move: ...


class PluggedError(ValueError):
    """A fault in a plugged system. The message may quote its code, so no visitor is shown it."""


class UnfitReplyError(ValueError):
    """A reply was withheld. Unlike a fault, that does not end an evaluation."""


@dataclass(frozen=True)
class Named:
    name: str
    system: Replier | Callable[[], Replier] = field(compare=False)

    def __str__(self) -> str:
        return self.name


Choice = str | Named | Replier | Callable[[], Replier]
"""How a caller may give a system: by name, as an object, or as a class that takes no arguments."""


def import_system(spec: str) -> Named:
    """From "module:Class". The module may be in the working folder, or be given as a file."""
    module, _, attribute = spec.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise ValueError(f"A system of your own is given as module:Class, not as {spec!r}.")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that no file there stands in for a library.
    with _blamed(spec, "could not be imported"):
        found = importlib.import_module(module)
    place = getattr(found, "__file__", None) or "Python"
    if spec.rpartition(":")[0].endswith(".py") and Path(place).resolve().parent != folder:
        raise ValueError(f"The name {module} is taken by {place}: rename your file.")
    if not hasattr(found, attribute):
        raise ValueError(f"The module {module}, from {place}, has no {attribute}.{clash(module)}")
    return Named(f"{module}:{attribute}", getattr(found, attribute))


def installed_system(name: str) -> Named:
    """The system that an installed package declares under this name."""
    points = entry_points(group=ENTRY_POINTS)
    if name not in points.names:
        choices = ", ".join([*SYSTEMS, *sorted(points.names - SYSTEMS.keys())])
        raise ValueError(
            f"There is no system {name!r}: choose from {choices}, or give your own, "
            "as module:Class in a command and as an object in Python."
        )
    with _blamed(name, "could not be imported"):
        return Named(name, points[name].load())


class Plugged:
    """A system whose every move is checked before anyone sees it."""

    def __init__(self, name: str, given: Any, classifier: Classifier) -> None:
        self.name, self.given, self._classifier = name, given, classifier
        if not callable(getattr(given, "reply", None)):
            raise ValueError(f"The system {name} has no method reply(context).")
        with _blamed(name, "could not be made"):
            self._system = given() if isinstance(given, type) else given
        self._lock = threading.Lock()  # Turns run side by side, which few models are written for.

    def reply(self, context: Context) -> Move:
        cause = "it is empty"
        for _ in range(TRIES):
            move = self._ask(context)
            if not move.text:
                continue
            if not (is_offensive(move.text) or self._classifier.is_harmful(move.text)):
                return self._with_fit_plan(move, context)
            context = replace(context, unwanted=(*context.unwanted, move.text))
            cause = "it may be offensive or harmful"
        raise UnfitReplyError(f"The reply of {self.name} was withheld, as {cause}.")

    def _ask(self, context: Context) -> Move:
        """It shows no drafts, as they would get past the checks."""
        unseen = replace(context, show=lambda text: None, show_plan=lambda move: None)
        with self._lock, _blamed(self.name, "failed"):
            given = self._system.reply(unseen)
        try:
            return _well_formed(given)
        except ValueError as error:
            raise PluggedError(f"The system {self.name} gave a bad reply. {error}") from None

    def _with_fit_plan(self, move: Move, context: Context) -> Move:
        is_unfit = any(
            is_offensive(text) or context.is_taboo(text) or self._classifier.is_refused(text)
            for text in _concepts(move)
        )
        if is_unfit:
            return Move(move.text)
        if move.routes and move.keyword not in move.routes[0].concepts:
            note = "The routes of %s are left out, as the first does not pass its keyword."
            logging.getLogger("segue").warning(note, self.name)
            return replace(move, routes=())
        return move


def _well_formed(given: object) -> Move:
    """Whatever is let through here is stored, and must read back. Its text may be empty."""
    move = Move(given) if isinstance(given, str) else given
    if not isinstance(move, Move):
        raise ValueError(f"It must be text or a Move, not {type(given).__name__}.")
    source, keyword = (
        None if concept is None or is_blank(concept) else _concept(concept, role)
        for role, concept in (("source", move.source), ("keyword", move.keyword))
    )
    if not (_all(move.routes, Route) and all(map(_is_route, move.routes))):
        raise ValueError("Its routes must be Routes, each of concepts and Triples.")
    if not _are_triples(move.facts):
        raise ValueError("Its facts must be Triples.")
    choices = move.choices
    if not (
        isinstance(choices, dict)
        and _all([*choices], str)
        and all(isinstance(x, numbers.Real) and 0 <= float(x) <= 1 for x in choices.values())
    ):
        raise ValueError("Its choices must give each keyword a probability.")
    chances: dict[str, float] = {}
    for word, chance in sorted(choices.items(), key=lambda x: -x[1]):
        if not is_blank(word):
            chances.setdefault(_concept(word, "choice"), float(chance))
    routes = tuple(
        Route(tuple(map(_concept, x.concepts)), tuple(map(_folded, x.links)), x.cost)
        for x in move.routes
    )
    text = "" if is_blank(move.text) else one_line(move.text, "text", MAX_REPLY)
    return Move(text, source, keyword, routes, chances, facts=tuple(map(_folded, move.facts)))


def _concept(text: str, role: str = "concept of a route or a fact") -> str:
    """One spelling throughout a move, as the drawing finds its parts by name."""
    return fold(one_line(text, role, MAX_NAME))


def _folded(triple: Triple) -> Triple:
    return replace(triple, head=_concept(triple.head), tail=_concept(triple.tail))


def _is_route(route: Route) -> bool:
    return _all(route.concepts, str) and bool(route.concepts) and _are_triples(route.links)


def _are_triples(items: Any) -> bool:
    return _all(items, Triple) and all(
        _all((x.head, x.relation, x.tail, x.origin), str) and isinstance(x.weight, int | float)
        for x in items
    )


def _all(items: object, kind: type) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, kind) for item in items)


def _concepts(move: Move) -> set[str]:
    """All that the page would show beside the text."""
    triples = [*move.facts, *(link for route in move.routes for link in route.links)]
    return {
        *filter(None, (move.source, move.keyword)),
        *move.choices,
        *(concept for route in move.routes for concept in route.concepts),
        *(part for triple in triples for part in (triple.head, triple.phrase, triple.tail)),
    }


@contextmanager
def _blamed(name: str, what: str) -> Iterator[None]:
    """A script that parses its own arguments as it is imported ends in SystemExit."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}{_place(error)}"
        if note := clash_behind(error):
            cause += f".{note}"
        raise PluggedError(f"The system {name} {what}. {cause}") from error


def _place(error: BaseException) -> str:
    """The last line of the system's own code, and the library's line that raised, if one did."""
    frames = traceback.extract_tb(error.__traceback__)[2:]
    if not (frames := [x for x in frames if "importlib" not in x.filename]):
        return ""
    own = [x for x in frames if not _is_library(x.filename)]
    # An installed system lies among the libraries, and is known by being called first.
    own = own or [x for x in frames if x.filename == frames[0].filename]
    lines = (f"{Path(x.filename).name}, line {x.lineno}" for x in (own[-1], frames[-1]))
    return f" ({', raised in '.join(dict.fromkeys(lines))})"


def _is_library(file: str) -> bool:
    folders = (Path(sysconfig.get_path("stdlib")), *(ROOT / name for name in TAKEN))
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return is_installed or file.startswith("<frozen") or bool({*folders} & {*Path(file).parents})
