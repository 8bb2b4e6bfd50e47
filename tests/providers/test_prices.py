import subprocess
import sys
from dataclasses import replace

import pytest

from schemawright.providers.connections import Connection, presets
from schemawright.providers.messages import Usage
from schemawright.providers.prices import cost_of

USAGE = Usage(10_000, 1_000)
HERE = "http://127.0.0.1:1/v1"


def preset(name, **changes):
    return replace(presets()[name].connection, **changes)


def test_cached_tokens_have_their_own_prices():
    def cost(*counts):
        return cost_of(preset("anthropic"), "claude-sonnet-5-6", Usage(*counts))

    assert cost(10_000, 1_000) == pytest.approx(0.03)
    assert cost(10_000, 0, 10_000) < cost(10_000, 0) / 5
    assert cost(10_000, 0, 0, 10_000) == pytest.approx(cost(10_000, 0) * 1.25)
    assert cost(10, 0, 20) is None


@pytest.mark.parametrize(
    ("connection", "model", "cost"),
    [
        (preset("openai", base_url=HERE), "gpt-6-luna", 0.0015),
        (Connection("work", "openai-chat", "https://api.openai.com/v1", "openai"), "gpt-6-luna", 0.0015),
        (Connection("mine", "openai-chat", HERE, "openai-strict"), "gpt-6-luna", None),
        (Connection("mine", "openai-chat", "https://api.openai.com.example/v1", "openai"), "gpt-6-luna", None),
        (Connection("azure", "openai-chat", HERE, "openai-strict"), "gpt-6-luna", None),
        (preset("openai"), "gpt-unheard-of", None),
        (preset("ollama"), "gpt-6-luna", 0),
        (preset("ollama"), "gpt-oss:120b-cloud", None),
        (preset("vllm", base_url="https://models.example/v1"), "gpt-6-luna", None),
        (Connection("local", "openai-chat", HERE, "llama.cpp"), "local", 0),
    ],
)
def test_the_price_is_that_of_whoever_sends_the_bill(connection, model, cost):
    assert cost_of(connection, model, USAGE) == pytest.approx(cost)


def test_every_provider_and_suggested_model_has_prices():
    from genai_prices.data import providers

    for each in presets().values():
        assert each.self_hosted or each.prices in {provider.id for provider in providers}
        assert all(cost_of(each.connection, model, USAGE) for model in each.connection.models)


def test_a_price_that_is_plainly_unknown_loads_nothing():
    code = """
import sys
from schemawright.providers.connections import presets
from schemawright.providers.messages import Usage
from schemawright.providers.prices import cost_of
cost_of(presets()["openai-chat"].connection, "qwen3", Usage(1, 1))
print("genai_prices" in sys.modules)
cost_of(presets()["openai-chat"].connection, "gpt-4o-mini", Usage(1, 1))
print("genai_prices" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\nTrue\n"
