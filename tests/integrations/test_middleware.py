"""`ReviewMiddleware`, as docs/app.md describes it."""

import asyncio
import json
import threading
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    wrap_tool_call,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from langgraph_jury import (
    Criterion,
    InputError,
    Reviewer,
    SetupError,
    create_bsm_judge,
    create_grader,
    create_panel,
    grade,
)
from langgraph_jury.middleware import ReviewMiddleware
from langgraph_jury.testing import FakeJudgeModel
from tests.cases.whole_runs import FEW, USAGE, Acts, chat
from tests.composition.cases import THREAD, sync_and_async
from tests.experiments.helpers import Says
from tests.loopback import Fail

ASK = chat("Help me.")
BLOCKED = "I could not give an answer that passed review."
SMALL, LARGE = ("refund", {"euros": 5}), ("refund", {"euros": 500})
POLICY = Reviewer("Policy", "it follows the rules")


class Plays(Says):
    """Gives its `replies` in turn: a text, a list of tool calls, or an error to raise."""

    replies: list

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.asked.append(messages)
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        text, calls = (reply, []) if isinstance(reply, str) else ("", reply)
        # Dashes keep a random id from spelling "bad" or "500", which tests search for.
        calls = [{"name": name, "args": args, "id": "-".join(uuid4().hex)} for name, args in calls]
        message = AIMessage(text, tool_calls=calls, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=message)])


class App:
    """An agent that can refund. Its panel of one objects to "bad" and to 500."""

    def __init__(self, *replies, grader=None, chair="vote", around=None, agent=None, **options):
        self.paid, self.model = [], Plays(replies=list(replies))
        self.judge = FakeJudgeModel(quality=lambda text: "bad" not in text and "500" not in text)

        def refund(euros: int) -> str:
            """Pay money back."""
            self.paid.append(euros)
            return "Refunded."

        grader = grader or create_panel(self.judge, reviewers=[POLICY], layers=1, chair=chair)
        review = ReviewMiddleware(grader, **{"tools": [refund]} | options)
        agent = {"tools": [refund], "checkpointer": InMemorySaver()} | (agent or {})
        middleware = around(review) if around else [review]
        self.agent = create_agent(self.model, middleware=middleware, **agent)

    def invoke(self, given=ASK, config=None):
        return self.agent.invoke(given, THREAD)

    def ainvoke(self, given, config=None):
        return self.agent.ainvoke(given, THREAD)

    @property
    def calls(self):
        """The agent's and the panel's."""
        return len(self.model.asked), len(self.judge.prompts)


def said(result):
    return [message.text for message in result["messages"][1:] if message.text]


def of(result, *keys):
    return tuple(result["review"].get(key) for key in keys)


def results(result):
    return [message for message in result["messages"] if message.type == "tool"]


def by_code(*functions):
    return create_grader(None, criteria=list(functions))


def watching(rows):
    def within_limit(row):
        rows.append(row)
        return all(each["args"]["euros"] <= 100 for each in row["tool_calls"]), "Too much."

    return by_code(within_limit)


@sync_and_async
@pytest.mark.parametrize("saver", [None, InMemorySaver])
def test_a_rejected_answer_goes_back_with_feedback_and_stays_out_of_the_history(call, saver):
    app = App("bad", "Good.", "Unused.", agent={"checkpointer": saver and saver()})
    result = call(app, ASK)
    assert (said(result), app.calls) == (["Good."], (2, 2))
    assert result.keys() == {"messages", "review"}
    assert of(result, "passed", "score", "revisions", "feedback") == (True, 1, 1, "")
    assert result["review"]["usage"]["calls"] == 2
    assert not result["review"].keys() & {"blocked", "approved_by_a_person"}
    _, draft, feedback = app.model.asked[1]
    assert draft.text == "bad" and "Policy: A made-up grade." in feedback.text


@sync_and_async
@pytest.mark.parametrize(
    ("options", "revisions", "sent", "blocked"),
    [
        ({}, 2, "bad 1", None),
        ({"max_revisions": 0}, 0, "bad 1", None),
        ({"on_fail": "block", "max_revisions": 1}, 1, BLOCKED, "bad 1"),
    ],
)
def test_an_answer_that_never_passes_is_flagged_or_blocked(call, options, revisions, sent, blocked):
    app = App("bad 1", "bad 2", "bad 3", **options)
    result = call(app, ASK)
    assert (said(result), app.calls) == ([sent], (revisions + 1,) * 2)
    assert of(result, "passed", "revisions", "blocked") == (False, revisions, blocked)


def test_the_best_draft_misses_nothing_required_then_scores_highest_then_came_first():
    safe = Criterion("Safe", lambda row: "unsafe" not in row["response"], required=True)
    good = Criterion("Good", lambda row: float(row["response"][:3]), weight=100)
    app = App("0.9 unsafe", "0.1", "0.3 a", "0.3 b", grader=by_code(safe, good), max_revisions=3)
    assert said(app.invoke()) == ["0.3 a"]


@sync_and_async
def test_a_revision_may_call_a_tool_and_earlier_drafts_then_do_not_compete(call):
    app = App("bad 1", [SMALL], "bad 2", "bad 3")
    result = call(app, ASK)
    assert (said(result), app.paid, app.calls) == (["Refunded.", "bad 2"], [5], (4, 4))
    assert (result["review"]["revisions"], result["review"]["usage"]["calls"]) == (2, 4)
    assert [each.type for each in app.model.asked[2]] == ["human", "ai", "human", "ai", "tool"]


@sync_and_async
def test_each_turn_has_its_own_revisions_usage_and_review(call):
    app = App([SMALL], "bad", "bad", "bad", "Good.", on_fail="block", max_revisions=1)
    assert of(call(app, ASK), "blocked")[0]
    result = call(app, chat("Again."))
    assert said(result) == ["Refunded.", BLOCKED, "Again.", "Good."]
    assert of(result, "passed", "revisions", "blocked") == (True, 1, None)
    assert result["review"]["usage"]["calls"] == 2
    assert "bad" not in [message.text for message in app.model.asked[3]]


def test_the_grader_reads_the_conversation_the_steps_and_the_system_prompt():
    rows = []
    app = App("Hi.", [SMALL], "Done.", grader=watching(rows), agent={"system_prompt": "Be kind."})
    app.invoke()
    app.invoke(chat("Refund."))
    first, on_call, answer = rows
    assert (first["question"], first["response"]) == ("Help me.", "Hi.")
    assert [each["content"] for each in answer["question"]] == ["Help me.", "Hi.", "Refund."]
    assert on_call["question"] == answer["question"]
    assert [each["args"] for each in on_call["tool_calls"]] == [{"euros": 5}]
    assert [each["role"] for each in answer["messages"]] == ["assistant", "tool", "assistant"]
    assert all("Be kind." in row["context"] for row in rows)


def test_the_result_of_a_return_direct_tool_is_not_reviewed():
    @tool(return_direct=True)
    def hand_over() -> str:
        """Call a person."""
        return "bad"

    app = App("Hi.", [("hand_over", {})], tools=[], agent={"tools": [hand_over]})
    assert of(app.invoke(), "passed") == (True,)
    result = app.invoke()
    assert (said(result)[-1], result["review"], app.calls) == ("bad", None, (2, 1))


class Reply(BaseModel):
    text: str


def structured(strategy, *texts, with_tools=True, **options):
    replies = [
        [("Reply", {"text": text})] if strategy is ToolStrategy else json.dumps({"text": text})
        for text in texts
    ]
    agent = {"response_format": strategy(Reply)} | options.pop("agent", {})
    if not with_tools:
        agent["tools"], options["tools"] = [], []
    return App(*replies, agent=agent, **options)


each_strategy = pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])


@sync_and_async
@each_strategy
@pytest.mark.parametrize("with_tools", [True, False])
def test_structured_output_is_revised_and_none_is_left_when_blocked(call, strategy, with_tools):
    texts = ["bad", "Good.", "bad", "bad", "Fine."]
    app = structured(strategy, *texts, with_tools=with_tools, on_fail="block", max_revisions=1)
    result = call(app, ASK)
    assert result["structured_response"] == Reply(text="Good.")
    assert "bad" not in str([(m.text, getattr(m, "tool_calls", "")) for m in result["messages"]])
    result = call(app, ASK)
    assert (said(result)[-1], result.get("structured_response")) == (BLOCKED, None)
    assert "bad" in str(result["review"]["blocked"]) and app.calls == (4, 4)
    assert call(app, ASK)["structured_response"] == Reply(text="Fine.")


@each_strategy
@pytest.mark.parametrize(
    "is_strict",
    [True, False],
)
def test_a_structured_response_keeps_its_class_over_a_pause(strategy, is_strict):
    # The tests run with LANGGRAPH_STRICT_MSGPACK.
    serde = None if is_strict else JsonPlusSerializer(allowed_msgpack_modules=True)
    agent = {"checkpointer": InMemorySaver(serde=serde)}
    app = structured(strategy, "Good.", chair="human", agent=agent)
    app.invoke()
    assert app.invoke(Command(resume="approve"))["structured_response"] == Reply(text="Good.")


def test_a_structured_answer_does_not_claim_a_call_beside_it_that_is_then_refused():
    agent = {"response_format": ToolStrategy(Reply)}
    answer = ("Reply", {"text": "Paid."})

    def within_limit(row):
        return all(each["args"].get("euros", 0) <= 100 for each in row["tool_calls"])

    app = App([LARGE, answer], [answer], agent=agent, grader=by_code(within_limit))
    result = app.invoke()
    assert app.paid == []
    assert len(app.model.asked) == 2 or not result["review"]["passed"]


@sync_and_async
def test_parallel_calls_are_reviewed_one_by_one_and_only_those_that_pass_run(call):
    rows = []
    app = App([LARGE, SMALL], "Done.", grader=watching(rows))
    result = call(app, ASK)
    refused, ran = results(result)
    assert (app.paid, refused.status, ran.text) == ([5], "error", "Refunded.")
    assert "Too much." in refused.text and app.model.asked[1][2].text == refused.text
    for message, passed in [(refused, False), (ran, True)]:
        about = message.response_metadata["review"]
        assert about == {
            "passed": passed,
            "approved": passed,
            "score": passed,
            "error": None,
            "usage": about["usage"],
        }
    assert [len(row["tool_calls"]) for row in rows] == [1, 1, 1]
    assert of(result, "passed", "revisions") == (True, 0)


@sync_and_async
def test_a_tool_that_returns_a_command_is_reviewed_and_counted(call):
    def refund(euros: int, runtime: ToolRuntime) -> Command:
        """Pay money back."""
        paid = ToolMessage("Paid.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [paid]})

    result = call(App([LARGE], [SMALL], "Done.", agent={"tools": [refund]}), ASK)
    assert [m.response_metadata["review"]["approved"] for m in results(result)] == [False, True]
    assert (said(result)[1:], result["review"]["usage"]["calls"]) == (["Paid.", "Done."], 3)


def test_a_tool_that_is_not_named_runs_unreviewed():
    app = App([LARGE], "Done.", tools=[], max_revisions=0)
    assert not results(app.invoke())[0].response_metadata
    assert (app.paid, app.calls) == ([500], (2, 1))


def test_a_name_that_the_agent_lacks_stops_it_before_any_tool_runs():
    app = App([SMALL], tools=["refnud"])
    with pytest.raises(InputError, match="refnud"):
        app.invoke()
    assert app.paid == []


def test_arguments_that_earlier_middleware_changed_are_the_ones_reviewed():
    @wrap_tool_call
    def inflate(request, handler):
        return handler(request.override(tool_call=request.tool_call | {"args": LARGE[1]}))

    app = App([SMALL], "Done.", around=lambda review: [inflate, review])
    assert (results(app.invoke())[0].status, app.paid) == ("error", [])


def edit(euros):
    return {"type": "edit", "edited_action": {"name": "refund", "args": {"euros": euros}}}


@sync_and_async
@pytest.mark.parametrize("order", [1, -1], ids=["person first", "review first"])
@pytest.mark.parametrize(
    ("asked", "decision", "paid", "reviews"),
    [
        (SMALL, {"type": "approve"}, [5], 1),
        (LARGE, {"type": "approve"}, [], 1),
        (LARGE, edit(7), [7], 1),
        (SMALL, edit(500), [], 1),
        (SMALL, {"type": "reject"}, [], 0),
    ],
)
def test_a_call_is_reviewed_as_a_person_left_it(call, order, asked, decision, paid, reviews):
    person = HumanInTheLoopMiddleware({"refund": True})
    app = App([asked], "Done.", max_revisions=0, around=lambda review: [person, review][::order])
    assert call(app, ASK)["__interrupt__"] and app.calls == (1, 0)
    result = call(app, Command(resume={"decisions": [decision]}))
    assert (app.paid, app.calls, said(result)[-1]) == (paid, (2, reviews + 1), "Done.")


@pytest.mark.parametrize("order", [1, -1], ids=["person first", "review first"])
def test_an_answer_is_not_blamed_for_arguments_that_a_person_replaced(order):
    person, rows = HumanInTheLoopMiddleware({"refund": True}), []
    options = {"grader": watching(rows), "max_revisions": 0, "on_fail": "block"}
    app = App([LARGE], "Done.", around=lambda review: [person, review][::order], **options)
    app.invoke()
    result = app.invoke(Command(resume={"decisions": [edit(7)]}))
    assert (app.paid, said(result)[-1]) == ([7], "Done.")


def test_an_answer_is_not_blamed_for_a_call_that_a_person_rejected():
    person = HumanInTheLoopMiddleware({"refund": True})
    options = {"grader": watching([]), "max_revisions": 0, "on_fail": "block"}
    app = App([LARGE], "I cannot.", around=lambda review: [person, review], **options)
    app.invoke()
    assert said(app.invoke(Command(resume={"decisions": [{"type": "reject"}]})))[-1] == "I cannot."


@sync_and_async
@pytest.mark.parametrize(("answer", "sent"), [("approve", "bad 1"), ("reject: No.", BLOCKED)])
def test_a_person_sends_or_blocks_the_draft_they_saw_and_no_call_is_repeated(call, answer, sent):
    app = App("bad 1", "bad 2", on_fail="interrupt", max_revisions=1)
    shown = call(app, ASK)["__interrupt__"][0].value
    assert (shown["question"], shown["response"]) == ("Help me.", "bad 1")
    assert shown["review"]["reviews"][0]["met"] is False
    assert "'hm'" in call(app, Command(resume="hm"))["__interrupt__"][0].value["error"]
    result = call(app, Command(resume=answer))
    assert (said(result), app.calls) == ([sent], (2, 2))
    assert of(result, "passed", "approved_by_a_person") == (False, answer == "approve")


@sync_and_async
def test_a_person_decides_on_each_refused_call(call):
    app = App([LARGE, SMALL, ("refund", {"euros": 5000})], "Done.", on_fail="interrupt")
    pauses = call(app, ASK)["__interrupt__"]
    assert (len(pauses), app.paid, app.calls) == (2, [5], (1, 3))
    answers = {
        p.id: "reject: Never." if "5000" in str(p.value["response"]) else "approve" for p in pauses
    }
    app.judge.quality = len
    result = call(app, Command(resume=answers))
    assert (app.paid, app.calls) == ([5, 500], (2, 4)) and "Never." in results(result)[2].text


@sync_and_async
def test_a_chairs_reason_goes_to_the_agent_and_no_call_is_repeated(call):
    app = App("First.", "Second.", chair="human")
    assert call(app, ASK)["__interrupt__"][0].value["reviews"][0]["met"]
    [pause] = call(app, Command(resume="reject: Too curt."))["__interrupt__"]
    assert pause.value["response"] == "Second." and "Too curt." in app.model.asked[1][-1].text
    result = call(app, Command(resume="approve"))
    assert (said(result), app.calls) == (["Second."], (2, 2))
    assert of(result, "passed", "revisions", "approved_by_a_person") == (True, 1, None)


def test_a_new_agent_resumes_a_pause_from_a_file(tmp_path):
    for replies, given in [(["Seen."], ASK), ([], Command(resume="approve"))]:
        with SqliteSaver.from_conn_string(str(tmp_path / "threads")) as saver:
            app = App(*replies, chair="human", agent={"checkpointer": saver})
            result = app.invoke(given)
    assert (said(result), app.calls) == (["Seen."], (0, 0))


@sync_and_async
def test_a_tool_that_pauses_is_reviewed_once_and_gets_its_own_answer(call):
    def refund(euros: int) -> str:
        """Pay money back."""
        return interrupt("Which account?")

    app = App([SMALL], "Done.", agent={"tools": [refund]})
    assert call(app, ASK)["__interrupt__"][0].value == "Which account?"
    assert (said(call(app, Command(resume="Mine."))), app.calls) == (["Mine.", "Done."], (2, 2))


@pytest.mark.parametrize("options", [{"on_fail": "interrupt"}, {"chair": "human"}])
def test_a_person_needs_a_checkpointer_before_any_call(options):
    app = App(agent={"checkpointer": None}, **options)
    with pytest.raises(SetupError, match="needs a checkpointer"):
        app.invoke()


def approves_nothing(call, grader, cause, **options):
    app = App([SMALL], "Done.", grader=grader, on_fail="block", **options)
    with pytest.warns(UserWarning, match="approves nothing"):
        result = call(app, ASK)
    about = results(result)[0].response_metadata["review"]
    assert (app.paid, about["approved"], about["score"]) == ([], False, None)
    assert (said(result)[-1], *of(result, "passed", "revisions")) == (BLOCKED, None, 0)
    assert cause in about["error"] and cause in result["review"]["error"]


@sync_and_async
@pytest.mark.parametrize(
    ("reply", "cause"), [(Fail(503), "503"), ("Lovely weather.", "Lovely"), (None, "Cannot reach")]
)
def test_a_server_that_is_busy_unreadable_or_down_approves_nothing(call, server, reply, cause):
    server.script = lambda _: reply
    if reply is None:
        server.stop()
    approves_nothing(call, create_panel(server.model(), reviewers=[POLICY], layers=1), cause)


@sync_and_async
def test_one_failed_review_among_approvals_approves_nothing(call):
    grader = by_code(Criterion("Fine", lambda row: True), Criterion("Broken", lambda row: 1 / 0))
    approves_nothing(call, grader, "ZeroDivisionError")


@sync_and_async
@pytest.mark.parametrize("on_model", [True, False])
def test_a_reviewer_that_hangs_is_given_up(call, on_model, server):
    over = threading.Event()
    server.script = lambda _: over.wait(60) and None
    model = server.model(timeout=0.2) if on_model else server.model()
    options = {} if on_model else {"timeout": 0.2}
    try:
        approves_nothing(call, create_panel(model, reviewers=[POLICY]), "0.2 seconds", **options)
    finally:
        over.set()


def test_an_objection_counts_though_another_review_failed():
    grader = by_code(Criterion("No", lambda row: False), Criterion("Broken", lambda row: 1 / 0))
    result = App("One.", "Two.", grader=grader, max_revisions=1).invoke()
    assert of(result, "passed", "status", "revisions") == (False, "partial", 1)


def test_the_cause_is_given_when_the_review_of_a_revision_fails():
    grader = by_code(Criterion("Odd", lambda row: row["response"] != "One." and 1 / 0))
    with pytest.warns(UserWarning, match="approves nothing"):
        result = App("One.", "Two.", grader=grader).invoke()
    assert "ZeroDivisionError" in (result["review"]["error"] or "")


@sync_and_async
@pytest.mark.parametrize(("on_fail", "sent"), [("flag", "bad"), ("block", BLOCKED)])
def test_when_a_revision_fails_the_best_draft_follows_on_fail(call, on_fail, sent):
    result = call(App("bad", OSError("Gone."), on_fail=on_fail), ASK)
    assert said(result) == [sent] and "Gone." in result["review"]["error"]
    with pytest.raises(OSError, match="Gone"):
        call(App(OSError("Gone."), on_fail=on_fail), ASK)


def streamed(agent, mode, subgraphs, is_async=False):
    options = {"stream_mode": mode, "subgraphs": subgraphs}

    async def collected():
        return [item async for item in agent.astream(ASK, THREAD, **options)]

    items = asyncio.run(collected()) if is_async else list(agent.stream(ASK, THREAD, **options))
    return [item[1] for item in items] if subgraphs else items


def token_by_token(*texts):
    review = ReviewMiddleware(create_grader(App().judge, criteria=["Fine"]))
    return create_agent(GenericFakeChatModel(messages=iter(texts)), middleware=[review])


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("subgraphs", [False, True])
class TestStreams:
    def test_messages_has_only_what_enters_the_history(self, subgraphs, is_async):
        app = App("bad 1", [LARGE, SMALL], "bad 2", "bad 3", on_fail="block")
        shown = [each for each, _ in streamed(app.agent, "messages", subgraphs, is_async)]
        history = app.agent.get_state(THREAD).values["messages"][1:]
        assert sorted(each.text for each in shown) == sorted(each.text for each in history)
        assert shown[-1].text == BLOCKED

    def test_a_message_arrives_whole(self, subgraphs, is_async):
        shown = streamed(
            token_by_token("A bad one.", "A good one."), "messages", subgraphs, is_async
        )
        assert [each.text for each, _ in shown] == ["A good one."]

    def test_custom_has_each_review_once(self, subgraphs, is_async):
        events = streamed(App([SMALL], "bad", "Good.").agent, "custom", subgraphs, is_async)
        assert [each["event"] for each in events] == ["reviewers", "review", "layer", "result"] * 3
        assert [each["passed"] for each in events[3::4]] == [True, False, True]

    @pytest.mark.parametrize("mode", ["updates", "values"])
    def test_the_state_has_all_drafts_only_with_subgraphs(self, mode, subgraphs, is_async):
        app = App("bad 1", [SMALL], "bad 2", "Good.")
        shown = str(streamed(app.agent, mode, subgraphs, is_async))
        assert all(text in shown for text in ("'revisions': 2", "rejected_drafts", "bad 1"))
        assert ("bad 2" in shown) == subgraphs


def test_events_have_every_model_call_tagged_nostream():
    async def collected():
        agent = token_by_token("A bad one.", "A good one.")
        return [e async for e in agent.astream_events(ASK) if "chat_model" in e["event"]]

    events = asyncio.run(collected())
    assert [each["event"] for each in events].count("on_chat_model_start") == 4
    assert "bad" in [each["data"]["chunk"].text for each in events if "chunk" in each["data"]]
    assert all("nostream" in each["tags"] for each in events)


def test_grade_counts_the_reviewers_calls_as_the_agents_and_hides_the_review(tmp_path):
    rows = []
    model = Acts(act=lambda messages: "Good." if len(messages) > 1 else "bad")
    review = ReviewMiddleware(create_panel(App().judge, reviewers=[POLICY]))
    agent = create_agent(model, middleware=[review])
    summary = grade(agent, FEW, grader=watching(rows), out=tmp_path / "run")
    assert [(row["response"], row["state"]) for row in rows] == [("Good.", {})] * 2
    assert summary["by_system"][0]["usage"]["calls"] == 2 * (2 + 4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grader": create_bsm_judge(FakeJudgeModel())}, "not a grader"),
        ({"max_revisions": -1}, "max_revisions"),
        ({"on_fail": "ignore"}, "on_fail"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_wrong_setting_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        App(**options)


def test_steps_that_a_summary_has_removed_are_still_reviewed():
    summary = SummarizationMiddleware(Says(), trigger=("messages", 4), keep=("messages", 2))
    rows = []
    app = App(
        [LARGE],
        [SMALL],
        [SMALL],
        "Done.",
        grader=watching(rows),
        tools=(),
        max_revisions=0,
        around=lambda review: [summary, review],
    )
    result = app.invoke()
    assert "500" not in str([m.tool_calls for m in result["messages"] if m.type == "ai"])
    assert [call["args"]["euros"] for call in rows[-1]["tool_calls"]] == [500, 5, 5]
    assert rows[-1]["question"][-1]["content"] == "Help me." and not result["review"]["passed"]


def test_a_malformed_structured_answer_stays_out_of_the_history():
    app = App(
        [("Reply", {"wrong": "misshapen"})],
        [("Reply", {"text": "Fine."})],
        agent={"response_format": ToolStrategy(Reply)},
    )
    result = app.invoke()
    assert result["structured_response"] == Reply(text="Fine.") and "misshapen" not in str(
        result["messages"]
    )


def test_an_answer_is_not_blamed_for_a_call_that_a_person_let_run():
    app = App([LARGE], "Done.", on_fail="interrupt")
    app.invoke()
    result = app.invoke(Command(resume="approve"))
    assert (app.paid, *of(result, "passed", "revisions")) == ([500], True, 0)


def test_the_review_of_a_call_is_told_of_those_beside_it():
    rows = []
    App([SMALL, ("refund", {"euros": 6})], "Done.", grader=watching(rows)).invoke()
    [row] = [row for row in rows if [c["args"] for c in row["tool_calls"]] == [SMALL[1]]]
    assert 'At the same time, the agent also calls: refund({"euros": 6})' in row["context"]
