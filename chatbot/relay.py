"""Turns work that reports through a callback into a generator."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from queue import SimpleQueue
from typing import TypeVar

Report = TypeVar("Report")


def relay(work: Callable[[Callable[[Report], None]], Report]) -> Generator[Report, None, None]:
    """Yields each report, and last the result.

    The work waits at each report until the next is asked for. If the generator is closed instead,
    the callback raises, so the work is undone by the time that `close` returns.
    """
    reports: SimpleQueue[list[Report]] = SimpleQueue()
    go_on: SimpleQueue[bool] = SimpleQueue()
    result: Future[Report] = Future()

    def report(value: Report) -> None:
        reports.put([value])
        if not go_on.get():
            raise CancelledError

    def run() -> None:
        try:
            result.set_result(work(report))
        except BaseException as error:
            result.set_exception(error)
        reports.put([])

    worker = threading.Thread(target=copy_context().run, args=[run], daemon=True)
    worker.start()
    try:
        while values := reports.get():
            yield from values
            go_on.put(True)
    finally:
        go_on.put(False)
        worker.join()
    yield result.result()
