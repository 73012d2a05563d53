"""A run's losses and wins as `explain` reads them, and the themes that its folder holds."""

import json
from collections.abc import Sequence

from langgraph_jury.errors import InputError
from langgraph_jury.labels.sheets import row_key
from langgraph_jury.records import Row, fingerprint, validated
from langgraph_jury.records.results import outcome_of
from langgraph_jury.records.summary import Summary
from langgraph_jury.records.themes import StoredThemes
from langgraph_jury.runs.store.header import THEMES_FILE, StoredRun
from langgraph_jury.stats.labels import Checked
from langgraph_jury.stats.resampling import question_key
from langgraph_jury.stats.systems import Systems, match_of
from langgraph_jury.stats.themes import Decided, count_themes


def decided_rows(
    rows: Sequence[Row], checked: Checked, system: str | None, baseline: str | None
) -> list[Decided]:
    """In a random order that does not depend on the other rows. Labels overrule the judge."""
    are_pairs = bool(rows) and "winner" in rows[0]
    systems, decided = Systems.of(rows if are_pairs else [], baseline), []
    for index, row in enumerate(rows):
        key, outcome = row_key(row), checked.labels.get(row["id"], outcome_of(row))
        about = row["id"], fingerprint(question_key(row["question"]))
        if outcome in ("pass", "fail") and system in (None, row["model"]):
            decided.append(Decided(*about, outcome == "fail", key, None))
        elif outcome in ("a", "b"):
            names = match_of(row) or (() if systems.ranked else systems.names or "AB")
            names = list(names)[:: -1 if systems.swapped[index] and not match_of(row) else 1]
            if system in names:
                own, other = "ab" if names[0] == system else "ba"
                decided.append(Decided(*about, outcome == other, f"{key}/{own}", f"{key}/{other}"))
    return sorted(decided, key=lambda row: fingerprint(row.own))


def themes_in(run: StoredRun | None, checked: Checked, baseline: str | None) -> Summary:
    if run is None or not (path := run.folder / THEMES_FILE).exists():
        return {"themes": [], "explained": None}
    try:
        stored = validated(StoredThemes, json.loads(path.read_bytes()), "it is damaged")
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read ({str(error).rstrip('.')}). Delete it, and run `explain` again."
        ) from None
    return count_themes(stored, decided_rows(run.rows, checked, stored.system, baseline))
