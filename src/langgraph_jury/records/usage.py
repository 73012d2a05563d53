"""The calls, tokens and dollars that models used."""

from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

_COUNTS = ("calls", "input_tokens", "cached_tokens", "output_tokens")


class ModelUsage(BaseModel):
    """The calls that were made to one model."""

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = Field(0, description="The part of input_tokens from a prefix cache.")
    output_tokens: int = 0
    cost: float | None = Field(None, description="US dollars. Null if any call's is unknown.")

    @model_validator(mode="after")
    def _no_calls_cost_nothing(self) -> Self:
        if self.cost is None and not (self.calls or self.input_tokens or self.output_tokens):
            self.cost = 0.0
        return self


class Usage(ModelUsage):
    """The model calls that were made. An answer from a cache costs nothing."""

    by_model: dict[str, ModelUsage] = Field(
        default_factory=dict, description="The same figures for each model, by its spec."
    )

    def __add__(self, other: "Usage") -> "Usage":
        by_model = self.by_model | other.by_model
        for name in self.by_model.keys() & other.by_model.keys():
            by_model[name] = ModelUsage(**_sum(self.by_model[name], other.by_model[name]))
        return Usage(**_sum(self, other), by_model=by_model)


def _sum(one: ModelUsage, other: ModelUsage) -> dict[str, Any]:
    # Rounded, so that a total does not depend on the order in which calls finished.
    cost = None if one.cost is None or other.cost is None else round(one.cost + other.cost, 12)
    return {name: getattr(one, name) + getattr(other, name) for name in _COUNTS} | {"cost": cost}
