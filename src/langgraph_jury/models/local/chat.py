"""A Hugging Face model in this process, as a LangChain chat model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from langgraph_jury.errors import SetupError
from langgraph_jury.models.local import heads, tools


class LocalChatModel(BaseChatModel):
    """Calls made at the same time are batched. The weights load at the first call."""

    model: str
    """A Hugging Face name, or a folder."""
    device: str | None = None
    """Default: CUDA, else MPS, else the CPU."""
    dtype: str | None = None
    """Default: the fastest number type that the device has."""
    temperature: float = 0.0
    max_tokens: int = 512
    seed: int | None = None
    reasoning: bool = False
    """Whether the chat template lets the model think before it answers."""

    _engine: Any = PrivateAttr(None)

    @property
    def _llm_type(self) -> str:
        return "langgraph-jury-local"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Any:
        """A reply makes one call at most, and its arguments always fit the tool's schema."""
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **options)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        from langgraph_jury.models.local.engine import engine_for

        choice = options.get("tool_choice")
        functions = tools.offered(options.get("tools") or (), choice)
        must_call = bool(functions) and choice not in (None, False, "auto")
        schema = options.get("json_schema")
        if response_format := options.get("response_format"):
            schema = response_format.get("json_schema", {}).get("schema", {"type": "object"})
        if schema and functions:
            raise SetupError(
                "The embedded model cannot hold a reply to a schema and call tools too. Give the "
                "agent's `response_format` as a ToolStrategy."
            )
        if self.reasoning and (schema or must_call):
            raise SetupError(
                "The embedded model cannot think before a reply that is held to a JSON schema. "
                "Leave out the schema, or reasoning=True."
            )
        engine = self._engine = self._engine or engine_for(self.model, self.device, self.dtype)
        job = engine.complete(
            tools.as_plain_turns(convert_to_openai_messages(messages), functions),
            reasoning=self.reasoning,
            temperature=options.get("temperature", self.temperature),
            max_tokens=options.get("max_tokens", self.max_tokens),
            seed=options.get("seed", self.seed),
            json_schema=tools.call_schema(functions) if functions else schema,
            top_logprobs=options.get("top_logprobs", 0),
            family=options.get("family"),
            wants_hidden="head" in options,
            start=tools.OPEN if must_call else "",
            schema_after=partial(tools.opens_a_call, functions)
            if functions and not must_call
            else None,
        )
        call_start = job.grammar_start if functions else None
        text = engine.text_of(job.written[:call_start])
        for marker in stop or ():
            text = text.partition(marker)[0]
        about: dict[str, Any] = {"model_name": self.model, "finish_reason": job.finish_reason}
        listed = [{"token": engine.text_of([t]), "logprob": p} for t, p in job.first_tokens]
        if "head" in options:
            listed = heads.yes_and_no(options["head"], job.hidden)
            text = listed[0]["token"]
        if listed:
            about["logprobs"] = {"content": [{**listed[0], "top_logprobs": listed}]}
        message = AIMessage(text)
        if call_start is not None:
            message = tools.with_call(functions, text, engine.text_of(job.written[call_start:]))
        message.response_metadata = about
        message.usage_metadata = {
            "input_tokens": len(job.prompt),
            "output_tokens": len(job.written),
            "total_tokens": len(job.prompt) + len(job.written),
            "input_token_details": {"cache_read": job.cached},
        }
        return ChatResult(generations=[ChatGeneration(message=message)])
