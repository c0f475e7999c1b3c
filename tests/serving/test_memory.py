"""Per-GPU memory, against figures worked out by hand from the models' published shapes."""

import math
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodehour
from tests import strategies
from tests.configs import LLAMA_8B

LLAMA_70B = "meta-llama/Llama-3.1-70B-Instruct"
LAYER = 2 * 8192 * 8192 + 2 * 8192 * 1024 + 3 * 8192 * 28672
UNQUANTISED = 2 * 128256 * 8192 + 161 * 8192
BLOCKS = 219  # 3,500 tokens in blocks of 16


def sized(engine=None, **serving):
    workload = {"model": LLAMA_70B, "users": 64, "replicas": 2, "prompt_tokens": 3000, "output_tokens": 500}
    return nodehour.size({"serving": workload | {"engine": {"tp": 4} | (engine or {})} | serving})


def memory(engine=None, **serving):
    lines = sized(engine, **serving).lines
    return {key.removeprefix("serving_memory."): line.value for key, line in lines.items()}


@pytest.mark.parametrize(
    ("engine", "serving", "key", "expected"),
    [
        ({}, {}, "weights_gb", (80 * LAYER + UNQUANTISED) * 2 / 4e9),
        ({}, {}, "capacity_gb", 79.19 * 2**30 * 0.9 / 1e9),
        ({}, {"chip": "h800"}, "capacity_gb", 72),
        ({}, {}, "kv_data_gb", 32 * BLOCKS * 16 * 80 * 2 * 2 * 128 * 2 / 1e9),
        ({}, {"shared_prefix_tokens": 1000}, "blocks", 62 + 32 * (BLOCKS - 62)),
        ({}, {}, "block_table_gb", 32 * BLOCKS * 8 / 1e9),
        ({}, {"weights": "int4"}, "weights_gb", (80 * LAYER / 2 + UNQUANTISED * 2) / 4e9),
        ({}, {"weights": "int4"}, "weight_metadata_gb", 80 * LAYER / 128 * 2.5 / 4e9),
        ({"group_size": 32, "zero_point_bits": 0}, {"weights": "int4"}, "weight_metadata_gb", 80 * LAYER / 16 / 4e9),
        ({"metadata_share": 0.05}, {"weights": "fp8"}, "weight_metadata_gb", 80 * LAYER * 0.05 / 4e9),
        ({"tp": 8, "pp": 3}, {}, "weights_gb", (27 * LAYER + UNQUANTISED) * 2 / 8e9),
        ({"tp": 16}, {}, "weights_gb", (80 * (LAYER + 2 * 8192 * 1024) + UNQUANTISED) * 2 / 16e9),
        ({"kv_cache": "fp8"}, {}, "kv_scales_gb", 80 * 2 * 4 / 1e9),
        ({"kv_cache": "fp8", "kv_scales": "head"}, {}, "kv_scales_gb", 80 * 2 * 2 * 4 / 1e9),
        ({"kv_cache": "fp8", "kv_scales": "group"}, {}, "kv_scales_gb", 32 * BLOCKS * 16 * 80 * 4 * 4 / 1e9),
        ({"nccl_channels": 16, "nccl_buffers": 4}, {}, "nccl_gb", 64 * 4 * 2**20 / 1e9),
        ({"tp": 1}, {}, "nccl_gb", 0),
        ({}, {"chip": "l40s"}, "context_gb", 1.2),
        ({}, {"chip": "mi300x"}, "context_gb", 2.2),
        ({}, {"chip": "b300"}, "context_gb", 3),
        ({"tp": 8}, {"model": "deepseek-ai/DeepSeek-V3"}, "kv_bytes_per_token", 61 * 576 * 2),
        ({"tp": 8}, {"model": "Qwen/Qwen3-235B-A22B"}, "kv_bytes_per_token", 94 * 2 * 128 * 2),
        ({"tp": 8, "attention_dp": True}, {"model": "deepseek-ai/DeepSeek-V3"}, "blocks", 32 / 8 * BLOCKS),
    ],
)
def test_a_part(engine, serving, key, expected):
    assert memory(engine, **serving)[key] == pytest.approx(expected, rel=1e-9)


def test_windows_are_shown_capped_and_uncapped():
    # Gemma 3 27B: 10 full layers and 52 with a window of 1,024, each with 16 KV heads of 128.
    gemma = {"model": "google/gemma-3-27b-it", "users": 2, "prompt_tokens": 7692}
    per_layer = 16 * 2 * 128 * 2
    capped, uncapped = (10 * 8192 + 52 * 1024) * per_layer / 1e9, 62 * 8192 * per_layer / 1e9
    lines = memory({"tp": 1}, **gemma)
    assert [lines[key] for key in ("kv_data_gb", "kv_capped_gb", "kv_uncapped_gb")] == pytest.approx(
        [capped, capped, uncapped]
    )
    assert memory({"tp": 1, "windows": "uncapped"}, **gemma)["kv_data_gb"] == pytest.approx(uncapped)


def test_a_reservation_is_added_once_and_offload_is_taken_off():
    plain = memory()["total_gb"]
    assert memory({"reserved_gb": 3})["total_gb"] == pytest.approx(plain + 3)
    assert memory({"offload_gb": 10})["total_gb"] == pytest.approx(plain - 10)
    assert sized({"offload_gb": 10}).states["serving"] == "conditional"


@given(
    strategies.models,
    strategies.chips,
    strategies.counts(10, 1e5),
    st.sampled_from([1, 2, 4, 8]),
    st.sampled_from(["bf16", "fp8"]),
)
def test_the_users_that_fit_do_and_one_more_does_not(model, chip, prompt, tp, kv_cache):
    def lines(users):
        engine = {"tp": tp, "kv_cache": kv_cache, "kv_scales": "group"}
        return memory(engine, **{"model": None} | model, chip=chip, prompt_tokens=prompt, replicas=1, users=users)

    fit = lines(1).get("users_that_fit")
    if fit is not None:
        assert lines(fit + 1)["share_used"] > 1
        assert fit == 0 or lines(fit)["share_used"] <= 1 + 1e-9


@given(strategies.servings)
def test_the_charts_segments_add_up_to_the_total(serving):
    sheet = nodehour.size({"serving": serving}).sheets["serving"]
    if total := sheet.lines.get("serving_memory.total_gb"):
        assert math.isclose(sum(row["gb"] for row in sheet.tables["vram"]() if row["chosen"]), total.value)


def test_gpt_oss_120b_starts_on_one_h100_at_vllms_own_share_of_memory():
    # vLLM 0.11 logged 3.33 GiB of cache for it at 90%, so this must promise no more than that.
    serving = {"model": "openai/gpt-oss-120b", "gpus": 1, "users": 1, "prompt_tokens": 32_000}
    summary = nodehour.size({"serving": serving})
    share = summary.lines["serving.engine.memory_utilisation"]
    assert (summary.states["serving"], share.value, share.basis) == ("conditional", 0.92, "default")
    assert summary.lines["serving_memory.kv_pool_gb"].value < 3.33 * 2**30 / 1e9
    assert "--gpu-memory-utilization 0.92" in summary.sheets["serving"].command
    stated = nodehour.size({"serving": serving | {"engine": {"memory_utilisation": 0.9}}})
    assert stated.states["serving"] == "insufficient"


def test_unified_memory_leaves_room_for_the_system_and_other_chips_do_not_follow():
    sheet = nodehour.size({"serving": {"model": "Qwen/Qwen3-32B", "chip": "dgx-spark", "gpus": 1}}).sheets["serving"]
    assert sheet.lines["serving_memory.capacity_gb"].value < 101 * 2**30 / 1e9  # all that one host had free
    h100 = next(row for row in sheet.tables["vram"]() if row["bar"].startswith("H100"))
    assert h100["capacity_gb"] == pytest.approx(79.19 * 2**30 * 0.9 / 1e9)


def command(engine=None, **serving):
    return shlex.split(sized(engine, **serving).sheets["serving"].command.replace("\\\n", ""))


def test_the_command_states_the_plan():
    words = command({"pp": 2, "kv_cache": "fp8"}, weights="fp8")
    assert words[:3] == ["vllm", "serve", LLAMA_70B]
    assert dict(zip(words[3::2], words[4::2], strict=True)) == {
        "--tensor-parallel-size": "4",
        "--pipeline-parallel-size": "2",
        "--max-model-len": "14000",
        "--max-num-seqs": "32",
        "--max-num-batched-tokens": "8192",
        "--gpu-memory-utilization": "0.9",
        "--quantization": "fp8_per_tensor",
        "--kv-cache-dtype": "fp8",
    }


@pytest.mark.parametrize("name", ["a; echo b", "$(echo b)", "--trust-remote-code", "/models/a", "a b"])
def test_a_configs_own_name_cannot_change_the_command(name):
    assert command(model=None, config=LLAMA_8B | {"_name_or_path": name})[2] == "YOUR_MODEL"


def test_the_command_does_not_name_a_checkpoint_in_the_wrong_format():
    assert command(weights="int4")[2] == "YOUR_INT4_CHECKPOINT"
