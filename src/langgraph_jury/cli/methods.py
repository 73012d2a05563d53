"""From `--method` and its companions to a judge, and to the run folder that it goes on with."""

import inspect
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import langgraph_jury
from langgraph_jury.cli.console import note
from langgraph_jury.cli.flags import keywords
from langgraph_jury.cli.models import ModelFlags, graph_from
from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.runs.options import described

if TYPE_CHECKING:
    from langgraph_jury.graph.builder import Graph
    from langgraph_jury.judges.rubric import Rubric
    from langgraph_jury.models.loading import LoadedModel
    from langgraph_jury.runs.store.header import RunHeader
    from langgraph_jury.runs.store.selection import Items

_BASELINES = ("direct", "absolute", "plan-and-solve", "self-consistency", "faireval")
METHODS = {"bsm": "create_bsm_judge", "widedeep": "create_widedeep_judge"}
"""Each method's factory. Names, not imports, keep `--help` fast."""
METHODS |= dict.fromkeys(_BASELINES, "create_baseline_judge")
GRADERS = {"grader": "create_grader", "panel": "create_panel"}

FOR_CASCADES = ("escalate", "min_confidence", "escalate_option")

_JUDGE, _CASCADE = "Judge", "Calibration"
_OWN_SERVER = ("local:", "ollama:", "vllm:")


@dataclass
class JudgeFlags:
    model: ModelFlags
    method: str | None = described(
        None,
        "NAME",
        f"{', '.join(METHODS)}. Default: bsm. For `grade`: grader, the default, or panel.",
        _JUDGE,
    )
    mode: str | None = described(
        None, "NAME", "written, fast or paper. Default: fast on a local: model.", _JUDGE
    )
    criteria: list[str] | None = described(
        None, "TEXT", '"Name: description". Default: the model writes them.', _JUDGE
    )
    rubric: str | None = described(
        None, "FILE", "Criteria in TOML; or correct, faithful, instructions or tool-use.", _JUDGE
    )
    panel: str | None = described(None, "FILE", "A WideDeep panel's reviewers, in TOML.", _JUDGE)
    set: dict[str, str] | None = described(
        None, "KEY=VALUE", "Any other keyword of the method's factory in Python.", _JUDGE
    )
    calibration: str | None = described(
        None, "FILE", "What `calibrate` wrote for this judge.", _CASCADE
    )
    escalate: str | None = described(
        None, "SPEC", "A stronger model, for the pairs in doubt.", _CASCADE
    )
    min_confidence: float | None = described(
        None, "P", "Escalate a pair whose confidence is lower.", _CASCADE
    )
    escalate_option: dict[str, str] | None = described(
        None, "KEY=VALUE", "A setting of that model, such as base_url=URL or price=1,4.", _CASCADE
    )
    grades: bool = False

    @cached_property
    def _rubric(self) -> "Rubric | None":
        from langgraph_jury.judges.rubric import read_rubric

        return None if self.rubric is None else read_rubric(self.rubric)

    @property
    def _needs_a_model(self) -> bool:
        computed = self._rubric and all(callable(c.description) for c in self._rubric.criteria)
        others = self.criteria or (self.set or {}).keys() & {"criteria", "merge"}
        return bool(not computed or others or self.escalate)

    def judge(self, begun: "RunHeader | None" = None) -> "Graph":
        """The judge. A `begun` run supplies the method and the models where no flag names them."""

        criteria, settings = self._rubric or self.criteria, keywords(self.set)
        self.model.is_needed = self._needs_a_model
        methods = GRADERS if self.grades else METHODS
        usual, panel, *_ = methods
        implied = panel if self.panel else usual if criteria else None
        method = self.method or implied or (begun and begun.settings.get("method")) or usual
        if method in GRADERS and not self.grades:
            raise InputError(
                f"The {method} reads one response, not a pair. Use `langgraph-jury grade`."
            )
        require_choice("method", method, methods)
        create = getattr(langgraph_jury, methods[method])
        accepted = inspect.signature(create).parameters
        if criteria and "criteria" not in accepted:
            flag = "--rubric" if self._rubric else "--criteria"
            raise InputError(f"{flag} is for --method {usual}, not {method}.")
        if self.panel and "reviewers" not in accepted:
            raise InputError(f"--panel is for --method {panel}, not {method}.")
        if settings.get("chair") == "human":
            raise InputError(
                "A human chair pauses a graph, which the command line cannot resume. Use it from "
                "Python with a checkpointer, or check a run's doubtful rows with `review`."
            )
        flags = {
            "method": "method" in accepted and method,
            "mode": self.mode,
            "criteria": self.criteria,
            "rubric": self._rubric,
            "reviewers": self.panel,
        }
        given = settings | {key: value for key, value in flags.items() if value}
        file = self.calibration and Path(self.calibration).expanduser()
        # Resuming takes the calibration from the run folder, so its file is no longer needed.
        is_stored = bool(begun and "calibration" in begun.settings)
        own = {"calibration": file} if file and (file.exists() or not is_stored) else {}
        judge = graph_from(create, self.model.load(begun), given | own)
        if (second := self._second_stage(begun)) is None:
            return judge
        from langgraph_jury.judges.cascade import cascade_of, create_cascade

        if given.get("mode") == "fast":  # It is for small models, and many others cannot do it.
            del given["mode"]
        model, threshold = second
        given.pop("calibration", None)
        stages = [judge, graph_from(create, model, given)]
        if is_stored:
            return cascade_of(stages, threshold)
        return create_cascade(stages, min_confidence=threshold)

    def _second_stage(self, begun: "RunHeader | None") -> "tuple[LoadedModel, float] | None":
        """The stronger model and the threshold. A `begun` run supplies what no flag names."""
        settings = begun.settings if begun else {}
        spec = self.escalate or _stored_model(settings.get("escalate"))
        threshold = self.min_confidence
        if threshold is None:
            threshold = settings.get("min_confidence")
        if spec is None:
            if self.min_confidence is not None or self.escalate_option:
                raise InputError("--min-confidence and --escalate-option need --escalate SPEC.")
            return None
        if spec == "human":
            raise InputError(
                "The command line cannot pause for a person. Judge with --calibration alone: "
                "`review --top N` then writes the least confident pairs to a sheet."
            )
        if threshold is None:
            raise InputError("--escalate needs --min-confidence P. `calibrate` suggests a value.")
        first = self.model.load(begun).client.backend.name
        price = {"price": self.model.price} if spec == first and self.model.price else {}
        flags = self.model.beside(spec, first, price | (self.escalate_option or {}))
        try:
            return replace(flags, seed=self.model.seed).load(), threshold
        except InputError as error:
            raise InputError(f"--escalate: {error}") from None

    def default_folder(self, files: list[str], items: "Items", others: list[Any]) -> Path:
        """`others` is JSON data that, like the files, tells one default folder from another."""
        from langgraph_jury.judges.method import require_source
        from langgraph_jury.runs.default_folder import default_folder

        source = require_source(self.judge())
        return default_folder(files, items, others, source, bool(self.model.named))

    def judge_for(self, folder: Path, command: str) -> "Graph":
        """The judge of a run that may have begun."""
        from langgraph_jury.runs.resuming import begun_header
        from langgraph_jury.runs.store.folder import require_command

        require_command(folder, command)
        begun = begun_header(folder)
        if begun and not self.model.spec and self._needs_a_model:
            model = str(begun.settings.get("model"))
            has_address = self.model.server or os.environ.get("OPENAI_BASE_URL")
            # A hosted model's usual address is a service that the user may never have sent text to.
            if begun.base_url_given and not (has_address or model.startswith(("ollama:", "vllm:"))):
                raise InputError(
                    f"{folder} was begun with {model} at an address that it does not store. "
                    "Give the same --base-url again."
                )
            note(f"Using the run's model, {model}.")
        judge = self.judge(begun)
        if begun is None:
            self.model.note_default()
        return judge


def _stored_model(stages: list[Any] | None) -> str | None:
    """A hosted model must be named again, since the run may have used another address for it."""
    model = stages[0]["model"] if stages and isinstance(stages[0], dict) else ""
    return model if model.startswith(_OWN_SERVER) else None
