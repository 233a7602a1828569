"""What came of adapting: the same messages answered before and after, and the figures."""

import json
from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class Response:
    choices: dict[str, float]
    reply: str


@dataclass(frozen=True)
class Comparison:
    message: str
    target: str
    responses: list[Response]
    """With the edits alone, then adapted. Release 0.2.0 put one with no edits first."""
    about: str = ""
    """The concept that an example question was put to. That has no target."""

    @property
    def is_changed(self) -> bool:
        return self.responses[-2].reply != self.responses[-1].reply


@dataclass(frozen=True)
class Report:
    before: float
    """The share of held-out messages whose reply follows the edits, with the edits alone,"""
    after: float
    """and that share once adapted."""
    queries: int
    steps: list[list[str]]
    """The source and keyword of each step that was practised."""
    examples: list[str]
    """The example lines that were practised on."""
    losses: list[float]
    """On the support set, before each gradient step and after the last."""
    unchanged: int
    """The choices that adapting left as they were,"""
    unrelated: int
    """of so many that have nothing to do with the edits."""
    device: str
    seconds: float
    comparisons: list[Comparison]
    """A few of the held-out messages. If any reply changed, these hold one."""
    left_out: int = 0
    """The oldest triples, past the most that are practised."""
    questions: dict[str, str] = field(default_factory=dict)
    """The example questions that were learned, each with its relation."""

    @property
    def changed(self) -> int:
        return sum(comparison.is_changed for comparison in self.comparisons)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Report":
        saved = json.loads(text)
        if "comparisons" not in saved:  # Release 0.2.0 kept one, in the report's own fields.
            saved["comparisons"] = [{k: saved.pop(k) for k in ("message", "target", "responses")}]
        saved["comparisons"] = [
            Comparison(**one | {"responses": [Response(**each) for each in one["responses"]]})
            for one in saved["comparisons"]
        ]
        return cls(**saved)
