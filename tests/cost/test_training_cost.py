import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.own_files import read_rows, with_files
from nodehour.draft.shareable import shareable
from nodehour.draft.used_prices import with_used_prices
from nodehour.export.portable import portable
from tests.explore.deals import RUN, codes, rate, values

CARD = b"""Our rates, Q1
Chip;Term;Per GPU hour
H100;;$3,00
H100;2m;2,40
h100;12 months;1,90
B200;1m;5,00
"""


def card():
    return with_files(builtin_catalog(), {"rates.csv": CARD})


def priced(*rates, training=RUN, **pricing):
    return {"training": training, "pricing": {"rates": rates, **pricing}}


def test_no_price_gives_no_cost():
    summary = nodehour.size({"training": RUN})
    assert list(summary.sheets) == ["training"]
    assert not [key for key in summary.lines if "cost" in key]


def test_reserved_used_and_idle_cost():
    found = values(priced(rate("H100", "$2.50")))
    assert found["training_cost.reserved"] == 24 * 1_008 * 2.5 == found["deal.training_cost"]
    assert found["training_cost.used"] == pytest.approx(18_895.3 * 2.5, rel=1e-5)
    assert found["training_cost.idle"] == pytest.approx((24_192 - 18_895.3) * 2.5, rel=1e-4)
    assert found["training_cost.per_million_tokens"] == pytest.approx(60_480 / 300_000)


def test_a_rate_stays_with_its_chip():
    scenario = priced(rate("h100-sxm", 2.5), training={**RUN, "chip": "b200"}, budget=1e5)
    assert "training_cost.reserved" not in values(scenario)
    assert codes(scenario)["training.budget_unchecked"].state == "conditional"


def test_more_gpus_for_a_shorter_term_are_pointed_out():
    assert "training.sooner_and_cheaper" not in codes({"training": RUN})  # a whole run would outlast the month
    tuned = RUN | {"stack": "tuned"}
    text = codes({"training": tuned})["training.sooner_and_cheaper"].text
    assert "32 H100 SXM GPUs for a 1-month term" in text and "23,040 GPU-hours against 24,192" in text
    assert "training.sooner_and_cheaper" not in codes({"training": {**tuned, "gpus": 32}})
    assert "training.sooner_and_cheaper" not in codes({"training": {**tuned, "terms": ["6w", "3m"]}})


def test_a_dearer_short_term_is_not_called_cheaper():
    assert "training.sooner_and_cheaper" not in codes(
        priced(rate("h100", 3), rate("h100", 2.5, term="6w")) | {"training": RUN | {"stack": "tuned"}}
    )


@pytest.mark.parametrize(
    ("budget", "fix"), [(60_000, "32 H100 SXM GPUs for a 1-month term would cost USD 57,600"), (50_000, "least is")]
)
def test_a_budget_that_falls_short_names_the_nearest_fix(budget, fix):
    finding = codes(priced(rate("h100", 2.5), budget=budget))["training.over_budget"]
    assert finding.state == "insufficient" and f"USD {60_480 - budget:,} over" in finding.text and fix in finding.fix
    assert "training.over_budget" not in codes(priced(rate("h100", 2.5), budget=60_480))


@pytest.mark.parametrize(("kind", "flagged"), [("on-demand", True), ("Spot", True), ("reserved", False)])
def test_a_price_that_is_not_reserved_is_flagged(kind, flagged):
    assert ("training.price_not_reserved" in codes(priced(rate("h100", 2.5, kind=kind)))) == flagged


def test_a_public_price_shows_its_kind_date_and_source():
    listed = rate("h100-sxm", 4.59, kind="on_demand", provider="Lambda", as_of="2026-11-28", currency="USD")
    summary = nodehour.size(priced(listed))
    assert "USD 4.59 per GPU-hour (on-demand, Lambda, listed 28 Nov 2026)" in summary.sheets["training"].comparisons[-1]
    assert summary.lines["training_cost.rate"].source.startswith("https://")
    assert nodehour.size(priced({**listed, "per_gpu_hour": 1})).lines["training_cost.rate"].source == "Your rate"
    in_euros = priced(listed, currency="eur")
    assert "training_cost.reserved" not in values(in_euros) and "training.price_in_other_currency" in codes(in_euros)


def test_a_currency_is_a_label_for_the_whole_deal():
    summary = nodehour.size({**priced(rate("h100", 2.5), currency="EUR"), "host": {}})
    assert str(summary.lines["training_cost.reserved"]) == "EUR 60,480" and summary.bom.currency == "EUR"
    with pytest.raises(nodehour.InputError, match=r"pricing\.currency.*GBP"):
        nodehour.size({**priced(currency="EUR"), "host": {"currency": "GBP"}})


@pytest.mark.parametrize(("term", "price"), [("6w", 3), ("2m", 2.4), ("6m", 2.4), ("1y", 1.9)])
def test_the_rate_card_gives_the_longest_term_that_is_earned(term, price):
    assert values({"training": {**RUN, "terms": [term]}}, catalog=card())["training_cost.rate"] == price


def test_a_typed_rate_wins_over_the_card_and_a_carried_one_does_not():
    run = {**RUN, "terms": ["2m"]}
    assert values(priced(rate("h100", 2.75), training=run), catalog=card())["training_cost.rate"] == 2.75
    carried = portable(nodehour.size({"training": RUN}, catalog=card()), card()).scenario
    assert values({**carried, "training": run}, catalog=card())["training_cost.rate"] == 2.4


def test_a_link_holds_only_the_rate_in_use():
    scenario = priced(rate("h200", 3.5), training={**RUN, "terms": ["2m"]}, budget=9e4, currency="USD")
    summary = portable(nodehour.size(scenario, catalog=card()), card())
    linked = with_used_prices(summary, card()).scenario
    assert linked["pricing"]["card_rates"] == [rate("h100-sxm", 2.4, term="2m")] and "rates" not in linked["pricing"]
    assert nodehour.size(linked).lines == summary.lines
    assert shareable(linked)["pricing"] == {"currency": "USD"}


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ([rate("h900", 2)], r"pricing\.rates\.0\.chip: got 'h900'"),
        ([rate("h100", 2, term="soon")], r"pricing\.rates\.0\.term: got 'soon'"),
        ([rate("h100", 2), rate("H100 SXM", 3)], "two rates"),
        ([rate("h100", -2)], "per_gpu_hour"),
    ],
)
def test_bad_rates_are_refused(rates, message):
    with pytest.raises(nodehour.InputError, match=message):
        nodehour.size(priced(*rates))


def test_a_bad_rate_card_names_its_row_whatever_the_file_is_called():
    with pytest.raises(nodehour.InputError, match=r"Q1 prices\.csv, row 7, column chip"):
        read_rows(builtin_catalog(), "rates", CARD + b"H100;2m;2,00\n", "Q1 prices.csv")


def test_a_shorter_term_that_the_predicted_speed_would_overrun_is_not_offered():
    slow_network = {"parameters": 70e9, "tokens": 1e12, "weeks": 26, "chip": "l40s"}
    assert "training.sooner_and_cheaper" not in codes({"training": slow_network})


def test_a_typed_rate_wins_even_where_it_equals_a_row_of_the_card():
    assert (
        values(priced(rate("h100-sxm", 3.0), training={**RUN, "terms": ["2m"]}), catalog=card())["training_cost.rate"]
        == 3
    )


def test_a_saved_deal_keeps_its_own_rates_ahead_of_the_carried_ones():
    serving = {"parameters": 7e9, "users": 10}
    scenario = {
        "serving": [serving, {**serving, "name": "B", "term": "1m"}],
        "pricing": {"rates": [rate("h100", 2, term="1y")]},
    }
    summary = portable(nodehour.size(scenario, catalog=card()), card())
    assert (
        values(summary.scenario)["deal.serving_per_month"] == summary.lines["deal.serving_per_month"].value == 5 * 730
    )
