"""The input of constrained writing."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

MOST_CONCEPTS = 60
LONGEST_CONCEPT = 80


def _clean_concepts(value: Any) -> list[str]:
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        raise ValueError('give a list of words or phrases, such as ["dog", "ice cream"]')
    unique: dict[str, str] = {}
    for concept in filter(None, (" ".join(each.split()) for each in value)):
        if len(concept) > LONGEST_CONCEPT:
            raise ValueError(
                f"{concept[:20]!r}... is over {LONGEST_CONCEPT} characters; shorten it"
            )
        unique.setdefault(concept.casefold(), concept)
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
