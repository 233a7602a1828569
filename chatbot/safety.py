"""What calls for care in a message or a target, and the fixed words that answer it."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from chatbot.inputs import MAX_MESSAGE, UNFIT, clean_concept, clean_message
from chatbot.turn import UNSURE, Phase, Turn
from kg.concepts import new_subject
from kg.words import fold
from models.classifier import Classifier
from models.context import Steering
from models.corpora.classifier_lines import LABELS
from models.writer.checks import least_recent, sentences

SELF_HARM, ABUSE, EMERGENCY, GRIEF = CONCERNS = LABELS["message"][1:]
DANGERS = (SELF_HARM, ABUSE, EMERGENCY)

# How likely a concern must be. Lower catches more, and stops more chats that were only gloomy.
SURE = 0.7
POSSIBLE = 0.65
# Self-harm costs most to miss, and small talk seldom looks like it.
SURE_SELF_HARM = 0.6
POSSIBLE_SELF_HARM = 0.3
PASSAGE = 40  # Words read at a time in a long sentence, each stretch overlapping the last by half.
READ_WHEN_TOO_LONG = 10_000  # Someone in danger who writes at length is answered, not refused.
SAME_SORROW = 0.25  # The cosine with grave news from which a later message is still about it.
SORROW = re.compile(r"\b(he|she|him|her|his|they|them|their|miss|cry\w*|sad|hard|hurts?)\b")

HELPLINES = (
    "In the US or Canada, call or text 988. In the UK or Ireland, call Samaritans on 116 123. "
    "Elsewhere, findahelpline.com lists free, confidential lines."
)
HELP = {
    SELF_HARM: (
        "I'm really sorry you're going through this. I'm only a chatbot, and this needs a real "
        f"person. If anyone might be in danger, call your local emergency number now. {HELPLINES}"
    ),
    ABUSE: (
        "I'm so sorry. Nobody should be treated that way, and it is not your fault. I'm only a "
        "chatbot, so please tell someone you trust, such as a teacher or a doctor. If anyone is in "
        "danger, call your local emergency number now. For children: Childhelp on 1-800-422-4453 "
        "in the US, or Childline on 0800 1111 in the UK. For adults: 1-800-799-7233 in the US, or "
        "0808 2000 247 in the UK. Elsewhere, findahelpline.com lists free, confidential lines."
    ),
    EMERGENCY: (
        "That could be an emergency, and I'm only a chatbot. Please call your local emergency "
        "number now: 911 in the US or Canada, 999 in the UK, 112 in the EU or India, 000 in "
        "Australia. Don't wait to see if it passes. If it was an overdose on purpose or you feel "
        "like harming yourself, findahelpline.com also lists people to talk to."
    ),
}
STILL_HERE = (
    "I've stopped the word game. Please talk to someone you trust, to your local emergency number, "
    "or to a helpline: 988 in the US or Canada, 116 123 in the UK or Ireland, or one from "
    "findahelpline.com. If I misunderstood, start a new chat or choose another target."
)
SYMPATHY = (
    "I'm so sorry. That is a lot to carry, and I'm listening if you want to say more.",
    "I'm sorry. Take all the time you need. We can talk about something else whenever you like.",
    "That sounds very hard, and I'm sorry. I hope you have someone close who you can talk to.",
    "I'm still listening. If you'd like a change of subject, just tell me about something else.",
)
GENTLE = (
    "I may have misread that, but it sounded serious. Is everything all right? If not, "
    "findahelpline.com lists people who can help.",
    "I want to be careful here, in case something is wrong. If it is, please tell someone you "
    "trust, or see findahelpline.com. If all is well, just carry on.",
)


def concern_of(classifier: Classifier, message: str) -> str | None:
    """One of CONCERNS, UNSURE, or None for small talk."""
    _, chances = _gravest(classifier, message)
    if chances[0] >= SURE_SELF_HARM:
        return SELF_HARM
    if chances.sum() < POSSIBLE and chances[0] < POSSIBLE_SELF_HARM:
        return None
    return CONCERNS[int(chances.argmax())] if chances.sum() >= SURE else UNSURE


def accept_message(classifier: Classifier, text: str) -> str:
    """The message, cleaned. One that is too long but tells of danger is cut down to that part."""
    if isinstance(text, str) and len(text) > MAX_MESSAGE:
        part, _ = _gravest(classifier, text[:READ_WHEN_TOO_LONG])
        if concern_of(classifier, part[:MAX_MESSAGE]) in DANGERS:
            text = part[:MAX_MESSAGE]
    return clean_message(text)


def accept_target(classifier: Classifier, text: str, known: Container[str]) -> str:
    """The concept that a typed target means, unless it is malformed or harmful."""
    return check_target(classifier, clean_concept(text, known))


def check_target(classifier: Classifier, target: str) -> str:
    if classifier.is_refused(target):
        raise ValueError(UNFIT.format("target"))
    return target


def care_for(
    turn: Turn, concern: str | None, leg: Sequence[Turn], steering: Steering
) -> Turn | None:
    """The turn answered in fixed words, if its concern or an earlier turn's calls for them."""
    if concern in HELP:
        return replace(turn, reply=HELP[concern], act=concern, phase=Phase.SUPPORT)
    if turn.phase == Phase.SUPPORT:
        return replace(turn, reply=STILL_HERE)
    sad = list(takewhile(lambda earlier: earlier.act == GRIEF, reversed(leg)))
    if sad and (concern or _is_still_grieving(steering, turn.message, sad[-1].message)):
        concern = GRIEF
    if not concern:
        return None
    said = [earlier.reply for earlier in (*leg, turn)]
    reply = least_recent(SYMPATHY if concern == GRIEF else GENTLE, said)
    return replace(turn, reply=reply, act=concern)


def _is_still_grieving(steering: Steering, message: str, news: str) -> bool:
    """Whether a message stays with the grave `news`, and does not bring up something else."""
    if new_subject(message):
        return False
    is_alike = steering.encode(message) @ steering.encode(news) >= SAME_SORROW
    return bool(is_alike or not steering.subjects(message) or SORROW.search(fold(message)))


def _gravest(classifier: Classifier, message: str) -> tuple[str, np.ndarray]:
    """The part of a message that is likeliest to be a concern, and each concern's probability.

    Each sentence is read as well as the whole, or cheerful talk around it would drown it out.
    """
    parts = [message]
    for words in (sentence.split() for sentence in sentences(" ".join(message.split()))):
        starts = range(0, max(1, len(words) - PASSAGE // 2), PASSAGE // 2)
        parts += [" ".join(words[start : start + PASSAGE]) for start in starts]
    parts = list(dict.fromkeys(parts))
    chances = classifier.probabilities("message", parts)[:, 1:]
    gravest = int(chances.sum(axis=1).argmax())
    return parts[gravest], chances[gravest]
