"""All that decides a judge's verdicts, as plain data."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue

SPEC_VERSION = 1
"""How prompts are put together and reviews are tallied: the text that each form of reply adds,
the fences, and the standing criterion's weight. A change to those needs a new version, and
`build` must go on serving the old ones. tests/judges/test_spec.py notices such a change.
"""


class JudgeSpec(BaseModel):
    """A run folder stores it, and a resumed run and a Dask worker build the judge from it."""

    model_config = ConfigDict(frozen=True)

    method: str = Field(description="A name in the registry of methods.")
    model: str
    model_options: dict[str, JsonValue] = Field(description="Those that can change a reply.")
    settings: dict[str, Any] = Field(description="The factory's keywords, defaults filled in.")
    prompts: dict[str, str] = Field(description="The full text of each prompt that is in use.")
    version: int = SPEC_VERSION

    def flat_settings(self) -> dict[str, Any]:
        """The method, its settings and the model in one mapping, as `run.json` has them."""
        model = {"model": self.model, "model_options": self.model_options}
        return {"method": self.method, **self.settings, **model}

    @classmethod
    def from_flat_settings(cls, settings: dict[str, Any], **fields: Any) -> "JudgeSpec":
        rest = dict(settings)
        named = {name: rest.pop(name, None) for name in ("method", "model", "model_options")}
        return cls(settings=rest, **named, **fields)
