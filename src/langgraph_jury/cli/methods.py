"""From `--method` and its companions to a judge."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from langgraph_jury.cli.options import graph_from
from langgraph_jury.errors import InputError, require_choice

if TYPE_CHECKING:
    from langgraph_jury.bsm.shell import Graph
    from langgraph_jury.judges.reviewer import Reviewer
    from langgraph_jury.models.loading import LoadedModel

METHODS = (
    "bsm",
    "widedeep",
    "direct",
    "absolute",
    "plan-and-solve",
    "self-consistency",
    "faireval",
)

Method = Annotated[
    str | None,
    Option("--method", metavar="NAME", help=f"{', '.join(METHODS)}. Default: bsm."),
]
ModeName = Annotated[
    str | None,
    Option(
        "--mode",
        metavar="NAME",
        help="paper, written or fast. Default: fast on a local: model, else written.",
    ),
]
Criteria = Annotated[
    list[str] | None,
    Option("--criteria", metavar="TEXT", help='For bsm: "Name: description". Repeatable.'),
]
PanelFile = Annotated[
    Path | None, Option("--panel", metavar="FILE", help="For widedeep: reviewers, in TOML.")
]


def judge_from(
    model: "LoadedModel",
    method: str | None,
    mode: str | None,
    criteria: list[str] | None,
    panel: Path | None,
    settings: dict[str, Any],
) -> "Graph":
    import langgraph_jury

    method = method or ("widedeep" if panel else "bsm")
    require_choice("method", method, METHODS)
    if criteria and method != "bsm":
        raise InputError(f"--criteria is for --method bsm, not {method}.")
    if panel and method != "widedeep":
        raise InputError(f"--panel is for --method widedeep, not {method}.")
    if settings.get("chair") == "human":
        raise InputError(
            "A human chair pauses a graph, which the command line cannot resume. Use it from "
            "Python with a checkpointer, or check a run's doubtful rows with `review`."
        )
    flags = {"mode": mode, "criteria": criteria, "reviewers": panel and read_panel(panel)}
    settings = settings | {key: value for key, value in flags.items() if value}
    if method == "bsm":
        return graph_from(langgraph_jury.create_bsm_judge, model, settings)
    if method == "widedeep":
        return graph_from(langgraph_jury.create_widedeep_judge, model, settings)
    return graph_from(langgraph_jury.create_baseline_judge, model, settings | {"method": method})


_SEAT_KEYS = ("role", "name", "focus", "weight", "model", "base_url")


def read_panel(path: Path) -> list["Reviewer"]:
    """The `[[reviewers]]` of a TOML file."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the panel {path} as TOML in UTF-8: {error}") from error
    seats = document.get("reviewers")
    tables = isinstance(seats, list) and seats and all(isinstance(seat, dict) for seat in seats)
    if not tables or len(document) > 1:
        raise InputError(
            f"{path} must hold one [[reviewers]] table for each seat, and nothing else. "
            "Give each a name and a focus, or a role."
        )
    models: dict[tuple[str, str | None], LoadedModel] = {}
    reviewers = []
    for number, seat in enumerate(document["reviewers"], 1):
        try:
            reviewers.append(_reviewer(seat, models))
        except InputError as error:
            raise InputError(f"{path}, reviewer {number}: {error}") from None
    return reviewers


def _reviewer(seat: dict[str, Any], models: dict[Any, "LoadedModel"]) -> "Reviewer":
    from langgraph_jury import Reviewer, load_model, roles

    for key, value in seat.items():
        require_choice("key", key, _SEAT_KEYS)
        if key != "weight" and not isinstance(value, str):
            raise InputError(f"{key} is {value!r}. Give text in quotes.")
    fields: dict[str, Any] = {key: seat[key] for key in ("name", "focus", "weight") if key in seat}
    if "model" in seat:
        spec, url = seat["model"], seat.get("base_url")
        fields["model"] = models.setdefault((spec, url), load_model(spec, base_url=url))
    elif "base_url" in seat:
        raise InputError("base_url needs a model beside it.")
    if "role" not in seat:
        return Reviewer(fields.pop("name", ""), fields.pop("focus", ""), **fields)
    require_choice("role", seat["role"].lower(), [name.lower() for name in roles.__all__])
    ready: Reviewer = getattr(roles, seat["role"].upper())
    return replace(ready, **fields)
