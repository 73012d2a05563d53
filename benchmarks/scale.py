"""Time and peak memory of the whole `judge` command on 2,000 and on 20,000 pairs.

The server is the tests' stand-in, which answers at once, so this measures the client alone.

    python -m benchmarks.scale
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.resources import Used, used_by
from tests.loopback import Loopback

MOST_TIME, MOST_MEMORY = 11, 1.3


def write_pairs(path: Path, count: int, size: int) -> None:
    """Pairs on distinct questions, each with about `size` characters of text."""
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 8))) for _ in range(5000)]

    def text(share: float) -> str:
        return " ".join(draw.choices(words, k=round(size * share * draw.uniform(0.5, 1.5) / 6)))

    with path.open("w") as file:
        for number in range(count):
            texts = {"question": text(0.1), "response_a": text(0.45), "response_b": text(0.45)}
            file.write(json.dumps({"id": number, **texts}) + "\n")


def judge_command(pairs: Path, out: Path, url: str, *flags: str) -> list[str]:
    model = ["--model", "vllm:stand-in", "--base-url", url]
    command = [sys.executable, "-m", "langgraph_jury", "judge", str(pairs)]
    return [*command, "--out", str(out), *model, *flags]


def measure(count: int, size: int, method: str) -> Used:
    with tempfile.TemporaryDirectory() as scratch, Loopback(record=False) as server:
        pairs, out = Path(scratch) / "pairs.jsonl", Path(scratch) / "run"
        write_pairs(pairs, count, size)
        used = used_by(judge_command(pairs, out, server.url, "--method", method))
        with (out / "verdicts.jsonl").open() as lines:
            if sum(1 for _ in lines) != count:
                sys.exit(f"The run of {count:,} pairs did not finish cleanly.")
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2000, help="in the smaller run")
    parser.add_argument("--size", type=int, default=2000, help="characters of text in a pair")
    parser.add_argument("--method", default="direct")
    given = parser.parse_args()

    counts = (given.pairs, 10 * given.pairs)
    small, large = (measure(count, given.size, given.method) for count in counts)
    print(f"--method {given.method}, {given.size:,} characters a pair, stand-in server\n")
    print("| Pairs | Seconds | CPU seconds | Peak memory, MB |\n|---|---|---|---|")
    for count, figures in zip(counts, (small, large), strict=True):
        print(f"| {count:,} |", " | ".join(f"{figure:.1f}" for figure in figures), "|")
    print("| Ratio |", " | ".join(f"{b / a:.2f}" for a, b in zip(small, large, strict=True)), "|")
    print(f"| Target, at most | {MOST_TIME} | | {MOST_MEMORY} |")


if __name__ == "__main__":
    main()
