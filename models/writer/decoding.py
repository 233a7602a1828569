"""Samples many candidate lines at once, each guaranteed to hold its keyword.

A candidate cannot end until it has said its keyword. The keyword's next token is favoured more
the longer the line runs, and at a deadline it is forced; such a line reads badly, so its low
likelihood loses it the ranking unless nothing better was written.

Candidates that begin alike are computed once until they part, and one that falls far behind the
likeliest is given up, as it could not win.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from kg.graph import NOT_NOUNS
from kg.words import forms
from models.writer.checks import ECHO_WORDS, spoken
from models.writer.prompt import NEWLINE, Prompter
from models.writer.runtime.decoder import Decoder

TEMPERATURE = 0.65  # Lower makes more sense and less variety.
MIN_P = 0.06  # Tokens less likely than this share of the likeliest are never drawn.
PATIENCE = 10  # Tokens before the keyword is favoured,
URGE = 0.4  # and by how many nats more at each token after that.
FOLLOW_THROUGH = 3.0  # Nats in favour of finishing a keyword that has been begun.
OVERRUN = 2.5  # Nats against ending a question, and so the line, that lacks the keyword.
ECHO = 20.0  # Nats against a word that would complete an echo.
INITIALS = 4  # A keyword this short may be written in capitals, as TV is.
DEADLINE = 24
BEHIND = 6.5  # Nats behind the likeliest at which a candidate is given up. Fewer is faster.
MAX_TOKENS = 32  # Not counting a keyword forced at the deadline.
PLAIN = re.compile(r" ?[A-Za-z0-9]+|'[a-z]*|[.,?!-]")
PLAIN_KEYWORD = re.compile(r"[a-z]+([ -][a-z]+){0,2}")  # As all built-in concepts are.
SMALL_WORD = re.compile(r"\b(An?|And|At|For|In|Of|On|The|To)(?= )")


@dataclass
class _Draft:
    sees: np.ndarray
    """Which tokens of the shared sequence are this draft's past."""
    spellings: list[list[int]]
    has_keyword: bool
    is_odd: bool
    """Whether the keyword is a name that the model is unlikely to finish by itself."""
    ids: list[int] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    forced: list[int] = field(default_factory=list)

    @property
    def key(self) -> tuple[int, ...]:
        """Equal for drafts that have written the same so far."""
        return tuple(self.ids)

    @property
    def ends_with_keyword(self) -> bool:
        return any(self.ids[-len(spelling) :] == spelling for spelling in self.spellings)

    @property
    def rest_of_keyword(self) -> list[int]:
        """Its remaining tokens, once the first two have been written. One may be any "the"."""
        return next((ids[2:] for ids in self.spellings if ids[:2] == self.ids[-2:]), [])

    def add(self, token: int, log_prob: float) -> None:
        self.ids.append(token)
        self.log_probs.append(log_prob)
        self.has_keyword = self.has_keyword or self.ends_with_keyword


class Sampler:
    def __init__(self, decoder: Decoder, prompter: Prompter) -> None:
        self.decoder, self._prompter = decoder, prompter
        tokenizer = prompter.tokenizer
        pieces = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
        # Letters, digits and sentence marks alone: the bot cannot write markup or a separator.
        plain = np.array([bool(PLAIN.fullmatch(piece)) for piece in pieces])
        self._unplain = np.where(plain, 0, -np.inf).astype(np.float32)
        self._joins = np.flatnonzero([piece[:1].isalnum() for piece in pieces])
        self._stops = [pieces.index(mark) for mark in "?.!"]

    def sample(
        self,
        prompt: Sequence[int],
        keyword: str | None,
        count: int,
        rng: np.random.Generator,
        *,
        heat: float = 1.0,
        behind: float = BEHIND,
        said: Collection[tuple[str, ...]] = (),
        exactly: int | None = None,
    ) -> dict[str, float]:
        """From one to `count` candidates, each with its log-probability under the model alone.

        `heat` over 1 makes them more varied, and `said` are runs of words that none may complete.
        `exactly` fixes their length in tokens, for timing.
        """
        spellings, size = self._spellings(keyword), len(prompt)
        capacity = 1 + size + count * (MAX_TOKENS + max(map(len, spellings), default=0) + 2)
        step, length = self.decoder.begin(capacity), 1 + size
        causal = np.tri(size, length, 1, dtype=bool)
        first = step(np.array(prompt), np.arange(1, length), causal, np.array([size - 1]))[0]
        log_probs: dict[tuple[int, ...], np.ndarray] = {(): first}
        is_odd = not PLAIN_KEYWORD.fullmatch(keyword or "")
        active = drafts = [
            _Draft(np.arange(capacity) < length, spellings, not keyword, is_odd)
            for _ in range(count)
        ]
        while True:
            for draft in active:
                row, token = log_probs[draft.key], self._forced(draft)
                if token is None:
                    scores = self._scores(draft, row, may_end=not exactly)
                    scores[self._echoing(draft, said)] -= ECHO
                    token = _draw(scores / heat, rng)
                draft.add(token, float(row[token]))
            if not exactly:
                least = max(sum(draft.log_probs) for draft in drafts) - behind * heat
                drafts = [d for d in drafts if d.ids[-1] == NEWLINE or sum(d.log_probs) > least]
            active = [d for d in drafts if d.ids[-1] != NEWLINE and len(d.ids) != exactly]
            if not active:
                return {self._prompter.decode(d.ids): sum(d.log_probs) for d in drafts}
            distinct = {draft.key: draft for draft in active}
            slots = {key: slot for slot, key in enumerate(distinct, length)}
            length += len(slots)
            for draft in active:
                draft.sees[slots[draft.key]] = True
            rows = step(
                np.array([draft.ids[-1] for draft in distinct.values()]),
                np.array([size + len(draft.ids) for draft in distinct.values()]),
                np.array([draft.sees[:length] for draft in distinct.values()]),
                np.arange(len(distinct)),
            )
            log_probs = dict(zip(distinct, rows, strict=True))

    def likelihoods(self, prompt: Sequence[int], texts: Sequence[Sequence[int]]) -> np.ndarray:
        """Each text's mean log-probability a token after the prompt, all in one pass."""
        ids = np.array([*prompt, *(token for text in texts for token in text[:-1])])
        owner = np.repeat(range(-1, len(texts)), [len(prompt), *(len(text) - 1 for text in texts)])
        sees = np.tri(len(ids), dtype=bool) & ((owner == -1) | (owner == owner[:, None]))
        sees = np.hstack([np.ones((len(ids), 1), bool), sees])  # The start token.
        wanted = np.arange(len(prompt) - 1, len(ids))
        rows = self.decoder.begin(len(ids) + 1)(ids, sees.sum(axis=1) - 1, sees, wanted)
        own = ([0, *np.flatnonzero(owner[wanted] == number)] for number in range(len(texts)))
        return np.array([rows[at, text].mean() for at, text in zip(own, texts, strict=True)])

    def _spellings(self, keyword: str | None) -> list[list[int]]:
        """The tokens of each way to say the keyword, the plainest first."""
        if not keyword:
            return []
        inflected = forms(keyword, noun=self._prompter.kind(keyword) not in NOT_NOUNS)
        texts = [text for form in inflected for text in (form, *_titles(form))]
        if len(keyword) <= INITIALS:
            texts += [keyword.upper(), f"{keyword.upper()}s"]
        return [self._prompter.encode(text) for text in dict.fromkeys(texts)]

    def _echoing(self, draft: _Draft, said: Collection[tuple[str, ...]]) -> list[int]:
        """The first tokens of the words that would complete a run that was said before."""
        if not said:
            return []
        last = tuple(spoken(self._prompter.decode(draft.ids))[1 - ECHO_WORDS :])
        ends = {run[-1] for run in said if run[:-1] == last}
        # Without its space too, or "so no" would come out as "sono".
        texts = [gap + form for end in ends for form in (end, end.title()) for gap in ("", " ")]
        return [self._prompter.tokenizer.encode(text).ids[0] for text in texts]

    def _forced(self, draft: _Draft) -> int | None:
        if not draft.forced:
            if draft.is_odd and not draft.has_keyword and (rest := draft.rest_of_keyword):
                draft.forced = rest
            elif not draft.has_keyword and len(draft.ids) >= DEADLINE:
                draft.forced = list(draft.spellings[0])
            elif len(draft.ids) >= MAX_TOKENS:
                closed = draft.ids[-1] in self._stops
                draft.forced = [NEWLINE] if closed else [self._stops[0], NEWLINE]
        return draft.forced.pop(0) if draft.forced else None

    def _scores(self, draft: _Draft, row: np.ndarray, *, may_end: bool) -> np.ndarray:
        ids, scores = draft.ids, row + self._unplain
        if draft.has_keyword:
            if draft.ends_with_keyword:
                scores[self._joins] = -np.inf  # "cat" must not grow into "catalog".
            if may_end and ids:
                scores[NEWLINE] = row[NEWLINE]
            return scores
        scores[self._stops[0]] -= OVERRUN
        urge = URGE * max(0, len(ids) - PATIENCE)
        for spelling in draft.spellings:
            begun = max(n for n in range(len(spelling)) if not n or ids[-n:] == spelling[:n])
            token = spelling[begun]
            scores[token] = row[token] + (FOLLOW_THROUGH if begun else urge)
        return scores


def _titles(name: str) -> list[str]:
    """With capitals, and as a title is written: "St. John's Wort", "the Legend of Zelda"."""
    capitals = re.sub(r"'S\b", "'s", name.title())
    title = SMALL_WORD.sub(lambda word: word[0].lower(), capitals)
    return [capitals, title, capitals[:1] + title[1:]]


def _draw(scores: np.ndarray, rng: np.random.Generator) -> int:
    best = scores.max()
    options = np.flatnonzero(scores >= best + np.log(MIN_P))
    return int(options[(scores[options] / TEMPERATURE + rng.gumbel(size=len(options))).argmax()])
