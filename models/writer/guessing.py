"""Cheap guesses at a response's next tokens, from the examples' responses and the prompt."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from models.writer.runtime.batch import Guess

ORDERS = {3: 0.5, 2: 0.3, 1: 0.2}  # For each length of context, its share of a token's chance.
COPIED = 0.3  # The chance that a pair of tokens in the prompt comes again.
KEPT = 3  # Tokens for each context.
START = -1

Table = dict[tuple[int, ...], list[tuple[int, float]]]


class Guesser:
    def __init__(self, texts: Iterable[Sequence[int]]) -> None:
        self._table = _table(texts)

    def after(self, prompt: Sequence[int], written: Sequence[int], count: int) -> list[Guess]:
        """The likeliest `count` tokens of the tree of what may follow."""
        guesses: list[Guess] = []
        best: list[tuple[float, int, tuple[int, ...]]] = []
        chance, so_far = 1.0, (START, *written)
        while len(guesses) < count:
            for token, share in self._next(prompt, so_far).most_common(count):
                heapq.heappush(best, (-chance * share, len(guesses) - 1, (*so_far, token)))
            if not best:
                break
            against, parent, so_far = heapq.heappop(best)
            guesses.append((so_far[-1], parent))
            chance = -against
        return guesses

    def _next(self, prompt: Sequence[int], so_far: tuple[int, ...]) -> Counter[int]:
        chances: dict[int, float] = defaultdict(float)
        for order, weight in ORDERS.items():
            for token, share in self._table.get(so_far[-order:], ()):
                chances[token] += weight * share
        copied = [prompt[at] for at in range(1, len(prompt)) if prompt[at - 1] == so_far[-1]]
        for token in copied:
            chances[token] += COPIED / len(copied)
        return Counter(chances)


def _table(texts: Iterable[Sequence[int]]) -> Table:
    """A context that was seen once is left out: those take most memory, and seldom help."""
    marked = [(START, *text) for text in texts]
    runs = Counter(
        ids[start : at + 1]
        for ids in marked
        for at in range(1, len(ids))
        for start in {max(0, at - order) for order in ORDERS}
    )
    seen: Counter[tuple[int, ...]] = Counter()
    for run, count in runs.items():
        seen[run[:-1]] += count
    table: Table = {}
    for run, count in runs.most_common():
        if (total := seen[run[:-1]]) > 1 and len(best := table.setdefault(run[:-1], [])) < KEPT:
            best.append((run[-1], count / (total + 1)))
    return table
