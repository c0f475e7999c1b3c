"""API price lists. The figures are made up."""

import json

import pytest

from nodehour import InputError
from nodehour.imports.api_prices import read_api_prices
from tests.reference import SHARED, needs_shared

CHAT = {"mode": "chat", "input_cost_per_token": 2.4e-06, "output_cost_per_token": 9.6e-06}
LITELLM = {
    "sample_spec": CHAT | {"mode": "one of chat, embedding"},
    "aster": CHAT | {"input_cost_per_token_batches": 1e-06},
    "embedder": CHAT | {"mode": "embedding"},
    "by the second": {"mode": "chat", "input_cost_per_second": 0.01},
}
PRICING = {"prompt": "0.0000024", "completion": "0.0000096"}
OPENROUTER = [
    {"id": "aster", "pricing": PRICING, "architecture": {"modality": "text+image->text"}},
    {"id": "router", "pricing": {"prompt": "-1", "completion": "-1"}},
    {"id": "painter", "pricing": PRICING, "architecture": {"output_modalities": ["image"]}},
]


@pytest.mark.parametrize("listed", [LITELLM, OPENROUTER, {"data": OPENROUTER}])
def test_only_chat_models_with_both_prices_are_taken(listed):
    prices, notes = read_api_prices(json.dumps(listed).encode(), "api.json")
    assert prices == (("aster", 2.4, 9.6),)
    assert "2 models" in notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"a": CHAT | {"input_cost_per_token": "free"}}), "a, input_cost_per_token: got 'free'"),
        (json.dumps({"a": CHAT | {"output_cost_per_token": -2}}), "a, output_cost_per_token: got -2"),
        ("[1, null, {}]", "no chat model"),
        ("model,price", "not JSON"),
    ],
)
def test_a_fault_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read_api_prices(content.encode(), "api.json")


@needs_shared
def test_the_sample_list():
    folder = SHARED / "samples/commercial"
    sample = next(each for each in json.loads((folder / "expected.json").read_text()) if each["kind"] == "api-prices")
    prices = read_api_prices((folder / sample["file"]).read_bytes(), "api.json").prices
    assert [price._asdict() for price in prices] == sample["expected"]
