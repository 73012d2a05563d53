"""From `--method` and its companions to a judge."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from langgraph_jury.cli.options import graph_from
from langgraph_jury.errors import InputError, require_choice

if TYPE_CHECKING:
    from langgraph_jury.graph.builder import Graph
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
    from langgraph_jury.cli.panel_file import read_panel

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
