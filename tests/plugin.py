"""Settings that tests/ and e2e/ share. pyproject.toml loads it."""

import signal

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


def pytest_configure():
    """A shell starts a background job with these ignored, and every program under test would inherit that."""
    for number, usual in ((signal.SIGINT, signal.default_int_handler), (signal.SIGQUIT, signal.SIG_DFL)):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, usual)


@pytest.fixture
def anyio_backend():
    return "asyncio"
