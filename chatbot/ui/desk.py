"""What a visitor can do in the graph editor, and the HTML of its panels."""

import base64
import secrets
import tempfile
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

from chatbot.editor import MAX_BROWSER_BYTES
from chatbot.ui.panels import SCRIPT_URL, render, wording
from chatbot.workspace import Workspace
from kg import view
from kg.triple import RELATIONS, TAUGHT, Triple
from kg.words import fold

DRAWN = 10
LISTED = 30  # Triples of each relation.
HISTORY = 30
PARTS = ("head", "relation", "tail")
FORM = (*PARTS, "weight", "sure", *(f"old_{part}" for part in PARTS))


class Desk:
    """One action's view of the editor. `sent` is what the page sent with it."""

    def __init__(self, workspace: Workspace, sent: Mapping[str, str]) -> None:
        self._workspace, self._sent = workspace, sent
        self.concept = sent.get("concept", "")
        self.notice = ""
        self._draft: dict[str, str] = {}
        self._doubt: dict[str, object] = {}

    def act(self) -> None:
        space, get = self._workspace, lambda name: self._sent.get(name, "")
        match get("action"):
            case "open":
                self.concept = space.concept(get("value"))
            case "save":
                self._save({name: get(name) for name in FORM})
            case "edit":
                self._draft = {name: get(name.removeprefix("old_")) for name in FORM}
            case "remove":
                space.remove(*map(get, PARTS))
                if left := space.graph.between(fold(get("head")), fold(get("tail"))):
                    self.notice = f"Removed. The two are still linked: {left[0]}."
            case "unlink":
                space.unlink(get("head"), get("tail"))
                self.concept = self.concept or get("head")
            case "example":
                space.add_example(get("value"))
            case "undo":
                self.notice = f"Undid: {space.undo()}"
            case "reset":
                space.reset()
            case "import":
                self._import(get("name"), base64.b64decode(get("data")))

    def editor_panel(self) -> str:
        space, graph = self._workspace, self._workspace.graph
        concept = space.concept(self.concept) if self.concept else ""
        triples = sorted(graph.triples(concept), key=lambda t: (t.origin != TAUGHT, -t.weight))
        links: dict[str, Triple] = {}
        for triple in triples:
            links.setdefault(triple.tail if triple.head == concept else triple.head, triple)
        drawn = list(links.values())[:DRAWN]
        by_relation = groupby(sorted(triples, key=lambda t: t.relation), lambda t: t.relation)
        groups = [(relation, list(found)) for relation, found in by_relation]
        groups.sort(key=lambda group: group[1][0].origin != TAUGHT)
        return render(
            "editor.html",
            **wording(graph),
            concept=concept,
            stamp=secrets.token_hex(4),
            known=concept in graph,
            suggestions=space.suggestions(concept) if concept else [],
            drawing=drawn
            and view.draw(view.neighbourhood(concept, drawn), graph.spelled, SCRIPT_URL),
            groups=groups,
            listed=LISTED,
            relations=sorted({*RELATIONS, *(t.relation for t in space.changes.added.values())}),
            draft=self._draft,
            doubt=self._doubt,
            notice=self.notice,
            history=space.history(HISTORY),
            limit=MAX_BROWSER_BYTES,
        )

    def report_panel(self) -> str:
        space = self._workspace
        return render(
            "adaptation.html",
            **wording(space.graph),
            report=space.report,
            examples=space.changes.examples,
        )

    def _save(self, form: dict[str, str]) -> None:
        """A name that is one typo from a known concept is asked about first."""
        space = self._workspace
        for part in ("head", "tail"):
            is_kept = part in form["sure"] or fold(form[part]) == fold(form[f"old_{part}"])
            if form[part].strip() and not is_kept and (near := space.suggestions(form[part])):
                self._draft, self._doubt = form, {"part": part, "near": near}
                return
        triple = (form["head"], form["relation"], form["tail"], form["weight"])
        if form["old_head"]:
            space.change([form[f"old_{part}"] for part in PARTS], *triple)
        else:
            space.add(*triple)
        self.concept = form["head"]

    def _import(self, name: str, data: bytes) -> None:
        """The file is on disk only while it is read."""
        with tempfile.TemporaryDirectory() as folder:
            plain = "".join(c if c.isalnum() or c in " .-" else "_" for c in name[-60:])
            (path := Path(folder) / (plain.lstrip(".") or "file")).write_bytes(data)
            self.notice = str(self._workspace.import_file(path))
