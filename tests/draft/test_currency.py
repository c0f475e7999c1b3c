"""A price keeps its currency."""

import pytest

from nodehour import InputError, size
from nodehour.catalog.api_prices import listed_apis
from nodehour.draft.currency import prices_waiting
from nodehour.export.json_summary import scenario_json
from nodehour.scenario.fields import annotation_parts
from nodehour.scenario.pricing import Pricing
from nodehour.scenario.quote import AMOUNTS, ExtraRow, Override
from nodehour.scenario.stored import read_file
from tests.draft.test_host import deal_of
from tests.host.deals import SMALL

RUN = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}  # 24 GPUs for 1,008 hours
AMOUNTS_STATED = {
    **{"budget": 70_000, "api_per_month": 9_000, "api_per_million_in": 1, "api_per_million_out": 3},
    **{"per_kwh": 0.2, "rack_per_month": 900},
}
DEAL = {
    "training": RUN,
    "serving": {**SMALL, "chip": "h100-sxm"},
    "host": {
        "server": "dgx-h100",
        "overrides": [{"row": "serving/server/dgx-h100/h100-sxm", "unit_price": 300_000, "discount": 0.1}],
        "extra_rows": [{"description": "Rails", "unit_price": 120}],
    },
    "pricing": {
        "rates": [{"chip": "h100-sxm", "per_gpu_hour": "$2.50"}],
        "purchases": [{"chip": "h100-sxm", "per_gpu": 30_000}],
        **AMOUNTS_STATED,
    },
}


def money(summary, currency):
    return {key: line.value for key, line in summary.lines.items() if line.unit == currency}


def test_every_amount_without_a_currency_of_its_own_is_listed():
    groups = (Pricing, Override, ExtraRow)
    fields = {name: info for group in groups for name, info in group.model_fields.items()}
    assert {
        name for name, info in fields.items() if "money" in (*info.metadata, *annotation_parts(info.annotation))
    } == {*AMOUNTS}


@pytest.mark.parametrize("path", ["pricing.currency", "host.currency"])
def test_dollars_never_become_rupees_and_come_back_whole_even_from_a_saved_file(path):
    draft = deal_of(DEAL)
    before = draft.whole()
    draft.edit(path, "INR")
    assert not money(draft.whole(), "INR") and draft.whole().bom.total is None
    assert prices_waiting(draft.stated, "INR") == {"USD": 10}
    assert "other_currencies" not in str(draft.outgoing(draft.whole()).scenario)
    draft.edit("pricing.budget", 5e6)
    draft.open(read_file(scenario_json(draft.whole())))
    draft.edit(path, None)
    assert (draft.whole().lines, draft.whole().bom) == (before.lines, before.bom)
    draft.edit(path, "INR")
    assert money(draft.whole(), "INR") == {"training_cost.budget": 5e6}


def test_a_stated_exchange_rate_scales_every_amount_and_keeps_the_originals():
    draft = deal_of(DEAL)
    before = draft.whole()
    draft.edit("pricing.currency", "INR")
    with pytest.raises(InputError, match="above 0"):
        draft.convert_prices("USD", 0)
    draft.convert_prices("USD", 80)
    assert money(draft.whole(), "INR") == pytest.approx({key: 80 * each for key, each in money(before, "USD").items()})
    assert draft.whole().bom.total == 80 * before.bom.total and not prices_waiting(draft.stated, "INR")
    draft.edit("pricing.currency", "USD")
    assert draft.whole().lines == before.lines


def test_every_amount_in_dollars_follows_the_deals_exchange_rate_until_it_is_typed_over():
    draft = deal_of(DEAL)
    before = draft.whole()
    draft.edit("pricing.currency", "INR")
    for rate in (80, 90):
        draft.edit("pricing.per_usd", str(rate))
        expected = {key: rate * each for key, each in money(before, "USD").items()} | {"deal.per_usd": rate}
        assert money(draft.whole(), "INR") == pytest.approx(expected) and not prices_waiting(draft.stated, "INR")
    draft.edit("pricing.budget", 5e6)
    draft.edit("pricing.per_usd", None)
    assert money(draft.whole(), "INR") == {"training_cost.budget": 5e6}


def test_a_listed_api_picked_in_euros_follows_the_exchange_rate():
    name, listed = next(iter(listed_apis().items()))
    picked = {f"api_per_million_{way}": usd / 2 for way, usd in listed.by_way.items() if usd is not None}
    draft = deal_of({"serving": SMALL, "pricing": {"currency": "EUR", "per_usd": 0.5, "api_name": name, **picked}})
    draft.edit("pricing.per_usd", 2)
    assert draft.value("pricing.api_per_million_out") == pytest.approx(2 * listed.usd_out)


def test_an_uploaded_card_that_names_no_currency_keeps_the_deals():
    draft = deal_of({"training": RUN})
    draft.add_uploads({"rates.csv": b"chip,per_gpu_hour\nH100,2.5\n"})
    draft.edit("pricing.currency", "INR")
    assert not money(draft.whole(), "INR")


def test_removing_the_host_leaves_the_prices_in_their_currency():
    draft = deal_of(
        {"training": RUN, "host": {"currency": "EUR"}, "pricing": {"rates": [{"chip": "h100", "per_gpu_hour": 2.5}]}}
    )
    draft.remove("host")
    assert str(draft.whole().lines["training_cost.reserved"]) == "EUR 60,480"


def test_the_dollar_defaults_for_power_and_racks_are_not_read_as_rupees():
    pricing = {"currency": "INR", "purchases": [{"chip": "h100-sxm", "per_gpu": 3e6}]}
    assert "deal_owning.running_per_month" not in size({"serving": DEAL["serving"], "pricing": pricing}).lines
    pricing |= {"per_kwh": 9, "rack_per_month": 90_000}
    assert "deal_owning.running_per_month" in size({"serving": DEAL["serving"], "pricing": pricing}).lines
