"""The judges that the two papers measure themselves against."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from langgraph.types import Checkpointer

from langgraph_jury.bsm.graph import build
from langgraph_jury.errors import require_choice
from langgraph_jury.graph.builder import Graph, Recipe
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.judges.modes import Mode, choose_mode, choose_tie_band
from langgraph_jury.judges.program import JudgeProgram
from langgraph_jury.judges.prompts import BASELINE, FAST_BASELINE, PLAN_AND_SOLVE
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.judges.reviewing.review import ReviewPrompt
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.scoring.tally import Tally


@dataclass(frozen=True)
class _Method:
    form: Form
    samples: int = 1
    temperature: float = 0.0
    plans: bool = False
    paper_pools_orders: bool = False


_FAST = Form("probabilities", question="\nWhich one is better, A or B? Letter only.")

BASELINES = {
    "direct": _Method(Form("choice")),
    "absolute": _Method(Form("scores", 5)),
    "plan-and-solve": _Method(Form("scores", 5, longest_reason=800), plans=True),
    "self-consistency": _Method(Form("choice"), samples=5, temperature=0.7),
    "faireval": _Method(Form("scores", 10), samples=3, temperature=1.0, paper_pools_orders=True),
}


def create_baseline_judge(
    model: ModelLike,
    *,
    method: Literal[
        "direct", "absolute", "plan-and-solve", "self-consistency", "faireval"
    ] = "direct",
    mode: Mode | None = None,
    tie_band: float | None = None,
    prompts: Mapping[str, str] | None = None,
    name: str = "baseline_judge",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to a verdict, with one brief in place of criteria or a panel.

    Args:
        method: In each order, "direct" gives a verdict; "absolute" two scores; "plan-and-solve"
            two scores after going through generated criteria; "self-consistency" five sampled
            verdicts; "faireval" three sampled pairs of scores.
        mode: As for `create_bsm_judge`. Only "direct" has a "fast" mode.
        prompts: Wording for "review", and under "plan-and-solve" also for "plan".
    """
    require_choice("method", method, BASELINES)
    plan = BASELINES[method]
    client = client_for(model)
    mode = choose_mode(mode, [client], None if method == "direct" else f"the method {method}")
    wording = PLAN_AND_SOLVE if plan.plans else FAST_BASELINE if mode == "fast" else BASELINE
    chosen = choose_prompts(wording, prompts)
    form = _FAST if mode == "fast" else plan.form
    must_agree = mode == "paper" and not plan.paper_pools_orders
    tally = Tally(form, choose_tie_band(tie_band), orders_must_agree=must_agree)
    program = JudgeProgram(
        client,
        ReviewPrompt(chosen["review"], form, plan.temperature),
        tally,
        samples=plan.samples,
        branch_prompt=chosen.get("plan"),
        all_at_once=plan.plans,
    )
    settings = {"method": method, "mode": mode, "samples": plan.samples, "tie_band": tally.tie_band}
    return build(
        program,
        Recipe(client, settings, chosen),
        name=name,
        checkpointer=checkpointer,
        output_key=output_key,
        node_names=("plan", "review", "tally"),
    )
