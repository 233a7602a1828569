"""Looks a question up in the graph: which concept it is about, and which facts answer it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from chatbot.graphs import Graphs
from kg.graph import Graph
from kg.labels import pair, read_links
from kg.plan.planner import Planner
from kg.senses import read_senses
from kg.triple import Triple
from kg.words import fold, mentions, words
from models.answers.network import CHAT, DESCRIBE, UNTOLD, End
from models.answers.paths import OWNS, PRONOUN, Link, masked, paths_from, ways_of
from models.answers.reader import Reader, Wanted, likeliest
from models.context import Answer, Context, Steering
from models.writer.checks import asks_if_a_bot, stems

NEVER_ASKS = ("upset", "complaint", "goodbye")
ASKS = ("question", "personal", "identity", "why")
SURE = 0.7  # The mass from which a line that does not look like a question is answered,
VERY_SURE = 0.9  # and from which a built-in fact is given.
STARTS = 3
ELLIPSIS = 5  # A question of so few words, with no subject, is about what was just spoken of.
DESCRIBED = 2  # Facts that say what something is.
# What is asked of a built-in concept must be no more than this many content words.
PLAIN_WORDS = 1
PLAIN_RELATIONS = ("UsedFor", "MadeOf", "PartOf")
CLEAR = 0.9  # A word this seldom used in another sense is what WordNet says that it is.


def look_up(
    graphs: Graphs, steering: Steering, context: Context, questions: Mapping[str, str] | None = None
) -> Context:
    """The context with its answer, if the graph has one. `questions` are the owner's examples."""
    message = context.lines[-1].text
    is_asked = context.act in ASKS or "?" in message
    is_other = context.act in NEVER_ASKS or asks_if_a_bot(message)
    if is_other or (context.act in ("refusal", "yes", "no") and not is_asked):
        return context
    graph = steering.graph
    for starts in _starts(steering, context):
        reader = _taught(graphs, steering.planner, tuple((questions or {}).items()))
        asked = [(masked(message, x), paths_from(x, graph.taught, message)) for x in starts]
        found = dict(zip(starts, reader.ends(asked), strict=True))
        start = max(found, key=lambda x: _rank(*likeliest(found[x])))
        wanted, mass = likeliest(found[start])
        is_named = mentions(message, start) or _has_pronoun(message)
        if wanted == CHAT or not (is_asked or mass >= SURE):
            return context
        if wanted not in (UNTOLD, DESCRIBE):
            return replace(context, answer=Answer(start, _walked(graph, found[start], wanted)))
        if graph.is_taught(start) and is_named:
            facts = description(graph, start) if wanted == DESCRIBE else ()
            note = graph.note(start) if wanted == DESCRIBE else None
            return replace(context, answer=Answer(start, facts, note))
    return replace(context, answer=_built_in(graphs, steering, context))


def description(graph: Graph, concept: str) -> tuple[Triple, ...]:
    """What it is a kind of, then what else was said of it."""
    facts = sorted(graph.taught(concept), key=lambda t: (t.head != concept, t.relation != "IsA"))
    return () if graph.note(concept) else tuple(facts[:DESCRIBED])


def _starts(steering: Steering, context: Context) -> Iterator[list[str]]:
    """Concepts with facts that the message may be about, in groups, the likeliest first.

    In "is it safe for dogs?", "it" comes before the dogs. An owner's own name comes before both.
    """
    graph, message = steering.graph, context.lines[-1].text
    named = [x for x in steering.finder.spot(message) if graph.taught(x) or graph.note(x)]
    own = [concept for concept in named if graph.is_taught(concept)]
    is_short = not context.named and len(words(message)) <= ELLIPSIS
    spoken = (
        _spoken_of(steering, context) if _has_pronoun(message) or (is_short and not named) else []
    )
    groups = (own, spoken, [x for x in named if x not in own])
    return (group[:STARTS] for group in groups if group)


def _spoken_of(steering: Steering, context: Context) -> list[str]:
    """What the bot last stepped to or answered about, or else what the visitor last named."""
    for line in reversed(context.lines[-3:-1]):
        if concept := line.keyword or line.source:
            return [concept] if steering.graph.is_taught(concept) else []
        if own := [x for x in steering.finder.spot(line.text) if steering.graph.is_taught(x)]:
            return own
    return []


def _has_pronoun(message: str) -> bool:
    return bool(PRONOUN.search(fold(message)) or OWNS.search(fold(message)))


def _rank(wanted: Wanted, mass: float) -> float:
    return mass * (wanted not in (UNTOLD, CHAT))


def _walked(graph: Graph, ends: Mapping[End, float], wanted: Wanted) -> tuple[Triple, ...]:
    """The likeliest path of those relations, and every fact like its last."""
    paths = [end for end in ends if not isinstance(end, str) and ways_of(end) == wanted]
    *before, last = max(paths, key=ends.__getitem__)
    near = last.triple.head if last.is_forward else last.triple.tail
    links = (Link(triple, triple.head == near) for triple in graph.taught(near))
    alike = (link.triple for link in links if link.way == last.way)
    return tuple(dict.fromkeys([*(link.triple for link in before), last.triple, *alike]))


def _built_in(graphs: Graphs, steering: Steering, context: Context) -> Answer | None:
    """Only a plain question gets a built-in fact, and only one that is trusted."""
    graph = steering.graph
    question = re.sub(r"(?i)\b(what|who)['\u2019]?s\b", r"\1 is", context.focus)
    spotted = steering.finder.spot(question) if context.act == "question" else []
    concept = max(spotted, key=lambda x: (x in context.named, len(x)), default=None)
    if not (concept and graph.is_noun(concept)):
        return None
    text = masked(question, concept)
    if len(stems(text)) > PLAIN_WORDS + 1:
        return None
    own = _trusted(graph, concept)
    sure = [triple for triple in own if triple.relation in PLAIN_RELATIONS]
    paths = [(Link(triple),) for triple in sure]
    (ends,) = graphs.reader.ends([(text, paths)])
    wanted, mass = likeliest(ends)
    if wanted == DESCRIBE and len(stems(text)) == 1:
        defines = re.compile(rf"(?i)(an? |the )?{re.escape(concept)} is (an?|the) ")
        facts = [t for t in own if defines.match(graph.caption(t)) or t.relation == "IsA"]
        facts.sort(key=lambda t: (not defines.match(graph.caption(t)), t.relation != "IsA"))
    else:
        facts = [path[0].triple for path in paths if ways_of(path) == wanted and mass >= VERY_SURE]
    return Answer(concept, (facts[0],)) if facts else None


def _trusted(graph: Graph, concept: str) -> list[Triple]:
    """What may be stated of a concept in its commonest sense, the best attested first."""
    others = graph.neighbours(concept)
    if concept in read_senses():
        others &= set(read_senses()[concept][0].links)
    is_clear = graph.end(concept).clarity >= CLEAR
    others = {x for x in others if is_clear or read_links().get(pair(concept, x))}
    links = (graph.link(concept, other) for other in sorted(others))
    return sorted((t for t in links if t and t.head == concept), key=lambda t: -t.weight)


@lru_cache(32)
def _taught(graphs: Graphs, planner: Planner, questions: Sequence[tuple[str, str]]) -> Reader:
    """The reader, adapted to an owner's example questions. That takes milliseconds."""
    steering, asked, ways = Steering(planner, graphs.encoder), [], []
    graph = planner.graph
    for question, relation in questions:
        triples = [t for t in graph.taught_triples() if t.relation.lower() == relation.lower()]
        links = [(t.head, Link(t)) for t in triples] + [(t.tail, Link(t, False)) for t in triples]
        spotted = steering.finder.spot(question)
        named = [one for one in links if one[0] in spotted][:1]
        for start, link in named or links[: len(triples)][:1]:
            asked.append((masked(question, start), paths_from(start, graph.taught, link.text)))
            ways.append(link.way)
    return graphs.reader.taught(asked, ways) if asked else graphs.reader
