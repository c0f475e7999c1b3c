"""A serving plan: replicas of one shape on one chip, the load that they carry, and the range of their count."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.catalog.engine_support import SupportRule
from nodehour.scenario.engine import USUAL_SHARE
from nodehour.scenario.serving import Serving
from nodehour.serving.choice import ShapeChoice
from nodehour.serving.placement import replicas_held
from nodehour.serving.replica.capacity import CAUTIOUS_FIRST, RangeEnd
from nodehour.serving.replica.layouts import widest_tp
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.memory import ReplicaMemory
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.speed import Estimate, Speed
from nodehour.serving.replica.support import cache_on, refusal
from nodehour.serving.replica.targets import Targets
from nodehour.serving.search import ShapeSearch
from nodehour.text.rounding import round_down, round_up
from nodehour.workload import Placement

_VLLMS_OWN_SHARE = 0.92  # of memory; the least that it takes when left to itself, from 0.31 on
_UNIFIED_SHARE = 0.80  # the operating system lives in the same memory, and a DGX Spark failed to start above 0.83


class Verdict(IntEnum):
    """A verdict says where the GPUs lie in the range of those that the load needs."""

    MET = 0  # at the cautious count or above
    LIKELY = 1  # at the expected count or above
    UNLIKELY = 2  # within the range
    MISSED = 3


class CountRange(NamedTuple):
    """These are the fewest GPUs that carry the load, at each end of the range."""

    hopeful: ShapeChoice
    expected: ShapeChoice
    cautious: ShapeChoice


@dataclass(frozen=True)
class ServingPlan:
    search: ShapeSearch
    choice: ShapeChoice
    targets: Targets  # those that it is sized for: the stated ones, eased where they are out of reach

    @property
    def service(self) -> Service:
        return self.search.service

    @property
    def chip(self) -> Chip:
        return self.search.chip

    @property
    def load(self) -> Load:
        return self.service.load

    @property
    def shape(self) -> ReplicaShape:
        return self.choice.candidate.shape

    @property
    def placement(self) -> Placement:
        """Returns the replicas, which are only the decode pool's in a disaggregated plan."""
        return self.choice.placement

    @property
    def gpus(self) -> int:
        return self.choice.gpus

    @property
    def machines(self) -> int:
        return self.placement.machines + (self.choice.prefill.placement.machines if self.choice.prefill else 0)

    @property
    def techniques(self) -> tuple[str, ...]:
        return self.choice.techniques

    @property
    def working_replicas(self) -> int:
        return self.choice.working_replicas

    @property
    def spare_replicas(self) -> int:
        return self.choice.spare_replicas

    @property
    def has_spares(self) -> bool:
        return self.choice.has_spares

    @property
    def problem(self) -> str | None:
        """Returns why the shape cannot run, or None if it can."""
        return self.choice.candidate.problem

    @cached_property
    def refusal(self) -> SupportRule | None:
        """Returns the rule by which the engine cannot run the model on this chip in any shape, if there is one."""
        return refusal(self.service, self.chip)

    @property
    def is_tight_fit(self) -> bool:
        """Returns whether the plan takes more than the usual share of memory, though none is stated."""
        engine = self.service.inputs.engine
        return engine.memory_utilisation == _VLLMS_OWN_SHARE and not engine.stated("memory_utilisation")

    @property
    def memory(self) -> ReplicaMemory | None:
        """Returns the memory of a GPU, or None exactly when there is a problem."""
        return self.choice.candidate.memory

    @cached_property
    def speed(self) -> Speed | None:
        """Returns the speed model, or None where not one request fits."""
        speed, prefill = self.choice.candidate.speed, self.choice.prefill
        if not (speed and prefill):
            return speed
        load = self.load if self.load.users or self.load.is_rate else Load(self.most_users)
        return speed.after(prefill.wait(self.choice.requests_per_s(load)))

    @property
    def is_on_stated_hardware(self) -> bool:
        return _states_hardware(self.service.inputs)

    @property
    def out_of_reach(self) -> list[str]:
        """Returns the names of the targets that not even a lone user gets."""
        stated = Targets.of(self.service.inputs)
        return [name for name in stated.names if getattr(stated, name) != getattr(self.targets, name)]

    def capacity(self, end: RangeEnd | None = None) -> float:
        """Returns the users, or requests per second, that one replica takes, by default at the stated confidence."""
        return self.choice.candidate.capacity(self.targets, end or self.service.inputs.confidence).load

    def most_tokens_per_s(self, end: RangeEnd) -> float:
        return self.choice.most_tokens_per_s(self.targets, end)

    @property
    def users_that_fit(self) -> int:
        return self.working_replicas * self.choice.candidate.slots

    @cached_property
    def most_users_per_replica(self) -> int:
        if not (self.load.is_rate and self.speed and self.capacity()):
            return int(self.capacity())
        return min(self.speed.slots, max(1, round_down(self.speed.at(self.capacity()).users)))

    @property
    def most_users(self) -> int:
        if self.choice.prefill and not self.load.is_rate:
            return int(self.choice.most_load(self.targets, self.service.inputs.confidence))
        return self.working_replicas * self.most_users_per_replica

    @property
    def load_per_replica(self) -> float:
        """Returns the load on the busiest replica. With no users stated, it is as many as one can take."""
        if self.load.requests_per_s:
            return self.load.requests_per_s / self.working_replicas
        return max(1, round_up((self.load.users or self.most_users) / self.working_replicas))

    @cached_property
    def estimate(self) -> Estimate | None:
        """Returns the speed of the busiest replica."""
        return self.speed.at(self.load_per_replica) if self.speed else None

    @property
    def users_per_replica(self) -> int:
        if not self.load.is_rate:
            return int(self.load_per_replica)
        return min(self.speed.slots, round_up(self.estimate.users) or 1) if self.speed and self.estimate else 1

    @property
    def users(self) -> int | None:
        """Returns the users at once: as stated, or for a rate by Little's law on the predicted time of a request."""
        if self.load.is_rate and self.estimate:
            return max(1, round_up(self.load.size * self.estimate.users / self.estimate.load))
        return self.load.users

    @property
    def users_per_cache(self) -> int:
        return round_up(self.users_per_replica / self.shape.caches)

    @property
    def replica_tokens_per_s(self) -> float | None:
        return self.estimate.tokens_per_s.value if self.estimate else None

    @property
    def user_tokens_per_s(self) -> float:
        return self.estimate.user_tokens_per_s.value if self.estimate else 0

    @cached_property
    def search_without_hardware(self) -> ShapeSearch:
        """Returns the search with no GPUs or replicas stated."""
        if self.is_on_stated_hardware:
            return ShapeSearch(self.service.with_inputs(gpus=None, replicas=None), self.chip)
        return self.search

    @cached_property
    def counts(self) -> CountRange | None:
        """Returns the range of the count, or None where there is no load to size for or no shape holds it."""
        if not self.load.is_stated:
            return None
        cautious, expected, hopeful = (
            self.search_without_hardware.fewest(self.load, self.targets, end) for end in CAUTIOUS_FIRST
        )
        return CountRange(hopeful, expected, cautious) if hopeful and expected and cautious else None

    @cached_property
    def verdict(self) -> Verdict:
        if self.out_of_reach or not self.works:
            return Verdict.MISSED
        if not self.load.is_stated:
            return Verdict.MET if self.capacity() == self.capacity("cautious") else Verdict.LIKELY
        carried = (
            place for place, end in enumerate(CAUTIOUS_FIRST) if self.choice.carries(self.load, self.targets, end)
        )
        return Verdict(next(carried, Verdict.MISSED))

    @property
    def meets_targets(self) -> bool:
        """Returns whether the central prediction meets the targets."""
        if self.out_of_reach or not self.works:
            return False
        return self.choice.carries(self.load, self.targets, "expected")

    @property
    def holds_users(self) -> bool:
        return self.users_that_fit >= (self.load.users or 1)

    @property
    def within_owned(self) -> bool:
        owned, placement = self.service.inputs.gpus, self.placement
        return not owned or placement.replicas <= replicas_held(owned, self.shape.gpus, self.search.per_machine)

    @property
    def works(self) -> bool:
        """Returns whether the plan loads, and fits in memory and on the GPUs owned, whatever its speed."""
        return self.holds_users and self.within_owned and not self.refusal


def asks_for_plan(service: Service) -> bool:
    inputs = service.inputs
    return any((service.load.users, service.load.is_rate, _states_hardware(inputs), inputs.engine.tp, inputs.engine.pp))


def _states_hardware(inputs: Serving) -> bool:
    return bool(inputs.gpus or inputs.replicas)


def plan_for(service: Service, chip: Chip) -> ServingPlan:
    """Returns the plan on a chip. What is stated stands, even where it fails, and the rest is searched."""
    engine = service.inputs.engine
    if (kv_cache := cache_on(service, chip)) != service.kv_cache:
        service = service._replace(kv_cache=kv_cache)
    if engine.stated("memory_utilisation"):
        return _searched(service, chip)
    if chip.unified_memory:
        return _searched(_taking(service, _UNIFIED_SHARE), chip)
    # The service may come from a plan on other hardware, with that plan's share.
    plan = _searched(service if engine.memory_utilisation == USUAL_SHARE else _taking(service, USUAL_SHARE), chip)
    if (engine.tp or plan.is_on_stated_hardware) and _weights_fill_gpu(plan):
        tight = _searched(_taking(service, _VLLMS_OWN_SHARE), chip)
        return tight if tight.users_that_fit > plan.users_that_fit else plan
    return plan


def plan_at_full_load(service: Service, chip: Chip) -> ServingPlan:
    """Returns the plan on stated hardware in the shape that carries most, which is taken for a load beyond any."""
    return plan_for(service._replace(load=Load(requests_per_s=1e15) if service.load.is_rate else Load()), chip)


def _taking(service: Service, share: float) -> Service:
    """Returns the service with another default for the engine's share of memory."""
    return service.with_inputs(engine=service.inputs.engine.with_defaults({"memory_utilisation": share}))


def _weights_fill_gpu(plan: ServingPlan) -> bool:
    """Returns whether vLLM's own share of memory would more than double the cache, as for gpt-oss-120b on an H100."""
    memory = plan.memory
    if memory is None:
        return False
    return memory.kv_pool_bytes(1) < _VLLMS_OWN_SHARE * plan.chip.visible_bytes - memory.capacity_bytes


def _searched(service: Service, chip: Chip) -> ServingPlan:
    search, inputs = ShapeSearch(service, chip), service.inputs
    choose = search.on_stated_hardware if _states_hardware(inputs) else search.fewest
    targets = Targets.of(inputs)
    choice = choose(service.load, targets, inputs.confidence)
    if choice is None:
        targets = search.within_reach(targets)
        choice = choose(service.load, targets, inputs.confidence) or search.nearest_miss()
    return ServingPlan(search, choice, targets)


def one_replica(service: Service, chip: Chip, gpus: int) -> ServingPlan | None:
    """Returns the plan of one replica of this size with all the users that it can take, or None if no shape has it."""
    shape = widest_tp(service, chip, gpus)
    if shape is None:
        return None
    engine = service.inputs.engine.model_copy(update={"tp": shape.tp, "pp": shape.pp})
    return plan_for(
        service.with_inputs(replicas=1, redundancy="none", techniques=(), engine=engine)._replace(load=Load()), chip
    )
