"""Deals with prices, for the tests of cost and options."""

from hypothesis import strategies as st

import nodehour
from nodehour.catalog.list_prices import list_prices
from tests.strategies import chips, counts, group, merged, one_of, spread

LLAMA = "meta-llama/Llama-3.1-70B-Instruct"
RUN = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
CHAT = {"model": LLAMA, "chip": "h200", "users": 100, "preset": "chat"}
MAIN_CHIPS = ("h100-sxm", "h200", "b200", "mi300x", "a100-80", "l40s")


def rate(chip, price, **more):
    return {"chip": chip, "per_gpu_hour": price, **more}


def values(scenario, **options):
    return {key: line.value for key, line in nodehour.size(scenario, **options).lines.items()}


def codes(scenario):
    return {finding.code: finding for finding in nodehour.size(scenario).findings}


def adopted(scenario, section, changes):
    """The scenario with these dotted changes made in one section."""

    def put(group, path, value):
        name, *rest = path
        return {**group, name: put(group.get(name) or {}, rest, value) if rest else value}

    for path, value in changes.items():
        scenario = put(scenario, [section, *path.split(".")], value)
    return scenario


_typed = st.builds(
    rate, one_of(*MAIN_CHIPS), spread(0.01, 100), kind=one_of("reserved", "spot"), term=one_of(None, None, "2m", "1y")
)
_public = st.sampled_from([each.model_dump(mode="json", exclude_unset=True) for each in list_prices()])
_every_chip = st.tuples(*(st.builds(rate, st.just(chip), spread(0.5, 10)) for chip in MAIN_CHIPS)).map(list)
pricings = merged(
    st.fixed_dictionaries(
        {"rates": _every_chip | st.lists(_typed | _public, max_size=5, unique_by=lambda each: each["chip"])}
    ),
    group(
        currency=one_of("USD", "EUR"),
        budget=spread(1e3, 1e9),
        api_per_month=spread(1, 1e7),
        api_per_million_in=spread(0.01, 10),
        api_per_million_out=spread(0.01, 50),
        purchases=spread(1e3, 1e5).map(lambda price: [{"chip": chip, "per_gpu": price} for chip in MAIN_CHIPS]),
        life_years=spread(0.1, 30),
    ),
)
everyday_trainings = merged(
    st.one_of(
        st.fixed_dictionaries({"parameters": spread(1e9, 2e11), "tokens": spread(1e9, 5e12)}),
        st.fixed_dictionaries({"parameters": spread(1e9, 2e11), "text_gb": spread(1, 1e4)}),
        st.fixed_dictionaries({"flops": spread(1e21, 1e26), "flops_basis": one_of("peak", "achieved")}),
    ),
    st.one_of(group(weeks=spread(1, 52)), st.just({"latest_start": "2027-01-15", "deadline": "2027-03-01"})),
    group(
        chip=one_of(*MAIN_CHIPS) | chips,
        method=one_of("full", "lora"),
        utilisation=spread(0.2, 0.6),
        gpus=counts(1, 512),
        terms=st.lists(one_of("1m", "2m", "6m"), max_size=2),
    ),
)
everyday_servings = merged(
    st.one_of(st.just({"model": LLAMA}), st.fixed_dictionaries({"parameters": spread(1e9, 4e11)})),
    st.one_of(
        st.fixed_dictionaries({"users": counts(1, 3_000)}),
        st.fixed_dictionaries({"staff": counts(10, 50_000)}),
        st.fixed_dictionaries({"output_tokens_per_month": spread(1e7, 1e11)}),
        st.fixed_dictionaries({"gpus": counts(1, 32)}),
    ),
    group(
        chip=one_of(*MAIN_CHIPS),
        weights=one_of("bf16", "fp8"),
        preset=one_of("chat", "rag"),
        response=one_of("any", "instant"),
        term=one_of("3m", "1y"),
        measured=st.just({"tokens_per_s": 900, "chip": "h200", "gpus": 2}),
    ),
)
