import pytest

import nodehour
from nodehour.charts.training import tender_charts
from nodehour.explore.exploration import explore
from nodehour.workload import WorkloadId
from tests.explore.deals import CHAT, LLAMA, RUN, adopted, rate, values

DATED = {"parameters": 13e9, "tokens": 300e9, "latest_start": "2027-01-15", "deadline": "2027-02-15", "gpus": 24}
ASKED = {"training": DATED, "pricing": {"budget": 60_000, "rates": [rate("h100", 2.5)]}}


def cliffs(scenario):
    return [finding.fix for finding in explore(scenario).summary.findings if finding.code.endswith(".cliff")]


def answers(scenario, workload, gpus=None):
    explored = explore(scenario)
    found = (*explored.budget_rents, *explored.reverse(WorkloadId(workload), gpus))
    return {line.label: line.value for each in found for line in each.lines}


def test_with_no_price_only_the_chip_in_use_is_ranked():
    options = explore({"training": RUN}).options(WorkloadId("training"))
    assert {each.chip.id for each in options.ranked} == {"h100-sxm"} and len(options.by_chip) == 6
    # 32 GPUs for a month reserve less, but a whole run is not 80% likely to finish on them.
    assert (options.picks["Cheapest"].size, options.picks["Cheapest"].changes) == (28_800, {"gpus": 40})
    (now,) = [each for each in options.ranked if each.in_use]
    assert now.size == 24_192 and now not in options.frontier


def test_prices_rank_chips_against_each_other():
    # 16 B200s for 6 weeks reserve 0.56 of the hours of 40 H100s for a month, so they break even at 2.5 ÷ 0.56.
    for b200, cheapest in ((4.4, "b200"), (4.5, "h100-sxm")):
        pricing = {"rates": [rate("h100", 2.5), rate("b200", b200)]}
        assert (
            explore({"training": RUN, "pricing": pricing}).options(WorkloadId("training")).picks["Cheapest"].chip.id
            == cheapest
        )


def test_a_longer_term_is_taken_where_its_rate_makes_it_cheaper():
    scenario = {"training": RUN, "pricing": {"rates": [rate("h100", 3), rate("h100", 1, term="2m")]}}
    cheapest = explore(scenario).options(WorkloadId("training")).picks["Cheapest"]
    assert cheapest.cost == 32 * 1_440 == values(adopted(scenario, "training", cheapest.changes))["deal.training_cost"]


def test_predicted_speed_sizes_each_chip_at_its_own_utilisation():
    options = explore({"training": RUN}).options(WorkloadId("training"), predicted=True)
    for option in options.by_chip:
        found = values(adopted({"training": RUN}, "training", option.changes))
        assert found["training.utilisation"] == pytest.approx(found["training_speed.utilisation"])
        assert found["training.wall_clock_hours"] == pytest.approx(option.slowness)
    assert len({option.cells["As sized"].split()[-1] for option in options.by_chip}) > 3


def test_the_safest_run_finishes_at_the_cautious_speed():
    scenario = {"training": {**RUN, "utilisation": 0.55}}
    safest = explore(scenario).options(WorkloadId("training")).picks["Safest"]
    assert nodehour.size(scenario).states == {"training": "conditional"}
    assert nodehour.size(adopted(scenario, "training", safest.changes)).states == {"training": "feasible"}


@pytest.mark.parametrize(
    "training",
    [
        {**RUN, "utilisation": 0.55},
        {"model": "Qwen/Qwen3-30B-A3B", "tokens": 4e11, "sequence_length": 8_192, "weeks": 12},
        {"parameters": 7e10, "tokens": 3e11, "weeks": 8, "speed": "predicted"},
    ],
)
def test_the_cheapest_is_the_least_that_is_80_percent_likely_to_finish_in_time(training):
    def likely(changes):
        found = values(adopted({"training": training}, "training", changes))
        chances = [found.get(f"training_speed.chance_in_{limit}", 0) for limit in ("term", "window")]
        return found["training.reserved_gpu_hours"] if min(chances) >= 0.8 else None

    cheapest = explore({"training": training}).options(WorkloadId("training")).picks["Cheapest"]
    assert likely(cheapest.changes) == cheapest.size
    for term, hours in {"1m": 720, "6w": 1_008, "2m": 1_440, "3m": 2_160}.items():
        fewer = range(8, int((cheapest.size - 1) / hours) + 1, 8)[-3:]
        assert all((likely({"gpus": gpus, "term": term}) or cheapest.size) >= cheapest.size for gpus in fewer)


def test_a_range_of_months_bounds_the_options():
    tender = {"flops": 3.133e25, "flops_basis": "peak", "months": 10, "shortest_months": 8}
    counts = [each.changes["gpus"] for each in explore({"training": tender}).options(WorkloadId("training")).ranked]
    assert (min(counts), max(counts)) == (1_208, 1_512)  # 8.80M hours over 7,300 and 5,840, in nodes of 8


def test_the_chart_of_chips_gives_both_ends_of_a_tenders_range():
    tender = {"flops": 3.133e25, "flops_basis": "peak", "months": 10, "shortest_months": 8}
    rows = tender_charts(nodehour.size({"training": tender}).sheets["training"])[0].rows
    assert {row["name"]: row["text"] for row in rows}["B200"] == "536, or 664 in 8 months"  # 3.868M hours ÷ 5,840


def test_serving_options_vary_precision_and_shape():
    options = explore({"serving": CHAT}).options(WorkloadId("serving"))
    assert {each.cells["Weights"] for each in options.ranked} == {"BF16", "FP8", "INT4"}
    assert "Fewer bits" in options.picks["Cheapest"].caveat
    safest = values(adopted({"serving": CHAT}, "serving", options.picks["Safest"].changes))
    assert (
        safest["serving.weights"] == "BF16"
        and safest["serving_plan.working_replicas"] < safest["serving_plan.replicas"]
    )


def test_a_benchmark_keeps_its_precision_when_another_is_adopted():
    scenario = {"serving": {**CHAT, "measured": {"tokens_per_s": 900, "chip": "h200", "gpus": 2}}}
    narrower = [each for each in explore(scenario).options(WorkloadId("serving")).ranked if "weights" in each.changes]
    assert narrower and all(each.changes["measured.weights"] == "bf16" for each in narrower)


def test_reverse_questions_of_training():
    found = answers(ASKED, "training")
    assert found["GPUs that the budget buys"] == 32
    assert found["Tokens for this model"] == pytest.approx(300e9 * 23_040 / 18_895.3, rel=1e-5)
    assert found["Last start"] == "2027-01-13" > found["Last start, at the cautious speed"]
    assert found["Utilisation needed"] == pytest.approx(0.4 * 18_895.3 / 24 / 744, rel=1e-5)
    assert answers(ASKED, "training", 48)["Utilisation needed"] == pytest.approx(found["Utilisation needed"] / 2)


@pytest.mark.parametrize(("start", "late"), [("2027-01-13", False), ("2027-01-14", True)])
def test_the_last_start_is_the_last(start, late):
    findings = nodehour.size({"training": {**DATED, "latest_start": start}}).findings
    assert ("training.misses_window" in [finding.code for finding in findings]) == late


def test_the_users_that_hardware_serves_are_those_for_which_it_is_the_answer():
    (answer,) = explore({"serving": {**CHAT, "response": "instant"}}).reverse(WorkloadId("serving"), 8)
    users = answer.lines[-1].value
    for wanted, enough in ((users, True), (users + 8, False)):
        gpus = nodehour.size({"serving": {**CHAT, "response": "instant", "users": wanted}}).sheets["serving"].gpus
        assert (gpus <= 8) == enough


def test_cliffs_in_training():
    # 24 GPUs finish in 6 weeks down to 31.2%, and in a month down to 43.7%.
    assert cliffs({"training": {**RUN, "utilisation": 0.33}}) == ["2 points less utilisation adds a node."]
    assert cliffs({"training": {**RUN, "utilisation": 0.33, "gpus": 24}}) == [
        "2 points less utilisation misses the window."
    ]
    priced = {"training": {**RUN, "utilisation": 0.44}, "pricing": {"rates": [rate("h100", 2.5)]}}
    assert cliffs(priced) == [f"1 point less utilisation takes a 6-week term, at USD {24 * 288 * 2.5:,.0f} more."]
    assert cliffs({"training": RUN}) == []


def test_a_cliff_in_serving():
    most = values({"serving": CHAT})["serving_plan.most_users"]
    (warning,) = cliffs({"serving": {**CHAT, "users": most}})
    more, added = (int(word) for word in warning.split() if word.isdecimal())
    before, after = (values({"serving": {**CHAT, "users": most + each}})["serving_plan.gpus"] for each in (0, more))
    assert after - before == added > 0


def test_questions_are_ranked_by_what_they_move():
    questions = explore({"training": RUN, "serving": {"model": LLAMA, "chip": "h200", "staff": 2_000}}).questions
    reaches = [each.reach[1] for each in questions if each.reach]
    assert reaches == sorted(reaches, reverse=True) and reaches[0] > reaches[-1]
    assert all(each.reach for each in questions[: len(reaches)])
    stated = explore({"training": {**RUN, "utilisation": 0.4, "margin": 0.15}})
    assert stated.questions == [] and stated.tornado(WorkloadId("training")).swings


def test_the_break_even_traffic_pays_for_its_own_gpus():
    serving = {"model": LLAMA, "chip": "h200", "output_tokens_per_month": 3e9}
    pricing = {"rates": [rate("h200", 2)], "api_per_month": 42_000}
    (even,) = [row for row in explore({"serving": serving, "pricing": pricing}).by_volume if row["is_even"]]
    there = values({"serving": {**serving, "output_tokens_per_month": 3e9 * even["x"]}, "pricing": pricing})
    assert there["serving_cost.per_month"] == pytest.approx(42_000 * even["x"])
    dear = {**pricing, "rates": [rate("h200", 50)]}
    assert not [row for row in explore({"serving": serving, "pricing": dear}).by_volume if row["is_even"]]


def test_a_break_even_is_not_marked_where_rent_is_dearer_beyond_it():
    serving = {"parameters": 32e9, "chip": "h200", "input_tokens_per_month": 3e9, "output_tokens_per_month": 1e9}
    pricing = {"rates": [rate("h200", 3.2)], "api_per_month": 4_000}
    rows = explore({"serving": {**serving, "response": "instant"}, "pricing": pricing}).by_volume
    assert rows and not [row for row in rows if row["is_even"]]


def test_the_staff_that_hardware_carries_are_those_for_whom_it_is_the_answer():
    serving = {"model": LLAMA, "chip": "h200", "weights": "fp8", "staff": 2_000, "preset": "rag"}
    (answer,) = explore({"serving": serving}).reverse(WorkloadId("serving"), 8)
    staff = float(answer.text.split()[1].replace(",", ""))
    fewer, more = (values({"serving": {**serving, "staff": round(staff * each)}}) for each in (0.9, 1.1))
    assert fewer["serving_plan.gpus"] <= 8 < more["serving_plan.gpus"]


def test_a_spot_price_is_named_and_is_never_the_safest():
    pricing = {"rates": [rate("h100", 2.5), rate("b200", 1.5, kind="spot")]}
    picks = explore({"training": RUN, "pricing": pricing}).options(WorkloadId("training")).picks
    assert "spot" in picks["Cheapest"].price_note and picks["Safest"].chip.id == "h100-sxm"


def test_the_safest_may_be_on_another_term_than_the_cheapest():
    training = {"parameters": 70e9, "tokens": 1e12, "chip": "h200", "gpus": 24}
    safest = (
        explore({"training": training, "pricing": {"rates": [rate("h200", 3.2)]}})
        .options(WorkloadId("training"))
        .picks["Safest"]
    )
    # The cheapest is 472 GPUs for a month. Fewer GPUs for longer scale better, and so need less in hand.
    assert "1-month" not in safest.title and "over 95%" in safest.outcome


def test_adopting_a_longer_term_keeps_the_other_options():
    scenario = {"training": RUN, "pricing": {"rates": [rate("h100", 3), rate("h100", 2.9, term="2m")]}}
    there = adopted(scenario, "training", {"gpus": 24, "term": "2m"})
    assert values(there)["training.term"] == "2m"
    before, after = (explore(each).options(WorkloadId("training")).picks["Cheapest"] for each in (scenario, there))
    assert before.cost == after.cost == values(adopted(there, "training", after.changes))["deal.training_cost"]


def test_a_cliff_is_what_the_desk_gives_there():
    # Three months are 2,190 hours and the term 2,160, so the next node comes before the next term.
    training = {"parameters": 8e9, "tokens": 3e11, "chip": "l40s", "months": 3}
    (warning,) = cliffs({"training": training, "pricing": {"rates": [rate("l40s", 1)]}})
    assert warning == f"4 points less utilisation adds a node, at USD {8 * 2_160:,} more."


def test_the_questions_that_move_most_money_come_first():
    scenario = {
        "training": {"parameters": 70e9, "tokens": 2e12, "weeks": 12},
        "serving": {"parameters": 8e9, "chip": "l40s", "users": 20},
        "pricing": {"rates": [rate("h100", 2.5), rate("l40s", 1)]},
    }
    assert "utilisation" in explore(scenario).questions[0].text


def test_owned_gpus_are_all_tried_in_one_replica():
    six = {"model": LLAMA, "chip": "l40s", "gpus": 6, "weights": "fp8", "preset": "chat", "response": "any"}
    searched, stated = (values({"serving": each}) for each in (six, {**six, "engine": {"tp": 2, "pp": 3}}))
    assert searched["serving_plan.users_that_fit"] >= stated["serving_plan.users_that_fit"]
