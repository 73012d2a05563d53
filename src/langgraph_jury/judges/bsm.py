"""The Branch-Solve-Merge judge (Saha et al., arXiv 2310.15123)."""

from collections.abc import Mapping, Sequence
from typing import Literal

from langgraph.types import Checkpointer

from langgraph_jury.bsm.graph import build
from langgraph_jury.errors import require_choice, require_count
from langgraph_jury.graph.builder import Graph, Recipe
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.judges.modes import Mode, choose_mode, choose_tie_band
from langgraph_jury.judges.program import JudgeProgram
from langgraph_jury.judges.prompts import BSM
from langgraph_jury.judges.reviewing.criteria import brief_of, given_criteria
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.judges.reviewing.review import ReviewPrompt
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.scoring.tally import Tally

SAMPLING_TEMPERATURE = 0.7
DEEPEST_CRITERIA = 3
"""A judge has no budget of calls, and five criteria three deep already make 281 of them."""


def create_bsm_judge(
    model: ModelLike,
    *,
    mode: Mode | None = None,
    criteria: Sequence[str] | Mapping[str, str] | None = None,
    max_criteria: int = 5,
    scale: int = 5,
    samples: int = 1,
    merge: Literal["sum", "model"] = "sum",
    max_depth: int = 1,
    tie_band: float | None = None,
    prompts: Mapping[str, str] | None = None,
    name: str = "bsm_judge",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to a verdict: criteria, a review of each in both orders, a merge.

    Unlike the paper, a second turn's reviewer sees each side's whole conversation.

    Args:
        model: A spec such as "ollama:NAME", a loaded model, or any LangChain model.
        mode: "paper", "written" or "fast". Default: "fast" on a `local:` model, else "written".
        criteria: Texts such as "Name: description", in place of the branch call.
        max_criteria: The most criteria from one branch call. In "fast" mode the first of them
            is always "Does what was asked", which is not in the paper.
        scale: Scores run from 1 to this.
        samples: Reviews of each criterion in each order; above 1, sampled at temperature 0.7.
        merge: "sum" tallies the scores; "model" has the model decide from the reviews.
        max_depth: Above 1, a criterion may split into sub-criteria that average into it.
        tie_band: A margin this close to 0 is a tie.
        prompts: Wording for the steps "branch", "split", "solve", "alone" and "merge".
        name: The graph's name.
        checkpointer: As for any LangGraph graph.
        output_key: Puts the whole verdict under this one key.
    """
    require_count("max_criteria", max_criteria)
    require_count("scale", scale, least=2, most=100)
    require_count("samples", samples)
    require_count("max_depth", max_depth, most=DEEPEST_CRITERIA)
    require_choice("merge", merge, ("sum", "model"))
    client = client_for(model)
    mode = choose_mode(mode, [client], "several samples" if samples > 1 else None)
    given = None if criteria is None else given_criteria(criteria)
    chosen = choose_prompts(BSM, prompts)
    form = Form("probabilities") if mode == "fast" else Form("scores", scale)
    tally = Tally(form, choose_tie_band(tie_band), orders_must_agree=mode == "paper")
    # It would outweigh what a user has asked for in criteria or prompts of their own.
    as_shipped = not given and all(
        chosen[step].text == BSM[step].text for step in ("branch", "solve")
    )
    if not (mode == "fast" and as_shipped and max_criteria > 1):
        del chosen["alone"]
    program = JudgeProgram(
        client,
        ReviewPrompt(chosen["solve"], form, SAMPLING_TEMPERATURE if samples > 1 else 0.0),
        tally,
        samples=samples,
        criteria=given,
        max_criteria=max_criteria,
        branch_prompt=None if given else chosen["branch"],
        split_prompt=chosen["split"],
        alone_prompt=chosen.get("alone"),
        merge_prompt=chosen["merge"] if merge == "model" else None,
    )
    settings = {
        "method": "bsm",
        "mode": mode,
        "criteria": [brief_of(criterion) for criterion in given] if given else None,
        "max_criteria": max_criteria,
        "scale": scale,
        "samples": samples,
        "merge": merge,
        "max_depth": max_depth,
        "tie_band": tally.tie_band,
    }
    return build(
        program,
        Recipe(client, settings, chosen),
        name=name,
        checkpointer=checkpointer,
        output_key=output_key,
        max_depth=max_depth,
    )
