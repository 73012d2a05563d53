"""How soon the report's page shows the decision, at 100 and at 10,000 pairs. It needs Chromium.

The pairs and verdicts are made up: about 2,000 characters and six written reviews each. The two
sizes take turns, each in a new tab, and the best time of each counts.

    python -m benchmarks.page
"""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.scale import write_pairs
from langgraph_jury import summarize
from tests.stats.rows import both_orders, row, write_run

SIZES = (100, 10_000)
MOST = 2

# The browser's own record of when it drew the largest text, which is in the decision's header.
_PAINTED = """() => new Promise((resolve) => new PerformanceObserver((list) => {
  const paint = list.getEntries().find((entry) => entry.element?.closest("header"));
  if (paint) resolve(paint.startTime);
}).observe({ type: "largest-contentful-paint", buffered: true }))"""
_LOADED = "performance.getEntriesByType('navigation')[0].loadEventStart"
_LISTED = """() => {
  const start = performance.now();
  document.getElementById("tab-list").click();
  return performance.now() - start;
}"""


def write_judged(folder: Path, count: int) -> Path:
    draw = random.Random(0)
    write_pairs(pairs := folder / "pairs.jsonl", count, 2000)
    rows = []
    for number, line in enumerate(pairs.read_text().splitlines()):
        pair, winner = json.loads(line), draw.choices(["a", "b", "tie"], [3, 5, 1])[0]
        scores = {"a": (4, 2), "b": (2, 4), "tie": (3, 3)}[winner]
        reason = f"Response B says {pair['response_b'][:120]}"
        reviews = [r for name in "xyz" for r in both_orders(name, scores, reason=reason)]
        rows.append(row(number, winner, **pair, reviews=reviews, model_a="old", model_b="new"))
    return write_run(folder / str(count), rows)


def milliseconds(browser: Browser, report: Path) -> list[float]:
    tab = browser.new_page(offline=True)
    tab.goto(report.as_uri())
    times = [tab.evaluate(script) for script in (_PAINTED, _LOADED, _LISTED)]
    tab.close()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        runs = [write_judged(Path(scratch), count) for count in SIZES]
        reports = [Path(summarize(run, page=run)["page"]) for run in runs]
        megabytes = [report.stat().st_size / 1e6 for report in reports]
        with sync_playwright() as driver:
            chromium = shutil.which("chromium") or shutil.which("chromium-browser")
            browser = driver.chromium.launch(executable_path=chromium)
            tries = [[milliseconds(browser, each) for each in reports] for _ in range(repeats)]
    small, large = (
        [min(times) for times in zip(*own, strict=True)] for own in zip(*tries, strict=True)
    )
    print(f"The best of {repeats}, in milliseconds\n")
    print("| Pairs | MB | Decision shown | File loaded | List opened |\n|---|---|---|---|---|")
    for count, size, times in zip(SIZES, megabytes, (small, large), strict=True):
        print(f"| {count:,} | {size:.1f} |", " | ".join(f"{time:.0f}" for time in times), "|")
    print("| Ratio | |", " | ".join(f"{b / a:.2f}" for a, b in zip(small, large, strict=True)), "|")
    print(f"| Target, at most | | {MOST} | | |")


if __name__ == "__main__":
    main()
