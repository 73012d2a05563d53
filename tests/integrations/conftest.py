from tests.composition.conftest import model  # noqa: F401
