from tests.runs.conftest import command, file, folder, start, state_folder  # noqa: F401
