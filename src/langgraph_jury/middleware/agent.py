"""`ReviewMiddleware`: what of an agent's turn is reviewed, and what becomes of it."""

import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, get_args
from uuid import uuid4

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
    hook_config,
)
from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.pregel import Pregel
from langgraph.types import Command
from pydantic import TypeAdapter

from langgraph_jury.errors import InputError, require_choice, require_count
from langgraph_jury.graph.builder import State
from langgraph_jury.graph.steps import Steps, Wait, arun, run
from langgraph_jury.judges.method import Judge, is_grader, require_source
from langgraph_jury.judges.reviewing.decision import require_checkpointer
from langgraph_jury.judges.tool_calls import tool_name
from langgraph_jury.middleware.loop import Assignment, Draft, create_loop, run_loop
from langgraph_jury.middleware.reading import (
    Turn,
    answer_of,
    answer_texts,
    call_texts,
    review_of,
    turn_in,
)
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import Usage
from langgraph_jury.systems.observer import messages_in
from langgraph_jury.text import listed

OnFail = Literal["flag", "block", "interrupt"]

REVISE = """\
Reviewers read your last reply before it was sent, and objected:
{feedback}

Write that reply again, and mend what they found. Keep what was right. Give only the new reply, \
with no word about the review."""
REFUSED = "This call was not run, because its review {outcome}.\n{why}"
BLOCKED = "I could not give an answer that passed review."

_TRIES_AT_A_SCHEMA = 5


class ReviewState(AgentState[Any]):
    review: NotRequired[Annotated[State | None, OmitFromInput]]
    rejected_drafts: NotRequired[Annotated[list[State], PrivateStateAttr]]
    """This turn's, each with the id of the message that it came `after`."""
    turn_so_far: NotRequired[Annotated[Turn, PrivateStateAttr]]


class ReviewMiddleware(AgentMiddleware[ReviewState, Any]):
    """Has a grader review an agent's answers, and its calls of the named tools.

    An answer that does not pass goes back with the feedback, and the best one is kept. Its grade
    is in the state's `review`. A review that fails approves nothing.

    Args:
        grader: What `create_panel` or `create_grader` returns.
        max_revisions: How often one answer may be written again.
        on_fail: What becomes of an answer that never passes: "flag" sends it all the same, "block"
            sends an apology, and "interrupt" asks a person, who also decides on refused calls.
        tools: Tools, or their names, whose calls run only if they pass.
        timeout: The seconds to wait for the next review. Default: the timeout of its model.
    """

    state_schema = ReviewState

    def __init__(
        self,
        grader: Judge,
        *,
        max_revisions: int = 2,
        on_fail: OnFail = "flag",
        tools: Iterable[str | BaseTool | Callable[..., Any]] = (),
        timeout: float | None = None,
    ) -> None:
        if not is_grader(grader):
            raise InputError("This is not a grader. Give one such as create_panel(model).")
        require_count("max_revisions", max_revisions, least=0)
        require_choice("on_fail", on_fail, get_args(OnFail))
        if timeout is not None and not (
            isinstance(timeout, int | float) and 0 < timeout <= math.inf
        ):
            raise InputError(f"timeout is {timeout!r}. Give a number of seconds above 0.")
        source = require_source(grader)
        if source.spec.settings.get("needs") == "reference":
            raise InputError("This rubric needs a reference, and an app has none. Choose another.")
        self._max_revisions, self._on_fail = max_revisions, on_fail
        self._pauses = on_fail == "interrupt" or source.spec.needs_a_person
        given = [tools] if isinstance(tools, str | BaseTool) else tools
        self._reviewed, self._offered = set(map(tool_name, given)), set[str]()
        clients = [each for each in source.models() if isinstance(each, ModelClient)]
        seconds = timeout or max(client.backend.timeout for client in clients)
        # The grader keeps its checkpoints in the agent's checkpointer, and not in one of its own.
        grader = grader.copy({"checkpointer": None}) if isinstance(grader, Pregel) else grader
        self._assignment = partial(Assignment, grader, seconds, on_fail == "interrupt")
        self._loop = create_loop()

    def before_agent(self, state: ReviewState, runtime: Any) -> State:
        if self._pauses:
            require_checkpointer("A review by a person")
        return {"review": None, "rejected_drafts": [], "turn_so_far": turn_in(state["messages"])}

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return run(self._answer(request, handler), get_config())

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await arun(self._answer(request, handler), get_config())

    @hook_config(can_jump_to=["end"])
    def after_model(self, state: ReviewState, runtime: Any) -> State | None:
        """An agent with structured output would go on asking its model for one."""
        return {"jump_to": "end"} if "blocked" in (state.get("review") or ()) else None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run(self._call(request, handler), get_config())

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await arun(self._call(request, handler), get_config())

    def _answer(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Steps[Any]:
        self._offered.update(map(tool_name, request.tools))
        state: Any = request.state
        earlier = state.get("rejected_drafts", [])
        turn = turn_in(request.messages, state.get("turn_so_far"), request.system_prompt)

        def rejected(drafts: Sequence[Draft]) -> list[State]:
            after = request.messages[-1].id if request.messages else None
            return [*earlier, *({"after": after, **draft} for draft in drafts)]

        def write(drafts: list[Draft]) -> Steps[Draft]:
            messages = _with_feedback(request.messages, rejected(drafts))
            for _ in range(_TRIES_AT_A_SCHEMA):
                made = yield _handled(handler, request.override(messages=messages))
                made = _without_early_answer(made)
                structured, last = made.structured_response, made.result[-1]
                if structured is not None or not isinstance(last, ToolMessage):
                    is_answer = structured is not None or not getattr(last, "tool_calls", None)
                    return Draft(messages=made.result, structured=structured, is_reviewed=is_answer)
                messages = [*messages, *made.result]  # A malformed answer is a draft too.
            raise ValueError(
                f"The model's answer did not fit its schema in {_TRIES_AT_A_SCHEMA} tries."
            )

        revisions = self._max_revisions - len(earlier)
        assignment = self._assignment(
            write, partial(answer_texts, request.messages, turn), revisions
        )
        outcome = yield from run_loop(self._loop, assignment)
        kept, drafts = outcome["kept"], rejected(outcome["drafts"])
        response = ModelResponse(kept["messages"], _typed(kept["structured"], request))
        if not kept["is_reviewed"]:  # A revision may begin by calling a tool.
            update: State = {"review": None, "rejected_drafts": drafts[:-1], "turn_so_far": turn}
            return ExtendedModelResponse(response, Command(update=update))
        reviews = [each["grade"] for each in drafts] + list(
            filter(None, map(review_of, turn["steps"]))
        )
        usage = sum((Usage(**each["usage"]) for each in reviews), Usage())
        causes = [
            kept["grade"]["error"],
            drafts[-1]["grade"]["error"],
            outcome.get("revision_error"),
        ]
        errors = dict.fromkeys(filter(None, causes))
        review: State = kept["grade"] | {"error": " ".join(errors) or None}
        review |= {"revisions": len(drafts) - 1, "usage": usage.model_dump()}
        if not _is_approved(review) and self._on_fail != "flag":
            review["blocked"] = answer_of(kept, [])
            response = ModelResponse([AIMessage(BLOCKED, id=uuid4().hex)])
        update = {"review": review, "rejected_drafts": []}
        return ExtendedModelResponse(response, Command(update=update))

    def _call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Steps[Any]:
        known = self._offered | {tool.name for tool in request.runtime.tools}
        if unknown := sorted(self._reviewed - known):
            raise InputError(
                f"ReviewMiddleware is to review {listed(unknown)}, and the agent has no such tool, "
                f"so none was run. Its tools are {listed(sorted(known))}."
            )
        # Where a person has edited the call, it is the edited one that will run.
        edits = request.state.get("hitl_edited_tool_calls") or {}
        call: Any = {**request.tool_call, **edits.get(request.tool_call["id"], {})}
        ran_as = {"name": call["name"], "args": call["args"]}
        about: State = {"ran_as": ran_as} if call["id"] in edits else {}
        grade = None
        if call["name"] in self._reviewed:

            def write(drafts: list[Draft]) -> Steps[Draft]:
                yield from ()
                return Draft(messages=[AIMessage("", tool_calls=[call])], is_reviewed=True)

            assignment = self._assignment(write, partial(call_texts, request.state))
            grade = (yield from run_loop(self._loop, assignment))["kept"]["grade"]
            about["ran_as"] = ran_as
            about["review"] = {key: grade[key] for key in ("passed", "score", "error", "usage")}
            about["review"]["approved"] = _is_approved(grade)
        if grade is None or _is_approved(grade):
            result = yield _handled(handler, request)
        else:
            result = _refusal(
                call, grade, is_last=bool(request.tool and request.tool.return_direct)
            )
        for message in messages_in(result):
            if getattr(message, "tool_call_id", None) == call["id"]:
                message.response_metadata.update(about)
        return result


def _refusal(call: State, grade: State, *, is_last: bool) -> ToolMessage:
    """The user reads the result of a tool that ends the turn, so that one gives no feedback."""
    outcome = "could not be made" if grade["passed"] is None else "did not pass"
    text = REFUSED.format(outcome=outcome, why="" if is_last else grade["feedback"]).strip()
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


def _handled(handler: Callable[..., Any], request: Any) -> Wait:
    """The handler is sync or async, as the hook is that was given it."""
    return Wait(lambda _: handler(request), lambda _: handler(request))


def _is_approved(grade: State) -> bool:
    return bool(grade["passed"] or grade.get("approved_by_a_person"))


def _with_feedback(messages: Sequence[Any], rejected: list[State]) -> list[Any]:
    """The history as the agent's model sees it: with each rejected draft and its feedback."""
    seen = []
    for message in messages:
        seen.append(message)
        for draft in (each for each in rejected if each["after"] == message.id):
            feedback = draft["grade"]["feedback"] or draft["grade"]["explanation"]
            seen += [*draft["messages"], HumanMessage(REVISE.format(feedback=feedback))]
    return seen


def _without_early_answer(made: ModelResponse[Any]) -> ModelResponse[Any]:
    """A structured answer beside a real call would be written before the call's result is known."""
    reply, *results = made.result
    answered = {getattr(each, "tool_call_id", None) for each in results}
    calls = [call for call in getattr(reply, "tool_calls", ()) if call["id"] not in answered]
    if not (calls and results):
        return made
    content = reply.content
    if isinstance(content, list):
        content = [
            b
            for b in content
            if isinstance(b, str) or not answered & {b.get("id"), b.get("call_id")}
        ]
    return ModelResponse([reply.model_copy(update={"tool_calls": calls, "content": content})])


def _typed(structured: Any, request: ModelRequest[Any]) -> Any:
    """A strict checkpointer gives the user's own class back as a dict."""
    schema = getattr(request.response_format, "schema", None)
    if isinstance(structured, dict) and not isinstance(schema, dict | None):
        return TypeAdapter(schema).validate_python(structured)
    return structured
