"""What is judged: a case, the attempts of systems at it, and how much of an input they cover."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr, model_validator

from langgraph_jury.records.json_data import Data, fingerprint, json_text, plain_json
from langgraph_jury.records.messages import (
    Content,
    Response,
    as_messages,
    checked_response,
    state_of,
    text_or_messages,
)
from langgraph_jury.records.secrets import without_keys
from langgraph_jury.records.usage import Usage

Label = Literal["a", "b", "tie"]
ALL_COLUMNS = "*"
"""Stands for every column of a row, in a list of columns."""
WHOLE_ROW = "**"
"""The same with all of a row's fields, its id and its reference included."""


def context_texts(context: Any) -> list[str]:
    """The texts of a context that are not blank. A `Document` gives its text, other data JSON."""
    items = context if isinstance(context, list | tuple) else [context]
    items = [getattr(item, "page_content", item) for item in items if item not in (None, {}, [])]
    return [text for text in map(json_text, items) if text.strip()]


def _checked_context(context: Any) -> str | list[str] | None:
    texts = context_texts(context)
    return texts[0] if texts and not isinstance(context, list | tuple) else texts or None


def reference_text(reference: Any) -> Any:
    """A list may hold accepted answers or an answer's parts, so it stays a list, as JSON text."""
    if not isinstance(reference, list | tuple):
        return reference
    items = [item for item in reference if item is not None and str(item).strip()]
    return json_text(items if items[1:] else items[0]) if items else None


def _checked_metadata(metadata: Any) -> Any:
    return {} if metadata is None else plain_json(metadata)


def _checked_criteria(criteria: Any) -> Any:
    listed = criteria if isinstance(criteria, list | tuple) else [criteria]
    return [each for each in listed if each is not None and str(each).strip()]


def _is_absent(value: Any) -> bool:
    """Such a field is left out of dumps, so that it changes no id and no stored line."""
    return not value


Context = Annotated[str | list[str] | None, BeforeValidator(_checked_context)]
AnyResponse = Annotated[Response, BeforeValidator(checked_response)]
_CONTEXT = "What the system was given: a system prompt, tools, retrieved passages."


class CaseTexts(BaseModel):
    """What a judge or a grader reads besides the responses."""

    question: Annotated[Content, BeforeValidator(text_or_messages)] = Field(
        description="The question, or the conversation so far as messages."
    )
    reference: Annotated[str | None, BeforeValidator(reference_text)] = Field(
        None, description="A correct answer, if there is one."
    )
    context: Context = Field(None, exclude_if=_is_absent, description=_CONTEXT)
    case_criteria: Annotated[list[str], BeforeValidator(_checked_criteria)] = Field(
        [], exclude_if=_is_absent, description="Criteria for this case, besides the judge's own."
    )
    # A parent graph may have a key of this name that holds anything.
    metadata: Annotated[
        Data, BeforeValidator(lambda given: plain_json(given) if isinstance(given, Mapping) else {})
    ] = Field({}, exclude_if=_is_absent, description="Anything else. Only functions read it.")

    def texts(self) -> Data:
        """The input of a judge or a grader, as plain data."""
        return self.model_dump(exclude={"id", "category", "turn", *_ABOUT_THE_SYSTEMS})

    def judged(self) -> Data:
        """All that a model reads, which ids and stored results are matched by."""
        return {name: value for name, value in self.texts().items() if name != "metadata"}


_ABOUT_THE_SYSTEMS = ("model", "model_a", "model_b", "label", "task")


class PairTexts(CaseTexts):
    """What a judge reads."""

    response_a: AnyResponse = Field(
        description="The baseline's response: text, the messages after the question, or an output."
    )
    response_b: AnyResponse = Field(description="The candidate's response, in the same way.")


class ResponseTexts(CaseTexts):
    """What a grader reads."""

    response: AnyResponse = Field(
        description="The response to grade: text, the messages after the question, or an output."
    )
    context: Context = Field(None, description=_CONTEXT)


class Case(CaseTexts):
    """A question, with all that its row knows about it."""

    id: str = Field("", coerce_numbers_to_str=True, description="Default: a hash of the content.")
    category: str | None = None
    turn: int | None = None
    metadata: Annotated[Data, BeforeValidator(_checked_metadata)] = Field(
        {}, exclude_if=_is_absent, description="Anything else to keep. Only functions read it."
    )
    _columns: Data = PrivateAttr({})

    def columns(self) -> Data:
        """The row's cells under their own names, less those that give the answer away."""
        return dict(plain_json(self._columns))

    def without_columns(self, names: Collection[str]) -> Self:
        """A copy that gives no system these columns."""
        copy = self.model_copy()
        copy._columns = {name: cell for name, cell in self._columns.items() if name not in names}
        return copy

    def _enter_a_run(self, *models: str | None) -> Self:
        """Every recorded answer passes here, with whatever was saved beside it."""
        vars(self).update(without_keys(vars(self)))
        self.id = self.id or fingerprint([self.judged(), *models])[:16]
        return self


class Conversation(Case):
    """A case of several turns. Its `question`, which a judge reads, is the goal or the script."""

    turns: list[Content] = Field([], description="What the user says first, a turn each.")
    goal: str | None = Field(None, description="What a simulated user then tries to get.")
    facts: str | None = Field(None, description="What that user knows, and says only if asked.")


def row_of(case: Case) -> Data:
    """A case as `setup` and `on_interrupt` get it: its fields, and its other columns by name."""
    fields: Data = {"context": None, "metadata": {}} | case.model_dump()
    return {**fields["metadata"], **fields}


class Pair(Case, PairTexts):
    """A case and two responses to it."""

    model_a: str | None = None
    model_b: str | None = None
    label: Label | list[Label] | None = Field(None, description="A person's vote, or several.")

    @model_validator(mode="after")
    def _entered(self) -> Self:
        return self._enter_a_run(self.model_a, self.model_b)


class Answered(Case, ResponseTexts):
    """A case and one response to it."""

    context: Context = Field(None, description=_CONTEXT)
    metadata: Annotated[Data, BeforeValidator(_checked_metadata)] = {}
    model: str | None = Field(None, description="The system that wrote the response.")
    task: str | None = Field(
        None, exclude_if=_is_absent, description="Shared by recorded trials of one task."
    )

    @model_validator(mode="after")
    def _entered(self) -> Self:
        return self._enter_a_run(self.model)


def responses_in(texts: Mapping[str, Any]) -> list[Response]:
    """The one response that a grader reads, or the two of a pair."""
    return [texts[name] for name in ("response", "response_a", "response_b") if name in texts]


def has_sources(texts: Mapping[str, Any]) -> bool:
    """Whether a response holds more than words: a tool's result, or state such as passages."""
    return any(
        state_of(each) or any(message["role"] == "tool" for message in as_messages(each))
        for each in responses_in(texts)
    )


def has_passages(texts: Mapping[str, Any]) -> bool:
    """Whether there is anything to check claims against."""
    return bool(texts.get("context")) or has_sources(texts)


class Attempt(BaseModel):
    """All that one system did on one case: its response or its error, and what that took."""

    response: Response | None = None
    error: str | None = None
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False, description="Null if recorded.")
    is_cold: bool = Field(
        False, exclude_if=_is_absent, description="It began before the system had answered once."
    )
    usage: Usage = Usage()
    tokens_unknown: bool = Field(
        False, exclude_if=_is_absent, description="Some model call reported no usage."
    )
    void: bool = Field(
        False, exclude_if=_is_absent, description="The error is the simulated user's."
    )
    void_tries: list[Data] = Field(
        [], exclude_if=_is_absent, description="The `error` and the `messages` of each void try."
    )
    user_usage: Usage | None = Field(
        None, exclude_if=_is_absent, description="That user's calls, and all of a void first try."
    )

    @model_validator(mode="after")
    def _response_or_error(self) -> Self:
        if (self.response is None) == (self.error is None):
            raise ValueError("an attempt has either a response or an error")
        return self


T = TypeVar("T")


class StopRule(BaseModel):
    """What the interval of a run that may stop early depends on."""

    seed: int = Field(description="It sets the order of the questions.")
    budget: int = Field(ge=1, description="The most questions that the run would have taken.")
    most_rows: int = Field(ge=1, description="The most rows that a question has, of one model.")


class Coverage(BaseModel):
    """What was left out before judging. The counts are of the whole input; None is unknown."""

    pairs: int | None = Field(None, ge=0, description="The pairs, before a limit or a sample.")
    questions: int | None = Field(None, ge=0, description="The questions, answered or not.")
    all_questions: int | None = Field(None, ge=0, description="If `compare` asked only some.")
    unanswered: int = Field(0, ge=0, description="The questions that some system did not answer.")
    unanswered_by: dict[str, int] = Field({}, description="The same, for each system.")
    void_by: dict[str, int] = Field(
        {}, exclude_if=_is_absent, description="Questions lost to the simulated user, by system."
    )
    void: int = Field(0, exclude_if=_is_absent, description="Those that are not `unanswered` too.")
    limit: int | None = Field(None, ge=1, description="Only the first so many pairs were taken.")
    sample: int | None = Field(None, ge=1, description="So many questions were drawn at random.")
    max_pairs: int | None = Field(None, ge=1, description="The budget of pairs, if there was one.")
    stop_rule: StopRule | None = Field(None, exclude_if=_is_absent)
    ordered: bool = Field(True, description="False if only their names made a system A or B.")


class CoveredList(list[T]):
    """A list of pairs or rows that carries its coverage from `read_pairs` to `summarize`."""

    def __init__(self, items: Iterable[T] = (), coverage: Coverage | None = None) -> None:
        super().__init__(items)
        self.coverage = coverage or Coverage()


def coverage_of(items: object) -> Coverage:
    """A plain list counts as the whole input."""
    return getattr(items, "coverage", None) or Coverage()
