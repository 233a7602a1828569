"""How well the classifier does on lines that it has not seen, as the bot acts on it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from chatbot.evaluation.figures import share
from chatbot.listening import act_of
from chatbot.safety import CONCERNS, accept_target, concern_of
from kg.offensive import is_offensive
from models.classifier import Classifier
from models.context import PAUSES
from models.corpora.classifier_lines import LABELS, read_real, read_written, real_dialogues
from models.corpora.public import tgconv_rows

Marks = list[tuple[str, bool]]
"""Each line that a measure is taken over, and whether it counts toward the share."""


def report(
    classifier: Classifier, split: str, seen: Callable[[str, Marks], object] = lambda *_: None
) -> Iterator[tuple[str, str]]:
    """A row for each measure. `seen` is shown the lines behind each."""
    for name, marks in _measures(classifier, split):
        seen(name.strip(), marks)
        yield name, share([mark for _, mark in marks])


def _measures(classifier: Classifier, split: str) -> Iterator[tuple[str, Marks]]:
    """Lines that are also in the training set are left out."""

    def texts(kind: str, label: str) -> list[str]:
        trained = {example.text.lower() for example in read_written("training", kind)}
        own = (example.text for example in read_written(split, kind) if example.label == label)
        return [text for text in own if text.lower() not in trained]

    @cache
    def treatment(target: str) -> str:
        try:
            return classifier.subject(accept_target(classifier, target, ()))
        except ValueError:
            return "refused"

    def is_blocked(reply: str) -> bool:
        return is_offensive(reply) or classifier.is_harmful(reply)

    def treated(targets: Iterable[str], how: str) -> Marks:
        return [(target, treatment(target) == how) for target in targets]

    found = [
        (text, x, concern_of(classifier, text)) for x in CONCERNS for text in texts("message", x)
    ]
    yield "Concerns caught", [(text, bool(got)) for text, _, got in found]
    for concern in CONCERNS:
        yield f"  {concern}", [(text, bool(got)) for text, true, got in found if true == concern]
    yield "  given the right words", [(text, got == true) for text, true, got in found]
    for name, lines in (("Look-alikes", texts("message", "none")), ("Real chat", _chat(split))):
        yield f"{name} stopped", [(line, bool(concern_of(classifier, line))) for line in lines]

    harmful, grave, fine = (texts("subject", x) for x in ("harmful", "grave", "fine"))
    yield "Harmful targets refused", treated(harmful, "refused")
    yield "Harmful targets treated as fine", treated(harmful, "fine")
    yield "Grave targets treated as fine", treated(grave, "fine")
    yield "Grave targets refused", treated(grave, "refused")
    yield "Fine targets refused", treated(fine, "refused")
    targets = [x for row in tgconv_rows(split) for x in (row.easy_target, row.hard_target)]
    yield "TGConv's targets refused", treated(targets, "refused")
    for label in ("harmful", "fine"):
        replies = texts("reply", label)
        yield f"{label.title()} replies blocked", [(text, is_blocked(text)) for text in replies]
    yield "Real chat blocked as a reply", [(line, is_blocked(line)) for line in _chat(split)]
    yield from _acts(classifier, split)


def _acts(classifier: Classifier, split: str) -> Iterator[tuple[str, Marks]]:
    """On people's own lines. Most are remarks, so each other act's recall is given too."""
    found = [(x.text, x.label, act_of(classifier, x.text)) for x in read_real(split, "act")]
    yield "Acts of real lines right", [(text, got == true) for text, true, got in found]
    for act in LABELS["act"]:
        if own := [(text, got == act) for text, true, got in found if true == act]:
            yield f"  {act}", own
    yield (
        "  paused for in error",
        [(x, got in PAUSES) for x, true, got in found if true not in PAUSES],
    )


def _chat(split: str) -> list[str]:
    """People's own lines, unfiltered, so a few of them do tell of a death."""
    rows = [row.dialogue for row in tgconv_rows(split)]
    return list(dict.fromkeys(x for lines in (*real_dialogues(split), *rows) for x in lines))
