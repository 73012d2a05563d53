"""All that decides a judge's verdicts, as plain data, and how two judges differ."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from langgraph_jury.records import fingerprint

SPEC_VERSION = 1
"""How prompts are put together and reviews are tallied: the text that each form of reply adds,
the fences, and the weights of the criteria that we add. A change to those needs a new version, and
`build` must go on serving the old ones. tests/judges/test_spec.py notices such a change.
"""

HUMAN = "human"
"""A person, as a panel's chair, as a cascade's last stage, and in `decided_by`."""


class JudgeSpec(BaseModel):
    """A run folder stores it, and a resumed run and a Dask worker build the judge from it.

    A calibrated judge has the whole file as its setting `calibration`. A cascade has the spec of
    its first judge, with `min_confidence`, and with the later judges' specs as `escalate`.
    """

    model_config = ConfigDict(frozen=True)

    method: str = Field(description="A name in the registry of methods.")
    model: str
    model_options: dict[str, JsonValue] = Field(description="Those that can change a reply.")
    settings: dict[str, Any] = Field(description="The factory's keywords, defaults filled in.")
    prompts: dict[str, str] = Field(description="The full text of each prompt that is in use.")
    version: int = SPEC_VERSION

    @field_validator("settings")
    @classmethod
    def _without_hashes(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Format 2 folders and calibrations hold a hash of each criterion's function."""
        criteria = [
            each | {"function": True} if isinstance(each, dict) and "function" in each else each
            for each in settings.get("criteria") or ()
        ]
        return settings | {"criteria": criteria} if criteria else settings

    def flat_settings(self) -> dict[str, Any]:
        """The method, its settings and the model in one mapping, as `run.json` has them."""
        model = {"model": self.model, "model_options": self.model_options}
        return {"method": self.method, **self.settings, **model}

    def with_settings(self, **changes: Any) -> "JudgeSpec":
        """A copy with these settings changed. None removes one."""
        merged = (self.settings | changes).items()
        kept = {name: value for name, value in merged if value is not None or name not in changes}
        return self.model_copy(update={"settings": kept})

    def first_stage(self) -> "JudgeSpec":
        return self.with_settings(escalate=None, min_confidence=None)

    def later_stages(self) -> list["JudgeSpec"]:
        return [JudgeSpec(**each) for each in self.settings.get("escalate", ()) if each != HUMAN]

    @property
    def calls_a_model(self) -> bool:
        """False where every criterion is a function."""
        criteria = self.settings.get("criteria") or [""]
        computed = all(isinstance(each, dict) and "function" in each for each in criteria)
        return (
            not computed or self.settings.get("merge") == "model" or "own_answer" in self.settings
        )

    @property
    def needs_a_person(self) -> bool:
        chairs = [spec.settings.get("chair") for spec in (self, *self.later_stages())]
        return HUMAN in (*chairs, *self.settings.get("escalate", ()))

    @classmethod
    def from_flat_settings(cls, settings: dict[str, Any], **fields: Any) -> "JudgeSpec":
        rest = dict(settings)
        named = {name: rest.pop(name, None) for name in ("method", "model", "model_options")}
        return cls(settings=rest, **named, **fields)


def prompts_in_use(settings: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Those of a method's prompts that a judge with these settings sends."""
    criteria = settings.get("criteria") or ()
    has_required = any(isinstance(each, dict) and each.get("required") for each in criteria)
    used = {
        "branch": not criteria,
        "split": settings.get("max_depth", 1) > 1,
        "merge": settings.get("merge") == "model",
        "required": settings["mode"] == "fast" and has_required,
        "recruit": not settings.get("reviewers"),
        "discuss": settings.get("layers", 1) > 1,
        "chair": settings.get("chair") == "model",
        "work": settings.get("own_answer"),
        "check": settings.get("own_answer") or settings.get("by_reference"),
    }
    return [name for name in names if used.get(name, True)]


def setting_differences(
    then: Mapping[str, Any], now: Mapping[str, Any], names: Iterable[str]
) -> Iterator[str]:
    for name in dict.fromkeys(names):
        if (was := then.get(name)) != now.get(name):
            yield f"{name} was {shown(name, was)} and is now {shown(name, now.get(name))}"


def prompt_differences(stored: Mapping[str, str], own: Mapping[str, str]) -> Iterator[str]:
    """`own` are the prompts that the user gives now."""
    for name, text in stored.items():
        if own.get(name, text) != text:
            same = takewhile(lambda both: both[0] == both[1], zip(text, own[name], strict=False))
            start = max(0, len(list(same)) - 20)
            was, is_now = (shown("prompt", each[start : start + 60]) for each in (text, own[name]))
            yield f"the prompt {name!r} differs: it had {was} and now has {is_now}"


def shown(name: str, value: Any) -> str:
    """A setting's value for a message. The two that hold whole specs are only named."""
    if value and name == "calibration":
        return f"{fingerprint(value)[:8]} (fitted to {value['figures'].get('labels')} labels)"
    if value and name == "escalate":
        value = [stage if isinstance(stage, str) else stage["model"] for stage in value]
    return json.dumps(value, ensure_ascii=False)
