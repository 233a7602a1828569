"""Words a triple. Frames carry the fact, and a language model only picks the most grammatical.

A relation's name may be a verb, a participle, an adjective or a noun, and a concept may want an
article or a plural. No choice among the frames changes what is claimed.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from lemminflect import getAllInflections, getAllLemmas, getInflection

from kg.triple import PHRASES, Triple
from kg.words import is_plural

Judge = Callable[[Sequence[str]], np.ndarray]
"""Each sentence's log-probability."""

PAST = 1.0  # Nats against "was", which would make a fact sound out of date.
MODALS = ("can", "cannot", "could", "may", "must", "should", "will")
PLURAL_VERBS = {"is": "are", "was": "were", "has": "have", "does": "do"}
PREPOSITIONS = frozenset(
    """about above across after against along among around as at before behind below beside between
    by during for from in inside into like near of off on onto out outside over per since than
    through to toward towards under until up using via with within without""".split()
)
COUNTED = re.compile(  # Such a name takes no article and no plural.
    r"(\W*\d|(an?|the|no|one|two|three|four|five|six|seven|eight|nine|ten|half|every|all|some)\b)",
    re.IGNORECASE,
)


def statement(
    triples: Sequence[Triple],
    spelled: Callable[[str], str],
    judge: Judge,
    *,
    opens: bool = True,
) -> str:
    """One sentence for triples of one head and relation. Unless it `opens`, it has no capital."""
    first = triples[0]
    head, tails = spelled(first.head), [spelled(triple.tail) for triple in triples]

    def best(options: Sequence[tuple[str, ...]], frame: Callable[..., str]) -> tuple[str, ...]:
        sentences = [_capital(frame(*option)) for option in options]
        is_past = np.array([bool(re.search(" (was|were) ", sentence)) for sentence in sentences])
        return options[int((judge(sentences) - PAST * is_past).argmax()) if options[1:] else 0]

    options = [
        (frame, subject)
        for subject, is_many in _subjects(head)
        for frame in _frames(first, is_many)
    ]
    frame, subject = best(options, lambda frame, subject: frame.format(subject, tails[0]))
    objects = [
        best([(x,) for x in _objects(tail, first)], lambda x: frame.format(subject, x))[0]
        for tail in tails
    ]
    sentence = frame.format(subject, listed(objects))
    return _capital(sentence) if opens else sentence


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _frames(triple: Triple, is_many: bool) -> Iterator[str]:
    """Each has {0} for the head and {1} for the tail."""
    phrase = triple.phrase
    first, *rest = phrase.split()
    be, was = (PLURAL_VERBS[verb] if is_many else verb for verb in ("is", "was"))
    verb = next(iter(getAllLemmas(first, "VERB").get("VERB", ())), None)
    forms = getAllInflections(verb, "VERB") if verb else {}
    tags = {tag for tag, spellings in forms.items() if first in spellings}
    is_open = phrase.split()[-1] in PREPOSITIONS  # The tail completes it.

    def said(*verb: str) -> str:
        return " ".join(["{0}", *verb, *rest, "{1}."])

    if triple.relation == "IsA":
        yield f"{{0}} {be} a kind of {{1}}."
    elif first == "has" and rest and not is_open and triple.relation not in PHRASES:
        noun = " ".join(rest)
        yield f"{{0}} {'have' if is_many else 'has'} {{1}} as {_article(noun)}."
        yield f"the {noun} of {{0}} is {{1}}."
    elif first in (*PLURAL_VERBS, *MODALS):
        yield said(PLURAL_VERBS.get(first, first) if is_many else first)
    elif verb and "VBZ" in tags and (is_open or not rest):
        yield said(verb if is_many else first)
    elif tags & {"VBD", "VBN"} and (is_open or not rest) and "VB" not in tags:
        is_passive = "VBN" in tags or "VBN" not in forms
        if is_open and is_passive:
            yield from (said(be, first), said(was, first))
        if "VBD" in tags and not (is_passive and rest[-1:] == ["by"]):
            yield said(first)
        if not is_open and "VBD" not in tags:
            yield said(be, first)
    elif rest and getAllLemmas(first, "ADV") and rest[0] not in PREPOSITIONS:  # "also contains"
        yield from (said(first), said(be, first))
    elif is_open:
        yield from (said(be, lead) for lead in (first, f"the {first}", _article(first)))
        if verb and "VB" in tags and rest[-1:] not in (["by"], ["of"], ["than"]):
            yield said(verb if is_many else getInflection(verb, "VBZ")[0])
    else:
        yield f"the {phrase} of {{0}} {'are' if is_plural(phrase.split()[-1]) else 'is'} {{1}}."
        if verb and "VBZ" in tags:
            yield said(verb if is_many else first)
        elif verb and not (rest or getAllLemmas(first, "NOUN")):
            yield said(verb if is_many else getInflection(verb, "VBZ")[0])


def _subjects(name: str) -> Iterator[tuple[str, bool]]:
    """Each way to write it, and whether the verb is then plural."""
    last = name.split()[-1].lower()
    numbers = [is_plural(last)]
    # "Four Seasons" may be one hotel, and the dictionary lacks "mitochondria".
    if not name.islower() if is_plural(last) else last[-1] in "sai" and not getAllLemmas(last):
        numbers = [False, True]
    for text in noun_phrases(name):
        yield from (
            (text, is_many)
            for is_many in (numbers if text.lower().endswith(name.lower()) else [True])
        )


def _objects(name: str, triple: Triple) -> list[str]:
    is_bare = triple.relation in ("IsA", "HasProperty", "CapableOf")
    return [name] if is_bare else noun_phrases(name)


def noun_phrases(name: str) -> list[str]:
    if COUNTED.match(name):
        return [name]
    start, space, last = name.rpartition(" ")
    if not name.islower() or is_plural(last):
        return [name, f"the {name}"]
    plurals = getAllInflections(last, "NOUN").get("NNS", ())
    plural = [start + space + form for form in plurals if form != last][:1]
    # A known word is kept in lower case, though it may be "June" or "Pisa".
    return [name, f"the {name}", _article(name), *plural, *[name.title()] * (not space)]


def _article(name: str) -> str:
    return f"an {name}" if re.match(r"[aeio]|u(?!ni|s[aeu]|k)|hour", name) else f"a {name}"


def _capital(sentence: str) -> str:
    """A name such as "iPad" keeps its own capitals."""
    return sentence[0].upper() + sentence[1:] if sentence.split()[0].islower() else sentence
