"""A GRPO step: its reply lengths against a simulation, and how its phases combine."""

import numpy as np
import pytest

from nodehour import size
from nodehour.training.rl.lengths import replies_of

RUN = {"model": "meta-llama/Llama-3.1-8B-Instruct", "objective": "grpo", "gpus": 16}


def step(gpus=16, **rl):
    lines = size({"training": RUN | {"gpus": gpus, "rl": rl}}).lines
    return {key.removeprefix("rl."): line.value for key, line in lines.items() if key.startswith("rl.")}


@pytest.mark.parametrize("limit", [500, 2_000, 100_000])
def test_reply_lengths_agree_with_a_simulation(limit):
    lengths = np.minimum(np.random.default_rng(1).exponential(1_000, (50, 4_096)), limit)
    replies = replies_of(4_096, float(lengths.mean()), limit)
    middles = (np.arange(8) + 0.5) * replies.longest_tokens / 8
    assert replies.longest_tokens == pytest.approx(np.median(lengths.max(axis=1)), rel=0.1)
    assert replies.shares_running == pytest.approx([(lengths > at).mean() for at in middles], abs=0.04)
    assert replies.mean_place == pytest.approx((lengths**2).sum() / 2 / lengths.sum(), rel=0.1)


def test_colocated_phases_add_and_separate_pools_overlap():
    together, apart = step(), step(32, pools="separate")
    assert (apart["generation_gpus"], apart["training_gpus"]) == (16, 16)
    assert [apart[name] for name in ("generation_s", "update_s")] == [together["generation_s"], together["update_s"]]
    trainer = together["logprob_s"] + together["update_s"]
    assert together["step_s"] - together["handover_s"] == pytest.approx(together["generation_s"] + trainer)
    assert apart["step_s"] - apart["handover_s"] == pytest.approx(max(together["generation_s"], trainer))


def test_generation_waits_for_the_longest_reply_however_many_gpus_there_are():
    few = {"prompts": 8, "rollouts": 8, "reply_tokens": 1_000}
    short, long = (step(64, **few, longest_reply_tokens=limit)["generation_s"] for limit in (1_000, 4_000))
    assert long > 3 * short
    assert step(256, **few, longest_reply_tokens=4_000)["generation_s"] == pytest.approx(long, rel=0.01)
    assert short > 1_000 * 16.06e9 / 3.35e12  # each token reads all the weights once


def test_colocated_training_state_is_in_the_hosts_ram():
    def ram(pools):
        lines = size({"training": RUN | {"rl": {"pools": pools}}, "host": {}}).lines
        return lines["host.ram_needed_gb"].value

    assert ram("colocated") - ram("separate") == pytest.approx(8.03 * (16 / 2 - 2), rel=0.01)


def test_a_model_too_large_for_its_widest_replica_is_offered_fp8():
    # Its 40 heads split at most 8 ways, which leaves 100 GB of 16-bit weights on each GPU.
    run = RUN | {"model": "meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8", "gpus": 256}
    (short,) = (each for each in size({"training": run}).findings if each.state == "insufficient")
    assert short.changes == {"training.precision": "fp8"}
    assert size({"training": run | {"precision": "fp8"}}).states["training"] != "insufficient"
