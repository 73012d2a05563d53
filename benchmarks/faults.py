"""Whether faulty replies and `kill -9` change any verdict of a Branch-Solve-Merge run.

The server is the tests' stand-in. Its scores are a hash of the prompt, so a reply that is lost,
or filed under another pair, criterion or order, shows in the verdicts.

    python -m benchmarks.faults
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from benchmarks.scale import judge_command, write_pairs
from langgraph_jury.records import fingerprint
from tests.loopback import Call, Drop, Fail, Loopback, Say

TIMEOUT, AT_ONCE = 3, 32
FLAGS = ["--concurrency", str(AT_ONCE), "--model-option", f"timeout={TIMEOUT}"]
FAULTS = {
    "429": Fail(429),
    "500": Fail(500),
    "hang": Drop(after=2 * TIMEOUT),
    "garbage": Say("}{ ¯\\_(ツ)_/¯"),
}
KILLED_AT = (0.2, 0.45, 0.7)
MOST_RUNS = 12


class Script:
    """Spoils a share of the replies at random, and counts each kind."""

    def __init__(self, share: float) -> None:
        self.served: Counter[str] = Counter()
        self._share, self._draw, self._lock = share, random.Random(0), threading.Lock()

    def __call__(self, call: Call) -> Say | Fail | Drop | None:
        with self._lock:
            faulty = self._draw.random() < self._share
            kind = self._draw.choice(list(FAULTS)) if faulty else "good"
            self.served[kind] += 1
        if faulty or call.is_branch:
            return FAULTS.get(kind)
        mark = fingerprint(call.prompt.partition("\n\nYour last reply could not be used")[0])
        a, b = (1 + int(part, 16) % 5 for part in (mark[:8], mark[8:16]))
        return Say(json.dumps({"reason": f"Because of {mark}.", "score_a": a, "score_b": b}))


def verdicts(out: Path) -> list[dict]:
    lines = (out / "verdicts.jsonl").read_text().splitlines()
    return [json.loads(line) | {"usage": None} for line in lines]


def kill_midway(command: list[str], script: Script, good_replies: float) -> None:
    process = subprocess.Popen(command, stdout=sys.stderr)
    while script.served["good"] < good_replies:
        if process.poll() is not None:
            sys.exit("The run ended before it could be killed.")
        time.sleep(0.01)
    process.kill()
    process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    count = parser.parse_args().pairs

    with tempfile.TemporaryDirectory() as scratch:
        pairs, clean, troubled = (Path(scratch) / name for name in ("pairs.jsonl", "a", "b"))
        write_pairs(pairs, count, size=2000)
        with Loopback(Script(0), record=False) as server:
            command = judge_command(pairs, clean, server.url, *FLAGS)
            subprocess.run(command, stdout=sys.stderr, check=True)
            needed = server.count
        with Loopback(script := Script(0.2), record=False) as server:
            command = judge_command(pairs, troubled, server.url, *FLAGS)
            for share in KILLED_AT:
                kill_midway(command, script, share * needed)
            left: list[int] = []
            while len(left) < MOST_RUNS and left[-1:] != [0]:
                if subprocess.run(command, stdout=sys.stderr).returncode not in (0, 3):
                    sys.exit("A run stopped before its end.")
                left.append(sum(row["status"] != "ok" for row in verdicts(troubled)))
        expected, got = verdicts(clean), verdicts(troubled)

    equal = sum(one == other for one, other in zip(expected, got, strict=True))
    faulty = {kind: script.served[kind] for kind in FAULTS}
    print(f"Replies: {script.served.total():,}, of which {sum(faulty.values()):,} faulty: {faulty}")
    print(f"Failed or partial rows after each run that followed the kills: {left}")
    print(
        f"Good replies beyond the clean run's {needed:,}: {script.served['good'] - needed} "
        f"({len(KILLED_AT)} kills, each with up to {AT_ONCE} calls in flight)"
    )
    print(f"Verdicts equal to the clean run's, apart from usage: {equal:,} of {count:,}")
    sys.exit(equal != count)


if __name__ == "__main__":
    main()
