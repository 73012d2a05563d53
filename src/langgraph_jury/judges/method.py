"""What the judges' factories share: settings, and the way from a judge to its spec and back."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Literal, ParamSpec, get_args

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from langgraph_jury.errors import InputError, mapping, option, require_choice
from langgraph_jury.graph.builder import Graph, builder_of
from langgraph_jury.graph.prompting import Prompt
from langgraph_jury.judges.rubric import require_needed
from langgraph_jury.judges.spec import (
    SPEC_VERSION,
    JudgeSpec,
    prompt_differences,
    prompts_in_use,
    setting_differences,
)
from langgraph_jury.judges.tool_calls import ToolCalls
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.loading import NO_MODEL
from langgraph_jury.records import Verdict, validated
from langgraph_jury.records.results import Grade
from langgraph_jury.stats.calibration import Calibration, checked_calibration, read_calibration

Judge = Runnable[Any, Any]
Keywords = ParamSpec("Keywords")


@dataclass(frozen=True)
class JudgeSource:
    """What a judge is built from: its spec, and the objects that a spec can only name."""

    spec: JudgeSpec
    client: ModelClient
    make: Callable[..., Graph]
    """Makes the graph from this source. It reads no default, so that a stored spec still holds."""
    reviewers: Mapping[str, Any] = field(default_factory=dict)
    """By name, each reviewer's own model client or agent, and each criterion's function."""
    explicit: dict[str, Any] = field(default_factory=dict)
    """The keywords that the user gave. When a run is resumed, its folder supplies the others."""
    later: Sequence["JudgeSource"] = ()
    """A cascade's judges after the first."""

    @cached_property
    def prompts(self) -> dict[str, Prompt]:
        return {name: Prompt(text) for name, text in self.spec.prompts.items()}

    @property
    def calibration(self) -> Calibration | None:
        stored = self.spec.settings.get("calibration")
        return checked_calibration(stored, "The judge's calibration") if stored else None

    def models(self) -> list[Any]:
        """Every model client, agent and function, in all stages."""
        return [each for s in (self, *self.later) for each in (s.client, *s.reviewers.values())]

    def check(
        self, rows: Iterable[Any], *, may_retrieve: bool = False, tools: Set[str] | None = None
    ) -> None:
        """Refuse, before any call, records that this judge cannot review.

        Systems that `may_retrieve` passages need no context in their cases. `tools` are theirs,
        if they can be seen.
        """
        needs = self.spec.settings.get("needs")
        require_needed(None if may_retrieve and needs == "context" else needs, map(vars, rows))
        for each in self.models():
            if isinstance(each, ToolCalls):
                each.check(rows, tools)
        if self.spec.model == NO_MODEL and any(row.case_criteria for row in rows):
            raise InputError(
                "Some rows have criteria of their own, and those need a model. Name one, or leave "
                f"their column out with {mapping(criteria='')}"
            )

    def expected_columns(self) -> set[str]:
        """The columns of expected calls, which no system may see."""
        paths = [each.expected for each in self.models() if isinstance(each, ToolCalls)]
        return {*paths, *(path.partition(".")[0] for path in paths)}

    def with_models(self, swap: Callable[[Any], Any]) -> "JudgeSource":
        """The same judge, with `swap(each)` in place of each of its `models()`."""
        reviewers = {name: swap(each) for name, each in self.reviewers.items()}
        later = [source.with_models(swap) for source in self.later]
        return JudgeSource(self.spec, swap(self.client), self.make, reviewers, later=later)

    def build(self, **graph_options: Any) -> Graph:
        """The judge. The options are a factory's `name`, `checkpointer` and `output_key`."""
        defaults = {"name": self.spec.method, "checkpointer": None, "output_key": None}
        return self.make(self, **defaults | graph_options)


def new_spec(
    method: str, client: ModelClient, settings: dict[str, Any], prompts: Mapping[str, Prompt]
) -> JudgeSpec:
    in_use = prompts_in_use(settings, prompts)
    # Through JSON, so that it equals the same spec read from a run folder.
    options, settings = json.loads(json.dumps([client.backend.identity, settings]))
    return JudgeSpec(
        method=method,
        model=options.pop("model"),
        model_options=options,
        settings=settings,
        prompts={name: prompt.text for name, prompt in prompts.items() if name in in_use},
    )


def judge_factory(create: Callable[Keywords, Graph]) -> Callable[Keywords, Graph]:
    """Record which keywords the caller gave, and apply `calibration` if the factory takes it."""

    @wraps(create)
    def recording(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Graph:
        judge = create(*arguments, **keywords)
        given = {name: value for name, value in keywords.items() if value is not None}
        source, builder = require_source(judge), builder_of(judge)
        if given.pop("rubric", None):
            given["criteria"] = source.spec.settings["criteria"]
        source.explicit.update(given)
        if source.spec.model == NO_MODEL and source.spec.calls_a_model:
            raise InputError("This judge needs a model. Give one, or only functions as criteria.")
        if "calibration" not in given:
            return judge
        return _calibrated(source, given["calibration"]).build(
            name=judge.name,
            checkpointer=judge.checkpointer,
            output_key=builder and builder.output_key,
        )

    return recording


def _calibrated(source: JudgeSource, path: Any) -> JudgeSource:
    """The judge that the file was fitted for. It keeps the prompts it had, as a run does."""
    calibration = read_calibration(path)
    fitted = validated(JudgeSpec, calibration.judge, f"{path} is damaged")
    if fitted.version > SPEC_VERSION:
        raise InputError(f"{path} was fitted by a newer langgraph-jury. Upgrade to use it.")
    then, now = fitted.flat_settings(), source.spec.flat_settings()
    for settings in (then, now):
        # A seed picks samples, and does not make another judge.
        settings["model_options"] = settings["model_options"].copy()
        settings["model_options"].pop("seed", None)
    if "head" in then and "branch" not in fitted.prompts and "max_criteria" not in source.explicit:
        now["max_criteria"] = then["max_criteria"]  # The head alone writes no criteria.
    names = [name for name in (*then, *source.explicit) if name not in ("calibration", "threshold")]
    differences = list(setting_differences(then, now, ["method"])) or [
        *setting_differences(then, now, names),
        *prompt_differences(fitted.prompts, source.explicit.get("prompts", {})),
    ]
    if differences:
        raise InputError(
            f"{path} was fitted for another judge: {'; '.join(differences)}. Use that judge's "
            "settings, or run `calibrate` on a run of this one."
        )
    spec = fitted.model_copy(update={"model_options": source.spec.model_options})
    if isinstance(calibration, Calibration):
        return replace(source, spec=spec.with_settings(calibration=calibration.model_dump()))
    if source.explicit.get("threshold", calibration.threshold) not in (
        then["threshold"],
        calibration.threshold,
    ):
        raise InputError(
            f"{path} sets the threshold. Leave out that file, or {option('threshold')}."
        )
    explicit = {k: v for k, v in source.explicit.items() if k != "calibration"}
    changes = {"threshold": calibration.threshold}
    return replace(source, spec=spec.with_settings(**changes), explicit=explicit | changes)


def source_of(judge: Judge) -> JudgeSource | None:
    """None for a Runnable that no factory of ours made."""
    builder = builder_of(judge)
    return builder.source if builder and isinstance(builder.source, JudgeSource) else None


def require_source(judge: Judge, needed_by: str = "A run folder") -> JudgeSource:
    if (source := source_of(judge)) is None:
        raise InputError(
            f"{needed_by} needs to know the judge's settings. Give a judge as a factory such as "
            "create_bsm_judge returns it."
        )
    return source


Mode = Literal["paper", "written", "fast"]


def choose_mode(
    mode: Mode | None, clients: Sequence[ModelClient], not_fast: str | None = None
) -> Mode:
    """`not_fast` names a setting that rules out `fast` mode, if there is one."""
    if mode is None:
        embedded = all(client.backend.embedded for client in clients)
        return "fast" if embedded and not not_fast else "written"
    require_choice("mode", mode, get_args(Mode))
    if mode == "fast" and not_fast:
        raise InputError(f'`fast` mode does not work with {not_fast}. Use mode="written".')
    return mode


def choose_tie_band(tie_band: float | None) -> float:
    if tie_band is None:
        return 0.0
    if isinstance(tie_band, bool) or not isinstance(tie_band, int | float) or not 0 <= tie_band < 1:
        raise InputError(f"tie_band is {tie_band!r}. Give a number from 0 up to, but below, 1.")
    return float(tie_band)


def choose_threshold(threshold: float) -> float:
    is_number = isinstance(threshold, int | float) and not isinstance(threshold, bool)
    if not (is_number and 0 <= threshold <= 1):
        raise InputError(f"threshold is {threshold!r}. Give a number from 0 to 1.")
    return float(threshold)


def is_grader(judge: Any) -> bool:
    builder = builder_of(judge)
    return builder is not None and builder.result is Grade


def require_judge(judge: Any) -> None:
    if is_grader(judge):
        raise InputError(
            "This is a grader, which reads one response. To compare two, give a judge such as "
            "create_bsm_judge(model)."
        )
    builder = builder_of(judge)
    has_other_output = builder is not None and builder.result is not Verdict
    if has_other_output or isinstance(judge, BaseLanguageModel) or not isinstance(judge, Runnable):
        raise InputError(
            f"This {type(judge).__name__} is not a judge. Give one such as create_bsm_judge(model)."
        )


def unattended(judge: Judge, use: str, *, or_grader: bool = False) -> Judge:
    """The judge without checkpoints, in which verdicts made at once would overwrite each other."""
    if not (or_grader and is_grader(judge)):
        require_judge(judge)
    if (source := source_of(judge)) and source.spec.needs_a_person:
        raise InputError(
            f'{use} cannot pause for a human chair or stage. Leave out "human", and check '
            "a run's doubtful rows with `langgraph-jury review`."
        )
    return judge.copy({"checkpointer": False}) if isinstance(judge, Pregel) else judge
