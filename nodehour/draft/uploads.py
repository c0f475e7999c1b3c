"""A reseller's files, added to a draft's catalogue or taken out of it."""

from collections.abc import Mapping
from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.catalog.own_files import with_files
from nodehour.draft.state import DraftState
from nodehour.draft.stated import Stated, with_value
from nodehour.errors import InputError
from nodehour.export.portable import CARRIED, portable
from nodehour.scenario import read_scenario
from nodehour.sizing import size

_FIELDS = {**{kind: field for kind, (field, _) in CARRIED.items()}, "prices": "custom_prices"}


def with_uploads(state: DraftState, files: Mapping[str, bytes]) -> DraftState:
    """The state with all of the files, whose rows win over those that the deal carried. A bad one raises InputError."""
    catalog = with_files(state.catalog, files)
    stated = _without_rows_replaced(state.stated, state.catalog, catalog)
    portable(size(stated, catalog=catalog), catalog)
    return replace(state, catalog=catalog, stated=stated)


def without_uploads(state: DraftState, shared: Catalog) -> DraftState:
    """The state with the shared catalogue. Rows that the deal cannot be sized without stay in its scenario."""
    stated = state.stated
    try:
        size(stated, catalog=shared)
    except InputError:
        carrying = portable(size(stated, catalog=state.catalog), state.catalog).scenario
        stated = {name: value for name, value in carrying.items() if name != "custom_prices" or name in stated}
    return replace(state, catalog=shared, stated=stated)


def _without_rows_replaced(stated: Stated, before: Catalog, after: Catalog) -> Stated:
    """The scenario without its own rows and rates where they would hide those that `after` has gained."""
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
