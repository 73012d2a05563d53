"""Warns of texts that can be judged, but may not be what the user meant."""

import re
from collections.abc import Iterable, Sequence

from langgraph_jury.files.cells import Content, FileRow
from langgraph_jury.files.remarks import Notices, counted
from langgraph_jury.files.table import is_blank
from langgraph_jury.records.messages import holds_thinking

_PROMPTFOO_GRADE = re.compile(r"\s*\[(PASS|FAIL|ERROR)\]")


def check_texts(
    rows: Iterable[tuple[FileRow, Content, Sequence[Content]]], notices: Notices
) -> None:
    """Each item is a row, its question and its responses."""
    thinking = 0
    for row, question, responses in rows:
        # Merged cells and lost answers look like this.
        if is_blank(question):
            notices.warn_at(row.where(), "The question is empty.")
        if any(map(is_blank, responses)):
            notices.warn_at(row.where(), "A response is empty, and is judged as it is.")
        if any(isinstance(each, str) and _PROMPTFOO_GRADE.match(each) for each in responses):
            notices.warn_at(
                row.where(),
                "A response holds an earlier grade ([PASS] or [FAIL], a score and a reason, as in "
                "promptfoo's export), which will sway the judge. Keep only the model's output.",
            )
        thinking += sum(map(holds_thinking, responses))
    if thinking:
        notices.notes.append(
            f"The thinking in {counted(thinking, 'response')} is left out of judging."
        )
