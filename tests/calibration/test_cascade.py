import asyncio

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_jury import (
    InputError,
    Pair,
    SetupError,
    calibrate,
    create_cascade,
    create_widedeep_judge,
    judge_pairs,
    summarize,
)
from langgraph_jury.runs.estimate import estimate
from langgraph_jury.testing import FakeJudgeModel
from tests.calibration.pairs import SURE, UNSURE, judge_on, pair, script
from tests.composition.cases import THREAD, parent_of, sync_and_async
from tests.loopback import Fail


@pytest.fixture
def cheap(server, file):
    return judge_on(server, calibration=file)


@pytest.fixture
def cascade(server, cheap):
    return create_cascade([cheap, judge_on(server, "strong")], min_confidence=0.85)


def models_called(server):
    return [call.body["model"] for call in server.calls]


@sync_and_async
def test_only_what_the_cheap_judge_doubts_reaches_the_strong_one(server, cascade, call):
    sure = call(cascade, SURE)
    assert (sure["winner"], sure["decided_by"]) == ("b", "vllm:cheap")
    assert models_called(server) == ["cheap"] * 4
    unsure = call(cascade, UNSURE)
    assert (unsure["winner"], unsure["decided_by"]) == ("tie", "vllm:strong")
    assert (unsure["usage"]["calls"], unsure["confidence"]) == (8, None)
    assert "Passed on by vllm:cheap: its confidence was 0." in unsure["explanation"]


@pytest.mark.parametrize("broken", ["Tone", "Criterion"], ids=["partial", "failed"])
def test_a_failed_stage_escalates(server, cascade, broken):
    def failing(call):
        is_broken = call.body["model"] == "cheap" and broken in call.prompt.rpartition("</")[2]
        return "Ducks." if is_broken else script(call)

    server.script = failing
    verdict = cascade.invoke(SURE)
    assert (verdict["status"], verdict["decided_by"]) == ("ok", "vllm:strong")
    assert "Ducks." in verdict["stages"][0]["error"]


def test_a_cheap_server_that_goes_down_escalates_with_a_warning(server, cascade):
    server.script = lambda call: Fail(500) if call.body["model"] == "cheap" else script(call)
    with pytest.warns(UserWarning, match="A stage is down"):
        rows = judge_pairs(cascade, [SURE])
    assert (rows[0]["decided_by"], summarize(rows)["stages"][0]["failed"]) == ("vllm:strong", 1)


def test_a_wrong_key_is_raised_and_not_escalated(server, cascade):
    server.script = lambda call: Fail(401)
    with pytest.raises(SetupError):
        cascade.invoke(SURE)
    assert "strong" not in models_called(server)


def test_any_runnable_may_be_a_stage(server):
    stages = [RunnableLambda(lambda pair: 1 / 0), judge_on(server, "strong")]
    verdict = create_cascade(stages, min_confidence=0.5).invoke(SURE)
    assert (verdict["winner"], verdict["decided_by"]) == ("b", "vllm:strong")


def test_the_report_gives_each_stages_share_and_cost_over_all_tries(server, cascade, tmp_path):
    pairs = [SURE, UNSURE, SURE | {"id": "again", "question": "Again?"}, pair(9, (5, 1), (1, 1))]
    server.script = lambda call: Fail(400) if call.body["model"] == "strong" else script(call)
    failed = judge_pairs(cascade, pairs, out=tmp_path / "run")[1]
    assert (failed["status"], failed["decided_by"]) == ("failed", None)
    server.script, server.calls = script, []
    judge_pairs(cascade, pairs, out=tmp_path / "run")
    assert models_called(server) == ["strong"] * 4
    stages = summarize(tmp_path / "run")["stages"]
    assert [(s["name"], s["reached"], s["share"]) for s in stages] == [
        ("vllm:cheap", 4, 0.75),
        ("vllm:strong", 1, 0.25),
    ]
    assert (stages[0]["calls"], stages[0]["cost"]) == (16, pytest.approx(16 * 110 / 1e6))
    with pytest.raises(InputError, match="was judged by a cascade"):
        calibrate(tmp_path / "run", out=tmp_path / "c.json")


def test_resuming_refuses_another_cascade(server, cheap, cascade, tmp_path):
    judge_pairs(cascade, [SURE], out=tmp_path / "run")
    strong, other = judge_on(server, "strong"), judge_on(server, "strong", scale=7)
    for judge, words in [
        (cheap, r'escalate was \["vllm:strong"\] and is now null'),
        (create_cascade([cheap, strong], min_confidence=0.5), "min_confidence was 0.85"),
        (create_cascade([cheap, other], min_confidence=0.85), "in stage 2, scale was 5"),
    ]:
        with pytest.raises(InputError, match=words):
            judge_pairs(judge, [SURE], out=tmp_path / "run")


def test_the_folder_supplies_what_a_later_stage_leaves_unsaid(server, cheap, cascade, tmp_path):
    begun = create_cascade([cheap, judge_on(server, "strong", scale=7)], min_confidence=0.85)
    judge_pairs(begun, [SURE], out=tmp_path / "run")
    with pytest.warns(UserWarning, match="as it began"):
        judge_pairs(cascade, [SURE, UNSURE], out=tmp_path / "run")
    assert "7 (best)" in server.calls[-1].prompt


def test_the_estimate_assumes_that_every_pair_escalates(server, cascade):
    assert (estimate(cascade, [Pair(**SURE)], [0]).calls, server.count) == (8, 0)


@sync_and_async
def test_a_person_decides_what_is_left(server, cheap, call):
    cascade = create_cascade([cheap, "human"], min_confidence=0.85, output_key="result")
    with pytest.raises(SetupError, match="needs a checkpointer"):
        call(cascade, UNSURE)
    parent = parent_of(InMemorySaver(), judge=cascade)
    [pause] = call(parent, UNSURE, THREAD)["__interrupt__"]
    assert pause.value["pair"]["question"] == UNSURE["question"]
    assert (
        "not a label"
        in call(parent, Command(resume="x"), THREAD)["__interrupt__"][0].value["error"]
    )
    verdict = call(parent, Command(resume="B"), THREAD)["result"]
    assert (verdict["winner"], verdict["decided_by"], verdict["status"]) == ("b", "human", "ok")
    assert server.count == verdict["usage"]["calls"] == 4
    assert call(parent, SURE, THREAD)["result"]["decided_by"] == "vllm:cheap"
    with pytest.raises(InputError, match="cannot pause"):
        judge_pairs(cascade, [SURE])


def test_a_panel_with_a_human_chair_may_be_the_last_stage(cheap):
    panel = create_widedeep_judge(FakeJudgeModel(), chair="human", layers=1)
    cascade = create_cascade([cheap, panel], min_confidence=0.85, checkpointer=InMemorySaver())
    assert cascade.invoke(UNSURE, THREAD)["__interrupt__"]
    assert cascade.invoke(Command(resume="a"), THREAD)["decided_by"] == "human"


def test_it_draws_its_stages_and_streams_events(cascade):
    nodes = set(cascade.get_graph(xray=True).nodes)
    assert {"stage_1:branch", "stage_1:merge", "stage_2:solve", "decide"} <= nodes

    async def last_event():
        return [event async for event in cascade.astream_events(UNSURE)][-1]

    streamed = asyncio.run(last_event())["data"]["output"]
    assert streamed.items() >= cascade.invoke(UNSURE).items()


def test_a_cascade_that_cannot_work_is_refused(server, cheap, cascade):
    plain = judge_on(server)
    for judges, threshold, words in [
        ([cheap], 0.8, "two or more judges"),
        ([cheap, plain], 80, "from 0 to 1"),
        ([plain, plain], 0.8, r"Stage 1 \(vllm:cheap\) has no calibration"),
        (["human", plain], 0.8, "Only the last stage"),
        ([cheap, "openai:gpt"], 0.8, "Stage 2 is the text"),
        ([cheap, FakeJudgeModel()], 0.8, "is not a judge"),
        ([cascade, plain], 0.8, "is a cascade itself"),
    ]:
        with pytest.raises(InputError, match=words):
            create_cascade(judges, min_confidence=threshold)
