"""Constrained writing on CommonGen-Hard: `verified` beside the paper's methods.

    python -m benchmarks.writing FILE --out runs/writing

Each finished row and model call is kept in the folder, so the same command resumes.
"""

import argparse
import asyncio
import json
from pathlib import Path
from statistics import fmean, median

from langgraph_jury import create_baseline_judge, create_writer, load_model
from langgraph_jury.files.concepts import read_concepts
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.records import Usage
from langgraph_jury.writing.coverage import losses

SETTINGS = {"ten concepts": (20, 10), "all concepts": (8, None)}
METHODS = ("verified", "direct", "bsm", "direct, retried")


class Benchmark:
    def __init__(self, options):
        self.folder, self.options = options.out, options
        self.folder.mkdir(parents=True, exist_ok=True)
        self.model = load_model(
            options.model, base_url=options.base_url, max_concurrency=options.concurrency, seed=0
        )
        self.writers = {name: create_writer(self.model, method=name) for name in METHODS[:3]}
        self.judge = create_baseline_judge(self.model, mode="fast")

    async def cached(self, name, make):
        path = self.folder / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(await make()))
        return json.loads(path.read_text())

    async def written(self, key, method, concepts):
        writer = self.writers[method]
        result = await self.cached(
            f"{key} {method}", lambda: writer.ainvoke({"concepts": concepts})
        )
        return result | {"concepts": concepts}

    async def retried(self, key, first, calls):
        """Sample again until the checker passes or `calls` are spent, and keep the best."""
        concepts, best, usage = first["concepts"], first, Usage(**first["usage"])
        attempt = 0
        while best["missing"] and usage.calls < calls:
            attempt += 1
            sampling = self.sampler(attempt)
            result = await self.cached(
                f"{key} retry {attempt}", lambda w=sampling: w.ainvoke({"concepts": concepts})
            )
            usage += Usage(**result["usage"] | {"calls": max(1, result["usage"]["calls"])})
            best = min(best, result, key=lambda each: len(each["missing"]))
        return best | {"concepts": concepts, "usage": usage.model_dump()}

    def sampler(self, attempt):
        options = self.options
        model = load_model(options.model, base_url=options.base_url, seed=attempt, temperature=0.7)
        return create_writer(model, method="direct")

    async def row(self, key, concepts, retry):
        results = await asyncio.gather(*(self.written(key, m, concepts) for m in METHODS[:3]))
        row = dict(zip(METHODS, results, strict=False))
        pair = {
            "question": f"Write a coherent story that uses these words: {', '.join(concepts)}.",
            "response_a": row["direct"]["text"] or "",
            "response_b": row["verified"]["text"] or "",
        }
        row["verdict"] = await self.cached(f"{key} verdict", lambda: self.judge.ainvoke(pair))
        if retry:
            row[METHODS[3]] = await self.retried(
                key, row["direct"], row["verified"]["usage"]["calls"]
            )
        return row

    async def setting(self, name, lists):
        count, size = SETTINGS[name]
        return await asyncio.gather(
            *(
                self.row(f"{name} {place}", row["concepts"][:size], retry=size is not None)
                for place, row in enumerate(lists[:count])
            )
        )

    async def stories(self, lists):
        count, size = SETTINGS["ten concepts"]
        results = await asyncio.gather(
            *(
                self.written(f"ten concepts {place}", "verified", row["concepts"][:size])
                for place, row in enumerate(lists[:count])
            )
        )
        for result in results:
            print(f"{', '.join(result['concepts'])}\n{result['text']}\n")
        print("|", " | ".join(["ten concepts", "verified", *figures(results)]), "|")


def figures(results):
    lost = [losses(result["concepts"], result["tree"]) for result in results]
    return [
        f"{sum(not result['missing'] for result in results)} of {len(results)}",
        f"{fmean(len(r['missing']) / len(r['concepts']) for r in results):.1%}",
        " / ".join(
            str(sum(len(each[f"lost_in_{step}"]) for each in lost)) for step in ("solve", "merge")
        ),
        f"{median(len((r['text'] or '').split()) / len(r['concepts']) for r in results):.1f}",
        *(f"{fmean(r['usage'][key] for r in results):,.{key == 'calls':d}f}" for key in _COSTS),
    ]


_COSTS = ("calls", "input_tokens", "output_tokens")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--out", type=Path, default=Path("runs/writing"))
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--base-url")
    parser.add_argument("--concurrency", type=int)
    parser.add_argument("--stories", action="store_true", help="Only print our ten-concept ones.")
    options = parser.parse_args()
    benchmark, lists = Benchmark(options), read_concepts(options.file)
    if options.stories:
        await benchmark.stories(lists)
        return
    tables = await asyncio.gather(*(benchmark.setting(name, lists) for name in SETTINGS))
    for name, rows in zip(SETTINGS, tables, strict=True):
        for method in METHODS:
            if method in rows[0]:
                print("|", " | ".join([name, method, *figures([row[method] for row in rows])]), "|")
    for name, rows in zip(SETTINGS, tables, strict=True):
        winners = [row["verdict"]["winner"] for row in rows]
        print(
            f"{name}: the judge prefers verified in {winners.count('b')} of {len(rows)},", end=" "
        )
        print(f"direct in {winners.count('a')} (model-labelled)")


if __name__ == "__main__":
    asyncio.run(main())
