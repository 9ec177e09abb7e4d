from contextlib import ExitStack

import pytest

from e2e.harness import Sandbox
from e2e.scripted_model import ScriptedModel


@pytest.fixture
def box(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def scripted():
    """Starts a model server from a script. The test fails if it had to refuse a request."""
    models = []
    with ExitStack() as running:

        def start(script):
            models.append(running.enter_context(ScriptedModel(script)))
            return models[-1]

        yield start
    assert [refusal for model in models for refusal in model.refusals] == []


@pytest.fixture(params=["anthropic", "openai", "openai-responses"])
def provider(request):
    return request.param
