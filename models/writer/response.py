"""The first half of a reply: a response to the visitor, which knows nothing of the target."""

import re
from collections import Counter

from kg.encoder import Encoder
from models.context import Context
from models.writer.checks import asks_if_a_bot, echoes, stems
from models.writer.examples import Exchange, read_responses

# An example's score is the cosine of its message and the visitor's, plus these.
SUBJECT = 0.06  # Its word is the visitor's main subject,
NAMED = -0.05  # or another that they named.
UNNAMED = -0.17  # Its word is only like what they said.
PICKED_UP = 0.05  # Its word is the one that the step starts from.
BORROWED = -0.15  # Its response repeats a word of its own message that the visitor did not say.
ECHO = -0.1  # Its response repeats five words of an earlier line.
# These take the place of the cosine.
ASKED = 1.1  # It accepts a bare yes or no about the word that the bot asked of,
WORDY = 0.72  # or a longer one.
LIKEST = 48  # Examples that are looked at closely.

# Each would do after any message of its act.
VAGUE_RESPONSES = {
    "remark": (
        "I see, thanks for telling me.",
        "That's interesting to hear.",
        "Ah, that's good to know.",
    ),
    "yes": ("Good to know.", "I see, thanks for telling me."),
    "no": ("Fair enough.", "That's all right."),
    "greeting": ("Hello, it's good to have you here.", "Hi there, thanks for stopping by."),
    "identity": ("I'm Segue, a chatbot that makes small talk.", "I'm a chatbot called Segue."),
    "personal": (
        "I'm only a bot, so I have no answer of my own to that.",
        "As a bot, I have no life or tastes to tell you about.",
    ),
    "question": (
        "I don't know that one, and I'd rather not guess.",
        "That's beyond a small-talk bot like me, sorry.",
    ),
    "good-news": ("That's great news, I'm glad for you.", "How lovely, that's good to hear."),
    "bad-news": ("Oh no, I'm sorry to hear that.", "That's rotten luck, I'm sorry."),
    "refusal": ("Understood, I'll leave that subject alone.", "No problem, we can skip that."),
    "upset": (
        "That sounds hard, and I'm listening if you want to say more.",
        "I'm sorry you're feeling that way, so take your time.",
    ),
    "complaint": (
        "Sorry about that. Tell me what you'd like to talk about, and I'll follow.",
        "I'm sorry, I'm a simple bot and I do get things wrong.",
    ),
    "goodbye": ("Goodbye, and thanks for the chat.", "Take care, and come back any time."),
}
# Examples of these acts serve too.
ALSO = {"question": ("lookup",), "yes": ("remark",), "no": ("remark",), "good-news": ("remark",)}


class Responses:
    """Finds the model-written exchanges that are most like this one."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._exchanges = encoder, read_responses()

    def alike(self, context: Context, *acts: str) -> dict[Exchange, float]:
        """Those of these acts, or by default of the message's own, each with its score."""
        acts = acts or (context.act, *ALSO.get(context.act, ()))
        words = {
            **dict.fromkeys(context.near, UNNAMED),
            **dict.fromkeys(context.named, NAMED),
            **dict.fromkeys(context.named[:1], SUBJECT),
            "": 0,
        }
        message = self._encoder.encode_line(context.focus or context.lines[-1].text)
        found = [x for act in acts for word in words for x in self._exchanges.get((act, word), ())]
        cosines = self._encoder.recall([exchange.message for exchange in found]) @ message
        return {x: float(cosine) + words[x.word] for x, cosine in zip(found, cosines, strict=True)}

    def candidates(self, context: Context, source: str | None = None) -> dict[str, float]:
        """Responses that could be said, each with its score. A step may follow from `source`."""
        scores: dict[str, float] = {}
        if (asked := context.asked) and set(context.named) <= {asked}:
            act = context.act if context.act in ("no", "personal") else "yes"
            is_bare = len(context.focus.split()) <= 3
            if context.act in ("yes", "no") or (act == "personal" and is_bare):
                score = ASKED if is_bare else WORDY
                scores |= {x.response: score for x in self._exchanges.get((act, asked), ())}
        said = [line.text for line in context.lines]
        heard = stems(" ".join(said[-2:]))
        for exchange, score in Counter(self.alike(context)).most_common(LIKEST):
            borrowed = stems(exchange.message) & stems(exchange.response) - stems(exchange.word)
            score += PICKED_UP * (exchange.word == source) + BORROWED * bool(borrowed - heard)
            if score > scores.get(exchange.response, 0):
                scores[exchange.response] = score
        return {text: score + ECHO * echoes(text, said) for text, score in scores.items()}


def with_yes(response: str, message: str) -> str:
    """The examples own up to being a bot without a yes or no, as people ask it both ways round."""
    if not asks_if_a_bot(message):
        return response
    return f"Yes, {response}" if re.match(r"I'm a (chat)?bot", response) else "Yes, I'm a chatbot."
