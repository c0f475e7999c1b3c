"""Scenarios from all over the space of valid inputs."""

import math
from datetime import date, timedelta

from hypothesis import strategies as st

from nodehour.catalog import builtin_catalog

CATALOG = builtin_catalog()
chips = st.sampled_from(list(CATALOG.chips))
terms = st.sampled_from(list(CATALOG.terms))


def spread(low, high):
    """Evenly over the decades."""
    return st.floats(math.log(low), math.log(high)).map(lambda power: min(high, max(low, math.exp(power))))


def counts(low, high):
    return spread(low, high).map(round)


def one_of(*choices):
    return st.sampled_from(choices)


def group(**optional):
    return st.fixed_dictionaries({}, optional=optional)


models = st.one_of(
    st.sampled_from(list(CATALOG.models)).map(lambda model: {"model": model}),
    spread(1e6, 1e13).map(lambda parameters: {"parameters": parameters}),
)


@st.composite
def dates(draw):
    earliest = draw(st.dates(date(2026, 1, 1), date(2030, 1, 1)))
    latest = earliest + timedelta(draw(st.integers(0, 60)))
    deadline = latest + timedelta(draw(st.integers(1, 400)))
    return draw(group(earliest_start=st.just(earliest), latest_start=st.just(latest), deadline=st.just(deadline)))


def merged(*parts):
    return st.tuples(*parts).map(lambda groups: {name: value for each in groups for name, value in each.items()})


trainings = merged(
    models,
    dates(),
    group(
        chip=chips,
        tokens=spread(1e3, 1e16),
        method=one_of("full", "lora", "qlora"),
        lora_fraction=spread(0.01, 2),
        utilisation=spread(0.001, 1),
        speed=one_of("assumed", "predicted"),
        margin=st.floats(0, 5),
        weeks=spread(0.01, 520),
        weeks_from=one_of("earliest_start", "actual_start"),
        gpus=counts(1, 1e7),
        terms=st.lists(terms, max_size=3),
    ),
)
engines = group(
    tp=one_of(1, 2, 3, 4, 8, 16),
    pp=one_of(1, 2, 3, 4),
    attention_dp=st.booleans(),
    memory_utilisation=st.floats(0.05, 1),
    kv_cache=one_of("bf16", "fp8"),
    kv_scales=one_of("tensor", "head", "group"),
    windows=one_of("capped", "uncapped"),
    block_tokens=one_of(1, 16, 64),
    runtime=one_of("budget", "measured"),
    context_gb=spread(0.1, 10),
    tensor_buffers_gb=spread(0.1, 10),
    reserved_gb=spread(0.1, 10),
    offload_gb=spread(1, 200),
)
weight_layouts = st.one_of(
    group(group_size=one_of(16, 128), scale_bytes=one_of(1, 4), zero_point_bits=one_of(0, 4)),
    group(metadata_share=spread(0.001, 1)),
)
prompts = counts(1, 1e7).flatmap(
    lambda prompt: st.fixed_dictionaries(
        {"prompt_tokens": st.just(prompt), "shared_prefix_tokens": st.integers(0, prompt)}
    )
)
servings = merged(
    models,
    st.one_of(st.just({}), prompts),
    group(
        chip=chips,
        weights=one_of("bf16", "fp8", "int8", "int4", "nvfp4", "mxfp4"),
        headroom=st.floats(0, 10),
        target_tokens_per_s=spread(0.01, 1e10),
        measured=st.fixed_dictionaries({"tokens_per_s": spread(0.01, 1e8), "chip": chips, "gpus": counts(1, 64)}),
        users=counts(1, 1e7),
        preset=one_of("chat", "rag", "completion", "coding", "long_documents", "batch"),
        output_tokens=counts(1, 1e6),
        user_tokens_per_s=spread(0.01, 1e5),
        replicas=counts(1, 1e6),
        gpus=counts(1, 1e4),
        gpus_per_machine=one_of(1, 2, 3, 6, 8, 10),
        engine=merged(engines, weight_layouts),
        term=terms,
        start=st.dates(date(2026, 1, 1), date(2100, 1, 1)),
    ),
)
NAMES = ("Code 3.1", "=A1 *b* $c$", "server", "日本語")
# On few chips and at everyday sizes, so that workloads do come to share machines.
neighbours = merged(
    st.fixed_dictionaries({"parameters": spread(1e9, 4e11), "users": counts(1, 3_000)}),
    group(
        weights=one_of("bf16", "fp8"),
        preset=one_of("chat", "rag"),
        redundancy=one_of("replica", "server"),
        engine=group(tp=one_of(1, 2, 4, 8, 16), offload_gb=spread(1, 200)),
    ),
)


@st.composite
def serving_lists(draw):
    usual = draw(chips)
    on_one_chip = neighbours.map(lambda serving: {**serving, "chip": usual})
    first, *rest = [
        draw(on_one_chip),
        *draw(st.lists(on_one_chip, min_size=1, max_size=3)),
        *draw(st.lists(servings, max_size=1)),
    ]
    return [first, *({**serving, "name": name} for serving, name in zip(rest, NAMES, strict=False))]


hosts = group(
    ram_gb=spread(1, 1e6),
    cores=counts(1, 1e5),
    port_gbps=spread(0.001, 1e4),
    startup_limit_s=spread(1, 1e6),
    arrival_window_s=spread(0.001, 1e4),
    read_gb_per_s=spread(0.001, 1e4),
)
