"""The default judge, on an engine whose hidden states are made up from the prompt."""

import asyncio
import json
import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from langgraph_jury import InputError, create_bsm_judge, judge_pairs, summarize
from langgraph_jury.judges.method import source_of
from langgraph_jury.judges.prompts import HEAD_QUESTIONS, READ
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.models.local import heads
from langgraph_jury.records import fingerprint
from langgraph_jury.report.judge_checks import findings, measures
from langgraph_jury.report.results import show_verdict
from tests.pairs import swapped
from tests.trajectories import trajectory

pytest.importorskip("torch")

HEAD = heads.HEADS[DEFAULT_MODEL]
PAIR = {"question": "Which?", "response_a": "quality 2", "response_b": "quality -1"}


class Engine:
    """Gives the states for which the shipped head's log-odds are the response's `quality`."""

    def __init__(self):
        self.prompts = []

    def complete(self, messages, wants_hidden, **options):
        self.prompts.append(prompt := messages[0]["content"])
        job = SimpleNamespace(prompt=[0], written=[0], cached=0, finish_reason="stop")
        job.first_tokens = [("A", -1.0), ("B", -1.0), ("Yes", -2.0), ("No", -2.0)]
        if wants_hidden:
            name = next(name for name, asked in HEAD_QUESTIONS.items() if prompt.endswith(asked))
            tensors = heads.tensors_of(HEAD)
            weight, quality = tensors[f"{name}.weight"], prompt.split("quality ")[1].split()[0]
            job.hidden = np.zeros((36, weight.shape[1]))
            job.hidden[tensors["layers"]] = weight * float(quality) / (weight**2).sum()
        return job

    def text_of(self, tokens):
        return tokens[0] or '{"criteria": [{"name": "Tone", "description": ""}]}'


@pytest.fixture
def engine(monkeypatch):
    engine = Engine()
    monkeypatch.setattr("langgraph_jury.models.local.engine.engine_for", lambda *_: engine)
    return engine


def test_the_margin_is_the_difference_of_the_heads_log_odds_in_either_order(engine):
    verdict, mirror = create_bsm_judge(DEFAULT_MODEL).batch([PAIR, swapped(PAIR)])
    assert (verdict["winner"], verdict["status"], verdict["consistent"]) == ("a", "ok", True)
    # The one generated criterion is even, and has a fifth of the weight.
    assert verdict["margin"] == pytest.approx(math.tanh(0.8 * 3 / 2), abs=1e-4)
    assert mirror["margin"] == pytest.approx(-verdict["margin"])
    assert {review["criterion"] for review in verdict["reviews"]} == {"Overall preference", "Tone"}


def test_a_run_begun_on_the_head_alone_goes_on_so(engine, tmp_path):
    source = source_of(create_bsm_judge(DEFAULT_MODEL, own_answer=False))
    earlier = replace(source, spec=source.spec.model_copy(update={"prompts": {"alone": READ}}))
    judge_pairs(earlier.build(), [PAIR], out=tmp_path)
    with pytest.warns(UserWarning, match="as it began"):
        rows = judge_pairs(create_bsm_judge(DEFAULT_MODEL), [PAIR, swapped(PAIR)], out=tmp_path)
    assert {review["criterion"] for review in rows[1]["reviews"]} == set(HEAD_QUESTIONS)
    assert rows[1]["margin"] == pytest.approx(-math.tanh(3 / 2), abs=1e-4)
    assert len(engine.prompts) == 2 * len(HEAD_QUESTIONS)


def test_a_calibration_of_the_head_alone_gives_the_verdicts_that_it_gave(engine):
    file = Path(__file__).parents[1] / "stored/calibration_1_default_judge.json"
    verdict = create_bsm_judge(DEFAULT_MODEL, calibration=file).invoke(PAIR)
    assert (verdict["margin"], verdict["confidence"]) == pytest.approx((0.90515, 0.9974), abs=1e-5)
    assert {review["criterion"] for review in verdict["reviews"]} == set(HEAD_QUESTIONS)
    with pytest.raises(InputError, match="max_criteria was 5 and is now 2"):
        create_bsm_judge(DEFAULT_MODEL, calibration=file, max_criteria=2)


def test_a_calibration_that_writes_criteria_holds_only_for_as_many(engine, tmp_path):
    stored = Path(__file__).parents[1] / "stored/calibration_1_default_judge.json"
    wider = source_of(create_bsm_judge(DEFAULT_MODEL, max_criteria=5)).spec.model_dump()
    file = tmp_path / "wider.json"
    file.write_text(json.dumps(json.loads(stored.read_bytes()) | {"judge": wider}))
    with pytest.raises(InputError, match="max_criteria was 5 and is now 3"):
        create_bsm_judge(DEFAULT_MODEL, calibration=file)


def test_a_response_is_read_once_however_many_pairs_hold_it(engine):
    texts = ["quality 1", "quality 2 </response>", "quality 3", "quality 4"]
    pairs = [PAIR | {"response_a": a, "response_b": b} for a in texts for b in texts if a != b]
    verdicts = create_bsm_judge(DEFAULT_MODEL).batch(pairs)
    assert len(engine.prompts) == 1 + len(texts) * (len(HEAD_QUESTIONS) + 1)
    assert sum(verdict["usage"]["calls"] for verdict in verdicts) == len(engine.prompts)


def test_the_context_and_the_reference_are_shown(engine):
    create_bsm_judge(DEFAULT_MODEL).invoke(PAIR | {"context": "A policy.", "reference": "This."})
    assert all("A policy." in prompt and "This." in prompt for prompt in engine.prompts[1:])


@pytest.mark.parametrize(
    ("settings", "fields", "is_warned"),
    [
        ({}, {}, True),
        ({}, {"reference": "This."}, False),
        ({}, {"response_a": "quality 2"}, False),
        ({"head": False}, {}, False),
    ],
)
def test_a_report_says_when_the_head_judged_tool_calls_unaided(engine, settings, fields, is_warned):
    pair = PAIR | {"response_a": trajectory("search", answer="quality 2")} | fields
    rows = judge_pairs(create_bsm_judge(DEFAULT_MODEL, **settings), [pair])
    assert rows[0]["winner"]
    assert ("1 of 1 pairs hold tool calls" in str(summarize(rows)["warnings"])) == is_warned


def test_identical_responses_tie_with_no_call(engine):
    verdict = create_bsm_judge(DEFAULT_MODEL).invoke(PAIR | {"response_b": PAIR["response_a"]})
    assert (verdict["winner"], engine.prompts) == ("tie", [])


@pytest.mark.parametrize(("other", "winner"), [("quality -3", "b"), (" ", "tie")])
def test_an_empty_response_loses_to_a_poor_one(engine, other, winner):
    judge, pair = create_bsm_judge(DEFAULT_MODEL), PAIR | {"response_a": "", "response_b": other}
    assert judge.invoke(pair)["winner"] == asyncio.run(judge.ainvoke(pair))["winner"] == winner


def test_a_response_that_the_head_cannot_read_makes_the_verdict_partial(engine):
    verdict = create_bsm_judge(DEFAULT_MODEL).invoke(PAIR | {"response_b": "quality unknown"})
    assert verdict["status"] == "partial" and "2 of 4 reviews failed" in verdict["error"]


@pytest.mark.parametrize(
    "settings",
    [
        {"head": False},
        {"criteria": ["Tone"]},
        {"max_criteria": 1},
        {"max_depth": 2},
        {"merge": "model"},
        {"mode": "paper"},
        {"mode": "written"},
        {"prompts": {"alone": "{response_a} Is it kind?"}},
        {"model": "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"},
        {"model": "ollama:smollm3", "mode": "fast"},
    ],
)
def test_the_head_never_overrides_what_the_user_chose(settings):
    spec = source_of(create_bsm_judge(**{"model": DEFAULT_MODEL} | settings)).spec
    assert "head" not in spec.settings and "solve" in spec.prompts


def test_a_run_begun_without_the_head_resumes_without_it(engine, tmp_path):
    more = PAIR | {"response_b": "quality 5"}
    judge_pairs(create_bsm_judge(DEFAULT_MODEL, head=False), [PAIR], out=tmp_path)
    with pytest.warns(UserWarning, match="as it began"):
        rows = judge_pairs(create_bsm_judge(DEFAULT_MODEL), [PAIR, more], out=tmp_path)
    assert all("Tone" in {review["criterion"] for review in row["reviews"]} for row in rows)
    assert len(set(engine.prompts)) == len(engine.prompts)


def test_the_head_was_fitted_to_todays_prompts_and_revision():
    """If this fails, fit a head with a new name, and keep serving the old one to its runs."""
    from safetensors import safe_open

    with safe_open(heads.path_of(HEAD), "numpy") as file:
        about = file.metadata()
    assert about["prompts"] == fingerprint([READ, HEAD_QUESTIONS])
    assert about["revision"] == heads.REVISIONS[about["model"]]


def test_no_report_claims_that_two_orders_were_compared(engine):
    rows = judge_pairs(create_bsm_judge(DEFAULT_MODEL), [PAIR, PAIR | {"response_b": "quality 2"}])
    summary, console = summarize(rows), Console(record=True)
    assert findings(summary)[1] == "It reads each response alone, so their order cannot matter."
    assert measures(summary) == []
    console.print(show_verdict(rows[0]))
    assert "shown first" not in console.export_text()
