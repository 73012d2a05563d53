"""What `explain` keeps in a run folder. A report counts from it anew, so labels can change it."""

from pydantic import BaseModel, Field


class Proposal(BaseModel):
    name: str
    description: str
    change: str


class Assignment(BaseModel):
    """The theme that a response was put into, if any, and its own words that show it."""

    theme: str | None = None
    quote: str = ""


class StoredThemes(BaseModel):
    """What `themes.json` holds."""

    model: str
    system: str | None = Field(description="Whose losses these are. Null for all graded rows.")
    themes: list[Proposal]
    assigned: dict[str, Assignment] = Field(description="By the row's key, and the side of a pair.")
