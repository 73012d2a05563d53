"""A run's limit on calls, and its stop on a silent server, cover every model that it calls."""

import threading

import pytest

from langgraph_jury import (
    Reviewer,
    SetupError,
    create_bsm_judge,
    create_widedeep_judge,
    judge_pairs,
)
from langgraph_jury.runs.watch import PROBE
from tests.loopback import Drop, Loopback
from tests.runs.conftest import some_pairs, stored, write_pairs

HANG = Drop(after=30)


@pytest.mark.parametrize(("pairs", "at_once"), [(1, 1), (1, 8), (200, 8)])
def test_a_server_that_never_answers_gets_one_round_of_calls_and_one_probe(
    command, server, file, folder, pairs, at_once
):
    server.script = lambda call: HANG
    flags = ["--out", folder, "--concurrency", at_once, "--model-option", "timeout=0.3"]
    ran = command(write_pairs(file, some_pairs(pairs)), *flags)
    assert (ran.status, "answers no call" in ran.err, stored(folder)) == (2, True, [])
    assert [call.prompt for call in server.calls].count(PROBE) == 1
    assert server.count <= min(pairs, at_once) + 1


def test_so_does_a_reviewers_own_server(server):
    with Loopback(lambda call: HANG) as silent:
        reviewer = Reviewer("Own", "Facts", model=silent.model("ollama", timeout=0.3))
        with pytest.raises(SetupError, match="ollama:test timed out"):
            judge_pairs(create_widedeep_judge(server.model(), reviewers=[reviewer]), some_pairs(20))
    assert silent.count == 2


def test_a_first_call_that_hangs_does_not_stop_the_run(server):
    server.script = lambda call: HANG if server.count == 1 else None
    judge = create_bsm_judge(server.model(timeout=1, max_concurrency=1))
    assert [row["status"] for row in judge_pairs(judge, some_pairs(2))] == ["ok", "ok"]


def test_a_model_works_again_in_the_next_run(server):
    judge = create_bsm_judge(server.model(timeout=1))
    server.script = lambda call: HANG
    with pytest.raises(SetupError):
        judge_pairs(judge, some_pairs(1))
    server.script = lambda call: None
    assert judge_pairs(judge, some_pairs(1))[0]["status"] == "ok"


def test_concurrency_bounds_the_calls_of_reviewers_with_their_own_models(
    command, server, file, folder, tmp_path
):
    server.delay = 0.02
    panel = tmp_path / "panel.toml"
    table = '[[reviewers]]\nname = "{0}"\nfocus = "{0}"\nmodel = "vllm:{0}"\nbase_url = "{1}"\n'
    own = "".join(table.format(name, server.url) for name in ("one", "two"))
    panel.write_text(own + '[[reviewers]]\nname = "three"\nfocus = "Facts"\n')
    assert command(file, "--out", folder, "--panel", panel, "--concurrency", 3).status == 0
    assert {call.body["model"] for call in server.calls} == {"test", "one", "two"}
    assert server.peak == 3


def test_a_reviewer_that_wraps_the_judges_model_does_not_wait_for_itself(server):
    model, rows = server.model(max_concurrency=1), []
    reviewers = [Reviewer("Bound", "Facts", model=model.bind(seed=1)), Reviewer("Plain", "Tone")]
    judge = create_widedeep_judge(model, reviewers=reviewers)
    run = threading.Thread(
        target=lambda: rows.extend(judge_pairs(judge, some_pairs(3))), daemon=True
    )
    run.start()
    run.join(60)
    assert [row["status"] for row in rows] == ["ok"] * 3 and server.peak == 1
