"""Hides from a rater which system wrote a dialogue.

Some systems write tokenised text, so its spacing is undone. Where the text could be read two ways
it is left as it is: a rater can ignore a stray space, but would mark down a changed meaning.
"""

import re
import unicodedata

from kg.words import fold
from models.transcript import Line, Transcript

PLAIN = str.maketrans(dict(zip("\u201c\u201d\u2018\u2019\u2013_", "\"\"''- ", strict=True)))
TOKENISED = re.compile(r" [.,!?](?: |$)| n't| ' ?(?:s|t|m|d|re|ve|ll) ")
# A dash before one of these begins a clause, and is no hyphen.
OPENERS = (
    "i|you|he|she|it|we|they|my|your|his|her|its|our|their|a|an|the|this|that|these|those|there"
    "|and|but|or|so|because|though|if|what|who|which|when|where|why|how|not|no|yes|just|maybe"
    "|is|are|was|were|do|does|did|have|has|can|would|very|really|especially|thanks|please"
)
HYPHEN = re.compile(rf"(?<=\w) - (?=\w)(?!(?:{OPENERS})\b)")
SPACING = (
    (r"(?<=\w) ?' ?(?=(?:s|t|m|d|re|ve|ll|clock)(?![\w'-]))", "'"),
    (r" (?=n't\b)|(?<=\b[gw][oa]n) (?=na\b)", ""),
    # Numbers are joined only where a tokeniser parted them, with a space on both sides.
    (r"(?<=\d)(?<!\d{4}) (,) (?=\d{3}\b)", r"\1"),
    (r"(?<=\d)(?<!\d{4}) (\.) (?=\d)", r"\1"),
    (r"(?<=\d)(?<!\d{3}) (:) (?=\d\d\b)", r"\1"),
    (r'(?<!\S)" ([^"]*?) "', r'"\1"'),
    (r' (?=(?:[.,!?%)]+|[;:])(?:[ "]|$))|(?<=(?<!\S)\() |(?<=(?<!\S)\$) (?=\d)', ""),
    (r"(?<=[,!?;])(?=[^\W\d])", " "),
    (r" ?(?:\u2014|--+) ?", " - "),
)


def blinded(transcript: Transcript) -> Transcript:
    """With no system, keyword or source, and no habit of spelling that could tell the system."""
    speakers = [line.speaker for line in transcript.turns]
    opening = [*speakers, "bot"].index("bot")
    speakers[:opening] = ["context"] * opening
    texts = (alike(line.text) for line in transcript.turns)
    return Transcript(fold(transcript.target), tuple(map(Line, speakers, texts)))


def alike(text: str) -> str:
    """In lower case, and spaced as print is, whether or not it was tokenised."""
    text = unicodedata.normalize("NFC", text).translate(PLAIN).replace("\u2026", "...")
    text = re.sub(r"(?<=[a-z]{2}\.)(?=[A-Z][a-z]|I\b)", " ", text)  # Not in "U.S." or "bbc.com".
    text = " ".join(text.lower().split())
    if TOKENISED.search(text):
        text = HYPHEN.sub("-", text)
    for pattern, replacement in SPACING:
        text = re.sub(pattern, replacement, text)
    return text.strip()
