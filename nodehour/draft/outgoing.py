"""The summary that every export and link is written from, so that no writer has a supplier or a discount to hide."""

import re
from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.catalog.list_prices import list_prices
from nodehour.cost.prices import Prices
from nodehour.draft.shareable import shareable
from nodehour.draft.stated import WORKLOADS, Stated, with_value
from nodehour.draft.used_prices import with_used_prices
from nodehour.export.portable import portable
from nodehour.result.bill import Bom
from nodehour.result.summary import Sheet, Summary, is_for_the_seller
from nodehour.scenario.pricing import Pricing, Purchase, Rate
from nodehour.sizing import size
from nodehour.workload.sites import SITE_PREFIX

_NET_RATE = ("chip", "per_gpu_hour", "term", "kind", "currency", "as_of")
_NET_PURCHASE = ("chip", "per_gpu", "currency", "is_server_only", "support_years")
_UNPRICED_ROW = ("row", "description", "code", "quantity", "per")


def outgoing(summary: Summary, catalog: Catalog, *, with_sellers_terms: bool = False) -> Summary:
    """The buyer's copy of a summary, with the same totals at net prices.

    `with_sellers_terms` keeps the suppliers, list prices and discounts. Prices that the deal does not use never go out.
    """
    summary = with_used_prices(summary, catalog)
    if with_sellers_terms:
        return summary
    sheets = {key: _net_sheet(sheet) for key, sheet in summary.sheets.items()}
    stated = _with_net_bill(_with_net_rates(dict(summary.scenario), catalog), summary.bom.net)
    return Summary(stated, summary.catalogue_date, sheets)


def with_configs_as_shared(whole: Summary, catalog: Catalog) -> Summary:
    """The whole deal as a link gives it, with no more of a user's config than sizing reads."""
    shared = shareable(whole.scenario, with_customer=True, with_prices=True)
    if all(shared.get(name) == whole.scenario.get(name) for name in WORKLOADS):
        return whole
    # Sized again, since the model's name is in sentences and commands too.
    stated = {**whole.scenario, **{name: shared[name] for name in WORKLOADS if name in shared}}
    return portable(size(stated, catalog=catalog), catalog)


def _net_sheet(sheet: Sheet) -> Sheet:
    return replace(
        sheet,
        assumptions={key: line for key, line in sheet.assumptions.items() if not is_for_the_seller(key)},
        findings=tuple(each for each in sheet.findings if not is_for_the_seller(each.code)),
        bom=sheet.bom.net,
    )


def _only(row: Stated, names: tuple[str, ...]) -> Stated:
    return {name: value for name, value in row.items() if name in names}


def _with_net_rates(stated: Stated, catalog: Catalog) -> Stated:
    if not (pricing := stated.get("pricing")):
        return stated
    # A public price is nobody's terms, and keeps the name of the list that it is quoted from.
    net = {
        name: [rate if Rate(**rate) in list_prices() else _only(rate, _NET_RATE) for rate in pricing.get(name, ())]
        for name in ("rates", "card_rates")
    }
    prices = Prices(Pricing(per_usd=pricing.get("per_usd")), "USD", catalog)
    net["purchases"] = [
        each if prices.public_server_price(Purchase(**each)) else _only(each, _NET_PURCHASE)
        for each in pricing.get("purchases", ())
    ]
    return with_value(stated, ["pricing"], pricing | {name: rows for name, rows in net.items() if rows} or None)


def _with_net_bill(stated: Stated, bom: Bom) -> Stated:
    """The scenario with no price of a part but those of this bill, each on its own row."""
    stated = with_value(stated, ["custom_prices"], None)
    if "host" not in stated:
        return stated
    overrides = {each["row"]: _only(each, _UNPRICED_ROW) for each in stated["host"].get("overrides", ())}
    extras = [_only(each, _UNPRICED_ROW) for each in stated["host"].get("extra_rows", ())]
    own = {f"own/{number}": each for number, each in enumerate(extras, 1)}
    prices = {row.id: row.unit_price for row in bom.rows}
    for row in bom.rows:
        follows_its_row = row.id not in overrides and row.unit_price == prices.get(row.spare_of or "")
        if row.unit_price is not None and not follows_its_row:
            fields = own.get(re.sub(f"^{SITE_PREFIX}", "", row.id)) or overrides.setdefault(row.id, {"row": row.id})
            # Without the 0, a price list where the copy is opened would take its discount off again.
            fields.update(unit_price=row.unit_price, discount=0)
    changed = [each for each in overrides.values() if len(each) > 1]
    for name, value in {"discount": None, "overrides": changed, "extra_rows": extras}.items():
        stated = with_value(stated, ["host", name], value or None)
    return stated
