"""What an engine can load, against public reports of failures and runs that were measured."""

from itertools import product

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.engine_support import GENERATIONS, generation_of, support_rule, support_rules
from nodehour.explore.exploration import explore
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.engine import ENGINES
from nodehour.scenario.serving import Serving
from nodehour.serving.replica.runs import undoubted_runs
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.shards import shape_problem
from nodehour.serving.replica.support import obstacles
from nodehour.workload import WorkloadId
from tests.configs import LLAMA_8B

CATALOG = builtin_catalog()
V32, NVFP4 = "deepseek-ai/DeepSeek-V3.2", "nvidia/Qwen3-235B-A22B-NVFP4"


def sized(**serving):
    return nodehour.size({"serving": {"users": 8} | serving})


def finding(summary, code):
    return next(each for each in summary.findings if each.code == f"serving.{code}")


def mended(summary, found):
    assert found.changes and "replica" in found.fix
    return nodehour.size(with_changes(summary.scenario, found.changes))


def awq(width, group=128):
    quantised = {"quant_method": "awq", "bits": 4, "group_size": group}
    return LLAMA_8B | {"intermediate_size": width, "quantization_config": quantised}


@pytest.mark.parametrize(
    ("serving", "rule"),
    [
        ({"config": awq(11_008), "engine": {"tp": 4}}, "groups of 128 weights on each GPU, and down_proj's 11,008"),
        ({"model": "Qwen/Qwen2.5-14B", "weights": "int4", "engine": {"tp": 8, "name": "sglang"}}, "make 13.5"),
        ({"model": "deepseek-ai/DeepSeek-V3", "engine": {"tp": 32}}, "FP8 blocks of 128"),
        (
            {
                "config": LLAMA_8B | {"num_attention_heads": 24, "num_key_value_heads": 6, "head_dim": 128,
                                      "intermediate_size": 12_288, "vocab_size": 32_000},
                "gpus_per_machine": 6,
                "engine": {"tp": 3},
            },
            "32,000 entries",
        ),
    ],
)  # fmt: skip
def test_a_shape_that_cannot_load_names_the_rule_and_one_that_does(serving, rule):
    summary = sized(**serving)
    found = finding(summary, "shape_invalid")
    assert found.state == "insufficient" and rule in found.text
    assert ENGINES[serving["engine"].get("name", "vllm")] in found.text
    assert mended(summary, found).sheets["serving"].command


@pytest.mark.parametrize("config", [awq(11_264), awq(11_008, group=64), awq(11_008, group=-1)])
def test_a_padded_width_or_a_smaller_group_loads(config):
    assert sized(config=config, engine={"tp": 4}).states["serving"] == "feasible"


def test_the_search_takes_stages_where_the_groups_do_not_split():
    # 29,568 is 231 groups of 128, an odd number.
    lines = sized(model="Qwen/Qwen2.5-72B", weights="int4", chip="rtx-4090", gpus=4).lines
    assert (lines["serving_plan.tp"].value, lines["serving_plan.pp"].value) == (1, 4)


@pytest.mark.parametrize(
    "serving",
    [
        {"model": V32, "chip": "a100-80"},
        {"model": V32, "chip": "a800", "users": None},
        {"model": "deepseek-ai/DeepSeek-V4-Flash", "chip": "l40s"},
        {"model": NVFP4, "chip": "gaudi3"},
        {"model": V32, "chip": "gaudi3", "engine": {"name": "trtllm", "tp": 3}},
        {"model": "Qwen/Qwen3-30B-A3B", "weights": "fp8", "chip": "a40", "engine": {"name": "sglang"}},
        {"model": "Qwen/Qwen3-32B", "chip": "mi300x", "engine": {"name": "trtllm"}},
        {"model": "deepseek-ai/DeepSeek-V3", "chip": "a100-80", "engine": {"kv_cache": "fp8"}},
    ],
)
def test_a_model_with_no_kernel_has_no_count_and_no_command_but_a_fix(serving):
    summary = sized(**serving)
    sheet, found = summary.sheets["serving"], finding(summary, "engine_cannot_run")
    assert (sheet.state, sheet.gpus, sheet.command) == ("insufficient", None, "") and "cannot run" in sheet.answer
    assert "launch" not in sheet.tables and "launch" in mended(summary, found).sheets["serving"].tables


def test_a_checkpoints_fp8_cache_is_set_aside_where_it_has_no_kernel():
    commands = (
        sized(model="nvidia/DeepSeek-V3.1-NVFP4", chip=chip).sheets["serving"].command for chip in ("a800", "b200")
    )
    assert [command.rpartition("--kv-cache-dtype ")[2] for command in commands] == ["bfloat16", "fp8"]


@pytest.mark.parametrize(("chip", "engine"), [("b200", {}), ("b200", {"kv_cache": "bf16"}), ("a800", {})])
def test_choosing_nvfp4_takes_the_cache_of_the_published_checkpoint(chip, engine):
    def cache(**model):
        command = sized(**model, chip=chip, engine=engine).sheets["serving"].command
        return command.rpartition("--kv-cache-dtype ")[2].split()[0]

    assert cache(model="deepseek-ai/DeepSeek-V3", weights="nvfp4") == cache(model="nvidia/DeepSeek-V3.1-NVFP4")


def test_an_emulated_format_is_a_condition():
    summary = sized(model=NVFP4, chip="mi300x")
    assert summary.states["serving"] == "conditional"
    assert finding(summary, "engine_unconfirmed").changes == {"serving.weights": "fp8"}


def test_no_comparison_offers_a_chip_that_cannot_load_the_model():
    serving = {"model": V32, "chip": "h200", "users": 8}
    rows = nodehour.size({"serving": serving}).sheets["serving"].tables["leading_chips"]()
    unable = {"A100 80 GB", "L40S"}
    assert {row["chip"] for row in rows if not (row["works"] or row["best_gpus"] or row["best_most_users"])} == unable
    options = explore({"serving": serving}).options(WorkloadId("serving"), every_chip=True).found
    assert options and not {"a100-80", "l40s"} & {each.changes.get("serving.chip") for each in options}
    desk_rows = sized(model=V32, chip="h200", users=None).sheets["serving"].tables["leading_chips"]()
    assert {row["chip"] for row in rows} - {row["chip"] for row in desk_rows} == unable


def test_every_run_that_was_measured_is_taken_to_load():
    runs = {
        (cells["model"], cells["engine"], setup.weights, setup.kv_cache or "bf16", setup.chip.id, setup.shape)
        for cells, setup in undoubted_runs("serving")
        if cells["engine"] in ENGINES
    }
    assert len(runs) > 100
    for model, engine, weights, kv_cache, chip, shape in runs:
        stated = {"model": model, "weights": weights, "engine": {"name": engine, "kv_cache": kv_cache}}
        service = service_for(Serving.model_validate(stated), CATALOG)
        assert not (obstacles(service, CATALOG.chips[chip]) or shape_problem(service, shape)), (stated, chip, shape)


def test_the_table_covers_every_format_and_kind_of_attention_on_every_chip():
    assert {generation_of(chip) for chip in CATALOG.chips.values()} == set(GENERATIONS)
    features = ("fp8", "int8", "int4", "nvfp4", "mxfp4", "latent attention", "sparse attention")
    for engine, generation, feature in product(ENGINES, GENERATIONS, features):
        if support_rule(engine, "any model", generation).support == "runs":
            assert support_rule(engine, feature, generation), (engine, generation, feature)


def test_every_row_is_dated_and_only_a_doubt_lacks_a_source():
    for row in (row for rows in support_rules().values() for row in rows):
        assert row.as_of and (row.source or row.support == "confirm") and bool(row.rule) == (row.support != "runs")
        assert row.chips == "*" or set(row.chips.split("|")) <= set(GENERATIONS)
