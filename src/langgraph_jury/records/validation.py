"""Checks data against a record, with errors that name the wrong field."""

from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ValidationError,
)

from langgraph_jury.errors import InputError


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty; give some text")
    return text


NonBlank = Annotated[str, AfterValidator(_not_blank)]

Record = TypeVar("Record", bound=BaseModel)


def validated(record: type[Record], data: Any, where: str = "The input") -> Record:
    """Build a record, or raise an `InputError` that names `where` and each wrong field."""
    try:
        return record.model_validate(data)
    except ValidationError as error:
        faults: dict[str, str] = {}
        for fault in error.errors():
            field = f"field '{fault['loc'][0]}'" if fault["loc"] else "as a whole"
            cause = fault["msg"].removeprefix("Value error, ")
            faults.setdefault(field, "missing; add it" if fault["type"] == "missing" else cause)
        listed = "; ".join(f"{field}: {cause}" for field, cause in faults.items())
        raise InputError(f"{where}, {listed}.") from None
