"""Peak resident memory of whole commands."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.resources import used_by
from benchmarks.scale import write_pairs
from benchmarks.speed.common import CRITERIA, MIDDLE_MODEL
from langgraph_jury import create_bsm_judge, judge_pairs
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.testing import FakeJudgeModel

DEMO = Path(__file__).parents[2] / "examples/data/demo.jsonl"


def measured(*arguments):
    return used_by([sys.executable, "-m", "langgraph_jury", *map(str, arguments)])


def made_up_run(folder, count):
    """Pairs of 2,000 characters, with a fake model's ten reviews of one of them."""
    write_pairs(pairs := folder / "pairs.jsonl", count, 2000)
    judge = create_bsm_judge(FakeJudgeModel(), criteria=CRITERIA)
    with pairs.open() as lines:
        first = json.loads(lines.readline())
        swapped = {**first, "id": "swapped", "response_a": first["response_b"]}
        swapped["response_b"] = first["response_a"]
        verdicts = judge_pairs(judge, [first, swapped], out=folder)
        lines.seek(0)
        with (folder / "verdicts.jsonl").open("w") as rows:
            for number, line in enumerate(lines):
                row = verdicts[number % 2] | json.loads(line) | {"id": str(number)}
                rows.write(json.dumps(row) + "\n")
    return folder


def of_report():
    smallest = None
    for count in (1_000, 10_000, 100_000):
        with TemporaryDirectory() as folder:
            _, seconds, peak = measured("report", made_up_run(Path(folder), count))
        smallest = smallest or peak
        yield f"{count:,} pairs: {peak:.0f} MB, {peak / smallest:.2f} times; {seconds:.0f} s of CPU"


@contextmanager
def only_free(free):
    """The batch grows with the memory that is free, so all the rest is taken up first."""
    import psutil

    taken = b"x" * max(0, int(psutil.virtual_memory().available - free))
    yield
    del taken


def of_demo():
    with only_free(8e9):
        seconds, _, peak = used_by(["make", "demo"])
    yield f"8 GB free: {peak:.0f} MB, {seconds:.0f} s"


def of_embedded_model():
    lines = DEMO.read_text("utf-8").splitlines()
    for name, free in {DEFAULT_MODEL: 8e9, f"local:{MIDDLE_MODEL}": 5e9}.items():
        for method, pairs in {"bsm": lines, "widedeep": lines[:1]}.items():
            with TemporaryDirectory() as folder, only_free(free):
                (file := Path(folder, "pairs.jsonl")).write_text("\n".join(pairs), "utf-8")
                flags = ["--model", name, "--method", method, "--out", Path(folder, "run")]
                seconds, _, peak = measured("judge", file, *flags)
            yield f"{name}, {method}, {free / 1e9:.0f} GB free: {peak:.0f} MB, {seconds:.0f} s"
