"""The flags that name models and systems, and what is loaded from them."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langgraph_jury.cli.console import note
from langgraph_jury.cli.flags import keywords
from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.runs.options import SYSTEMS, described

if TYPE_CHECKING:
    from langgraph_jury.graph.builder import Graph
    from langgraph_jury.models.loading import LoadedModel
    from langgraph_jury.runs.store.header import RunHeader

_MODEL, _USER = "Model", "user"


@dataclass
class ModelFlags:
    spec: str | None = described(
        None,
        "SPEC",
        "local:NAME, ollama:NAME, openai:NAME or vllm:NAME. "
        "Default: LANGGRAPH_JURY_MODEL, else a small embedded model.",
        _MODEL,
        flag="model",
    )
    base_url: str | None = described(None, "URL", "The server's address.", _MODEL)
    concurrency: int | None = described(
        None, "N", "The most model calls, or answers, at once.", _MODEL, least=1
    )
    model_option: dict[str, str] | None = described(
        None, "KEY=VALUE", "A setting of the client, such as num_ctx=16384 or timeout=60.", _MODEL
    )
    seed: int | None = described(None, "N", "Makes random choices repeatable.", _MODEL)
    price: str | None = described(
        None, "IN,OUT", "Dollars for a million tokens. Default: the list price, if known.", _MODEL
    )
    is_needed: bool = True
    _default_noted: bool = False
    _loaded: dict[Any, "LoadedModel"] = field(default_factory=dict)

    @property
    def named(self) -> str | None:
        return self.spec or os.environ.get("LANGGRAPH_JURY_MODEL")

    @property
    def server(self) -> Any:
        return self.base_url or keywords(self.model_option).get("base_url")

    def load(self, begun: "RunHeader | None" = None) -> "LoadedModel":
        """The model. Without `--model`, it is that of the `begun` run, if there is one."""
        from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
        from langgraph_jury.models.loading import NO_MODEL, load_model

        stored = begun.settings.get("model") if begun else None
        spec = self.spec or stored or (self.named or DEFAULT_MODEL if self.is_needed else NO_MODEL)
        price = self._price() or (begun.price if begun and spec == stored else None)
        flags: dict[str, Any] = {"base_url": self.base_url, "max_concurrency": self.concurrency}
        flags |= {"seed": self.seed, "price": price}
        given: dict[str, Any] = {key: value for key, value in flags.items() if value is not None}
        if (spec, price) not in self._loaded:
            options = keywords(self.model_option) | given
            self._loaded[spec, price] = load_model(spec, **options)
        return self._loaded[spec, price]

    def _price(self) -> tuple[float, float] | None:
        if self.price is None:
            return None
        try:
            for_input, for_output = map(float, self.price.split(","))
        except ValueError:
            raise InputError(
                f"--price is {self.price!r}. Give two numbers, such as 0.15,0.60: dollars for a "
                "million input tokens and for a million output tokens."
            ) from None
        return for_input, for_output

    def note_default(self) -> None:
        if self.is_needed and not (self.named or self._default_noted):
            self._default_noted = True
            note(
                f"Using {self.load().client.backend.name}, a small model. Name a stronger one "
                "with --model, such as ollama:NAME or openai:NAME."
            )

    def noted(self) -> "LoadedModel":
        """The model for a command with no run folder."""
        self.note_default()
        return self.load()

    def beside(self, spec: str, own: str, settings: dict[str, str]) -> "ModelFlags":
        """Another model. With the provider of `own`, it has this one's address unless given one."""
        rest = {key: value for key, value in settings.items() if key != "price"}
        flags = ModelFlags(spec, None, self.concurrency, rest, price=settings.get("price"))
        if not flags.server and spec.partition(":")[0] == own.partition(":")[0]:
            flags.base_url = self.server
        return flags


def graph_from(
    factory: Callable[..., "Graph"], model: "LoadedModel", settings: dict[str, Any]
) -> "Graph":
    """Call a factory with the keywords from `--set` and other flags."""
    only_from_python = {"model", "name", "checkpointer", "output_key"}
    known = [name for name in inspect.signature(factory).parameters if name not in only_from_python]
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f"There is no setting {unknown[0]!r} here. Use: {', '.join(known)}.")
    return factory(model, **settings)


@dataclass
class SystemFlags:
    system: list[str] | None = described(
        None,
        "NAME=SPEC",
        "FILE.py:NAME, a model's spec, http://HOST#GRAPH, or the path of recorded answers.",
        SYSTEMS,
    )
    system_option: dict[str, str] | None = described(
        None, "NAME.KEY=VALUE", "A setting of a model system, such as new.price=1,4.", SYSTEMS
    )

    def specs(self, unnamed: str | None = None) -> dict[str, str]:
        """By name. `unnamed` is the name of one that is given without any."""
        specs: dict[str, str] = {}
        for argument in self.system or ():
            named = argument if "=" in argument or not unnamed else f"{unnamed}={argument}"
            name, _, spec = (part.strip() for part in named.partition("="))
            if not (name and spec):
                raise InputError(
                    f"--system {argument!r} must be written as NAME=SPEC, such as "
                    "new=agent.py:graph or old=ollama:NAME."
                )
            if name in specs:
                raise InputError(f"Two systems are named {name!r}. Give each its own: NAME=SPEC.")
            specs[name] = spec
        return specs

    def lasting(self, specs: dict[str, str]) -> Any:
        """What tells one default folder from another: the same words name other files elsewhere."""
        from langgraph_jury.systems.loading import kind_of_spec

        named = [
            [
                name,
                str(Path(spec).resolve()) if kind_of_spec(spec) in ("code", "recorded") else spec,
            ]
            for name, spec in specs.items()
        ]
        given = (f"{key}={value}" for key, value in (self.system_option or {}).items())
        return [named, [each for each in given if ".base_url=" in each]]

    def user_model(self, spec: str | None, judge: ModelFlags) -> "LoadedModel | None":
        """The simulated user's, whose settings are those of the system option `user.KEY`."""
        given = (self.system_option or {}).items()
        own = {k.rpartition(".")[2]: v for k, v in given if k.rpartition(".")[0] == _USER}
        return _model(_USER, spec, own, judge) if spec else None

    def with_models(self, specs: dict[str, str], judge: ModelFlags) -> dict[str, Any]:
        """The specs, with a loaded model in place of each model's."""
        from langgraph_jury.systems.loading import kind_of_spec

        own: dict[str, dict[str, str]] = {n: {} for n in specs if kind_of_spec(specs[n]) == "model"}
        for target, value in (self.system_option or {}).items():
            name, _, key = target.rpartition(".")
            if name == _USER and name not in specs:
                continue
            if not name or (name in specs and name not in own):
                raise InputError(
                    f"--system-option {target} must name a system that is a model's spec, as in "
                    "new.max_tokens=200. Set the models of a file in that file."
                )
            require_choice("system in --system-option:", name, specs)
            own[name][key] = value
        return specs | {name: _model(name, specs[name], own[name], judge) for name in own}


def _model(name: str, spec: str, settings: dict[str, str], judge: ModelFlags) -> "LoadedModel":
    """A model on the judge's server that has no price of its own takes the judge's."""
    flags = judge.beside(spec, judge.named or "", settings)
    shares = "base_url" not in settings and (judge.named or "").startswith(spec.split(":")[0] + ":")
    try:
        model = flags.load()
        unpriced = model.client.backend.cost_of(1, 1) is None
        if shares and judge.price and not flags.price and (unpriced or spec == judge.named):
            note(
                f"{name} is priced at --price. To change that: --system-option {name}.price=IN,OUT"
            )
            model = replace(flags, price=judge.price).load()
    except InputError as error:
        raise InputError(f"The system {name!r}: {error}") from None
    return model
