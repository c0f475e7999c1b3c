"""A scenario that gives the same answer away from the catalogue that it was made with."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.result.summary import Summary
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.custom import DetailedChip
from nodehour.scenario.equipment import CustomPart, CustomServer
from nodehour.scenario.fields import Inputs
from nodehour.scenario.pricing import Pricing
from nodehour.sizing import size

Stated = dict[str, Any]
CARRIED: Mapping[str, tuple[str, type[Inputs]]] = {
    "chips": ("custom_chips", DetailedChip),
    "servers": ("custom_servers", CustomServer),
    "parts": ("custom_parts", CustomPart),
}


def portable(summary: Summary, catalog: Catalog) -> Summary:
    """Returns the summary with the rows that it uses from a reseller's files, and no others, in its scenario."""
    builtin = builtin_catalog()
    if catalog is builtin or not summary.sheets:
        return summary
    scenario = read_scenario(summary.scenario)
    in_use, rows = catalog.including(scenario), summary.bom.rows
    items = {row.item for row in rows} | {in_use.server(name, "server").id for name in _named(scenario, "server")}
    stated = _with_chips_and_name(dict(summary.scenario), scenario, catalog)
    stated = _carrying(stated, catalog, {"servers": items, "parts": items})

    own = {price.key: price for price in (*scenario.custom_prices, *summary.in_use.listed_prices)}
    if own:
        stated["custom_prices"] = list(own.values())
    pricing = scenario.pricing or Pricing()
    if carried := [rate for rate in summary.in_use.rates if rate not in (*pricing.rates, *pricing.card_rates)]:
        overruled = set() if pricing.keep_card_rates else {rate.chip for rate in carried}
        saved = [
            rate
            for rate in pricing.card_rates
            if rate in summary.in_use.rates or in_use.chip(rate.chip, "chip").id not in overruled
        ]
        stated["pricing"] = {**stated.get("pricing", {}), "card_rates": [*saved, *carried]}
    # A built-in row that the reseller's file had put out of the running would come back elsewhere.
    replaced = {
        kind: {id for id, row in getattr(builtin, kind).items() if getattr(catalog, kind)[id] is not row}
        for kind in ("servers", "parts")
    }
    if any(replaced.values()) and size(stated).bom != summary.bom:
        stated = _carrying(stated, catalog, replaced)
    return replace(summary, scenario=read_scenario(stated).as_stated())


def portable_without_sizing(stated: Stated, catalog: Catalog) -> Stated | None:
    """Returns the scenario of `portable`, or None if only sizing can tell which equipment or prices it uses."""
    builtin = builtin_catalog()
    if catalog is builtin or not stated.keys() & {"training", "serving", "encoding"}:
        return stated
    if any(getattr(catalog, kind) is not getattr(builtin, kind) for kind in ("servers", "parts", "prices", "rates")):
        return None
    carrying = _with_chips_and_name(stated, read_scenario(stated), catalog)
    return stated if carrying is stated else read_scenario(carrying).as_stated()


def _with_chips_and_name(stated: Stated, scenario: Scenario, catalog: Catalog) -> Stated:
    in_use, name = catalog.including(scenario), catalog.letterhead.name
    named = {in_use.chip(each, "chip").id for each in _named(scenario, "chip")}
    stated = _carrying(stated, catalog, {"chips": named | in_use.sold})
    return {**stated, "proposal": {"reseller": name, **stated.get("proposal", {})}} if name else stated


def _named(inputs: Inputs, field: str) -> Iterator[str]:
    """Yields every chip or server that the workloads and the host name, defaults included."""
    for name, value in inputs:
        if name in (field, f"measured_{field}") and value:
            yield value
        elif not name.startswith("custom_"):
            for each in value if isinstance(value, tuple) else (value,):
                yield from _named(each, field) if isinstance(each, Inputs) else ()


def _carrying(stated: Stated, catalog: Catalog, ids: Mapping[str, set[str]]) -> Stated:
    for kind, wanted in ids.items():
        field, shape = CARRIED[kind]
        rows, builtin = getattr(catalog, kind), getattr(builtin_catalog(), kind)
        lacking = (wanted & rows.keys()) - {row["id"] for row in stated.get(field, ())}
        added = [
            rows[id].model_dump(mode="json", include=set(shape.model_fields), exclude_defaults=True)
            for id in sorted(lacking)
            if rows[id] is not builtin.get(id)
        ]
        if added:
            stated = {**stated, field: [*stated.get(field, ()), *added]}
    return stated
