"""Tells answer files' own responses from a gold answer that all of them repeat."""

from collections.abc import Sequence

from langgraph_jury.files.cells import as_text, question_name, rows_of
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.remarks import Notices, listed, quoted
from langgraph_jury.files.shapes import NAMES, RESPONSE_WORDS, key, words


def take_responses_that_differ(files: Sequence[Columns], notices: Notices) -> None:
    """Where several columns are named like a response, skip one that hardly differs by file."""
    by_question = [
        {question_name(row): columns.table.rows[row.number] for row in rows_of(columns)}
        for columns in files
    ]
    shared = set(by_question[0]).intersection(*by_question[1:])

    def changes(column: str) -> int:
        """On how many questions the files differ in this column."""
        cells = ([rows[name].get(column) for rows in by_question] for name in shared)
        return sum(len({as_text(cell).strip() for cell in each}) > 1 for each in cells)

    for columns in files:
        counts = {c: changes(c) for c in [columns.one("response"), *other_responses(columns)]}
        # A gold answer may have been corrected here and there between two runs.
        taken = next(c for c, count in counts.items() if count * 10 >= max(counts.values()))
        columns.taken["response"] = [taken]
        if others := [column for column in counts if column != taken]:
            notices.notes.append(
                f"{columns.table.name}: the response is {quoted(taken)}, not {listed(others)}. "
                "--map response=COLUMN changes that, and --map reference=COLUMN names gold answers."
            )
        if shared and not counts[taken] and key(taken) != "response":
            for column in columns.free():
                if _holds_words(columns, column) and changes(column):
                    cause = (
                        f"{quoted(taken)} is the same in every file, while {quoted(column)} differs"
                    )
                    raise columns.unclear(cause, response=column)


def other_responses(columns: Columns) -> list[str]:
    """The free columns that are also named like a response, such as `output` or `llm_answer`."""
    known = [c for name in NAMES["response"] for c in columns.free() if key(c) == name]
    like = [c for c in columns.free() if set(words(c)[-1:]) & set(RESPONSE_WORDS)]
    return [*dict.fromkeys(known + like)]


def _holds_words(columns: Columns, column: str) -> bool:
    """Unlike a column of times or ids, or one with the run's name."""
    cells = {cell for cell in columns.table.column(column) if isinstance(cell, str)}
    return len(cells) > 1 and any(word.isalpha() for cell in cells for word in cell.split())
