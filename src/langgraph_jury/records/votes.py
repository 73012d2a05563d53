"""A person's label on one row, as a run folder keeps it."""

from pydantic import AwareDatetime, BaseModel, Field


class Vote(BaseModel):
    """A line of `labels.jsonl`. Each person has one for each row that they labelled."""

    key: str = Field(description="A hash of the row's id and texts.")
    id: str
    labels: list[str] = Field(description="Mostly one. None if the person took theirs back.")
    who: str
    when: AwareDatetime
    blind: bool = Field(True, description="False for a correction, made with the verdict in view.")
    draws: list[str] = Field(
        [], description="The names of the random samples that it is a part of."
    )
    signed: bool = Field(True, description="False if `who` is only the name of a file.")
    files: dict[str, list[str]] = Field(
        {}, description="What each file last gave, by the hashes of its place and of its content."
    )
