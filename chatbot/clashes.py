"""Explains a failed import where a user's own module has the name of one of Segue's."""

import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
TAKEN = ("app", "chatbot", "kg", "models", "static")


def clash(module: str) -> str:
    """A sentence to add to an error about this module, or nothing if no name is shared."""
    name = module.partition(".")[0]
    if name not in TAKEN:
        return ""
    for folder in (Path(entry).resolve() for entry in sys.path):
        for own in (folder / f"{name}.py", folder / name):
            if folder != ROOT and (own.is_file() or any(own.glob("*.py"))):
                return (
                    f" Your {own} clashes with Segue's own {name}, and Python can import only one "
                    "of them: rename yours, or move it into a package of your own."
                )
    return ""


def clash_behind(error: BaseException) -> str:
    """After `import models`, the wrong one shows only once something is missing from it."""
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return clash(error.obj.__name__)
    return clash(error.name or "") if isinstance(error, ImportError) else ""
