"""A measurement is filed with what it measured, and an import changes the workload only if asked."""

import pytest

from nodehour.draft.measurements import add_measurement, changes_to_match, record_speed
from tests.configs import LLAMA_8B
from tests.draft.test_history import deal_of

LLAMA, QWEN = "meta-llama/Llama-3.1-70B-Instruct", "Qwen/Qwen3-8B"
LENGTHS = {"prompt_tokens": 2_000, "output_tokens": 500}
SERVING = {"model": LLAMA, "chip": "h200", "users": 60, **LENGTHS}
RUN = {"tokens_per_s": 900, "chip": "h100-sxm", "gpus": 4, "model": LLAMA, "engine": "vllm", "users": 32}
RUN |= {"weights": "bf16", "kv_cache": "fp8", "prompt_tokens": 512, "output_tokens": 500}


def sheet(draft):
    return draft.summary("serving").sheets["serving"]


def findings(draft):
    return {each.code.removeprefix("serving."): each.text for each in sheet(draft).findings}


@pytest.mark.parametrize("model", [{"model": LLAMA}, {"config": LLAMA_8B}])
def test_an_import_adds_a_measurement_and_nothing_else(model):
    serving = {"chip": "h200", "users": 60, "preset": "chat", **model}
    draft = deal_of(serving=serving)
    add_measurement(draft, RUN, changes_workload=False)
    assert draft.stated["serving"] == serving | {"measured": RUN}


def test_matching_an_nvfp4_run_states_its_bf16_cache():
    draft = deal_of(serving=SERVING)
    add_measurement(draft, RUN | {"weights": "nvfp4", "kv_cache": "bf16"}, changes_workload=True)
    assert draft.stated["serving"]["engine"] == {"kv_cache": "bf16"}


def test_an_import_that_is_asked_to_makes_the_changes_that_it_showed():
    draft = deal_of(serving=SERVING)
    assert changes_to_match(draft, RUN) == {
        "serving.chip": ("h200", "h100-sxm"),
        "serving.engine.kv_cache": ("bf16", "fp8"),
        "serving.prompt_tokens": (2_000, 512),
    }
    add_measurement(draft, RUN, changes_workload=True)
    matched = {"chip": "h100-sxm", "prompt_tokens": 512, "engine": {"kv_cache": "fp8"}, "measured": RUN}
    assert (draft.stated["serving"], changes_to_match(draft, RUN)) == (SERVING | matched, {})
    draft.undo()
    assert draft.stated["serving"] == SERVING


def test_matching_a_run_keeps_a_pasted_config_and_states_no_precision_that_is_the_checkpoints():
    draft = deal_of(serving={"config": LLAMA_8B, "chip": "h200", "users": 60})
    add_measurement(draft, RUN | {"kv_cache": "bf16"}, changes_workload=True)
    assert (draft.value("serving.model"), draft.set_aside["serving.config"]) == (LLAMA, LLAMA_8B)
    assert not draft.stated["serving"].keys() & {"weights", "engine"}


def test_a_speed_typed_after_a_change_of_model_is_filed_under_the_new_one():
    draft = deal_of(serving=SERVING)
    record_speed(draft, "900")
    draft.change({"serving.model": QWEN})
    record_speed(draft, "3,000")
    assert (draft.value("serving.measured.model"), draft.value("serving.measured.gpus")) == (QWEN, 1)
    assert sheet(draft).lines["serving_speed.replica_tokens_per_s"].value == 3_000


def test_another_split_of_the_same_gpus_is_not_called_measured():
    draft = deal_of(serving=SERVING | {"engine": {"tp": 4}})
    record_speed(draft, 1_500)
    assert sheet(draft).lines["serving_speed.replica_tokens_per_s"].basis == "measured"
    draft.change({"serving.engine.tp": 2, "serving.engine.pp": 2})
    assert sheet(draft).lines["serving_speed.replica_tokens_per_s"].basis != "measured"
    assert "your figure on TP 4 is carried over" in findings(draft)["benchmark_needed"]


def test_a_measurement_that_is_set_aside_is_not_also_carried_over():
    found = findings(deal_of(serving=SERVING | {"measured": RUN | {"tokens_per_s": 150_000}}))
    assert "set it aside" in found["measurement_doubtful"]
    assert "carried" not in found["benchmark_needed"]
