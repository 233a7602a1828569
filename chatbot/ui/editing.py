"""What a visitor can do in the graph editor, and the HTML of its panels."""

import secrets
from collections.abc import Mapping
from itertools import groupby

from chatbot.edit_files import MAX_BROWSER_BYTES
from chatbot.storage.workspaces import StaleError
from chatbot.ui.panels import render, wording
from chatbot.ui.widgets import uploaded
from chatbot.workspace import Workspace
from kg import view
from kg.edit.avoided import avoided_in
from kg.edit.changes import MAX_NOTE, key_of
from kg.triple import RELATIONS, TAUGHT, Triple
from kg.trust import TRUSTED
from kg.words import fold

DRAWN = 10
LISTED = 30  # Triples of each relation.
HISTORY = 30
KINDS = 8  # Named for each avoided subject.
PARTS = ("head", "relation", "tail")
FORM = (*PARTS, "weight", "sure", *(f"old_{part}" for part in PARTS))
UNCHANGED = {
    "save": "Your graph has that triple already, so nothing changed.",
    "note": "The note is as it was, so nothing changed.",
    "ask": "You have that question already, so nothing changed.",
    "avoid": "The bot avoids that already, so nothing changed.",
}
ADAPTED = " The bot is adapted to your graph as it is now."
NOT_ADAPTED = " The bot is no longer adapted: nothing that it practised is left."


class Editing:
    """One action's view of the editor. `sent` is what the page sent with it."""

    def __init__(self, workspace: Workspace, sent: Mapping[str, str]) -> None:
        self._workspace, self._sent = workspace, sent
        self.concept = sent.get("concept", "")
        self.notice = ""
        self._result = ""
        """The part of the editor that the page brings into view: see editor.js."""
        self._draft: dict[str, str] = {}
        self._doubt: dict[str, object] = {}
        self._shown: Triple | None = None
        """The fact that was opened from under a reply."""

    def act(self) -> None:
        """Every action that changes the graph says so, and what became of the adaptation."""
        space = self._workspace
        last, report = space.history(1), space.report
        self._result = "notice"
        try:
            self._act()
        except StaleError as error:
            self.notice = f"{error} This is how it stands now."
            self._result = "history"
            return
        if not self.notice and (now := space.history(1)) and now != last:
            self.notice = f"{now[0].summary}."
        elif not (self.notice or self._doubt):
            self.notice = UNCHANGED.get(self._sent.get("action", ""), "")
        if report and (report.steps or report.questions) and (adapted := space.report) != report:
            self.notice += ADAPTED if adapted else NOT_ADAPTED

    def _act(self) -> None:
        space, get = self._workspace, lambda name: self._sent.get(name, "")
        seen = int(get("change")) if get("change").isdecimal() else 0
        match get("action"):
            case "open":
                self.concept, self._result = space.concept(get("value")), "concept"
            case "show":
                self._show(*map(get, PARTS))
            case "note":
                space.note(get("about"), get("value"))
            case "ask":
                space.add_question(get("value"), get("relation"))
                self._result = "questions"
            case "unask":
                space.remove_question(get("value"))
            case "avoid":
                space.avoid(get("value"))
                self._result = "avoided"
            case "allow":
                space.allow(get("value"))
            case "teach":
                self._teach(get("head"), get("question"))
            case "save":
                self._save({name: get(name) for name in FORM})
            case "edit":
                self._draft = {name: get(name.removeprefix("old_")) for name in FORM}
                self._result = "form"
            case "cancel":
                self._result = "concept"
            case "remove":
                space.remove(*map(get, PARTS))
                if left := space.graph.link(fold(get("head")), fold(get("tail"))):
                    self.notice = f"Removed. The two are still linked: {space.graph.caption(left)}."
            case "unlink":  # Its result is the new plan, where the visitor is looking already.
                space.unlink(get("head"), get("tail"))
                self.concept, self._result = self.concept or get("head"), ""
            case "example":
                space.add_example(get("value"))
            case "undo":
                self.notice = f"Undid: {space.undo(seen)}."
            case "redo":
                self.notice = f"Redid: {space.redo(seen)}."
            case "reset":
                space.reset(seen)
                self.notice = "Deleted all your edits."
            case "import":
                with uploaded(self._sent) as path:
                    self.notice = str(space.import_file(path))
            case _:
                self._result = "editor"

    def editor_panel(self) -> str:
        space, graph = self._workspace, self._workspace.graph
        concept = space.concept(self.concept) if self.concept else ""
        triples = sorted(graph.triples(concept), key=lambda t: (t.origin != TAUGHT, -t.weight))
        others = [*dict.fromkeys(t.tail if t.head == concept else t.head for t in triples)]
        drawn = [link for other in others[:DRAWN] if (link := graph.link(concept, other))]
        triples += [label for other in others for label in graph.relabelled(concept, other)]
        by_relation = groupby(sorted(triples, key=lambda t: t.relation), lambda t: t.relation)
        groups = [(relation, list(found)) for relation, found in by_relation]
        groups.sort(key=lambda group: group[1][0].origin != TAUGHT)
        return render(
            "editor.html",
            **wording(graph),
            is_doubted=lambda t: t.relation != "RelatedTo" and graph.trust(t) < TRUSTED,
            concept=concept,
            stamp=secrets.token_hex(4),
            known=concept in graph,
            suggestions=space.suggestions(concept) if concept else [],
            drawing=drawn and view.draw(view.neighbourhood(concept, drawn), graph.spelled),
            groups=groups,
            listed=LISTED,
            relations=sorted({*RELATIONS, *(t.relation for t in space.changes.added.values())}),
            draft=self._draft,
            doubt=self._doubt,
            notice=self.notice,
            result=self._result,
            history=space.history(HISTORY),
            undone=space.undone,
            added=space.changes.added,
            key_of=key_of,
            limit=MAX_BROWSER_BYTES,
            shown=self._shown,
            notes=space.notes,
            max_note=MAX_NOTE,
            questions=space.changes.questions,
            own_relations=sorted(space.changes.relations.values()),
            avoided=self._avoided(),
            kinds=KINDS,
        )

    def _avoided(self) -> dict[str, list[str]]:
        """Each subject, with what else it rules out, the best known first."""
        graph, own = self._workspace.graph, self._workspace.changes.avoided
        covered = [(kind, x) for kind, x in avoided_in(graph).kinds.items() if kind not in own]
        topic = {
            kind: graph.traits.topic[graph.index[kind]] for kind, _ in covered if kind in graph
        }
        covered.sort(key=lambda pair: -int(topic.get(pair[0], 0)))
        return {
            name: [kind for kind, x in covered if x == subject] for subject, name in own.items()
        }

    def _teach(self, concept: str, question: str) -> None:
        """Ready for the answer to a question that a published bot was asked."""
        self.concept, self._result = concept, "form"
        self._draft = dict.fromkeys(FORM, "") | {"head": self._workspace.graph.spelled(concept)}
        self.notice = (
            f"A visitor asked \u201c{question}\u201d Teach the triple or write the note that "
            "answers it, then update your bot."
        )

    def report_panel(self, *, is_result: bool = False) -> str:
        space = self._workspace
        return render(
            "adaptation.html",
            **wording(space.graph),
            report=space.report,
            stamp=secrets.token_hex(4) if is_result else "",
            examples=space.changes.examples,
        )

    def _save(self, form: dict[str, str]) -> None:
        """A name that is one typo from a known concept is asked about first."""
        space = self._workspace
        for part in ("head", "tail"):
            old = fold(form[f"old_{part}"])
            if part in form["sure"] or not form[part].strip() or fold(form[part]) == old:
                continue
            # The name that is being corrected is no answer.
            if near := [name for name in space.suggestions(form[part]) if fold(name) != old]:
                self._draft, self._doubt = form, {"part": part, "near": near}
                self._result = "form"
                return
        triple = (form["head"], form["relation"], form["tail"], form["weight"])
        if form["old_head"]:
            space.change([form[f"old_{part}"] for part in PARTS], *triple)
        else:
            space.add(*triple)
        self.concept = form["head"]

    def _show(self, head: str, relation: str, tail: str) -> None:
        """A reply keeps its facts, but the graph may have lost one since."""
        graph = self._workspace.graph
        self._shown = self._workspace.find(head, relation, tail)
        self.concept = head if head in graph else tail
        link = graph.link(
            head, tail
        )  # If no triple of it is trusted, the reply said only RelatedTo.
        if not self._shown and link and link.relation == relation == "RelatedTo":
            self._shown = graph.between(head, tail)[0]
        if self._shown:
            self._result = "concept"
        else:
            fact = Triple(graph.spelled(head), relation, graph.spelled(tail))
            self.notice = f"That is no longer in your graph: {fact}."
