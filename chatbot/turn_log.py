"""One log line for each turn: how it ended and how long it took, and nothing that was said."""

import hashlib
import inspect
import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import wraps
from typing import Any, ParamSpec

from chatbot.turn import Turn

Arguments = ParamSpec("Arguments")

log = logging.getLogger("segue.turns")


def logged(take_turn: Callable[Arguments, Turn]) -> Callable[Arguments, Turn]:
    """For `Chat._turn`. Its stages are timed by the drafts that it gives to `watch`."""
    signature = inspect.signature(take_turn)

    @wraps(take_turn)
    def timed(*positional: Arguments.args, **named: Arguments.kwargs) -> Turn:
        call = signature.bind(*positional, **named)
        call.apply_defaults()
        given, started = call.arguments, time.perf_counter()
        watch, times = given["watch"], dict[str, int]()

        def note(stage: str) -> None:
            times.setdefault(stage, round(1000 * (time.perf_counter() - started)))

        def watch_and_note(draft: Turn) -> Any:
            note("words" if draft.reply else "plan")
            return watch(draft)

        given["watch"], outcome = watch_and_note, "stored"
        try:
            return take_turn(*call.args, **call.kwargs)
        except BaseException as error:  # Its message may quote the visitor.
            outcome = "left" if isinstance(error, CancelledError) else type(error).__name__
            raise
        finally:
            note("total")
            # Whoever has a chat's id can go on with it through the endpoint.
            chat = hashlib.sha256(given["stored"].id.encode()).hexdigest()[:8]
            timings = " ".join(f"{stage}_ms={taken}" for stage, taken in times.items())
            log.info("chat=%s turn=%d outcome=%s %s", chat, given["turn"].number, outcome, timings)

    return timed
