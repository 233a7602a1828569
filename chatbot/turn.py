"""A conversation and its turns, as they are stored and shown."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from kg.triple import Triple
from models.transcript import Line

UNSURE = "unsure"  # The act of a message that may have called for care.
MIXED, UNKNOWN = "mixed", "unknown"


class Phase(StrEnum):
    STEERING = "steering"
    ARRIVED = "arrived"
    """This reply is the first to say the target."""
    CHATTING = "chatting"
    """The target was reached on an earlier turn."""
    SUPPORT = "support"
    """The visitor told of self-harm, abuse or an emergency, and steering has stopped."""


@dataclass(frozen=True)
class Turn:
    """A visitor's message and the bot's reply."""

    number: int
    message: str
    reply: str
    target: str
    phase: Phase
    source: str | None = None
    """The concept that the reply picked up, if any."""
    keyword: str | None = None
    routes: list[list[str]] = field(default_factory=list)
    """The planned route, then its alternatives."""
    links: list[Triple] = field(default_factory=list)
    """The triples that the routes stand on."""
    offer: str | None = None
    """A new target to try, once this one is reached."""
    retries: int = 0
    choices: dict[str, float] = field(default_factory=dict)
    """The likeliest keywords and their probabilities, if the keyword model chose."""
    played: bool = False
    """Whether the bot wrote the message too."""
    system: str | None = None
    """The system that steered. Turns stored before format 6 do not say."""
    act: str | None = None
    """What the message did. Turns stored before format 8 do not say."""
    avoided: list[str] = field(default_factory=list)
    """The subjects that the visitor has refused in this chat so far."""
    facts: list[Triple] = field(default_factory=list)
    """The triples that the reply stands on. An answer's are in the order of its walk."""
    created: str | None = field(default=None, compare=False)
    """When it was stored: UTC, in ISO 8601. Turns stored before format 11 do not say."""
    unanswered: str | None = None
    """If the message asked what the graph could not answer: the concept it was about, or ""."""

    @property
    def route(self) -> list[str]:
        """From the concept picked up, through the keyword, to the target."""
        return self.routes[0] if self.routes else []

    @property
    def reached(self) -> bool:
        return self.phase in (Phase.ARRIVED, Phase.CHATTING)

    @property
    def is_caring(self) -> bool:
        """Whether the reply is fixed words of help or sympathy."""
        return self.phase == Phase.SUPPORT or self.act in ("grief", UNSURE)

    @property
    def link(self) -> Triple | None:
        """The triple that led from the source to the keyword."""
        ends = {self.source, self.keyword}
        return next((link for link in self.links if {link.head, link.tail} == ends), None)


@dataclass(frozen=True)
class Conversation:
    id: str
    owner: str
    created: str
    system: str
    seed: int
    target: str
    since: int = 0
    """The number of the first turn toward this target."""
    hidden: bool = False
    """Whether the visitor has yet to guess the target."""
    workspace: str | None = None
    """The key of the workspace whose graph it runs on."""
    writer: str | None = None
    """None follows the bot's default."""
    guessed: bool | None = None
    """Once the game for this target is over: whether the visitor won it."""
    targets: tuple[str, ...] = ()
    """What is left of a list. The present target is among them, unless the visitor picked it."""
    ordered: bool = False
    """Whether they come in order, or the nearest first."""

    @property
    def remaining(self) -> tuple[str, ...]:
        """The present target and those that are still to come."""
        return self.targets if self.target in self.targets else (self.target, *self.targets)


def credit(turns: Iterable[Turn]) -> str:
    """The system that steered these turns. None gets the credit for another's replies."""
    systems = {turn.system for turn in turns if turn.phase in (Phase.STEERING, Phase.ARRIVED)}
    if len(systems - {None}) > 1:
        return MIXED
    return (systems.pop() if len(systems) == 1 else None) or UNKNOWN


def lines_of(turns: Iterable[Turn]) -> list[Line]:
    return [
        line
        for turn in turns
        for line in (Line("user", turn.message), Line("bot", turn.reply, turn.source, turn.keyword))
    ]
