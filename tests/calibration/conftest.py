import pytest

from tests.calibration.pairs import calibration_in, script
from tests.cli.conftest import command  # noqa: F401


@pytest.fixture
def server(server):
    server.script = script
    return server


@pytest.fixture
def file(tmp_path):
    return calibration_in(tmp_path)
