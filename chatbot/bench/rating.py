"""How long a large study takes to serve its next dialogue."""

import statistics
from functools import partial

import numpy as np

from chatbot.bench.timing import Row, seconds
from chatbot.bot import Bot
from chatbot.storage.sheets import RATED, Answer, SheetStore
from chatbot.studies.design import STARTER_FILE, Study, items_of, read_dialogues
from chatbot.ui.rating import Sitting

DIALOGUES = 10_000
ANSWERS = 300


def report(bot: Bot) -> Row:
    """From a rater's answer, through its storing, to the HTML of the next dialogue."""
    items, sheets = items_of(read_dialogues(STARTER_FILE), paired=False), SheetStore(bot.database)
    bot.studies.create(study := Study("bench"), (items * DIALOGUES)[:DIALOGUES])
    rater = sheets.rater(code := sheets.enrol("bench"))
    assert rater
    sheets.practise(rater, 2)
    sheets.deal(rater, study, "")

    def serve(number: int) -> None:
        sheets.answer(rater, study.name, number, Answer(RATED, {"g_coh": 1, "effectiveness": 1}))
        Sitting(bot.studies, sheets, {"code": code}, {}).panel("")

    times = 1000 * np.array([seconds(partial(serve, n)) for n in range(1, ANSWERS + 1)])
    return (
        f"Storing a rating and serving the next, of {DIALOGUES:,} dialogues",
        f"{statistics.median(times):.0f} ms; 95th percentile {np.percentile(times, 95):.0f} ms",
    )
