"""The kinds of run: what goes into one, what comes out, and the file that holds both."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from langgraph_jury.records.cases import Answered, Pair
from langgraph_jury.records.results import Grade, Verdict


@dataclass(frozen=True)
class Kind:
    name: str
    item: type[Any]
    """A record with an `id`, a `question`, and `texts()` for what the judge reads."""
    result: type[BaseModel]
    """A record with `status`, `reviews`, `error` and `usage`."""
    file: str
    when_failed: Mapping[str, Any]
    command: str = "judge"
    done: str = "judged"
    items: str = "pairs"
    results: str = "verdicts"
    """These four are the words that messages use."""

    def command_for(self, *, systems: bool) -> str:
        """The job that makes such a run: from recorded responses, or by asking `systems`."""
        asking = "compare" if self.command == "judge" else "grade on systems"
        return asking if systems else self.command

    def failed(self, error: str | None, **fields: Any) -> dict[str, Any]:
        return self.result(status="failed", error=error, **self.when_failed, **fields).model_dump()


PAIRS = Kind(
    "pairs",
    Pair,
    Verdict,
    "verdicts.jsonl",
    dict.fromkeys(["winner", "margin", "consistent"])
    | {"explanation": "The pair could not be judged."},
)
GRADES = Kind(
    "grades",
    Answered,
    Grade,
    "grades.jsonl",
    {"score": None, "passed": None, "explanation": "The response could not be graded."},
    command="grade",
    done="graded",
    items="responses",
    results="grades",
)
KINDS = {kind.name: kind for kind in [PAIRS, GRADES]}
