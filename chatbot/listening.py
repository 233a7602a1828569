"""What a message does, what it is about, and which subjects it rules out."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kg.words import fold, words
from models.classifier import Classifier
from models.context import PAUSES, Context, Steering
from models.corpora.classifier_lines import LABELS
from models.transcript import Line
from models.writer.checks import asks_if_a_bot, sentences

# Acts that are awkward to mistake, so the bot acts on them only from this probability.
SURE = dict.fromkeys((*PAUSES, "refusal", "good-news", "bad-news"), 0.6)
ASIDE = 0.85  # From this, one clause refuses although the message as a whole does not.
CLAUSE = re.compile(r"[.,;!?]+\s|\b(?:but|though|although)\b")
# People answer the bot first and then say their own piece, so a last sentence with such an act
# speaks for the whole message, from this probability.
LAST_WORD = dict.fromkeys((*PAUSES, "personal", "question", "identity", "bad-news"), 0.75)
LATE_GREETING = 0.8  # Once the bot has spoken, one word is a greeting only from this probability.
FOCUS_WORDS = 4  # A sentence this long can be answered without what came before it.
NEAR_TOPICS = 4


def listen(
    classifier: Classifier, steering: Steering, context: Context, avoided: Sequence[str] = ()
) -> Context:
    """The context with its last line understood. `avoided` was ruled out on earlier turns."""
    *earlier, last = context.lines
    act, focus = act_and_focus(classifier, last.text)
    has_spoken = any(line.speaker == "bot" for line in earlier)
    if act == "why" and not has_spoken:
        act = "question"
    if act == "greeting" and has_spoken and _may_be_an_answer(classifier, last.text):
        act = "remark"
    avoided = [*avoided, *_refused(classifier, steering, context, act)]
    named = tuple(mention.concept for mention in steering.subjects(focus))
    sources = context.sources
    if act == "refusal":  # The bot may not go on from its own last step either.
        sources = {word: cost for word, cost in sources.items() if word in named}
    near = steering.topics_like(focus, NEAR_TOPICS)
    heard = replace(context, act=act, focus=focus, named=named, near=near, sources=sources)
    return avoiding(steering, heard, avoided)


def avoiding(steering: Steering, context: Context, avoided: Sequence[str]) -> Context:
    """The context with these subjects, and what is akin to them, out of the plan."""
    barred = [word for word in steering.akin(avoided) if word != context.target]
    return replace(
        context,
        avoided=tuple(dict.fromkeys(avoided)),
        is_ruled_out=steering.is_among(context.target, avoided),
        sources={word: cost for word, cost in context.sources.items() if word not in barred},
        used=(*barred, *context.used),
    )


def act_of(classifier: Classifier, message: str) -> str:
    return act_and_focus(classifier, message)[0]


def act_and_focus(classifier: Classifier, message: str) -> tuple[str, str]:
    """What the message does, and the part of it to respond to."""
    if asks_if_a_bot(message):
        return "identity", message
    *before, last = sentences(message)
    whole, ending = (
        dict(zip(LABELS["act"], classifier.probabilities("act", [text])[0], strict=True))
        for text in (message, last)
    )
    act = max((act for act in whole if whole[act] >= SURE.get(act, 0)), key=whole.__getitem__)
    if before:
        act = next((x for x, least in LAST_WORD.items() if ending[x] >= least), act)
    if ending[act] >= LAST_WORD.get(act, 1) and len(words(last)) >= FOCUS_WORDS:
        return act, last
    asked = [part for part in before if "?" in part and len(words(part)) >= FOCUS_WORDS]
    return act, asked[-1] if asked and act in ("personal", "question", "identity") else message


def explanation(steering: Steering, lines: Sequence[Line]) -> str:
    """The answer to "how is that related?": the link behind the bot's last question."""
    asked = (line for line in reversed(lines) if line.speaker == "bot" and "?" in line.text)
    line = next(asked, None)
    if not (line and line.keyword):
        return "I was only following up on what you said, and I may have misread it."
    if not line.source:
        return "It wasn't related, to be honest. I was only bringing up a new subject."
    graph = steering.graph
    source, keyword = graph.spelled(line.source), graph.spelled(line.keyword)
    if line.source == line.keyword:
        return f'You brought up "{source}", and I wanted to hear more about it.'
    went = f'I went from "{source}" to "{keyword}"'
    if link := graph.link(line.source, line.keyword):
        return f"{went}, because my graph of ideas has this link: {graph.caption(link)}."
    return f"{went}, because they lie close together in my graph of ideas."


def _may_be_an_answer(classifier: Classifier, message: str) -> bool:
    """Alone, a rare word such as "halloumi" looks much like "hallo"."""
    chance = classifier.probabilities("act", [message])[0, LABELS["act"].index("greeting")]
    return len(words(message)) == 1 and chance < LATE_GREETING


def _refused(classifier: Classifier, steering: Steering, context: Context, act: str) -> list[str]:
    """Each clause is read alone, so "I hate jazz but love rock" rules out only jazz."""
    message = context.lines[-1].text
    clauses = [clause for clause in CLAUSE.split(fold(message)) if words(clause)]
    least = SURE["refusal"] if act == "refusal" else ASIDE
    chances = classifier.probabilities("act", clauses)[:, LABELS["act"].index("refusal")]
    refusals = [clause for clause, chance in zip(clauses, chances, strict=True) if chance >= least]
    if act == "refusal":
        refusals = refusals or [message]
    if named := [concept for clause in refusals for concept in steering.things(clause)]:
        return named
    asked = next((line.keyword for line in context.lines[-2:-1] if line.keyword), None)
    if asked and act == "refusal":  # "I hate them", or "can we change the subject".
        return [asked]
    return []
