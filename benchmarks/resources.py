"""The time and memory that a command takes."""

import json
import subprocess
import sys
import time
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import json, resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([status, used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""


class Used(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak resident memory."""


def used_by(command: list[str]) -> Used:
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *command], capture_output=True)
    status, cpu_seconds, peak = json.loads(done.stdout)
    if status:
        sys.exit(f"Exit status {status}: {done.stderr.decode()[-2000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Used(time.monotonic() - started, cpu_seconds, peak * unit / 1e6)
