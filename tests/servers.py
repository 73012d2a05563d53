"""Real model servers on loopback, serving the 135M model."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model_folder():
    """Only looked up: .ci/run downloads it."""
    hub = pytest.importorskip("huggingface_hub")
    weights = hub.try_to_load_from_cache(SMALL_MODEL, "model.safetensors")
    if not isinstance(weights, str):
        pytest.skip(f"{SMALL_MODEL} has not been downloaded")
    return Path(weights).parent


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, ready_url, log, env=None):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            with contextlib.suppress(httpx.TransportError):
                if httpx.get(ready_url).is_success:
                    break
            time.sleep(0.1)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def ollama_serving(folder, weights, quantize=("-q", "q8_0")):
    """Yields the address of an Ollama that serves `weights` as "smol", and their GGUF file."""
    ollama, host = program("ollama"), f"127.0.0.1:{free_port()}"
    env = os.environ | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    env["OLLAMA_MODELS"] = str(folder / "models")

    def run(*arguments):
        done = subprocess.run([ollama, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # Ollama does not follow the links of the hub's cache.
    shutil.copytree(weights, folder / "weights")
    (folder / "Modelfile").write_text(f"FROM {folder / 'weights'}\n")
    with serving([ollama, "serve"], f"http://{host}", folder / "log", env):
        run("create", "smol", *quantize, "-f", str(folder / "Modelfile"))
        yield (
            f"http://{host}",
            re.search(r"^FROM (.+)", run("show", "smol", "--modelfile"), re.M)[1],
        )


@contextlib.contextmanager
def llama_serving(folder, gguf, *options):
    port = free_port()
    command = [program("llama-server"), "-m", gguf, "--host", "127.0.0.1", "--port", str(port)]
    with serving([*command, *options], f"http://127.0.0.1:{port}/health", folder / "llama.log"):
        yield f"http://127.0.0.1:{port}/v1"
