"""Peak resident memory of whole commands."""

import json
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.resources import used_by
from benchmarks.scale import write_pairs
from benchmarks.speed.common import CRITERIA, MIDDLE_MODEL, PANDALM, sample
from langgraph_jury import create_bsm_judge, judge_pairs
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.testing import FakeJudgeModel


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


def of_embedded_model():
    """float32 is what a processor without bfloat16 computes in."""
    from huggingface_hub import snapshot_download

    from langgraph_jury.models.local.weights import best_dtype

    dtypes = sorted({best_dtype("cpu"), "float32"})
    for name in (DEFAULT_MODEL.removeprefix("local:"), MIDDLE_MODEL):
        hub = Path(snapshot_download(name, allow_patterns="model*.safetensors"))
        weights = sum(file.stat().st_size for file in hub.glob("*.safetensors")) / 1e6
        for (method, count), dtype in product({"bsm": 4, "widedeep": 1}.items(), dtypes):
            with TemporaryDirectory() as folder:
                file = Path(folder) / "pairs.json"
                file.write_text(json.dumps([pair.texts() for pair in sample(PANDALM, count)]))
                flags = ["--model", f"local:{name}", "--model-option", f"dtype={dtype}"]
                flags += ["--method", method, "--out", Path(folder) / "run"]
                peak = measured("judge", file, *flags).megabytes
            yield f"{name}, {method}, {dtype}: {peak:.0f} MB, {peak / weights:.2f} times"
