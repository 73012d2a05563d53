"""What a text must do, and the records in which the writer takes and reports it."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from langgraph_jury.bsm.tree import Tree
from langgraph_jury.errors import InputError
from langgraph_jury.models.faults import describe
from langgraph_jury.records import Status, Usage
from langgraph_jury.writing.coverage import folded

MOST_CONCEPTS = 60
LONGEST_CONCEPT = 80

Check = Callable[[str], str | bool | None]
"""Passes with None or True. Fails with False, or with a complaint that the model is shown."""


def _clean_concepts(value: Any) -> list[str]:
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        raise ValueError('give a list of words or phrases, such as ["dog", "ice cream"]')
    unique: dict[str, str] = {}
    for concept in filter(None, (" ".join(each.split()) for each in value)):
        if len(concept) > LONGEST_CONCEPT:
            raise ValueError(
                f"{concept[:20]!r}... is over {LONGEST_CONCEPT} characters; shorten it"
            )
        unique.setdefault(folded(concept), concept)
    if not unique:
        raise ValueError("the list is empty; give at least one word")
    if len(unique) > MOST_CONCEPTS:
        raise ValueError(
            f"{len(unique)} concepts are over the limit of {MOST_CONCEPTS}; write several texts"
        )
    return list(unique.values())


class WritingInput(BaseModel):
    concepts: Annotated[list[str], BeforeValidator(_clean_concepts)] = Field(
        description="The words or phrases that the text must use. Duplicates count once."
    )
    instruction: str | None = Field(None, description="Anything else: a tone, a setting.")


class Writing(BaseModel):
    text: str | None
    missing: list[str] = Field(description="Concepts left out, then complaints of failed checks.")
    tree: Tree
    status: Status
    error: str | None
    usage: Usage


def complaints(text: str, checks: Sequence[Check]) -> list[str]:
    """What the user's checks hold against a text."""
    found = []
    for check in checks:
        name = getattr(check, "__name__", "a check")
        try:
            outcome = check(text)
        except Exception as error:
            raise InputError(f"The check {name} raised {describe(error)}. Mend it.") from error
        if isinstance(outcome, str):
            found += [outcome] if outcome else []
        elif outcome is not None and not outcome:
            found.append(f"It fails the check {name}.")
    return found
