"""A snapshot of what programs may rely on, so that nothing changes by accident.

To regenerate it: python -m tests.test_public_surface
A line that goes or changes is a break, and needs its step in CHANGELOG.md.
"""

import inspect
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.main import get_command

import langgraph_jury as jury
from langgraph_jury.cli.app import app
from langgraph_jury.cli.console import Exit
from langgraph_jury.records import Review, Usage

LISTED = Path(__file__).with_name("public_surface.txt")


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values(), 1):
        kind = f"argument {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.name
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name}: {kind.lower()} {each.name}{default}"


def python_names():
    things = {name: getattr(jury, name) for name in jury.__all__}
    for module in ("agents", "checks", "middleware", "roles", "testing"):
        things |= {f"{module}.{n}": getattr(things[module], n) for n in things[module].__all__}
    things |= {"Review": Review, "Usage": Usage}
    for name, thing in things.items():
        yield f"{name} (async)" if inspect.iscoroutinefunction(thing) else name
        if thing is jury.testing.FakeJudgeModel:
            yield from (f"{name}: field {field}" for field in thing.__annotations__)
        elif inspect.isclass(thing) and issubclass(thing, BaseModel):
            for field, about in thing.model_fields.items():
                yield f"{name}: field {field}{', required' * about.is_required()}"
        elif inspect.isclass(thing) and issubclass(thing, Exception):
            yield f"{name}: is a {thing.__base__.__name__}"
        elif callable(thing):
            yield from parameters(name, thing)


def prompt_names(factory):
    with pytest.raises(jury.InputError) as refusal:
        factory(jury.testing.FakeJudgeModel(), prompts={"?": ""})
    return str(refusal.value).partition("Use one of: ")[2].rstrip(".").split(", ")


def graphs():
    for name in filter(lambda name: name.startswith("create_"), jury.__all__):
        factory, model = getattr(jury, name), jury.testing.FakeJudgeModel()
        if factory is jury.create_cascade:
            graph, prompts = factory([jury.create_bsm_judge(model), "human"], min_confidence=0), []
        else:
            graph, prompts = factory(model), prompt_names(factory)
        builder = graph.builder
        for kind, names in (
            ("input", builder.given.model_fields),
            ("output", builder.result.model_fields),
            ("node", builder.nodes),
            ("prompt", prompts),
        ):
            yield from (f"{name}: {kind} {each}" for each in names)


def flags():
    for name, command in get_command(app).commands.items():
        for each in command.params:
            default = "" if each.default is None else f" = {each.default!r}"
            marks = ", repeatable" * each.multiple + ", required" * each.required
            for flag in (*each.opts, *each.secondary_opts):
                yield f"langgraph-jury {name} {flag}{default}{marks}"
    yield from (f"exit status {status.value}: {status.name}" for status in Exit)


def surface():
    return sorted([*python_names(), *graphs(), *flags()])


def test_the_public_surface_is_as_in_the_snapshot():
    assert surface() == LISTED.read_text().splitlines()


if __name__ == "__main__":
    LISTED.write_text("".join(f"{line}\n" for line in surface()))
