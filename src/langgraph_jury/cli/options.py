"""The flags of every command that calls a model, and what is built from them."""

import inspect
import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from langgraph_jury.cli.console import note
from langgraph_jury.errors import InputError

if TYPE_CHECKING:
    from langgraph_jury.graph.builder import Graph
    from langgraph_jury.models.loading import LoadedModel

_MODEL = "Model"

ModelSpec = Annotated[
    str | None,
    Option(
        "--model",
        metavar="SPEC",
        help="local:NAME, ollama:NAME, openai:NAME or vllm:NAME. "
        "Default: LANGGRAPH_JURY_MODEL, else a small embedded model.",
        rich_help_panel=_MODEL,
    ),
]
BaseUrl = Annotated[
    str | None,
    Option("--base-url", metavar="URL", help="The server's address.", rich_help_panel=_MODEL),
]
Concurrency = Annotated[
    int | None,
    Option(
        "--concurrency",
        metavar="N",
        min=1,
        help="The most model calls at once.",
        rich_help_panel=_MODEL,
    ),
]
ModelOptions = Annotated[
    list[str] | None,
    Option(
        "--model-option",
        metavar="KEY=VALUE",
        help="A setting of the client, such as num_ctx=16384 or timeout=60. Repeatable.",
        rich_help_panel=_MODEL,
    ),
]
Seed = Annotated[
    int | None,
    Option(
        "--seed", metavar="N", help="Makes the model's sampling repeatable.", rich_help_panel=_MODEL
    ),
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting of the method, as in Python, such as max_depth=2. Repeatable.",
    ),
]
# Without an empty metavar, the help shows a switch as if it took a value.
AsJson = Annotated[bool, Option("--json", metavar="", help="Print one line of JSON for each item.")]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="The encoding of text files.")]


def assignments(flag: str, items: list[str] | None) -> dict[str, str]:
    """KEY=VALUE arguments as a mapping."""
    split = [item.partition("=") for item in items or ()]
    if wrong := [key + sign + value for key, sign, value in split if not (key and sign)]:
        raise InputError(f"{flag} {wrong[0]!r} must be written as KEY=VALUE.")
    return {key.strip(): value for key, _, value in split}


def keywords(flag: str, items: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE arguments as keywords. A value is JSON where it can be, else text."""

    def parsed(value: str) -> Any:
        try:
            return json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:
            return value

    return {k.replace("-", "_"): parsed(v) for k, v in assignments(flag, items).items()}


def model_from(
    spec: str | None,
    base_url: str | None,
    concurrency: int | None,
    options: list[str] | None,
    seed: int | None = None,
) -> "LoadedModel":
    from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
    from langgraph_jury.models.loading import load_model

    named = spec or os.environ.get("LANGGRAPH_JURY_MODEL")
    flags = {"base_url": base_url, "max_concurrency": concurrency, "seed": seed}
    given: dict[str, Any] = {key: value for key, value in flags.items() if value is not None}
    model = load_model(named or DEFAULT_MODEL, **keywords("--model-option", options) | given)
    if not named:
        note(
            f"Using {DEFAULT_MODEL}, a small model. Name a stronger one with --model, "
            "such as ollama:NAME or openai:NAME."
        )
    return model


def graph_from(
    factory: Callable[..., "Graph"], model: "LoadedModel", settings: dict[str, Any]
) -> "Graph":
    """Call a factory with the keywords from `--set` and other flags."""
    only_from_python = {"model", "name", "checkpointer", "output_key"}
    known = [name for name in inspect.signature(factory).parameters if name not in only_from_python]
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f"There is no setting {unknown[0]!r} here. Use: {', '.join(known)}.")
    return factory(model, **settings)
