"""A provider's revenue, margin and break-even, and the chart's cost per million tokens."""

import pytest

import nodehour
from nodehour.draft.shareable import shareable

SERVING = {
    **{"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "weights": "fp8", "user_tokens_per_s": 50},
    **{"input_tokens_per_day": 12e9, "output_tokens_per_day": 2.4e9, "cache_hit_rate": 0.5},
}
RATES = {"h200": 2, "b200": 4, "l4": 0.5}
PRICES = {"sell_per_million_in": 0.6, "sell_per_million_cached": 0.1, "sell_per_million_out": 2}
REVENUE_PER_DAY = 6_000 * 0.6 + 6_000 * 0.1 + 2_400 * 2


def scenario(prices=PRICES, **serving):
    rates = [{"chip": chip, "per_gpu_hour": rate} for chip, rate in RATES.items()]
    return {"serving": SERVING | serving, "pricing": {"rates": rates, **prices}}


def test_each_chips_row_is_what_its_own_deal_gives_by_hand():
    rows = nodehour.size(scenario()).sheets["serving"].tables["margins"]()
    assert [row["chip"] for row in rows if not row["gpus"]] == ["L4"] == [rows[-1]["chip"]]
    for row in rows[:-1]:
        chip = row["chip"].lower()
        count = nodehour.size(scenario(chip=chip)).lines["serving_plan.expected_gpus"]
        rents = [24 * RATES[chip] * gpus for gpus in (count.value, count.low, count.high)]
        costs = [row[f"cost_per_million{end}"] for end in ("", "_low", "_high")]
        assert costs == pytest.approx([rent / 14_400 for rent in rents], rel=0.002)
        assert row["share_kept"] == pytest.approx(1 - rents[0] / REVENUE_PER_DAY, rel=0.002)
        assert row["break_even_tokens_per_day"] == pytest.approx(14.4e9 * rents[0] / REVENUE_PER_DAY, rel=0.002)


def test_cached_tokens_sell_as_others_do_unless_they_have_a_price():
    lines = nodehour.size(scenario(PRICES | {"sell_per_million_cached": None})).lines
    assert lines["serving_cost.revenue_per_month"].value == pytest.approx((7_200 + 4_800) * 730 / 24, rel=0.002)


def test_a_loss_is_called_one():
    summary = nodehour.size(scenario({"sell_per_million_in": 0.01, "sell_per_million_out": 0.01}))
    assert "serving_cost.margin" not in summary.lines and summary.lines["serving_cost.break_even_share"].value > 1
    assert "short of the rent" in " ".join(summary.sheets["serving"].comparisons)


def test_one_price_alone_gives_no_margin_and_says_why():
    summary = nodehour.size(scenario({"sell_per_million_out": 2}))
    assert "serving.no_margin" in {each.code for each in summary.findings}


def test_selling_prices_stay_out_of_a_buyers_link():
    assert "sell_" not in str(shareable(scenario()))


def test_the_chart_of_cost_has_only_chips_with_a_price():
    rows = nodehour.size(scenario()).sheets["serving"].tables["frontier_cost_by_chip"]()
    assert {row["chip"] for row in rows} == {"h200", "b200"}
    for row in rows:
        assert row["cost_per_million"] * row["tokens_per_s_per_gpu"] * 3_600 == pytest.approx(1e6 * RATES[row["chip"]])
