"""Reads the chat models' prices from an API price list in LiteLLM's or OpenRouter's JSON. Both are in US dollars."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from nodehour.errors import InputError, check_size, quoted
from nodehour.scenario.quote import MAX_PRICE
from nodehour.scenario.spelling import spelling_key
from nodehour.text import units
from nodehour.text.saved import json_values, saved_text

MAX_API_PRICE_BYTES = 50_000_000
CURRENCY = "USD"
_ACCEPTED = "accepted: LiteLLM's model_prices_and_context_window.json, or OpenRouter's list of models"
_SET_BY_THE_ROUTE = -1  # OpenRouter's price for a router, which charges that of the model it picks


class ApiPrice(NamedTuple):
    model: str
    input_per_million: float
    output_per_million: float


class ApiPriceList(NamedTuple):
    prices: tuple[ApiPrice, ...]
    notes: tuple[str, ...]


class _Entry(NamedTuple):
    model: str
    is_chat: bool
    per_token: Mapping[str, Any]  # the input's price and then the output's, by their keys


def read_api_prices(content: bytes, name: str) -> ApiPriceList:
    """Returns the chat models that have both prices, in the file's order. There is at least one."""
    check_size(content, name, MAX_API_PRICE_BYTES)
    entries = [entry for value in json_values(saved_text(content, name), name) for entry in _entries(value)]
    prices = []
    for entry in entries:
        if entry.is_chat:
            both = [
                _per_million(price, f"{name}, {entry.model[:200]}, {key}") for key, price in entry.per_token.items()
            ]
            if both[0] is not None and both[1] is not None:
                prices.append(ApiPrice(entry.model, both[0], both[1]))
    if not prices:
        raise InputError(name, f"it has no chat model with a price for input and for output; {_ACCEPTED}")
    others = len(entries) - len(prices)
    note = f"Passed over {units.count(others, 'model')} that cannot chat or that lack a price per token."
    return ApiPriceList(tuple(prices), (note,) if others else ())


def _entries(value: Any) -> Iterator[_Entry]:
    if isinstance(value, dict) and isinstance(value.get("data"), list | dict):
        value = value["data"]
    if isinstance(value, list):
        for each in value:
            yield from _entries(each) if isinstance(each, dict) else ()
    elif isinstance(value, dict) and isinstance(value.get("id"), str) and isinstance(value.get("pricing"), dict):
        per_token = {f"pricing.{key}": value["pricing"].get(key) for key in ("prompt", "completion")}
        yield _Entry(value["id"], _writes_text(value.get("architecture")), per_token)
    elif isinstance(value, dict) and isinstance(value.get("model_name"), str):  # a LiteLLM proxy's /model/info
        yield from _entries({value["model_name"]: value.get("model_info")})
    elif isinstance(value, dict):
        for model, each in value.items():
            if isinstance(each, dict) and model != "sample_spec":
                per_token = {key: each.get(key) for key in ("input_cost_per_token", "output_cost_per_token")}
                yield _Entry(model, spelling_key(str(each.get("mode"))) == "chat", per_token)


def _writes_text(architecture: Any) -> bool:
    if not isinstance(architecture, dict):
        return True
    return "text" in str(architecture.get("output_modalities") or architecture.get("modality", "text")).split("->")[-1]


def _per_million(per_token: Any, place: str) -> float | None:
    if per_token is None or per_token == "":
        return None
    try:
        price = math.nan if isinstance(per_token, bool) else float(per_token)
    except (TypeError, ValueError, OverflowError):
        price = math.nan
    if price == _SET_BY_THE_ROUTE:
        return None
    if not 0 <= price * 1e6 <= MAX_PRICE:
        raise InputError(place, f"got {quoted(per_token)}; accepted: dollars per token, zero or more")
    return units.significant(price * 1e6, 12)
