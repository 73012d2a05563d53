"""CPU time and peak memory of the whole `compare` command on 1,000 and on 10,000 questions.

The systems are a graph and a function, and the judge's server is the tests' stand-in. All answer at
once, so this measures our own work alone.

    python -m benchmarks.compare
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.scale import MOST_MEMORY, MOST_TIME
from tests.loopback import Loopback

SYSTEMS = """
from langgraph.graph import START, MessagesState, StateGraph

def old(question):
    return f"An answer to: {question} " * 4

def answer(state):
    return {"messages": [("ai", f"Another answer to: {state['messages'][-1].text} " * 4)]}

new = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
"""


def measure(count: int) -> tuple[float, float]:
    """Seconds of CPU, and peak resident megabytes."""
    with tempfile.TemporaryDirectory() as scratch, Loopback(record=False) as server:
        folder = Path(scratch)
        (folder / "systems.py").write_text(SYSTEMS)
        questions = (f"Question {number}: {'and so on, ' * 17}?\n" for number in range(count))
        (folder / "questions.txt").write_text("".join(questions))
        command = [sys.executable, "-m", "langgraph_jury", "compare", "questions.txt", "--json"]
        command += ["--system", "old=systems.py:old", "--system", "new=systems.py:new"]
        command += ["--model", "vllm:stand-in", "--base-url", server.url, "--method", "direct"]
        with (folder / "summary.json").open("w+") as summary:
            process = subprocess.Popen([*command, "--out", "run"], cwd=folder, stdout=summary)
            _, status, used = os.wait4(process.pid, 0)
            summary.seek(0)
            if status or json.load(summary)["wins_b"] != count:
                sys.exit(f"The run of {count:,} questions did not finish cleanly.")
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return used.ru_utime + used.ru_stime, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=1000, help="in the smaller run")
    smaller = parser.parse_args().questions

    small, large = measure(smaller), measure(10 * smaller)
    print("| Questions | CPU seconds | Peak memory, MB |\n|---|---|---|")
    for count, (seconds, megabytes) in ((smaller, small), (10 * smaller, large)):
        print(f"| {count:,} | {seconds:.1f} | {megabytes:.0f} |")
    print(f"| Ratio | {large[0] / small[0]:.2f} | {large[1] / small[1]:.2f} |")
    print(f"| Target, at most | {MOST_TIME} | {MOST_MEMORY} |")


if __name__ == "__main__":
    main()
