"""What an upload takes the place of, in a scenario as it was stated."""

from nodehour.catalog import Catalog
from nodehour.draft.stated import Stated, with_value
from nodehour.export.portable import CARRIED
from nodehour.scenario import read_scenario

_FIELDS = {**{kind: field for kind, (field, _) in CARRIED.items()}, "prices": "custom_prices"}


def without_rows_replaced(stated: Stated, before: Catalog, after: Catalog) -> Stated:
    """Without the rows and rates that would hide those which `after` has gained, since a scenario's own win."""
    scenario = read_scenario(stated)
    for kind, field in _FIELDS.items():
        new = {key.lower() for key, row in getattr(after, kind).items() if row is not getattr(before, kind).get(key)}
        rows = zip(getattr(scenario, field), stated.get(field, ()), strict=True)
        kept = [plain for row, plain in rows if (row.key if kind == "prices" else row.id).lower() not in new]
        stated = with_value(stated, [field], kept or None)
    on_card = {rate.chip for key, rate in after.rates.items() if rate is not before.rates.get(key)}
    catalog = before.including(scenario)
    for name in ("rates", "card_rates") if scenario.pricing and on_card else ():
        rates = zip(getattr(scenario.pricing, name), stated.get("pricing", {}).get(name, ()), strict=True)
        kept = [plain for rate, plain in rates if catalog.chip(rate.chip, "chip").id not in on_card]
        stated = with_value(stated, ["pricing", name], kept or None)
    return stated
