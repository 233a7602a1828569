"""One fact in the graph, and how it reads in English."""

import re
from dataclasses import dataclass

PHRASES = {
    "AtLocation": "is found at",
    "CapableOf": "can",
    "CausesDesire": "makes you want",
    "CreatedBy": "is created by",
    "DefinedAs": "means",
    "Desires": "wants",
    "HasA": "has",
    "HasContext": "belongs to",
    "HasPrerequisite": "needs",
    "HasProperty": "is",
    "HasSubevent": "involves",
    "IsA": "is a kind of",
    "LocatedNear": "is near",
    "MadeOf": "is made of",
    "MotivatedByGoal": "is done for",
    "PartOf": "is part of",
    "ReceivesAction": "goes with",
    "RelatedTo": "goes with",
    "SimilarTo": "is close to",
    "Synonym": "means",
    "UsedFor": "is used for",
}
# The relations that the keyword model tells apart, in the order of its weights. Append only.
RELATIONS = (*PHRASES, "Causes", "SymbolOf")
LINK_CODES = 2 * (len(RELATIONS) + 1)
TAUGHT = "taught"  # The origin of a workspace's triples,
IMPORTED = "imported"  # and of the operator's.
WORDNET = "WordNet"
BY_LIKENESS = "vectors"  # The origin of a link that no source asserts.
LABELLED = "model-labelled"  # The origin of a link's corrected relation.
SYMMETRIC = {"LocatedNear", "RelatedTo", "SimilarTo", "Synonym"}


def link_code(relation: str) -> int:
    """The number of a link from head to tail. Its last bit is set for the way back.

    All relations outside RELATIONS share one number.
    """
    return 2 * (RELATIONS.index(relation) if relation in RELATIONS else len(RELATIONS))


@dataclass(frozen=True)
class Triple:
    head: str
    relation: str
    tail: str
    weight: float = 1.0
    origin: str = ""
    """Who to credit: a source's name, TAUGHT, IMPORTED, LABELLED, or BY_LIKENESS."""

    @property
    def phrase(self) -> str:
        """The relation in plain words."""
        return PHRASES.get(self.relation) or re.sub("(?<=.)([A-Z])", r" \1", self.relation).lower()

    @property
    def is_given(self) -> bool:
        """Whether an owner or the operator added it."""
        return self.origin in (TAUGHT, IMPORTED)

    @property
    def is_directed(self) -> bool:
        return self.relation not in SYMMETRIC

    def __str__(self) -> str:
        return f"{self.head} {self.phrase} {self.tail}"
