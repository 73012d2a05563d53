"""Makes a command's flags from the dataclasses that it takes, so that each is declared once."""

import inspect
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from langgraph_jury.errors import InputError, option, options_as_flags

# Without an empty metavar, the help shows a switch as if it took a value.
AsJson = Annotated[bool, Option("--json", metavar="", help="Print results as lines of JSON.")]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="The encoding of text files.")]

Command = Callable[..., None]


def with_flags(*first: str, but: Collection[str] = ()) -> Callable[[Command], Command]:
    """Each parameter that is a dataclass becomes the flags of its `described` fields.

    The flags named `first` head the help, and those in `but` are left out. Fields of one name
    share a flag, whose help is that of the earliest.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters.values()
        groups = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
        made: dict[str, inspect.Parameter] = {}
        for each in (each for group in groups.values() for each in _flags_of(group)):
            if each.name not in but:
                made.setdefault(each.name, _parameter(each, each.name in first))
        plain = [each.replace(kind=each.KEYWORD_ONLY) for each in own if each.name not in groups]

        def run(**values: Any) -> None:
            given = {name: values.pop(name) for name in made}
            command(**values, **{name: _built(group, given) for name, group in groups.items()})

        leading = [made[name] for name in first]
        rest = [each for name, each in made.items() if name not in first]
        vars(run)["__signature__"] = inspect.Signature([*leading, *plain, *rest])
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__annotations__ = {}
        return run

    return decorate


def _flags_of(group: Any) -> Iterator[Field[Any]]:
    for each in fields(group):
        if is_dataclass(each.type):
            yield from _flags_of(each.type)
        elif each.metadata:
            yield each


def _type_of(each: Field[Any]) -> Any:
    kinds = get_args(each.type) if isinstance(each.type, UnionType) else [each.type]
    return next(get_origin(kind) or kind for kind in kinds if kind is not NoneType)


def _flag(each: Field[Any]) -> str:
    with options_as_flags():
        return option(each.metadata.get("flag", each.name))


def _parameter(each: Field[Any], is_first: bool) -> inspect.Parameter:
    about, kind, flag = each.metadata, _type_of(each), _flag(each)
    repeats = kind in (list, dict)
    declared = Option(
        f"{flag}/--no-{flag[2:]}" if kind is bool and each.default is None else flag,
        metavar=about["value"],
        help=about["text"] + " Repeatable." * repeats,
        min=about.get("least"),
        show_default=kind is not bool,
        rich_help_panel=None if is_first else about["group"],
    )
    # A path stays text for now: as a Path, an empty one would be the current folder.
    shown: Any = list[str] if repeats else str if kind in (Path, Any) else kind
    annotation: Any = Annotated[shown | None, declared]
    return inspect.Parameter(
        each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=annotation
    )


def _built(group: Any, given: dict[str, Any]) -> Any:
    values = {}
    for each in fields(group):
        if is_dataclass(each.type):
            values[each.name] = _built(each.type, given)
        elif (value := given.get(each.name)) is not None:
            values[each.name] = assignments(_flag(each), value) if _type_of(each) is dict else value
    return group(**values)


def assignments(flag: str, items: list[str]) -> dict[str, str]:
    """KEY=VALUE arguments as a mapping."""
    split = [item.partition("=") for item in items]
    if wrong := [key + sign + value for key, sign, value in split if not (key and sign)]:
        raise InputError(f"{flag} {wrong[0]!r} must be written as KEY=VALUE.")
    return {key.strip(): value for key, _, value in split}


def keywords(texts: dict[str, str] | None) -> dict[str, Any]:
    """A value is JSON where it can be, else text."""

    def parsed(value: str) -> Any:
        try:
            return json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:
            return value

    return {key.replace("-", "_"): parsed(value) for key, value in (texts or {}).items()}
