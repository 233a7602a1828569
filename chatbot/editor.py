"""Editing one workspace's graph by hand: a triple, note, question or subject at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from chatbot.edit_files import EditFiles
from chatbot.inputs import UNFIT, clean_message
from kg.edit.changes import (
    ADD,
    ALLOW,
    ASK,
    AVOID,
    EXAMPLE,
    NOTE,
    REMOVE,
    SPELL,
    Edit,
    clean_name,
    clean_note,
    clean_question,
    clean_relation,
    clean_subject,
    clean_weight,
)
from kg.triple import Triple
from kg.words import WORD, fold, mentions

NAME = re.compile(r"\w[\w .\-]{0,63}")
SIGN = re.compile("[+#&]")  # Nobody types "R&B" for "rib".
SUGGESTIONS = 3


def workspace_key(name: object) -> str:
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise ValueError(
            "A workspace's name is 1 to 64 letters, digits, spaces, dots and hyphens, "
            "and begins with a letter or digit."
        )
    return name


class Editor(EditFiles):
    def concept(self, name: str) -> str:
        """The concept that a typed name stands for. It need not be in the graph."""
        return fold(clean_name(name, self.graph))

    def triples(self, concept: str) -> list[tuple[str, str, str]]:
        """(head, relation, tail) for each triple that touches the concept."""
        graph = self.graph
        found = graph.triples(self.concept(concept))
        return [
            *dict.fromkeys(
                (graph.spelled(t.head), t.relation, graph.spelled(t.tail)) for t in found
            )
        ]

    def find(self, head: str, relation: str, tail: str) -> Triple | None:
        """The triple between these concepts as it stands now, if it does."""
        return next(iter(self._standing(Edit(REMOVE, head, relation, tail))), None)

    def suggestions(self, name: str) -> list[str]:
        """If the name is no concept: those that are one typo from it, the best known first."""
        graph, concept = self.graph, self.concept(name)
        if concept in graph or SIGN.search(concept):
            return []
        distance = DamerauLevenshtein.distance
        near = process.extract(concept, graph.concepts, scorer=distance, score_cutoff=1, limit=None)
        near.sort(
            key=lambda match: (-int(graph.traits.topic[match[2]]), -graph.traits.zipf[match[2]])
        )
        return [graph.spelled(match[0]) for match in near[:SUGGESTIONS]]

    def add(self, head: str, relation: str, tail: str, weight: float | str | None = None) -> None:
        """Adding a triple again gives it the new weight."""
        edit = self._addition(head, relation, tail, weight)
        if self._is_new(edit, self.changes):
            self._commit(f"Added {_said(edit)}", [edit])

    def remove(self, head: str, relation: str, tail: str) -> None:
        edit = self._removal(head, relation, tail)
        self._commit(f"Removed {_said(edit)}", [edit])

    def change(
        self,
        old: Sequence[str],
        head: str,
        relation: str,
        tail: str,
        weight: float | str | None = None,
    ) -> None:
        """Put another triple in the place of `old`, as one change.

        A name that is typed anew with other capitals, hyphens, article or number changes in all
        its triples.
        """
        removal, addition = self._removal(*old), self._addition(head, relation, tail, weight)
        corrected = {
            concept: clean_name(typed, ())
            for before, typed in ((old[0], head), (old[2], tail))
            if typed != before and (concept := self.concept(before)) == self.concept(typed)
        }
        graph, beneath = self.graph, self._graphs.beneath(self.key).graph
        corrected = {
            concept: name
            for concept, name in corrected.items()
            if name != graph.spelled(concept)
            and (fold(name) == concept or (concept not in beneath and fold(name) not in graph))
        }
        edits = [] if self._is_same(removal, addition) else [removal, addition]
        if edits := self._renamed(edits, corrected):
            new = _with_names(addition, corrected)
            edits += self._moved_notes({removal.head: new.head, removal.tail: new.tail}, edits)
            self._commit(f"Changed {_said(removal)} to {_said(new)}", edits)

    def unlink(self, first: str, second: str) -> None:
        """Remove every triple between two concepts, as one change."""
        first, second = self.concept(first), self.concept(second)
        if not (triples := self._graphs.planner(self.key).between(first, second)):
            raise ValueError(f"There is no link between {first} and {second}.")
        edits = [self._removal(triple.head, triple.relation, triple.tail) for triple in triples]
        self._commit(f"Removed the link between {edits[0].head} and {edits[0].tail}", edits)

    def add_example(self, line: str) -> None:
        """A message after which the bot should follow a taught triple. It must name one end."""
        line = clean_message(line)
        ends = (end for t in self.changes.added.values() for end in (t.head, t.tail))
        if not any(mentions(line, end) for end in ends):
            raise ValueError("An example line must name a concept of a triple that you added.")
        self._commit(f"Added the example: {line}", [Edit(EXAMPLE, line)])

    def note(self, concept: str, text: str) -> None:
        """A sentence or two that the bot gives as written. An empty text removes the note."""
        graph, concept = self.graph, self.concept(concept)
        if concept not in graph:
            raise ValueError(f"{concept} is not in the graph. Teach a triple about it first.")
        name, is_empty = graph.spelled(concept), isinstance(text, str) and not text.strip()
        edit = Edit(NOTE, name, tail="" if is_empty else clean_note(text))
        if edit.tail and self._is_harmful(edit.tail):
            raise ValueError(UNFIT.format("note"))
        if self._is_new(edit, self.changes):
            self._commit(f"{'Removed the' if is_empty else 'Wrote a'} note on {name}", [edit])

    def add_question(self, question: str, relation: str) -> None:
        """An example of how people ask for a relation. It takes effect with the next adaptation."""
        changes, question, relation = self.changes, self._asked(question), clean_relation(relation)
        if not (own := changes.relations.get(relation.lower())):
            raise ValueError(f"None of your triples has the relation {relation}. Teach one first.")
        if self._is_harmful(question):
            raise ValueError(UNFIT.format("question"))
        if self._is_new(edit := Edit(ASK, question, own), changes):
            self._commit(f"Added the question \u201c{question}\u201d for {own}", [edit])

    def remove_question(self, question: str) -> None:
        if (question := self._asked(question)) not in self.changes.questions:
            raise ValueError(f"There is no example question \u201c{question}\u201d.")
        self._commit(f"Removed the question \u201c{question}\u201d", [Edit(ASK, question)])

    def avoid(self, subject: str) -> None:
        """Keep a subject, its kinds and their inflections out of every route and reply."""
        graph = self.graph
        edit = Edit(AVOID, graph.spelled(clean_subject(subject, graph)))
        if self._is_new(edit, self.changes):
            self._commit(f"Ruled out {edit.head}", [edit])

    def allow(self, subject: str) -> None:
        """Stop avoiding a subject."""
        own, names = self.changes.avoided, (clean_name(subject, ()), self.concept(subject))
        if not (name := next((own[fold(x)] for x in names if fold(x) in own), None)):
            raise ValueError(f"{names[0]} is not among your subjects to avoid.")
        self._commit(f"Allowed {name} again", [Edit(ALLOW, name)])

    @property
    def avoided(self) -> list[str]:
        """Its own subjects to avoid, as they were typed."""
        return list(self.changes.avoided.values())

    def _asked(self, question: str) -> str:
        """As it was first typed, if it differs from a stored one in its capitals alone."""
        question = clean_question(question)
        return {fold(own): own for own in self.changes.questions}.get(fold(question), question)

    def _moved_notes(self, names: Mapping[str, str], edits: Sequence[Edit]) -> list[Edit]:
        """A concept is renamed, and keeps its note, if it leaves as a new one takes its place."""
        graph, changes, beneath = self.graph, self.changes, self._graphs.beneath(self.key).graph
        return [
            edit
            for old, new in names.items()
            if (text := changes.notes.get(concept := fold(old))) and fold(new) not in graph
            if concept not in beneath and concept not in changes.after(edits).names
            for edit in (Edit(NOTE, old), Edit(NOTE, new, tail=text))
        ]

    def _renamed(self, edits: list[Edit], names: Mapping[str, str]) -> list[Edit]:
        """The edits, and those that give these concepts their new names."""
        moved = {concept for concept, name in names.items() if fold(name) != concept}
        edited = {edit.key for edit in edits}
        others = [
            Edit(action, *triple)
            for triple in (self.changes.triples() if moved else ())
            for action in (REMOVE, ADD)
            if moved & {fold(triple[0]), fold(triple[2])} and Edit(ADD, *triple).key not in edited
        ]
        return [
            *(_with_names(e, names) if e.action == ADD else e for e in [*others, *edits]),
            *(Edit(SPELL, name) for concept, name in names.items() if concept not in moved),
        ]

    def _addition(self, head: str, relation: str, tail: str, weight: float | str | None) -> Edit:
        graph = self.graph
        typed = clean_name(head, graph, "head"), clean_name(tail, graph, "tail")
        names = [graph.spelled(name) for name in typed]
        edit = Edit(ADD, names[0], clean_relation(relation), names[1], clean_weight(weight))
        if fold(edit.head) == fold(edit.tail):
            raise ValueError("A triple must link two different concepts.")
        if not all(map(WORD.search, names)):
            raise ValueError("A name needs a letter or a digit, or it could not be said.")
        if self._unfit([edit]):
            raise ValueError(UNFIT.format("triple"))
        return edit

    def _removal(self, head: str, relation: str, tail: str) -> Edit:
        graph, ends = self.graph, (self.concept(head), self.concept(tail))
        edit = Edit(
            REMOVE, graph.spelled(ends[0]), clean_relation(relation), graph.spelled(ends[1])
        )
        if not self._standing(edit):
            raise ValueError(f"There is no triple {_said(edit)}.")
        return edit

    def _is_same(self, removal: Edit, addition: Edit) -> bool:
        own = self.changes.added.get(removal.key)
        return addition.key == removal.key and any(
            (t.relation, t.weight) == (addition.relation, addition.weight)
            for t in ([own] if own else self._standing(removal))
        )


def _with_names(edit: Edit, names: Mapping[str, str]) -> Edit:
    head, tail = (names.get(fold(name), name) for name in (edit.head, edit.tail))
    return replace(edit, head=head, tail=tail)


def _said(edit: Edit) -> str:
    return f"{edit.head} {edit.relation} {edit.tail}"
