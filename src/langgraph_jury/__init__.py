"""Judges that can be trusted, for LangGraph: Branch-Solve-Merge and WideDeep."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langgraph_jury import agents as agents
    from langgraph_jury import checks as checks
    from langgraph_jury import middleware as middleware
    from langgraph_jury import testing as testing
    from langgraph_jury.bsm.general import create_bsm as create_bsm
    from langgraph_jury.errors import InputError as InputError
    from langgraph_jury.errors import SetupError as SetupError
    from langgraph_jury.files.pairs import read_pairs as read_pairs
    from langgraph_jury.integrations.evaluator import as_evaluator as as_evaluator
    from langgraph_jury.integrations.pick_best import apick_best as apick_best
    from langgraph_jury.integrations.pick_best import pick_best as pick_best
    from langgraph_jury.integrations.tool import as_tool as as_tool
    from langgraph_jury.jobs import acompare as acompare
    from langgraph_jury.jobs import agrade as agrade
    from langgraph_jury.jobs import ajudge_pairs as ajudge_pairs
    from langgraph_jury.jobs import bench as bench
    from langgraph_jury.jobs import compare as compare
    from langgraph_jury.jobs import grade as grade
    from langgraph_jury.jobs import judge_pairs as judge_pairs
    from langgraph_jury.judges import roles as roles
    from langgraph_jury.judges.baselines import create_baseline_judge as create_baseline_judge
    from langgraph_jury.judges.bsm import create_bsm_judge as create_bsm_judge
    from langgraph_jury.judges.cascade import create_cascade as create_cascade
    from langgraph_jury.judges.criterion import Criterion as Criterion
    from langgraph_jury.judges.grader import create_grader as create_grader
    from langgraph_jury.judges.pair_panel import create_widedeep_judge as create_widedeep_judge
    from langgraph_jury.judges.panel import create_panel as create_panel
    from langgraph_jury.judges.roles import Reviewer as Reviewer
    from langgraph_jury.labels.calibrate import calibrate as calibrate
    from langgraph_jury.labels.draws import write_review_sheet as write_review_sheet
    from langgraph_jury.models.loading import load_model as load_model
    from langgraph_jury.records import Pair as Pair
    from langgraph_jury.records import Verdict as Verdict
    from langgraph_jury.report.explain import explain as explain
    from langgraph_jury.report.export import export as export
    from langgraph_jury.report.summarize import summarize as summarize
    from langgraph_jury.runs.options import Options as Options
    from langgraph_jury.systems.user import create_simulated_user as create_simulated_user
    from langgraph_jury.writing.writer import create_writer as create_writer

# Each name is imported at its first use, so that an app pays only for what it calls.
_NAMES = {
    "Criterion": "judges.criterion",
    "InputError": "errors",
    "Options": "runs.options",
    "Pair": "records",
    "Reviewer": "judges.roles",
    "SetupError": "errors",
    "Verdict": "records",
    "acompare": "jobs",
    "agrade": "jobs",
    "ajudge_pairs": "jobs",
    "apick_best": "integrations.pick_best",
    "as_evaluator": "integrations.evaluator",
    "as_tool": "integrations.tool",
    "bench": "jobs",
    "calibrate": "labels.calibrate",
    "compare": "jobs",
    "create_baseline_judge": "judges.baselines",
    "create_bsm": "bsm.general",
    "create_bsm_judge": "judges.bsm",
    "create_cascade": "judges.cascade",
    "create_grader": "judges.grader",
    "create_panel": "judges.panel",
    "create_simulated_user": "systems.user",
    "create_widedeep_judge": "judges.pair_panel",
    "create_writer": "writing.writer",
    "explain": "report.explain",
    "export": "report.export",
    "grade": "jobs",
    "judge_pairs": "jobs",
    "load_model": "models.loading",
    "pick_best": "integrations.pick_best",
    "read_pairs": "files.pairs",
    "summarize": "report.summarize",
    "write_review_sheet": "labels.draws",
}
_MODULES = {
    "agents": "agents",
    "checks": "checks",
    "middleware": "middleware",
    "roles": "judges.roles",
    "testing": "testing",
}

if not TYPE_CHECKING:
    __all__ = [*_NAMES, *_MODULES]

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"{__name__}.{_MODULES[name]}")
        if name in _NAMES:
            return getattr(import_module(f"{__name__}.{_NAMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__all__)
