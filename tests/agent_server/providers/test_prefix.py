import pytest

from agent_server.providers.prefix import cache_seconds, drops_reasoning_after_edit


@pytest.mark.parametrize(
    ("model", "drops_reasoning", "seconds"),
    [
        ("claude-sonnet-5-6", True, 300),
        ("anthropic/Claude-Opus-5.6", True, 300),
        ("gpt-6.2-sol", True, 1800),
        ("openai/gpt-7", True, 1800),
        ("gpt-6-astra", False, 1800),
        ("gpt-5.5", False, None),
        ("gpt-35-turbo", False, None),
        ("gpt-oss-120b", False, None),
        ("deepseek-v4-pro", False, None),
    ],
)
def test_what_a_name_says_of_edits_and_the_cache(model, drops_reasoning, seconds):
    assert drops_reasoning_after_edit(model) == drops_reasoning
    assert cache_seconds(model) == seconds
