import pytest

import nodehour
from tests.explore.deals import CHAT, LLAMA, RUN, rate, values

EIGHT = {"model": LLAMA, "chip": "h200", "replicas": 2, "engine": {"tp": 4}}
MONTHLY = {**EIGHT, "input_tokens_per_month": 10e9, "output_tokens_per_month": 1e9, "peak_factor": 2}
RENT = 8 * 730 * 3


def priced(serving, **pricing):
    return {"serving": serving, "pricing": {"rates": [rate("h200", 3)], **pricing}}


def test_a_month_of_stated_tokens():
    found = values(priced({**MONTHLY, "term": "1y"}))
    assert found["serving_cost.per_month"] == RENT == found["serving_cost.reserved"] / 12
    assert found["serving_cost.per_million_output_tokens"] == pytest.approx(RENT / 1_000)
    assert found["serving_cost.per_million_tokens"] == pytest.approx(RENT / 11_000)
    assert found["serving_cost.used_per_month"] + found["serving_cost.idle_per_month"] == pytest.approx(RENT)


def test_the_duty_cycle_sets_the_cost_of_a_token_and_not_the_rent():
    busy, quiet = (values(priced({**EIGHT, "target_tokens_per_s": 500, "duty_cycle": each})) for each in (1, 0.1))
    assert busy["serving_cost.per_million_output_tokens"] == pytest.approx(24 / (500 * 3_600) * 1e6)
    assert quiet["serving_cost.per_million_tokens"] == pytest.approx(10 * busy["serving_cost.per_million_tokens"])
    assert quiet["serving_cost.per_month"] == busy["serving_cost.per_month"]


def test_staff_work_office_hours():
    # 700 active people ask 10 times on each of 22 days; by the busy rule, 400 ask once a minute for 176 hours.
    for rule, requests in (("daily", 700 * 10 * 22), ("busy", 400 * 60 * 176)):
        found = values(priced({"model": LLAMA, "chip": "h200", "staff": 2_000, "staff_rule": rule}))
        assert found["serving_cost.output_tokens_per_month"] == pytest.approx(requests * 500)


def test_tokens_a_day_cost_what_the_same_tokens_a_month_do():
    day = {**EIGHT, "input_tokens_per_day": 10e9 * 24 / 730, "output_tokens_per_day": 1e9 * 24 / 730}
    assert values(priced(day))["serving_cost.per_million_tokens"] == pytest.approx(RENT / 11_000)


def test_a_cost_that_rests_on_a_predicted_speed_has_a_range():
    line = nodehour.size(priced({**CHAT, "response": "any"})).lines["serving_cost.per_million_output_tokens"]
    assert line.basis == "predicted" and line.low < line.value < line.high


def test_a_faster_chip_invents_no_traffic():
    # Five users each take the targets' 1 + 350 ÷ 20 seconds over a reply, for a quarter of the month.
    for chip in ("h200", "b200"):
        few = {**CHAT, "users": 5, "chip": chip, "engine": {"tp": 8}}
        found = values(priced(few, api_per_million_in=0, api_per_million_out=1))
        assert found["deal_owning.api_per_month"] == pytest.approx(5 * 350 / (1 + 350 / 20) * 730 * 900 / 1e6)


@pytest.mark.parametrize("serving", [{**MONTHLY, "replicas": 1, "engine": {"tp": 2}}, {"model": LLAMA, "chip": "h200"}])
def test_gpus_that_fall_short_or_were_never_sized_are_not_called_cheaper(serving):
    summary = nodehour.size(priced(serving, api_per_month=1e6))
    assert "API" not in summary.sheets["deal"].answer and "deal_owning.rent_over_api" not in summary.lines
    assert "not compared" in " ".join(summary.sheets["deal"].comparisons)


def test_renting_against_an_api():
    by_token = priced(MONTHLY, api_per_million_in=1, api_per_million_out=5)
    found = values(by_token)
    assert found["deal_owning.api_per_month"] == 15_000
    assert found["deal_owning.rate_at_par"] == pytest.approx(15_000 / 8 / 730)
    assert "more than the API" in nodehour.size(by_token).sheets["deal"].answer
    assert "less than the API" in nodehour.size(priced(MONTHLY, api_per_month=20_000)).sheets["deal"].answer
    half_priced = nodehour.size(priced(MONTHLY, api_per_million_in=1))
    assert "deal_owning.api_per_month" not in half_priced.lines
    assert "pricing.api_per_million_out" in [question.field for question in half_priced.questions]


def test_buying_against_renting():
    summary = nodehour.size(priced(MONTHLY, purchases=[{"chip": "h200", "per_gpu": 30_000}]))
    # The suggested server is a DGX H200, which is rated at 10.2 kW.
    running = 240_000 * 0.01 + 10.2 * 0.55 * 1.54 * 730 * 0.13 + 10.2 * 220
    assert summary.lines["deal_owning.owned_per_month"].value == pytest.approx(240_000 / 60 + running)
    payback = summary.lines["deal_owning.payback_on_rent"].value
    assert payback == pytest.approx(240_000 / (RENT - running))
    (even,) = [row for row in summary.sheets["deal"].tables["ways_to_pay"]() if row["is_even"]]
    assert (even["x"], even["y"]) == pytest.approx((payback, 240_000 + running * payback))


def test_the_last_releases_running_cost_can_be_stated():
    stated = {"per_kwh": 0.12, "rack_per_month": 1_500, "power_draw": 1}
    found = values(priced(MONTHLY, purchases=[{"chip": "h200", "per_gpu": 30_000}], **stated))
    assert found["deal_owning.running_per_month"] == pytest.approx(2_400 + 10.2 * 1.54 * 730 * 0.12 + 1_500)


def test_gpus_on_a_board_are_bought_whole_and_cheap_rent_is_never_beaten():
    purchases = [{"chip": "h200", "per_gpu": 30_000}]
    summary = nodehour.size(priced({**MONTHLY, "replicas": 1}, purchases=purchases, rates=[rate("h200", 0.5)]))
    assert summary.lines["deal_owning.purchase"].value == 8 * 30_000
    assert "never beats renting" in summary.sheets["deal"].comparisons[-1]


def test_a_bill_is_the_purchase_only_once_every_row_has_a_price():
    scenario = {**priced(MONTHLY), "host": {}}
    rows = [row for row in nodehour.size(scenario).bom.rows if row.quantity]
    overrides = [{"row": row.id, "unit_price": 1_000} for row in rows]
    found = values({**scenario, "host": {"overrides": overrides}})
    assert found["deal_owning.purchase"] == 1_000 * sum(row.quantity for row in rows)
    assert "deal_owning.purchase" not in values({**scenario, "host": {"overrides": overrides[1:]}})


def test_workloads_add_up_to_one_order():
    half = {**EIGHT, "replicas": 1}
    scenario = {"training": RUN, "serving": [half, {**half, "name": "Code"}]}
    scenario["pricing"] = {"rates": [rate("h200", 3), rate("h100", 2.5)]}
    apart, shared = values(scenario), values({**scenario, "share_machines": True})
    assert (apart["deal.gpus"], apart["deal.nodes"], shared["deal.gpus"], shared["deal.nodes"]) == (32, 5, 32, 4)
    assert apart["deal.first_year"] == 60_480 + 12 * RENT == shared["deal.first_year"]
    assert set(nodehour.size(scenario).states) == {"training", "serving"}


def test_part_of_the_rent_never_passes_for_the_total():
    summary = nodehour.size(priced([EIGHT, {**EIGHT, "name": "Code", "chip": "b200"}], api_per_month=1e5))
    assert not {"deal.serving_per_month", "deal_owning.rent_over_api"} & summary.lines.keys()
    assert "no price for B200" in summary.sheets["deal"].comparisons[-1]


def test_the_order_counts_the_machines_that_the_host_has():
    found = values({**priced(EIGHT, purchases=[{"chip": "h200", "per_gpu": 30_000}]), "host": {"machines": 2}})
    assert (found["deal.nodes"], found["deal_owning.purchase"]) == (2, 16 * 30_000)


def test_a_run_with_no_size_is_neither_on_the_bill_nor_in_the_order():
    scenario = {**priced(MONTHLY), "training": {"parameters": 70e9, "method": "lora", "weeks": 2}, "host": {}}
    rows = nodehour.size(scenario).bom.rows
    assert not any(row.id.startswith("training/") for row in rows)
    summary = nodehour.size({**scenario, "host": {"overrides": [{"row": row.id, "unit_price": 1_000} for row in rows]}})
    assert summary.lines["deal_owning.purchase"].value == summary.bom.total
    assert "Training has no size yet, so the order leaves it out." in summary.sheets["deal"].comparisons
