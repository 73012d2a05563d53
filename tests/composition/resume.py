"""A second process, which resumes the paused threads in an SQLite file and prints the verdicts."""

import asyncio
import json
import sys

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from langgraph_jury import create_widedeep_judge
from langgraph_jury.testing import FakeJudgeModel
from tests.composition.cases import parent_of


def graph_for(place, model, saver):
    options = {"chair": "human", "output_key": "result"}
    if place == "alone":
        return create_widedeep_judge(model, checkpointer=saver, **options)
    return parent_of(saver, jury=create_widedeep_judge(model, **options))


def run(path, place, style, model, given):
    config = {"configurable": {"thread_id": f"{place} {style}"}}

    async def awaiting():
        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            return await graph_for(place, model, saver).ainvoke(given, config)

    if style == "async":
        return asyncio.run(awaiting())
    with SqliteSaver.from_conn_string(path) as saver:
        return graph_for(place, model, saver).invoke(given, config)


THREADS = [(place, style) for place in ("alone", "nested") for style in ("sync", "async")]

if __name__ == "__main__":
    model = FakeJudgeModel()
    outputs = [run(sys.argv[1], *thread, model, Command(resume="a")) for thread in THREADS]
    print(json.dumps({"verdicts": [each["result"] for each in outputs], "prompts": model.prompts}))
