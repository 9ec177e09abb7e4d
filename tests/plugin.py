"""Settings that tests/ and e2e/ share. pyproject.toml loads it."""

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("soak", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture
def anyio_backend():
    return "asyncio"
