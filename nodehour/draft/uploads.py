"""A reseller's files, added to a draft's catalogue or taken out of it."""

from collections.abc import Mapping
from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.catalog.own_files import holds, with_files
from nodehour.draft.state import DraftState
from nodehour.draft.stated import Stated, with_value
from nodehour.errors import InputError
from nodehour.export.portable import CARRIED, portable
from nodehour.scenario import read_scenario
from nodehour.sizing import size

_FIELDS = {**{kind: field for kind, (field, _) in CARRIED.items()}, "prices": "custom_prices"}


def with_uploads(state: DraftState, files: Mapping[str, bytes]) -> DraftState:
    """The state with all of the files, whose rows win over those that the deal carried. A bad one raises InputError."""
    is_card = holds_a_card(files)
    catalog = with_files(replace(state.catalog, rates={}) if is_card else state.catalog, files)
    stated = _without_rows_replaced(state.stated, state.catalog, catalog)
    if is_card:
        catalog = _with_card_in(read_scenario(stated).currency, catalog)
        stated = _on_new_card(stated, catalog)
    portable(size(stated, catalog=catalog), catalog)
    return replace(state, catalog=catalog, stated=stated)


def holds_a_card(files: Mapping[str, bytes]) -> bool:
    return any(holds(name) == "rates" for name in files)


def without_card(state: DraftState) -> DraftState:
    """The state with no rate card, nor any rate that the deal had saved from one. Typed rates stay."""
    catalog = replace(state.catalog, rates={})
    return replace(state, catalog=catalog, stated=_on_new_card(state.stated, catalog))


def _with_card_in(currency: str, catalog: Catalog) -> Catalog:
    """The catalogue with this currency on the rates that name none, which must not follow the deal into another."""
    rates = (
        rate if rate.currency else rate.model_copy(update={"currency": currency}) for rate in catalog.rates.values()
    )
    return replace(catalog, rates={catalog.rate_key(rate): rate for rate in rates})


def _on_new_card(stated: Stated, catalog: Catalog) -> Stated:
    """The scenario priced by this card alone. A saved rate that the card overrules stays, to say what has changed."""
    scenario = read_scenario(stated)
    chip = catalog.including(scenario).chip
    priced = {rate.chip for rate in catalog.rates.values() if rate.currency == scenario.currency}
    saved = [
        rate for rate in stated.get("pricing", {}).get("card_rates", ()) if chip(rate["chip"], "chip").id in priced
    ]
    return with_value(
        with_value(stated, ["pricing", "card_rates"], saved or None), ["pricing", "keep_card_rates"], None
    )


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
    """The scenario without its own rows where they would hide those that `after` has gained."""
    scenario = read_scenario(stated)
    for kind, field in _FIELDS.items():
        new = {key.lower() for key, row in getattr(after, kind).items() if row is not getattr(before, kind).get(key)}
        rows = zip(getattr(scenario, field), stated.get(field, ()), strict=True)
        kept = [plain for row, plain in rows if (row.key if kind == "prices" else row.id).lower() not in new]
        stated = with_value(stated, [field], kept or None)
    return stated
