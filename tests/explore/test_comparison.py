"""The rows of a comparison, and its CSV."""

import csv
import io
import json

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.paths import ROOT
from nodehour.explore.comparison import Column, automatic_name, compare
from nodehour.export.comparison_csv import comparison_csv

TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
SERVING = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 20}
EVERYTHING = json.loads((ROOT / "tests/scenario/version_1/scenario.json").read_bytes())


def compared(*scenarios, names="ABC"):
    pairs = zip(names, scenarios, strict=False)
    return compare([Column.of(name, nodehour.size(scenario), builtin_catalog()) for name, scenario in pairs])


def texts(rows):
    return {(row.group, row.label): [str(cell) for cell in row.cells] for row in rows}


def trainings(*changes):
    return compared(*({"training": TRAINING | change} for change in changes))


def test_only_the_changed_input_differs_and_the_default_is_shown():
    comparison = trainings({}, {"utilisation": 0.2}, {})
    assert texts(comparison.differing) == {
        ("Training", "Chip utilisation"): ["40% (not stated)", "20%", "40% (not stated)"]
    }
    assert [cell.differs for cell in comparison.differing[0].cells] == [False, True, False]
    assert [row.label for row in comparison.shared] == ["Model", "Training tokens", "Weeks allowed"]
    # 18,895 GPU-hours at 40% and twice that at 20%, over 1,008 hours, in nodes of 8.
    assert texts(comparison.answers)["Training", "GPUs"] == ["24", "40", "24"]


def test_a_stated_default_differs_because_it_can_change_the_state():
    left_out, stated = ({"serving": SERVING, "host": host} for host in ({}, {"rack_kw": 30}))
    assert texts(compared(left_out, stated).differing) == {("Host", "Power per rack"): ["30 kW (not stated)", "30 kW"]}


def test_two_spellings_are_no_difference_and_two_near_values_are():
    assert not trainings(
        {"chip": "h100-sxm", "terms": ["1m", "3m"]}, {"chip": "H100 SXM", "terms": ["3M", "1m"]}
    ).differing
    near = trainings({}, {"tokens": 300.001e9})
    assert texts(near.differing) == {("Training", "Training tokens"): ["300B tokens", "300.001B tokens"]}


def test_the_defaults_that_a_preset_moves_are_shown():
    rows = texts(compared({"serving": SERVING}, {"serving": SERVING | {"preset": "rag"}}).differing)
    assert rows["Serving", "Prompt"] == ["1,000 tokens (not stated)", "5,000 tokens (not stated)"]


def test_a_config_is_compared_and_named_but_not_dumped():
    config = EVERYTHING["training"]["config"]
    reordered, longer = dict(reversed(config.items())), config | {"max_position_embeddings": 16_384}
    comparison = trainings(*({"parameters": None, "config": each} for each in (config, reordered, longer)))
    [(first, second, third)] = texts(comparison.differing).values()
    assert first == second != third
    assert third.startswith("your 8.03B model") and "hidden_size" not in third


def test_a_part_that_one_deal_lacks_is_said_to_be_missing():
    comparison = compared({"training": TRAINING}, {"training": TRAINING, "serving": SERVING, "host": {}})
    assert texts(comparison.answers)["Serving", "Answer"][0] == "not in this deal"
    assert texts(comparison.differing)["Serving", "Users at once"] == ["not in this deal", "20 users"]
    assert texts(comparison.differing)["Host", "In the deal"] == ["not in this deal", "yes"]


def test_each_workload_has_its_own_rows_and_state():
    def with_code(**changes):
        return {"serving": [SERVING, SERVING | {"name": "Code"} | changes]}

    comparison = compared(with_code(), with_code(gpus=1))
    assert texts(comparison.differing) == {("Serving: Code", "GPUs owned"): ["not stated", "1 GPU"]}
    answers = texts(comparison.answers)
    # 141 GB of weights cannot be served from one 141 GB card.
    assert answers["Serving: Code", "State"][1] == "Insufficient"
    assert answers["Serving", "State"][1] != "Insufficient"


def test_rates_are_matched_by_chip_and_term_whatever_their_order():
    h100, b200 = {"chip": "h100-sxm", "term": "1m", "per_gpu_hour": 2.5}, {"chip": "b200", "per_gpu_hour": 5}
    cards = ([h100, b200], [b200, h100 | {"per_gpu_hour": 2.25}])
    comparison = compared(*({"training": TRAINING, "pricing": {"rates": rates}} for rates in cards))
    assert texts(comparison.differing) == {("Pricing, rates: H100 SXM, 1m", "Price per GPU-hour"): ["2.5", "2.25"]}


def test_a_group_is_never_split_and_a_deal_equals_itself():
    assert not compared(EVERYTHING, EVERYTHING).differing
    groups = [row.group for row in compared({"serving": SERVING}, {"training": TRAINING}, EVERYTHING).differing]
    runs = [group for group, before in zip(groups, [None, *groups], strict=False) if group != before]
    assert len(runs) == len(set(runs))
    assert {"Training, layout", "Serving, engine", "Your chips: z9", "Proposal"} <= set(runs)


def test_the_automatic_name_gives_each_workloads_gpus():
    assert automatic_name(nodehour.size({"training": TRAINING})) == "24 H100 SXM"
    both = nodehour.size(EVERYTHING)
    assert automatic_name(both) == f"20 Z9 + {both.lines['serving_plan.gpus'].value} H200"
    several = [SERVING | {"replicas": 1, "engine": {"tp": tp}, "name": f"w{tp}"} for tp in (2, 4)]
    assert automatic_name(nodehour.size({"serving": several})) == "2 H200 + 4 H200"


def test_the_csv_keeps_users_text_as_text():
    comparison = compared({"training": TRAINING}, {"training": TRAINING, "customer": "@Acme"}, names=["=1+1", "Zoë"])
    content = comparison_csv(comparison, builtin_catalog().as_of).decode("utf-8-sig")
    head, *rows = csv.reader(io.StringIO(content))
    assert head == ["Part", "Section", "Item", "'=1+1", "Zoë"]
    assert ["Answer", "Training", "GPUs", "24", "24"] in rows
    assert ["Input that differs", "Deal", "Customer", "not stated", "'@Acme"] in rows
    assert rows[-1][2].startswith("An estimate is not a quote")
