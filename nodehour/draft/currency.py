"""A deal's prices through a change of its currency. Each keeps its own, and counts again once the deal is in it."""

from collections.abc import Callable, Iterator
from typing import Any

from nodehour.catalog.api_prices import listed_apis
from nodehour.cost.prices import CONVERTED_DIGITS
from nodehour.draft.stated import Stated, with_value
from nodehour.scenario.quote import AMOUNTS
from nodehour.text import units

CURRENCY_PATHS = ("pricing.currency", "host.currency")
_KEPT = "other_currencies"
# The lists whose rows name a currency, each with the field that holds the amount.
_LISTS = {"rates": "per_gpu_hour", "card_rates": "per_gpu_hour", "purchases": "per_gpu", "server_prices": "price"}
_ROWS = ("overrides", "extra_rows")


def with_prices_kept(stated: Stated, old: str, new: str) -> Stated:
    """The scenario with its prices marked as in the `old` currency, and with those that it kept in the `new` one."""

    def swapped(group: Stated) -> Stated:
        kept = group.get(_KEPT, ())
        back = {each["name"]: each["amount"] for each in kept if each["currency"] == new}
        away = [{"name": name, "amount": group[name], "currency": old} for name in AMOUNTS if name in group]
        rest = {name: value for name, value in group.items() if name not in AMOUNTS}
        marked = {name: [{"currency": old} | row for row in group[name]] for name in _LISTS if name in group}
        others = [each for each in kept if each["currency"] not in (old, new)]
        return with_value(rest | back | marked, [_KEPT], [*others, *away] or None)

    return _with_each_group(stated, swapped)


def without_kept_prices(stated: Stated) -> Stated:
    return _with_each_group(stated, lambda group: with_value(group, [_KEPT], None))


def prices_waiting(stated: Stated, currency: str) -> dict[str, int]:
    """How many prices there are in each other currency that have no counterpart in the deal's."""
    found = [other for group in _groups(stated) for _, _, other in _waiting(group, currency)]
    return {other: found.count(other) for other in found}


def with_prices_converted(stated: Stated, other: str, currency: str, exchange_rate: float) -> Stated:
    """The scenario with a counterpart for each price that waits in the `other` currency. The originals stay."""

    def filled(group: Stated) -> Stated:
        new = dict(group)
        for name, price, its_currency in _waiting(group, currency):
            if its_currency == other and name in _LISTS:
                amount = _converted(price[_LISTS[name]], exchange_rate)
                new[name] = [*new[name], price | {_LISTS[name]: amount, "currency": currency}]
            elif its_currency == other:
                new[name] = _converted(price, exchange_rate)
        return new

    return _with_each_group(stated, filled)


def with_dollars_followed(stated: Stated, old_rate: float | None) -> Stated:
    """The scenario with its amounts that came from dollars at its own exchange rate, which was `old_rate` before.

    Sizing converts only the prices that name their currency. An amount that was typed over stays as it is.
    """
    new_rate = stated.get("pricing", {}).get("per_usd")

    def at(rate: float | None, usd: float) -> float | None:
        return rate and _converted(usd, rate)

    def followed(group: Stated) -> Stated:
        dollars = {each["name"]: each["amount"] for each in group.get(_KEPT, ()) if each["currency"] == "USD"}
        if listed := listed_apis().get(group.get("api_name", "")):
            ways = {f"api_per_million_{way}": usd for way, usd in listed.by_way.items() if usd is not None}
            dollars |= {name: usd for name, usd in ways.items() if old_rate and group.get(name) == at(old_rate, usd)}
        for name, usd in dollars.items():
            if name != "per_usd" and group.get(name) == at(old_rate, usd):
                group = with_value(group, [name], at(new_rate, usd))
        return group

    return _with_each_group(stated, followed)


def _converted(amount: float, exchange_rate: float) -> float:
    return units.significant(amount * exchange_rate, CONVERTED_DIGITS)


def _waiting(group: Stated, currency: str) -> Iterator[tuple[str, Any, str]]:
    """Yields the field, the amount or row, and the currency of each such price."""
    for each in group.get(_KEPT, ()):
        if each["name"] not in group and each["currency"] != currency and each["name"] != "per_usd":
            yield each["name"], each["amount"], each["currency"]
    for name in _LISTS:
        rows = group.get(name, ())
        priced = {_priced_thing(row) for row in rows if row.get("currency", currency) == currency}
        is_converted = ("USD",) if "per_usd" in group else ()  # by the sizing, at the deal's own rate
        waiting = (row for row in rows if _priced_thing(row) not in priced and row["currency"] not in is_converted)
        yield from ((name, row, row["currency"]) for row in waiting)


def _priced_thing(row: Stated) -> tuple[str, str | None]:
    return row["chip"], row.get("server")


def _groups(stated: Stated) -> list[Stated]:
    return [stated.get("pricing", {}), *(row for name in _ROWS for row in stated.get("host", {}).get(name, ()))]


def _with_each_group(stated: Stated, changed: Callable[[Stated], Stated]) -> Stated:
    if "pricing" in stated:
        stated = {**stated, "pricing": changed(stated["pricing"])}
    for name in _ROWS:
        if rows := stated.get("host", {}).get(name):
            stated = with_value(stated, ["host", name], list(map(changed, rows)))
    return stated
