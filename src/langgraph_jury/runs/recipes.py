"""What a judge is made of: to tell one run from another, and to make the same judge again."""

import json
from dataclasses import dataclass
from typing import Any

from langgraph_jury.bsm.shell import Recipe
from langgraph_jury.errors import InputError
from langgraph_jury.judges.uses import Judge
from langgraph_jury.models.door import Door
from langgraph_jury.records import fingerprint


@dataclass(frozen=True)
class Signature:
    """All that decides a judge's verdicts, as `run.json` has it."""

    settings: dict[str, Any]
    prompts: dict[str, str]


def recipe_of(judge: Judge) -> Recipe | None:
    """None for a graph that is not one of ours."""
    return getattr(getattr(judge, "builder", None), "recipe", None)


def known_recipe(judge: Judge, needed_by: str) -> tuple[Recipe, Door]:
    recipe = recipe_of(judge)
    if recipe is None or recipe.door is None:
        raise InputError(
            f"{needed_by} needs to know the judge's settings. Give a judge as create_bsm_judge, "
            "create_widedeep_judge or create_baseline_judge returns it."
        )
    return recipe, recipe.door


def signature_of(judge: Judge) -> Signature:
    recipe, door = known_recipe(judge, "A run folder")
    options = dict(door.backend.identity)
    settings = recipe.settings | {"model": options.pop("model"), "model_options": options}
    prompts = {name: fingerprint(prompt.text) for name, prompt in recipe.prompts.items()}
    return Signature(json.loads(json.dumps(settings)), prompts)
