"""Several uses of one model on one set of replicas, with each one's share of them and its own speeds."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.result.ranged import Ranged
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.serving.pooled_traffic import (
    LEAST_STRICT_FIRST,
    OF_THE_ENGINE,
    UseDemand,
    allowance_for_spread,
    as_one,
    rate_of,
)
from nodehour.serving.replica.capacity import Candidate
from nodehour.serving.replica.speed import Estimate, Speed
from nodehour.serving.replica.steady import MEAN_LENGTHS, Latency, OwnLengths
from nodehour.serving.replica.targets import Targets
from nodehour.serving.sites import deploy_at_sites
from nodehour.text.rounding import within
from nodehour.workload import GpuPool, Hosting, MonthlyTokens

_WORTH_ALLOWING_FOR, _STEP_OF_ALLOWANCE, _MOST_ALLOWANCE = 1.02, 1.05, 4
_SHARE_PARTS = 2**40  # shares that are whole parts of a power of two add up to exactly 1


@dataclass(frozen=True, eq=False)
class SharedReplicas:
    deployment: Deployment  # of all the traffic, as one workload under the first use's name
    demands: tuple[UseDemand, ...]
    gpu_s_per_request: tuple[float, ...]  # of each use, on these replicas
    allowance: float  # on the load, where requests of the mean lengths would take less time than the real ones
    hosting: Hosting

    @cached_property
    def gpu_time(self) -> list[float]:
        """The GPU-seconds that each use takes in a second."""
        return [each.requests_per_s * s for each, s in zip(self.demands, self.gpu_s_per_request, strict=True)]

    @cached_property
    def total_gpu_time(self) -> float:
        return sum(self.gpu_time)

    @cached_property
    def gpus_apart(self) -> int:
        return sum(each.alone.gpus for each in self.demands)

    @cached_property
    def uses(self) -> list["SharedUse"]:
        parts = [max(1, round(_SHARE_PARTS * each / self.total_gpu_time)) for each in self.gpu_time]
        parts[parts.index(max(parts))] += _SHARE_PARTS - sum(parts)
        return [
            SharedUse(**as_fields(each.alone, self.deployment.plan), replicas=self, place=place, part=n / _SHARE_PARTS)
            for place, (each, n) in enumerate(zip(self.demands, parts, strict=True))
        ]


@dataclass(frozen=True)
class SharedUse(Deployment):
    """A use with its own inputs and the plan of the replicas that it shares. The first use orders them for all."""

    replicas: SharedReplicas
    place: int
    part: float

    @property
    def alone(self) -> Deployment:
        return self.replicas.demands[self.place].alone

    @property
    def runs_on(self) -> Deployment:
        return self.replicas.deployment

    @property
    def share(self) -> float:
        return self.part

    @property
    def gpus(self) -> int:
        return 0 if self.place else self.runs_on.gpus

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        if self.place:
            return ()
        others = tuple(each.inputs.name or "" for each in self.replicas.demands[1:])
        return tuple(replace(each, shared_with=others) for each in self.runs_on.pools)

    @property
    def pools_used(self) -> tuple[GpuPool, ...]:
        return self.runs_on.pools

    @cached_property
    def monthly_tokens(self) -> MonthlyTokens | None:
        return self.alone.monthly_tokens

    @property
    def estimate(self) -> Estimate | None:
        return self.estimates[0]

    @cached_property
    def estimates(self) -> list[Estimate]:
        """Its speed at each site."""
        return [self._estimate_on(each.plan) for each in self.at_each_site]

    def _estimate_on(self, plan: ServingPlan | None) -> Estimate:
        """Returns the replicas' speed, for requests of this use's own lengths in place of the mean ones."""
        assert plan and plan.speed and plan.estimate, "replicas are shared only where they work"
        mean, own = _speeds(plan, plan)[1], _speeds(self.alone.plan, plan)[1]
        assert mean and own
        scale, own_s, percentile = mean.scale.first_token_s, own.replica.lone_prompt_s, mean.arrivals.percentile
        longer_s = (own_s - mean.replica.lone_prompt_s) * scale

        def shifted(time: Ranged, least_s: float) -> Ranged:
            return time.times(max(least_s, time.value + longer_s) / time.value)

        first_token_s = shifted(plan.estimate.first_token_s, own_s)
        # The longest prompts of a small use hardly show in the percentile of all the traffic.
        tail_s = (own.unscaled.lone_prompt_quantile_s(percentile) - own_s) * scale if percentile else 0
        at_percentile_s = shifted(plan.estimate.percentile_first_token_s, first_token_s.value + tail_s)
        ours, all_uses = self.service.inputs, plan.service.inputs
        lengths = OwnLengths(own_s / mean.replica.lone_prompt_s, ours.output_tokens / all_uses.output_tokens)
        usual, seen = (plan.speed.unscaled.at(plan.estimate.others, each) for each in (MEAN_LENGTHS, lengths))
        return plan.estimate._replace(
            first_token_s=first_token_s,
            percentile_first_token_s=at_percentile_s,
            token_s=plan.estimate.token_s.times(seen.mean.token_s / usual.mean.token_s),
            percentile_token_s=plan.estimate.percentile_token_s.times(
                seen.at_percentile.token_s / usual.at_percentile.token_s
            ),
        )

    @property
    def at_each_site(self) -> tuple[Deployment, ...]:
        return self.runs_on.at_each_site

    def with_inputs(self, serving: Serving, catalog: Catalog) -> Deployment:
        return self.alone.with_inputs(serving, catalog)

    def replicas_with(self, inputs: Serving, catalog: Catalog) -> Deployment | None:
        """Returns the shared replicas were this use's inputs these, or None if it could no longer share them."""
        changed, uses = self.with_inputs(inputs, catalog), [each.alone for each in self.replicas.demands]
        if engine_of(changed) != engine_of(self) or not (changed.plan and changed.plan.meets_targets):
            return None
        uses[self.place] = changed
        found = shared_replicas(uses, catalog, self.replicas.hosting)
        return found.deployment if found else None

    @property
    def meets_own_targets(self) -> bool:
        inputs = self.service.inputs
        times = (
            Latency(each.first_token_s.value, each.token_s.value) if inputs.percentile == "mean" else each.at_percentile
            for each in self.estimates
        )
        return all(map(Targets.of(inputs).are_met_by, times))


def as_fields(use: Deployment, plan: ServingPlan | None) -> dict[str, Any]:
    """Returns the use's fields with another plan, for a subclass to be made from."""
    return {each.name: getattr(use, each.name) for each in fields(Deployment)} | {"plan": plan}


def model_on_chip(use: Deployment) -> Hashable:
    inputs = use.service.inputs
    return use.service.model.name, inputs.parameters, repr(inputs.config), use.chip.id


def engine_of(use: Deployment) -> Hashable:
    """Returns what must be equal for two uses to run in one engine, on one reservation."""
    service = use.service
    settings = service.inputs.model_dump_json(include=OF_THE_ENGINE, exclude={"engine": {"kv_cache"}})
    return model_on_chip(use), service.weights, service.kv_cache, settings, use.period


def strictness(use: Deployment) -> tuple[float, ...]:
    """Returns a key that puts uses with like targets side by side."""
    inputs = use.service.inputs
    levels = (order.index(getattr(inputs, name)) for name, order in LEAST_STRICT_FIRST.items())
    return inputs.user_tokens_per_s or 0, -(inputs.first_token_s or math.inf), *levels


def shared_replicas(uses: Sequence[Deployment], catalog: Catalog, hosting: Hosting) -> SharedReplicas | None:
    """Returns the replicas that carry all these uses, or None where one of them would miss its own target there."""
    user_tokens_per_s = max(each.service.inputs.user_tokens_per_s or 0 for each in uses)
    demands = tuple(UseDemand(each, rate_of(each, user_tokens_per_s)) for each in uses)
    try:
        found = _sized(demands, allowance_for_spread(demands), catalog, hosting)
        # More load may choose another shape, on which the means understate more.
        while found and (allowance := _understated(found)) > _WORTH_ALLOWING_FOR * found.allowance:
            found = _sized(demands, allowance, catalog, hosting)
    except InputError:  # their sum is past what can be sized
        return None
    return found if found and _holds_users(found) and all(each.meets_own_targets for each in found.uses) else None


def _sized(
    demands: tuple[UseDemand, ...], allowance: float, catalog: Catalog, hosting: Hosting
) -> SharedReplicas | None:
    if allowance > _MOST_ALLOWANCE:
        return None
    deployment = deploy_at_sites(as_one(demands, allowance), catalog, hosting)
    plan = deployment.plan
    if not (plan and plan.meets_targets) or deployment.shortfalls:
        return None
    times = tuple(_gpu_s_per_request(each.alone.plan, plan) for each in demands)
    return SharedReplicas(deployment, demands, times, allowance, hosting) if all(times) else None


def _understated(found: SharedReplicas) -> float:
    """Returns the uses' GPU time over that of mean requests. Long prompts with long replies make it more than 1.

    The means have hidden some load, too, while all the uses take fewer GPUs than one of them does alone.
    """
    plan = found.deployment.plan
    assert plan
    by_time = found.total_gpu_time / sum(each.requests_per_s for each in found.demands) / _gpu_s_per_request(plan, plan)
    is_too_few = found.deployment.gpus < max(each.alone.gpus for each in found.demands)
    return max(by_time, _STEP_OF_ALLOWANCE * found.allowance) if is_too_few else by_time


def _holds_users(found: SharedReplicas) -> bool:
    """Returns whether the users at once that were stated all have room, each at their own length."""
    plan = found.deployment.plan
    assert plan
    own = filter(None, (each.alone.plan for each in found.demands))
    taken = [(each.load.users or 0) / each.search.candidate(plan.shape).slots for each in own]
    return within(sum(taken), plan.working_replicas)


def _speeds(own: ServingPlan | None, shared: ServingPlan) -> tuple[Speed | None, Speed | None]:
    """Returns the speeds of one plan's requests on another's replicas: those that write, and those that read."""
    assert own, "only a use with a plan shares"
    writer = own.search.candidate(shared.shape).speed
    if not (prefill := shared.choice.prefill):
        return writer, writer
    reader = prefill.worker.candidate
    return writer, Candidate(own.service, reader.chip, reader.shape, None).speed


def _gpu_s_per_request(own: ServingPlan | None, shared: ServingPlan) -> float:
    """Returns the GPU time of a request on full replicas, or 0 where it does not fit."""
    writer, reader = _speeds(own, shared)
    if not (writer and reader):
        return 0
    reading = reader.setup.shape.gpus * reader.replica.lone_prompt_s if shared.choice.prefill else 0
    return shared.shape.gpus / writer.unscaled.rate_at(writer.slots) + reading
