"""A rubric: criteria in TOML, the user's own or one of those in rubrics/."""

import os
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, mapping, option, require_choice
from langgraph_jury.judges.criterion import (
    Criteria,
    Criterion,
    RowFunction,
    criterion_from_fields,
    listed_criteria,
    to_setting,
)
from langgraph_jury.records.cases import has_passages
from langgraph_jury.systems.importing import import_file

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("rubrics").glob("*.toml"))}


@dataclass(frozen=True)
class Rubric:
    criteria: list[Criterion]
    needs: str | None
    """The field of a row without which these criteria cannot be judged."""
    by_reference: str | None = None
    """The criterion that is asked as whether the response gives the reference's answer."""


RubricLike = str | os.PathLike[str] | Rubric


def criteria_settings(
    criteria: Criteria | None, rubric: RubricLike | None
) -> tuple[dict[str, Any], dict[str, RowFunction]]:
    """The settings for a rubric's criteria and then any others, and their functions by name."""
    given = listed_criteria(criteria)
    if rubric is not None and not isinstance(rubric, Rubric):
        rubric = read_rubric(rubric)
    for each in given:
        if each.name in SHIPPED and not each.description:
            warnings.warn(
                f"The criterion {each.name!r} is only that word. For the rubric of that name, give "
                f"{option('rubric', each.name)}.",
                stacklevel=4,
            )
    stored, functions = to_setting([*(rubric.criteria if rubric else ()), *given])
    more = {"needs": rubric.needs, "by_reference": rubric.by_reference} if rubric else {}
    return {"criteria": stored} | {key: value for key, value in more.items() if value}, functions


def require_needed(needs: str | None, rows: Iterable[Mapping[str, Any]]) -> None:
    """Refuse rows that lack what a rubric needs: a model would score them all the same."""
    if needs is None:
        return
    has_it = has_passages if needs == "context" else lambda row: (row.get(needs) or "").strip()
    if ids := [row.get("id") for row in rows if not has_it(row)]:
        count = f" Rows without one: {len(ids):,} (the first is {ids[0]!r})." if ids[0] else ""
        raise InputError(
            f"The rubric needs a {needs} in every row.{count} Add it, or name its column with "
            f"{mapping(**{needs: 'COLUMN'})}."
        )


def read_rubric(given: str | os.PathLike[str]) -> Rubric:
    """`given` is a file's path, or the name of a shipped rubric."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"rubric is {given!r}. Give a TOML file, or one of: {', '.join(SHIPPED)}.")
    path = Path(given).expanduser()
    if not path.is_file():
        path = SHIPPED.get(str(given), path)
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(
            f"There is no rubric {given}. Give a TOML file, or one of: {', '.join(SHIPPED)}."
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the rubric {given} as TOML in UTF-8: {error}") from None
    tables, needs = document.pop("criteria", None), document.pop("needs", None)
    by_reference = document.pop("by_reference", None)
    if document or not tables or not isinstance(tables, list):
        raise InputError(
            f"{given} must hold one [[criteria]] table for each criterion, with a name and, if "
            "you like, a description, a weight and required."
            + (f" It has the unknown key {next(iter(document))!r}." if document else "")
        )
    if needs not in (None, "reference", "context"):
        raise InputError(f'{given} has needs = {needs!r}. Give "reference" or "context".')
    criteria = []
    for number, table in enumerate(tables, 1):
        try:
            criteria.append(_criterion(table, path.parent))
        except InputError as error:
            raise InputError(f"{given}, criterion {number}: {error}") from None
    if by_reference is not None:
        names = [each.name for each in criteria if not callable(each.description)]
        require_choice(f"by_reference in {given}:", by_reference, names)
        if needs != "reference":
            raise InputError(f'{given} has by_reference, so give it needs = "reference" too.')
    return Rubric(criteria, needs, by_reference)


def _criterion(table: Any, folder: Path) -> Criterion:
    if not isinstance(table, dict):
        raise InputError("Write it as a [[criteria]] table with a name.")
    if "function" in table:
        # The description is then only a note for people.
        table["description"] = _function(str(table.pop("function")), folder)
    for key in table:
        require_choice("key", key, ("name", "description", "weight", "required", "function"))
    return criterion_from_fields(table)


def _function(spec: str, folder: Path) -> Any:

    file, _, name = spec.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f'function is {spec!r}. Write it as "FILE.py:NAME".')
    function = getattr(import_file(folder / file).module, name, None)
    if not callable(
        function := function.description if isinstance(function, Criterion) else function
    ):
        raise InputError(f"{file} has no function {name!r}. Check its name.")
    return function
