"""The total cost, held to sums worked out by hand."""

import csv
import io
from dataclasses import asdict
from itertools import pairwise

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.draft.outgoing import outgoing
from nodehour.draft.shareable import shareable
from nodehour.export.csv_summary import summary_csv
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from tests.deals_at_random import CHIPS, deal_at_random
from tests.working import check_line

L70 = "meta-llama/Llama-3.3-70B-Instruct"
STAFF = {"model": L70, "chip": "h200", "staff": 60_000, "preset": "rag"}
ONE_SERVER = {"model": L70, "chip": "h200", "replicas": 2, "engine": {"tp": 4}}
RUN = {"parameters": 7e9, "tokens": 1e11, "gpus": 16, "chip": "h200", "term": "1m"}
PRICES = {"rates": [{"chip": "h200", "per_gpu_hour": 4}], "purchases": [{"chip": "h200", "per_gpu": 35_000}]}
PARTS = ("machines", "network", "storage", "licences", "support", "power", "space", "staff", "training_rent")


def sized(pricing=None, **scenario):
    summary = nodehour.size({"serving": ONE_SERVER, **scenario, "pricing": PRICES | {"years": 5} | (pricing or {})})
    for key, line in summary.sheets["deal"].lines.items():
        check_line(key, asdict(line))
    return summary


def by_year(summary, name):
    years = range(1, summary.lines["deal_tco.years"].value + 1)
    return [line.value if (line := summary.lines.get(f"year {n}/deal_tco.{name}")) else 0 for n in years]


def in_all(summary, name):
    return summary.lines[f"deal_tco.{name}"].value


def codes(summary):
    return {each.code.removeprefix("deal.") for each in summary.findings}


def with_priced_bill(scenario, price=lambda row: 1_000):
    rows = [row for row in nodehour.size(scenario).bom.rows if row.quantity and price(row) is not None]
    overrides = [{"row": row.id, "unit_price": price(row)} for row in rows]
    return {**scenario, "host": {**scenario["host"], "overrides": overrides}}


def test_five_years_of_one_server_by_hand():
    summary = sized({"employees": 1_000, "discount_rate": 0.1, "api_per_month": 30_000}, host={"software": ["nvaie"]})
    # A DGX H200 is rated at 10.2 kW.
    hardware = 8 * 35_000 * 1.05
    yearly = {
        "licences": 8 * 4_500,
        "support": 35_280,
        "power": round(10.2 * 0.55 * 1.54 * 8_760 * 0.13),
        "space": 26_928,
        "staff": 65_000,
    }
    assert {name: by_year(summary, name) for name in yearly} == {name: [cost] * 5 for name, cost in yearly.items()}
    assert by_year(summary, "capital") == [hardware, 0, 0, 0, 0]
    running, rent, annuity = sum(yearly.values()), 8 * 8_760 * 4, sum(1.1**-year for year in range(5))
    assert in_all(summary, "owned") == hardware + 5 * running == 1_159_235
    assert in_all(summary, "per_employee_month") == pytest.approx(1_159_235 / 1_000 / 60)
    assert in_all(summary, "owned_present_value") == round(hardware + running * annuity)
    assert (in_all(summary, "rented"), in_all(summary, "rented_present_value")) == (5 * rent, round(rent * annuity))
    # After two years owning is still behind. Year 3's licences are paid on its first day, and the rest evenly.
    behind = hardware - (rent - running) * (1 + 1 / 1.1)
    saving = (rent - running + 36_000) / 12
    assert behind > 0 and behind * 1.1**2 > rent - running
    behind = (behind - (rent - running) / 1.1**2) * 1.1**3 + 36_000
    assert summary.lines["deal_owning.payback_on_rent"].value == pytest.approx(36 + behind / saving, rel=1e-5)


def test_each_year_is_really_sized_and_buys_only_what_it_adds():
    shares = (0.25, 0.5, 1, 1.5, 1.5)
    summary = sized({"adoption": shares[:4], "api_per_million_in": 2, "api_per_million_out": 10}, serving=STAFF)
    asked = {**PRICES, "api_per_million_in": 2, "api_per_million_out": 10}
    alone = [nodehour.size({"serving": STAFF | {"staff": 60_000 * each}, "pricing": asked}).lines for each in shares]
    gpus = [each["deal.gpus"].value for each in alone]
    assert by_year(summary, "gpus") == gpus and gpus[0] < gpus[2] < gpus[3]
    fitted = [0, *(each["deal_owning.purchase"].value / 35_000 for each in alone)]
    added = [now - before for before, now in pairwise(fitted)]
    assert by_year(summary, "gpus_bought") == added
    assert by_year(summary, "machines") == [35_000 * each for each in added]
    assert by_year(summary, "rented") == [each * 8_760 * 4 for each in gpus]
    assert by_year(summary, "api") == [round(12 * each["deal_owning.api_per_month"].value) for each in alone]


def test_machines_are_replaced_after_their_life_and_what_is_left_is_not_taken_off():
    summary = sized({"life_years": 3, "storage_share": 0})
    assert by_year(summary, "machines") == [280_000, 0, 0, 280_000, 0]
    assert by_year(summary, "support") == [33_600] * 5
    assert in_all(summary, "life_left") == round(280_000 / 3)


@pytest.mark.parametrize(
    ("software", "term", "expected"),
    [
        ("nvaie", 1, [4_500] * 5),
        ("nvaie", 3, [13_500, 0, 0, 13_500, 0]),
        ("nvaie", 5, [18_000, 0, 0, 0, 0]),
        ("nvaie-3y", 1, [13_500, 0, 0, 13_500, 0]),
    ],
)
def test_licences_are_bought_again_when_their_term_ends(software, term, expected):
    summary = sized({"licence_years": term}, host={"software": [software]})
    assert by_year(summary, "licences") == [8 * each for each in expected]


def test_a_licence_that_comes_with_the_card_costs_nothing_and_one_with_no_price_is_named():
    card = {"purchases": [{"chip": "h200-nvl", "per_gpu": 30_000}]}
    summary = sized(card, serving=ONE_SERVER | {"chip": "h200-nvl"}, host={"software": ["nvaie", "openshift"]})
    assert by_year(summary, "licences") == [0] * 5
    assert any(each.code == "deal.tco_unpriced" and "OpenShift" in each.text for each in summary.findings)


def test_a_priced_bill_is_counted_once_with_no_allowance_on_top():
    scenario = with_priced_bill({"training": RUN, "serving": ONE_SERVER, "host": {"software": ["nvaie"]}})
    summary = sized({"licence_years": 5}, **scenario)
    rows = summary.bom.rows
    first = {name: by_year(summary, name)[0] for name in ("machines", "network", "storage", "licences")}
    assert sum(first.values()) == summary.bom.total == in_all(summary, "capital") + in_all(summary, "licences")
    assert (first["storage"], first["licences"]) == (1_000, 24_000)
    network = {row.id for row in rows if row.group.endswith("network")}
    assert first["network"] == sum(row.total for row in rows if {row.id, row.spare_of} & network) > 0
    assert by_year(summary, "support")[0] == round(0.12 * (summary.bom.total - 24_000))


def test_the_network_is_allowed_for_only_where_no_price_holds_it():
    def network(**purchase):
        prices = {"purchases": [{"chip": "h200", "per_gpu": 35_000, **purchase}]}
        return [by_year(sized(prices, **work), "network")[0] for work in ({"serving": None, "training": RUN}, {})]

    assert network() == [0, 0]
    assert network(is_server_only=True) == [56_000, 0]  # one server needs no fabric


def test_a_bill_with_only_its_machines_priced_gets_the_allowances():
    scenario = with_priced_bill({"training": RUN, "host": {}}, lambda row: 300_000 if row.kind == "server" else None)
    summary = sized({"purchases": []}, serving=None, **scenario)
    assert [by_year(summary, name)[0] for name in PARTS[:3]] == [600_000, 60_000, 30_000]


def test_support_that_the_price_holds_is_not_paid_again():
    purchases = [{"chip": "h200", "per_gpu": 35_000, "support_years": 3}]
    assert by_year(sized({"purchases": purchases, "storage_share": 0}), "support") == [0, 0, 0, 33_600, 33_600]


def test_it_agrees_with_buying_on_the_same_inputs():
    same = {"storage_share": 0, "administrators": 0, "training_runs_per_year": 0}  # which only the years count
    work = {"serving": ONE_SERVER | {"replicas": 6}, "training": RUN}
    plain, total = sized(same | {"years": None}, **work).lines, sized(same, **work)
    assert in_all(total, "owned") == pytest.approx(60 * plain["deal_owning.owned_per_month"].value, abs=10)
    for key in ("deal_owning.purchase", "deal_owning.payback_on_rent"):
        assert total.lines[key].value == pytest.approx(plain[key].value)


def test_training_is_in_every_line_since_an_api_cannot_train():
    pricing = {"training_runs_per_year": 2, "api_per_month": 10_000}
    summary, run = sized(pricing, serving=STAFF, training=RUN), 16 * 720 * 4
    assert by_year(summary, "api") == [120_000 + 2 * run] * 5
    assert by_year(summary, "rented") == [12 * summary.lines["deal.serving_per_month"].value + 2 * run] * 5
    assert "An API cannot train" in summary.sheets["deal"].left_out
    rates = [*PRICES["rates"], {"chip": "b200", "per_gpu_hour": 6}]
    stays_rented = sized(pricing | {"rates": rates}, training=RUN | {"chip": "b200"})
    assert by_year(stays_rented, "training_rent") == [2 * 16 * 720 * 6] * 5
    assert in_all(stays_rented, "gpus_bought") == 8
    unpriced = sized(pricing | {"rates": []}, serving=STAFF, training=RUN)
    assert "deal_tco.api" not in unpriced.lines and "tco_no_rate" in codes(unpriced)


def test_no_more_runs_are_rented_than_a_year_holds():
    summary = sized({"training_runs_per_year": 50}, serving=None, training=RUN)
    assert by_year(summary, "rented") == [12 * 16 * 720 * 4] * 5


def test_one_workforce_is_counted_once():
    uses = [STAFF | {"staff": 12_000}, STAFF | {"name": "Code", "staff": 3_000}, STAFF | {"name": "B", "staff": 12_000}]
    summary = sized(serving=uses)
    assert in_all(summary, "per_employee_month") == pytest.approx(in_all(summary, "owned") / 12_000 / 60)


def test_with_no_price_there_is_a_question_and_no_cost():
    summary = sized({"purchases": [], "rates": []})
    assert "deal_tco.owned" not in summary.lines and by_year(summary, "gpus_bought") == [8, 0, 0, 0, 0]
    assert "What do the H200 machines cost to buy?" in [each.text for each in summary.questions]


def test_a_year_that_falls_short_or_cannot_be_sized_gives_no_break_even():
    short = sized({"adoption": [0.25, 1]}, serving=STAFF | {"gpus": 8})
    assert "tco_short" in codes(short) and "deal_owning.payback_on_rent" not in short.lines
    assert "tco_too_large" in codes(sized({"adoption": [10]}, serving=STAFF | {"staff": 2_000_000}))


def test_dollars_count_in_another_currency_only_at_a_stated_rate():
    marked = {name: [rows[0] | {"currency": "USD"}] for name, rows in PRICES.items()}
    host = {"software": ["nvaie"]}
    dollars, rupees = sized(host=host), sized(marked | {"currency": "INR", "per_usd": 80}, host=host)
    for name in ("owned", "rented", "licences", "staff"):
        assert in_all(rupees, name) == pytest.approx(80 * in_all(dollars, name), rel=1e-5)
    copy = nodehour.size(outgoing(rupees, builtin_catalog()).scenario)
    assert (in_all(copy, "owned"), in_all(copy, "rented")) == (in_all(rupees, "owned"), in_all(rupees, "rented"))
    for pricing in (marked, {}):
        no_rate = sized(pricing | {"currency": "INR"}, host=host)
        assert "deal_tco.owned" not in no_rate.lines and "tco_no_exchange_rate" in codes(no_rate)
    stated = sized({"currency": "INR", "per_kwh": 9, "per_kw_month": 9e3, "administrator_per_year": 2e6}, host=host)
    assert by_year(stated, "licences") == [0] * 5 and "tco_unpriced" in codes(stated)


def test_cached_prompts_cost_what_the_api_asks_for_them():
    serving = STAFF | {"staff": None, "input_tokens_per_month": 1e10, "output_tokens_per_month": 1e9}
    asked = {"api_per_million_in": 2, "api_per_million_out": 10, "api_per_million_cached": 0.2}
    summary = sized(asked, serving=serving | {"prompt_tokens": 5_000, "cache_hit_rate": 0.6})
    assert summary.lines["deal_owning.api_per_month"].value == pytest.approx(4_000 * 2 + 6_000 * 0.2 + 1_000 * 10)


def test_a_buyers_copy_has_the_same_years_and_no_discount():
    scenario = {"serving": STAFF, "host": {"discount": 0.37}}
    scenario = with_priced_bill(scenario, lambda row: 123_457 if row.kind == "server" else 1_000)
    scenario["custom_prices"] = [{"item": part, "unit_price": 77} for part in list(builtin_catalog().parts)[:400]]
    summary = sized({"adoption": [0.25, 1, 4], "purchases": []}, **scenario)
    copy = outgoing(summary, builtin_catalog())
    assert by_year(nodehour.size(copy.scenario), "owned") == by_year(summary, "owned")
    assert "123,457" not in summary_csv(copy).decode()
    unpriced = nodehour.size(shareable(summary.scenario))
    assert by_year(unpriced, "gpus") == by_year(summary, "gpus") and "deal_tco.owned" not in unpriced.lines


def number(cell):
    return int(cell.replace(",", ""))


def check_sums(summary):
    sheet = summary.sheets["deal"]
    rows = {row["label"]: row["cells"] for row in sheet.tables["cost_by_year"]()[1:]}
    keys = {line.label: key for key, line in sheet.results.items() if key.startswith("deal_tco.")}
    keys = {label: key for label, key in keys.items() if not key.endswith(("per_employee_month", "present_value"))}
    shown = {keys[label].partition(".")[2]: list(map(number, cells)) for label, cells in rows.items() if label in keys}
    written = {
        row["Key"]: row["Value"] for row in csv.DictReader(io.StringIO(summary_csv(summary).decode("utf-8-sig")))
    }
    for name, (*years, total) in shown.items():
        assert years == by_year(summary, name) and sum(years) == total == float(written[f"deal_tco.{name}"]), name
    for place, owned in enumerate(shown["owned"]):
        assert owned == sum(shown[name][place] for name in PARTS if name in shown)
        assert owned == shown["capital"][place] + shown["running"][place]
    ends = {row["way"]: row["y"] for row in sheet.tables["cumulative_cost"]() if row["text"] and not row["is_even"]}
    names = {"Buy": "owned", "Rent": "rented", "API": "api"}
    valued = "_present_value" * bool(in_all(summary, "discount_rate"))
    assert ends == pytest.approx({way: in_all(summary, names[way] + valued) for way in ends}, abs=20)


def test_totals_are_the_sums_of_their_parts_in_the_table_the_chart_and_the_csv():
    prices = {
        "rates": [{"chip": chip, "per_gpu_hour": 3.1} for chip in sorted(set(CHIPS))],
        "purchases": [{"chip": chip, "per_gpu": 30_001.5} for chip in sorted(set(CHIPS))],
    }
    checked = 0
    for seed in range(10):
        scenario = {"serving": None, "host": {}, **deal_at_random(seed), "pricing": prices}
        scenario = with_priced_bill(scenario, lambda row: 999.99) if seed % 2 else scenario
        summary = sized(scenario.pop("pricing") | {"years": 4, "adoption": [0.5, 1], "life_years": 2.5}, **scenario)
        if "deal_tco.owned" in summary.lines:
            check_sums(summary)
            checked += 1
    assert checked >= 7


BANK = {
    "serving": [
        STAFF | {"name": "Chat", "staff": 12_000, "preset": "chat"},
        STAFF | {"name": "Search", "staff": 12_000, "usage": "heavy"},
        {"name": "Filing", "model": L70, "chip": "h200", "preset": "batch", "documents_per_night": 50_000},
    ],
    "share_replicas": True,
    "encoding": {"embedder": {"parameters": 3e8}, "reranker": {"parameters": 3e8}, "chip": "l40s"},
    "sites": {"locations": [{"name": "Leeds"}, {"name": "York"}]},
    "host": {"software": ["nvaie"]},
}


def test_an_estate_of_shared_uses_encoders_and_two_sites_is_totalled_whole():
    rates = [*PRICES["rates"], {"chip": "l40s", "per_gpu_hour": 1}]
    summary = sized({"adoption": [0.25, 1, 4], "rates": rates, "api_per_month": 50_000}, **with_priced_bill(BANK))
    check_sums(summary)
    gpus, first_two = by_year(summary, "gpus"), [by_year(summary, name)[:2] for name in ("capital", "licences")]
    assert gpus[1] == summary.lines["deal.gpus"].value < gpus[2]
    licences = sum(row.total or 0 for row in summary.bom.rows if row.kind == "licence")
    assert (sum(first_two[0]), first_two[1][1]) == (summary.bom.total - licences, licences)
    assert by_year(summary, "rented")[1] == 12 * summary.lines["deal.serving_per_month"].value
    assert by_year(summary, "api") == [150_000, 600_000, *[2_400_000] * 3]
    assert summary.sheets["deal"].answer.startswith("Serving 3 uses of Llama 3.3 70B to 12,000 staff takes")


@pytest.mark.parametrize("scenario", [BANK, BANK | {"share_machines": True, "share_replicas": False}])
def test_a_year_with_all_but_the_same_demand_has_the_same_bill(scenario):
    summary = sized({"adoption": [1 - 1e-12]}, **with_priced_bill(scenario))
    assert by_year(summary, "capital")[0] + by_year(summary, "licences")[0] == summary.bom.total


def test_a_small_first_year_takes_the_bills_own_server():
    card = {"model": "meta-llama/Llama-3.1-8B-Instruct", "chip": "l40s", "requests_per_s": 60}
    years = Reports(work_out({"serving": card, "host": {}, "pricing": {"adoption": [0.02, 1]}})).total_cost.years
    alone = work_out({"serving": card | {"requests_per_s": 1.2}, "host": {}}).order
    first, last, unbound = (each.estate.groups[0].server.id for each in (years[0].order, years[1].order, alone))
    assert first == last != unbound


@pytest.mark.parametrize(
    ("work", "opening"),
    [
        ({"serving": STAFF}, "Serving Llama 3.3 70B to 60,000 staff takes"),
        ({"serving": {"model": L70, "requests_per_s": 3}}, "Serving Llama 3.3 70B at 3 requests per second takes"),
        ({"training": RUN | {"parameters": None, "model": L70}}, "Training Llama 3.3 70B on 100B tokens takes"),
    ],
)
def test_the_headline_names_the_model_and_the_buyers_figure(work, opening):
    assert nodehour.size({**work, "pricing": PRICES}).sheets["deal"].answer.startswith(opening)
