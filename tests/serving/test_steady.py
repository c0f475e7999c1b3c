"""The closed forms for steady traffic, against a seeded request-by-request simulation on the same step times."""

from statistics import fmean, quantiles

import pytest

from nodehour.catalog import builtin_catalog
from nodehour.scenario.serving import Serving
from nodehour.serving.replica.memory import memory_for
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.speed import Speed
from tests.serving.simulation import simulate

LLAMA_70B = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "weights": "fp8"}
REPLICAS = {
    "documents": (LLAMA_70B | {"preset": "rag"}, 2),
    "chat, short of memory": (LLAMA_70B | {"preset": "chat", "output_tokens": 150}, 1),
    "completion": ({"model": "meta-llama/Llama-3.1-8B-Instruct", "chip": "h100-sxm", "preset": "completion"}, 1),
    "experts": ({"model": "openai/gpt-oss-120b", "chip": "h200", "preset": "chat", "output_tokens": 150}, 1),
}


def speed_of(name, **stated):
    inputs, tp = REPLICAS[name]
    service = service_for(Serving.model_validate(inputs | stated | {"percentile": "p95"}), builtin_catalog())
    return Speed(service, memory_for(service, builtin_catalog().chips[inputs["chip"]], ReplicaShape(tp, 1)), None)


def check(estimate, simulated):
    first_token_s, token_s = simulated
    assert estimate.first_token_s.value == pytest.approx(fmean(first_token_s), rel=0.25)
    assert estimate.token_s.value == pytest.approx(fmean(token_s), rel=0.25)
    assert estimate.percentile_first_token_s.value == pytest.approx(quantiles(first_token_s, n=20)[-1], rel=0.25)
    assert estimate.percentile_token_s.value == pytest.approx(quantiles(token_s, n=20)[-1], rel=0.25)


@pytest.mark.parametrize("name", REPLICAS)
@pytest.mark.parametrize(("utilisation", "requests"), [(0.25, 1_500), (0.6, 4_000), (0.85, 20_000)])
def test_a_rate_is_within_a_quarter_at_the_mean_and_at_p95(name, utilisation, requests):
    speed = speed_of(name, requests_per_s=1)
    rate = utilisation * speed.sustained_requests_per_s(speed.slots)
    simulated = simulate(speed.replica, speed.slots, speed.arrivals.prompt_spread, rate=rate, requests=requests)
    check(speed.at(rate), simulated)


@pytest.mark.parametrize("name", REPLICAS)
@pytest.mark.parametrize("users", [8, 40])
def test_so_are_users_at_once(name, users):
    speed = speed_of(name, users=users)
    check(
        speed.at(users), simulate(speed.replica, speed.slots, speed.arrivals.prompt_spread, users=users, requests=1_500)
    )


@pytest.mark.parametrize("name", REPLICAS)
def test_the_queue_has_no_end_beyond_the_highest_stable_rate(name):
    speed = speed_of(name, requests_per_s=1)
    rate = 1.15 * speed.sustained_requests_per_s(speed.slots)
    waits, _ = simulate(speed.replica, speed.slots, speed.arrivals.prompt_spread, rate=rate, requests=10_000)
    assert fmean(waits[-1_000:]) > 2 * fmean(waits[:1_000])
