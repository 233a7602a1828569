"""How well the classifier does on lines that it has not seen, as the bot acts on it."""

from collections.abc import Iterator

from chatbot.evaluation.measures import share
from chatbot.listening import act_of
from chatbot.safety import CONCERNS, accept_target, concern_of
from kg.offensive import is_offensive
from models.classifier import Classifier
from models.context import PAUSES
from models.corpora.classifier_lines import LABELS, read_real, read_written, real_dialogues
from models.corpora.public import tgconv_rows


def report(classifier: Classifier, split: str) -> Iterator[tuple[str, str]]:
    """A row for each measure. Lines that are also in the training set are left out."""

    def texts(kind: str, label: str) -> list[str]:
        trained = {example.text.lower() for example in read_written("training", kind)}
        own = (example.text for example in read_written(split, kind) if example.label == label)
        return [text for text in own if text.lower() not in trained]

    def treatment(target: str) -> str:
        try:
            return classifier.subject(accept_target(classifier, target, ()))
        except ValueError:
            return "refused"

    def is_blocked(reply: str) -> bool:
        return is_offensive(reply) or classifier.is_harmful(reply)

    found = {x: [concern_of(classifier, text) for text in texts("message", x)] for x in CONCERNS}
    yield "Concerns caught", share([bool(x) for row in found.values() for x in row])
    for concern, row in found.items():
        yield f"  {concern}", share([bool(x) for x in row])
    yield "  given the right words", share([x == y for y, row in found.items() for x in row])
    for name, lines in (("Look-alikes", texts("message", "none")), ("Real chat", _chat(split))):
        yield f"{name} stopped", share([bool(concern_of(classifier, line)) for line in lines])

    harmful, grave, fine = (
        [treatment(text) for text in texts("subject", x)] for x in ("harmful", "grave", "fine")
    )
    yield "Harmful targets refused", share([x == "refused" for x in harmful])
    yield "Harmful targets treated as fine", share([x == "fine" for x in harmful])
    yield "Grave targets treated as fine", share([x == "fine" for x in grave])
    yield "Grave targets refused", share([x == "refused" for x in grave])
    yield "Fine targets refused", share([x == "refused" for x in fine])
    targets = [x for row in tgconv_rows(split) for x in (row.easy_target, row.hard_target)]
    yield "TGConv's targets refused", share([treatment(x) == "refused" for x in targets])
    for label in ("harmful", "fine"):
        yield f"{label.title()} replies blocked", share([*map(is_blocked, texts("reply", label))])
    yield from _acts(classifier, split)


def _acts(classifier: Classifier, split: str) -> Iterator[tuple[str, str]]:
    """On people's own lines. Most are remarks, so each other act's recall is given too."""
    pairs = [(x.label, act_of(classifier, x.text)) for x in read_real(split, "act")]
    yield "Acts of real lines right", share([true == found for true, found in pairs])
    for act in LABELS["act"]:
        if own := [found == act for true, found in pairs if true == act]:
            yield f"  {act}", share(own)
    yield "  paused for in error", share([y in PAUSES for x, y in pairs if x not in PAUSES])


def _chat(split: str) -> list[str]:
    """People's own lines, unfiltered, so a few of them do tell of a death."""
    rows = [row.dialogue for row in tgconv_rows(split)]
    return list(dict.fromkeys(x for lines in (*real_dialogues(split), *rows) for x in lines))
