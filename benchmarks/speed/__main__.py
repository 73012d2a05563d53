"""python -m benchmarks.speed [MEASURE]..."""

import sys

from benchmarks.speed import client, eight_bits, embedded, gpu, memory, pipeline, servers

MEASURES = {
    "help": client.help_time,
    "cpu": client.cpu_a_call,
    "rate": client.rate,
    "dask": client.rate_at_256,
    "stop": pipeline.stopping_early,
    "flow": pipeline.flowing,
    "report": memory.of_report,
    "demo": memory.of_demo,
    "memory": memory.of_embedded_model,
    "llama": servers.against_llama_server,
    "writing": servers.writing_against_ollama,
    "cache": servers.llama_cache,
    "ollama": servers.ollama_order,
    "head": embedded.against_the_head,
    "criteria": embedded.five_criteria,
    "loop": embedded.against_a_plain_loop,
    "int8": eight_bits.against_sixteen_bits,
    "gpu": gpu.on_cuda,
}

if __name__ == "__main__":  # Dask's workers import this module.
    if unknown := set(sys.argv[1:]) - set(MEASURES):
        sys.exit(f"Unknown measure {unknown.pop()}. Use: {', '.join(MEASURES)}.")
    for name in sys.argv[1:] or MEASURES:
        for line in MEASURES[name]():
            print(f"{name}: {line}", flush=True)
