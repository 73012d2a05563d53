import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from langgraph_jury.models import connection
from tests.loopback import Loopback

os.environ["LANGSMITH_TRACING"] = "false"
os.environ.pop("LANGGRAPH_JURY_MODEL", None)
# A shell starts a background job with Ctrl-C ignored, which would hang the tests that send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """In CI everything is installed, so a skipped test is a fault."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("LANGGRAPH_JURY_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("LANGGRAPH_JURY_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LANGGRAPH_JURY_DATA does not name the folder of public data")
    return Path(folder)


@pytest.fixture
def server(monkeypatch):
    """A stand-in model server, with our pauses between attempts cut short."""
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.001)
    with Loopback() as running:
        yield running
