"""Keeps an owner's avoided subjects out of a turn, whichever system and writer make it."""

from dataclasses import replace

from chatbot.systems.base import Move, System
from kg.edit.avoided import Avoided
from kg.triple import Triple
from kg.words import mentions
from models.context import PAUSES, Context
from models.writer.checks import least_recent, sentences

DECLINED = (
    "That's not something I can talk about here. Is there anything else on your mind?",
    "Sorry, I have to leave that subject alone. What else shall we talk about?",
)
WITHHELD = "There is more that I can't talk about here."  # A part must not pass for the whole list.
LAST_RESORT = "..."  # Even the fixed words may be avoided, but a subject has a letter or a digit.


def without(avoided: Avoided, context: Context) -> Context:
    """The context with nothing avoided to pick up, step on, or say."""
    if not avoided.subjects:
        return context

    def is_fit(concept: str) -> bool:
        return not avoided.is_in(concept)

    return replace(
        context,
        is_taboo=avoided.is_in,
        is_ruled_out=context.is_ruled_out or avoided.is_in(context.target),
        subjects=tuple(subject for subject in context.subjects if is_fit(subject.concept)),
        named=tuple(filter(is_fit, context.named)),
        near=tuple(filter(is_fit, context.near)),
        sources={word: cost for word, cost in context.sources.items() if is_fit(word)},
        used=(*(word for word in avoided.barred if word != context.target), *context.used),
    )


def guarded_reply(system: System, context: Context) -> Move:
    """The system's move. It is checked too, as not every system heeds the context."""
    is_taboo, show, answer = context.is_taboo, context.show, context.answer
    facts = tuple(fact for fact in answer.facts if _is_fit(fact, context)) if answer else ()
    is_cut = bool(answer and facts != answer.facts)
    is_unsayable = answer and (is_taboo(answer.note or "") or (is_cut and not facts))
    if asks_of_the_avoided(context) or is_unsayable:
        return _declined(context)
    move = system.reply(
        replace(
            context,
            answer=answer and replace(answer, facts=facts),
            show=lambda text: None if is_taboo(text) else show(text),
        )
    )
    text = f"{move.text} {WITHHELD}" if is_cut else move.text
    if is_taboo(text):
        text = " ".join(part for part in sentences(text) if not is_taboo(part))
        if not text or is_taboo(text):
            return _declined(context)
        if move.keyword and not mentions(text, move.keyword):
            return Move(text)
    return replace(move, text=text, facts=tuple(x for x in move.facts if _is_fit(x, context)))


def asks_of_the_avoided(context: Context) -> bool:
    is_question = context.act in ("question", "personal") or "?" in context.focus
    is_other = context.act in (*PAUSES, "refusal", "identity")
    return is_question and not is_other and context.is_taboo(context.focus)


def _is_fit(fact: Triple, context: Context) -> bool:
    return not context.is_taboo(str(fact))


def _declined(context: Context) -> Move:
    said = [*(line.text for line in context.lines), *context.unwanted]
    fit = [text for text in DECLINED if not context.is_taboo(text)]
    return Move(least_recent(fit or [LAST_RESORT], said))
