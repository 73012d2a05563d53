"""Asks a quick judge, then a thorough one, then a person.

Without a calibration, only failed and partial verdicts are passed on. To pass on unsure ones too,
give each judge `calibration=FILE` and raise `min_confidence`.
"""

from graphs.serving import Graph, served
from langgraph_jury import create_baseline_judge, create_bsm_judge, create_cascade
from langgraph_jury.models.loading import ModelLike


def create(model: ModelLike) -> Graph:
    judges = create_baseline_judge(model), create_bsm_judge(model)
    return create_cascade([*judges, "human"], min_confidence=0)


graph = served(create)
