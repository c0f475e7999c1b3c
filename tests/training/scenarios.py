"""Training scenarios with layouts, sites and measurements."""

from hypothesis import strategies as st

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.scenario.training import Training
from nodehour.scenario.training_software import SAVERS, SOFTWARE
from nodehour.training.sized import train
from tests.strategies import counts, group, merged, models, one_of, spread

LLAMA_8B, LLAMA_70B, LLAMA_405B = (f"meta-llama/Meta-Llama-3.1-{size}" for size in ("8B", "70B", "405B"))
chips = st.sampled_from([chip.id for chip in builtin_catalog().chips.values() if chip.bf16_tflops])

layouts = group(
    tp=one_of(1, 2, 3, 8, 16),
    cp=one_of(1, 2, 3, 16),
    pp=one_of(1, 2, 5, 16),
    ep=one_of(1, 2, 8, 7),
    virtual_stages=one_of(1, 2, 8),
    micro_batch=one_of(1, 3, 8),
    global_batch=one_of(1, 48, 2048),
    zero_stage=one_of(0, 1, 2, 3),
    recompute=one_of("none", "selective", "full"),
)
sites = group(
    network_gbps=spread(0.1, 1e5),
    servers_per_rack=counts(1, 100),
    racks_per_pod=counts(1, 1e5),
    oversubscription=spread(1, 1e3),
    stops_per_1000_node_days=spread(0.01, 1e3),
    restart_minutes=st.floats(0, 1e4),
    repair_hours=st.floats(0, 1e4),
    write_gb_per_s=spread(1e-3, 1e6),
)
workloads = group(
    method=one_of("full", "lora", "qlora"),
    sequence_length=st.one_of(one_of(2048, 8192, 131_072), counts(1, 1e8)),
    precision=one_of("bf16", "fp8", "fp4"),
    stack=st.sampled_from(list(SOFTWARE)),
    savers=st.lists(st.sampled_from(list(SAVERS)), max_size=3),
)
measurements = merged(
    st.fixed_dictionaries({"tokens_per_s_per_gpu": spread(1e-3, 1e9), "chip": chips, "gpus": counts(1, 1e7)}),
    st.one_of(st.just({}), models),
    workloads,
    group(layout=layouts),
)
mixtures = st.tuples(spread(1e6, 1e13), spread(1e6, 1e13)).map(
    lambda sizes: {"parameters": max(sizes), "active_parameters": min(sizes)}
)
searched = merged(
    st.one_of(models, mixtures),
    workloads,
    st.fixed_dictionaries({"tokens": spread(1e6, 1e14)}),
    group(
        chip=chips,
        weeks=spread(0.1, 52),
        gpus=st.one_of(one_of(1, 8, 64, 344, 16_384), counts(1, 1e6)),
        state_format=one_of("mixed", "autocast", "bf16", "8bit"),
        lora_rank=counts(1, 4096),
        lora_targets=one_of("attention", "all"),
    ),
)
stated = merged(
    searched,
    group(
        speed=one_of("assumed", "predicted"),
        layout=layouts,
        site=sites,
        measured=measurements,
        earliest_start=one_of("2027-01-04"),
    ),
)


def sheet_of(**training):
    return nodehour.size({"training": training}).sheets["training"]


def values(**training):
    return {key: line.value for key, line in sheet_of(**training).lines.items()}


def findings(**training):
    return {finding.code.removeprefix("training."): finding for finding in sheet_of(**training).findings}


def run_of(**training):
    return train(Training(**training), builtin_catalog()).run
