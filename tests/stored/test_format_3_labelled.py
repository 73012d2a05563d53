"""A graded run with two people's labels and its themes, and a fitted threshold. Never edit them.

The stand-in grader scores n / 30. Ann passes n from 21, and Bo from 22.
"""

import shutil
from pathlib import Path

import pytest

from langgraph_jury import create_grader, summarize
from langgraph_jury.testing import FakeJudgeModel

STORED = Path(__file__).with_name("format_3_labelled")


@pytest.fixture
def summary(tmp_path):
    return summarize(shutil.copytree(STORED / "run", tmp_path / "run"))


def test_both_people_s_votes_count_and_are_still_a_random_sample(summary):
    assert (summary["labellers"], summary["splits"]) == ({"Ann": 24, "Bo": 24}, ["r21"])
    assert summary["false_passes"] == {"count": 9, "of": 35}
    assert summary["correction"]["pairs"] == 24
    assert summary["correction"]["labels_alone"] == pytest.approx(13 / 48)


def test_its_themes_are_counted(summary):
    [theme] = summary["themes"]
    assert (theme["name"], theme["count"], theme["in_wins"]) == ("Too short", 19, 11)


def test_the_threshold_still_sets_the_grader():
    model, file = FakeJudgeModel(quality=lambda text: int(text) / 30), STORED / "threshold.json"
    grader = create_grader(model, criteria=["Large"], mode="fast", calibration=file)
    grades = [grader.invoke({"question": "Q", "response": n}) for n in ("19", "21")]
    assert [grade["passed"] for grade in grades] == [False, True]
