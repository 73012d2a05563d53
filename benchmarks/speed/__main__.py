"""python -m benchmarks.speed [MEASURE]..."""

import sys

from benchmarks.speed import client, embedded, servers

MEASURES = {
    "help": client.help_time,
    "cpu": client.cpu_a_call,
    "rate": client.rate,
    "cache": servers.llama_cache,
    "ollama": servers.ollama_order,
    "criteria": embedded.five_criteria,
    "loop": embedded.against_a_plain_loop,
}

if unknown := set(sys.argv[1:]) - set(MEASURES):
    sys.exit(f"Unknown measure {unknown.pop()}. Use: {', '.join(MEASURES)}.")
for name in sys.argv[1:] or MEASURES:
    for line in MEASURES[name]():
        print(f"{name}: {line}", flush=True)
