"""A visitor's scores of their own conversation, which they may give to the rating pool."""

from chatbot.chat import Chat
from chatbot.storage.studies import OwnScore, StudyStore
from chatbot.studies.design import Item, difficulty
from chatbot.turn import credit, lines_of
from models.context import MAX_TURNS
from models.transcript import Transcript


def finished(chat: Chat) -> Transcript | None:
    """The first turns toward the present target, once it is reached or they are used up."""
    conversation, leg = chat.conversation, chat.leg(None)
    if conversation.hidden or not leg or any(turn.is_caring for turn in leg):
        return None
    if not leg[-1].reached and len(leg) < MAX_TURNS:
        return None
    turns = leg[:MAX_TURNS]
    return Transcript(conversation.target, tuple(lines_of(turns)), credit(turns))


def score_own(studies: StudyStore, chat: Chat, score: OwnScore) -> None:
    if not (transcript := finished(chat)):
        raise ValueError("A chat can be scored once it has reached its target, or had 8 turns.")
    item = Item(difficulty(transcript.target), transcript)
    studies.score_own(chat.id, chat.conversation.since, score, item)
