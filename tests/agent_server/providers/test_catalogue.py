import subprocess
import sys
from pathlib import Path

import genai_prices
import pytest
from msgspec.structs import replace

from agent_server.agent.runtime import Runtime
from agent_server.providers.catalogue import Price, listed_price, listed_window
from agent_server.providers.endpoint import resolve_endpoint
from agent_server.settings import PriceSettings, Settings
from protocol.messages import Usage

GATEWAY = "http://127.0.0.1:8080"


def runtime_at(base_url, key="key", **prices):
    return Runtime(
        Settings(prices=prices), Path(), resolve_endpoint(None, base_url, {"ANTHROPIC_API_KEY": key})
    )


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("claude-sonnet-5-6", 1_000_000),
        ("anthropic/claude-opus-4.6", 1_000_000),
        ("claude-opus-4-5-20251101", 200_000),
        ("claude-sonnet-4-20250514", 200_000),
        ("claude-haiku-4-5", 200_000),
        ("gpt-5.5", 272_000),
        ("gpt-5-chat-latest", 128_000),
        ("deepseek-v4-pro", 1_000_000),
        ("deepseek/deepseek-v4-pro", 1_000_000),
        ("gemini-3.1-pro-preview", 1_048_576),
        ("models/gemini-2.5-pro", 1_048_576),
        ("~anthropic/claude-sonnet-latest", 1_000_000),
        ("claude-3-5-haiku-latest", 200_000),
        ("mistral-medium-latest", 262_144),
        ("moonshotai/kimi-k2.6:nitro", 262_144),
        ("qwen3.7-plus", 1_000_000),
        ("qwen/qwen3.8-27b", 262_144),
        ("accounts/fireworks/models/glm-5p3", 1_000_000),
        ("z-ai/glm-4.6", 200_000),
        ("deepseek/deepseek-chat", 128_000),
        ("qwen3-coder", None),
        ("mistral-small:latest", None),
    ],
)
def test_context_windows(model, window):
    assert listed_window(model, GATEWAY) == window


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "claude-haiku-5-5", "gpt-5.5", "gemini-3.8-flash"])
@pytest.mark.parametrize("read", [0, 97_000, 97_001, 400_000])
def test_a_cost_is_the_librarys_in_every_tier(model, read):
    theirs = genai_prices.Usage(
        input_tokens=3000 + read, output_tokens=500, cache_read_tokens=read, cache_write_tokens=2000
    )
    expected = float(genai_prices.calc_price(theirs, model).total_price)
    assert runtime_at(GATEWAY).cost_of(model, Usage(1000, 500, read, 2000)) == pytest.approx(expected)


def test_a_known_host_has_its_own_prices():
    assert listed_price("anthropic/claude-sonnet-5.6", GATEWAY).input > 0
    assert listed_price("qwen/qwen3-coder:free", "https://openrouter.ai/api/v1") == Price(0, 0, 0, 0)
    assert listed_price("claude-sonnet-5-6", "https://api.groq.com/openai/v1") is None


def test_gemini_is_priced_however_it_is_reached():
    assert listed_price("models/gemini-3.8-flash") == listed_price("gemini-3.8-flash") is not None
    resold = listed_price("google/gemini-3.8-flash")
    assert resold.cache_write >= resold.input


def test_what_is_unknown_is_not_zero():
    usage = Usage(10, 10)
    assert runtime_at(GATEWAY).cost_of("nonesuch", usage) is None
    assert runtime_at(GATEWAY).cost_of("deepseek-r1:8b", usage) is None
    assert runtime_at(GATEWAY, key="").cost_of("sonnet", usage) is None
    assert runtime_at(GATEWAY).cost_of("sonnet", Usage()) is None


def test_the_settings_override_a_price():
    runtime = runtime_at(GATEWAY, **{"Claude-Sonnet-5-6": PriceSettings(3, 7, cache_read=0)})
    assert runtime.price_of("sonnet") == Price(3, 7, 0, 3)


def test_a_guessed_window_comes_with_a_warning():
    runtime = runtime_at(GATEWAY)
    assert f"{runtime.context_window('nonesuch'):,} tokens is a guess" in runtime.window_warning("nonesuch")
    assert runtime.window_warning("sonnet[1m]") is None
    runtime.endpoint = replace(runtime.endpoint, context_window=32_000)
    assert (runtime.context_window("nonesuch"), runtime.window_warning("nonesuch")) == (32_000, None)


def test_the_usual_models_windows_do_not_load_the_library():
    code = (
        "import sys; from agent_server.providers.catalogue import listed_window;"
        "listed_window('claude-sonnet-5-6', ''), listed_window('gpt-5.5', '');"
        "listed_window('deepseek-v4-pro', '', may_load=False);"
        "sys.exit('genai_prices' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
