"""WordNet 3.0's database files, read for each word's commonest sense.

NLTK's reader cannot take its place: it needs `lexnames` and `index.sense`, which Debian's
wordnet-base lacks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
SENSE_KEY_PARTS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
# WordNet's lexicographer files 3 to 28, in plain words: the writer sees these in its prompt.
NOUN_KINDS = (
    "idea activity animal object quality body idea message event feeling food group place idea "
    "nature person nature plant money idea amount idea shape condition material time"
).split()
FIRST_NOUN_FILE = 3
OTHER_KINDS = {"v": "verb", "a": "adjective", "r": "adverb"}
SLUR_USAGES = {"ethnic slur", "obscenity", "disparagement"}
SLUR_GLOSS = re.compile("(offensive|derogatory|disparaging|obscene|vulgar) (term|name|slang)")


@dataclass(frozen=True)
class Sense:
    key: str
    kind: str
    words: tuple[str, ...]
    proper: frozenset[str]
    """The words that this sense spells with a capital."""
    pointers: tuple[tuple[str, str], ...]
    """(WordNet's pointer symbol, the other sense's key)."""
    gloss: str

    @property
    def is_noun(self) -> bool:
        return self.key[0] == "n"


class WordNet:
    def __init__(self, folder: Path) -> None:
        if not (folder / "data.noun").is_file():
            raise ValueError(
                f"No WordNet in {folder}: install Debian's wordnet-base, "
                "or give the folder that holds data.noun with --wordnet."
            )
        self.senses: dict[str, Sense] = {}
        self._keys: dict[str, list[str]] = defaultdict(list)
        self._counts: Counter[tuple[str, str]] = Counter()
        for part, name in FILES.items():
            for line in _lines(folder / f"data.{name}"):
                sense = _sense(part, line)
                self.senses[sense.key] = sense
            for line in _lines(folder / f"index.{name}"):
                fields = line.split()
                self._keys[_word(fields[0])] += [part + at for at in fields[-int(fields[2]) :]]
        for line in _lines(folder / "cntlist.rev"):
            sense_key, number, count = line.split()
            lemma, rest = sense_key.split("%")
            keys = [k for k in self._keys.get(_word(lemma), []) if k[0] == SENSE_KEY_PARTS[rest[0]]]
            if int(number) <= len(keys):
                self._counts[_word(lemma), keys[int(number) - 1]] += int(count)

    @property
    def words(self) -> Collection[str]:
        return self._keys.keys()

    def main_sense(self, word: str, *, noun: bool = False) -> Sense | None:
        """The sense most often tagged in running text; with `noun`, the commonest noun sense."""
        senses = [self.senses[key] for key in self._keys.get(word, [])]
        senses = [sense for sense in senses if not self.is_slur(sense)] or senses
        if noun:
            senses = [sense for sense in senses if sense.is_noun] or senses
        return max(
            senses,
            key=lambda sense: (self._counts[word, sense.key], word not in sense.proper),
            default=None,
        )

    def is_slur(self, sense: Sense) -> bool:
        """Whether WordNet marks the sense as offensive, by its usage or in its definition."""
        usages = (self.senses[key].words for symbol, key in sense.pointers if symbol == ";u")
        return any(map(SLUR_USAGES.intersection, usages)) or bool(SLUR_GLOSS.search(sense.gloss))

    def clarity(self, word: str, kind: str) -> float:
        """The share of the word's uses that are of this kind: low for "train", 1 for "pizza"."""
        uses: Counter[str] = Counter()
        for rank, key in enumerate(self._keys.get(word, []), 1):
            uses[self.senses[key].kind] += self._counts[word, key] + 1 / rank  # type: ignore[assignment]
        return uses[kind] / uses.total() if uses else 1.0


def _lines(path: Path) -> Iterator[str]:
    """The file's records; its licence header is the indented lines."""
    return (line for line in path.read_text("utf-8").splitlines() if not line.startswith(" "))


def _word(lemma: str) -> str:
    return re.sub(r"\(\w+\)$", "", lemma).replace("_", " ").lower()


def _sense(part: str, line: str) -> Sense:
    record, gloss = line.split(" | ", 1)
    fields = record.split()
    words_end = 4 + 2 * int(fields[3], 16)
    lemmas = fields[4:words_end:2]
    starts = range(words_end + 1, words_end + 1 + 4 * int(fields[words_end]), 4)
    return Sense(
        key=part + fields[0],
        kind=OTHER_KINDS.get(part) or NOUN_KINDS[int(fields[1]) - FIRST_NOUN_FILE],
        words=tuple(_word(lemma) for lemma in lemmas),
        proper=frozenset(_word(lemma) for lemma in lemmas if not lemma.islower()),
        pointers=tuple(
            (fields[i], fields[i + 2].replace("s", "a") + fields[i + 1]) for i in starts
        ),
        gloss=gloss.split('"')[0].strip(" ;:"),
    )
