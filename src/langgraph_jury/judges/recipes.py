"""What a judge is made of: to tell one run from another, and to make the same judge again."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import Graph, Recipe
from langgraph_jury.judges.baselines import create_baseline_judge
from langgraph_jury.judges.bsm import create_bsm_judge
from langgraph_jury.judges.checks import Judge
from langgraph_jury.judges.reviewer import Reviewer
from langgraph_jury.judges.widedeep import create_widedeep_judge
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.loading import LoadedModel
from langgraph_jury.records import fingerprint

_FACTORIES: dict[str, Callable[..., Graph]] = {
    "bsm": create_bsm_judge,
    "widedeep": create_widedeep_judge,
}


@dataclass(frozen=True)
class Signature:
    """All that decides a judge's verdicts, as `run.json` has it."""

    settings: dict[str, Any]
    prompts: dict[str, str]


def recipe_of(judge: Judge) -> Recipe | None:
    """None for a graph that is not one of ours."""
    return getattr(getattr(judge, "builder", None), "source", None)


def known_recipe(judge: Judge, needed_by: str) -> tuple[Recipe, ModelClient]:
    recipe = recipe_of(judge)
    if recipe is None or recipe.client is None:
        raise InputError(
            f"{needed_by} needs to know the judge's settings. Give a judge as create_bsm_judge, "
            "create_widedeep_judge or create_baseline_judge returns it."
        )
    return recipe, recipe.client


def signature_of(judge: Judge) -> Signature:
    recipe, client = known_recipe(judge, "A run folder")
    options = dict(client.backend.identity)
    settings = recipe.settings | {"model": options.pop("model"), "model_options": options}
    prompts = {name: fingerprint(prompt.text) for name, prompt in recipe.prompts.items()}
    return Signature(json.loads(json.dumps(settings)), prompts)


def remake(
    settings: Mapping[str, Any],
    prompts: Mapping[str, str],
    model: LoadedModel,
    seats: Mapping[str, LoadedModel],
) -> Graph:
    """The judge that a recipe's settings and prompts describe, on the given models."""
    factory: Callable[..., Graph] = _FACTORIES.get(settings["method"]) or create_baseline_judge
    taken = inspect.signature(factory).parameters.keys() - {"model"}
    keywords = {name: value for name, value in settings.items() if name in taken}
    if reviewers := keywords.get("reviewers"):
        keywords["reviewers"] = [
            Reviewer(r["name"], r["description"], weight=r["weight"], model=seats.get(r["name"]))
            for r in reviewers
        ]
    return factory(model, prompts=prompts, **keywords)


def wording_of(recipe: Recipe) -> dict[str, str]:
    return {name: prompt.text for name, prompt in recipe.prompts.items()}
