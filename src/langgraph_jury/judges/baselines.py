"""The judges that the two papers measure themselves against."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from langgraph.types import Checkpointer

from langgraph_jury.bsm.graph import build
from langgraph_jury.errors import require_choice
from langgraph_jury.graph.builder import Graph
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.judges.bsm import JudgeProgram
from langgraph_jury.judges.method import (
    JudgeSource,
    Mode,
    choose_mode,
    choose_tie_band,
    judge_factory,
    new_spec,
)
from langgraph_jury.judges.prompts import BASELINE, FAST_BASELINE, PLAN_AND_SOLVE
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.judges.reviewing.review import ReviewPrompt
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.stats.tally import Tally


@dataclass(frozen=True)
class _Baseline:
    form: Form
    samples: int = 1
    temperature: float = 0.0
    plans: bool = False
    paper_pools_orders: bool = False


_FAST = Form("probabilities", question="\nWhich one is better, A or B? Letter only.")

BASELINES = {
    "direct": _Baseline(Form("choice")),
    "absolute": _Baseline(Form("scores", 5)),
    "plan-and-solve": _Baseline(Form("scores", 5, longest_reason=800), plans=True),
    "self-consistency": _Baseline(Form("choice"), samples=5, temperature=0.7),
    "faireval": _Baseline(Form("scores", 10), samples=3, temperature=1.0, paper_pools_orders=True),
}


@judge_factory
def create_baseline_judge(
    model: ModelLike,
    *,
    method: Literal[
        "direct", "absolute", "plan-and-solve", "self-consistency", "faireval"
    ] = "direct",
    mode: Mode | None = None,
    tie_band: float | None = None,
    prompts: Mapping[str, str] | None = None,
    calibration: str | Path | None = None,
    name: str = "baseline_judge",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to a verdict, with one overall review in each order.

    Args:
        method: In each order, "direct" gives a verdict; "absolute" two scores; "plan-and-solve"
            two scores after going through generated criteria; "self-consistency" five sampled
            verdicts; "faireval" three sampled pairs of scores.
        mode: As for `create_bsm_judge`. Only "direct" has a "fast" mode.
        prompts: Wording for "review", and under "plan-and-solve" also for "plan".
        calibration: A file that `calibrate` wrote for this judge.
    """
    require_choice("method", method, BASELINES)
    baseline, client = BASELINES[method], client_for(model)
    mode = choose_mode(mode, [client], None if method == "direct" else f"the method {method}")
    defaults = PLAN_AND_SOLVE if baseline.plans else FAST_BASELINE if mode == "fast" else BASELINE
    settings = {"mode": mode, "samples": baseline.samples, "tie_band": choose_tie_band(tie_band)}
    spec = new_spec(method, client, settings, choose_prompts(defaults, prompts))
    return JudgeSource(spec, client, _build).build(
        name=name, checkpointer=checkpointer, output_key=output_key
    )


def _build(source: JudgeSource, **graph_options: Any) -> Graph:
    baseline, settings = BASELINES[source.spec.method], source.spec.settings
    form = _FAST if settings["mode"] == "fast" else baseline.form
    must_agree = settings["mode"] == "paper" and not baseline.paper_pools_orders
    program = JudgeProgram(
        source,
        ReviewPrompt(source.prompts["review"], form, baseline.temperature),
        Tally(form.scale, settings["tie_band"], orders_must_agree=must_agree),
        branch_prompt=source.prompts.get("plan"),
        all_at_once=baseline.plans,
    )
    return build(program, source, node_names=("plan", "review", "tally"), **graph_options)
