"""The highest load that one replica carries within its memory and the targets, with the ends of its 80% range.

The range is one factor on the load that speed allows, calibrated on deployments that were measured. Stacking the
cautious ends of the speeds instead would multiply the count without limit near a latency floor.
"""

import math
from bisect import bisect_left
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from nodehour.catalog import Chip
from nodehour.catalog.fitted import Range, count_range, fitted_speed
from nodehour.serving.replica.layouts import suits_machines
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.memory import ReplicaMemory, memory_for
from nodehour.serving.replica.runs import shipped_publisher_counts
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.shards import shape_problem
from nodehour.serving.replica.speed import MOST_UTILISATION, SPREAD_AT_OTHER_LOAD, Calibration, Speed
from nodehour.serving.replica.steady import Latency
from nodehour.serving.replica.targets import Targets
from nodehour.serving.replica.work import ReplicaSetup
from nodehour.text.rounding import round_down, round_up, within

RangeEnd = Literal["hopeful", "expected", "cautious"]
CAUTIOUS_FIRST: tuple[RangeEnd, ...] = ("cautious", "expected", "hopeful")
# Any pipeline frees a little memory, at a cost in speed and in the engine's support. Counting no more than this share
# of one's memory as cache keeps the search from choosing it for a few percent more room. So too for expert parallelism.
PIPELINE_CACHE_SHARE = 2 / 3
# A rate is searched on one fixed grid of replies under way on a stage, so that a harder target cannot give more.
_STEPS_PER_DOUBLING, _LEAST_OTHERS, _DOUBLINGS = 64, 2**-8, 32


class Capacity(NamedTuple):
    load: float  # users at once, or requests per second; 0 where not even a lone user is served
    is_memory_bound: bool


class Candidate:
    """A candidate is one shape of replica for a service on a chip."""

    def __init__(self, service: Service, chip: Chip, shape: ReplicaShape, calibration: Calibration | None) -> None:
        self.service, self.chip, self.shape, self._calibration = service, chip, shape, calibration
        self.problem = shape_problem(service, shape.split)  # why it cannot run
        if not self.problem and not suits_machines(service, chip, shape.gpus):
            per_machine = service.gpus_per_machine(chip)
            self.problem = f"{shape.gpus} GPUs neither divide a machine of {per_machine} nor fill whole machines"
        self.memory = None if self.problem else memory_for(service, chip, shape)
        self.slots = self.memory.users_that_fit if self.memory and self.holds_longest_request else 0
        self._capacities: dict[tuple[Targets, RangeEnd], Capacity] = {}

    @cached_property
    def longest_request_memory(self) -> ReplicaMemory | None:
        longest = self.service.inputs.longest_context_tokens
        return self.memory and (
            memory_for(self.service, self.chip, self.shape, tokens=longest) if longest else self.memory
        )

    @property
    def holds_longest_request(self) -> bool:
        return bool(self.longest_request_memory and self.longest_request_memory.users_that_fit)

    @cached_property
    def speed(self) -> Speed | None:
        """Returns the speed model, or None where not one request fits."""
        return Speed(self.service, self.memory, self._calibration) if self.memory and self.slots else None

    @property
    def pipeline_slots(self) -> float:
        """Returns the users whose caches would take the share of memory that is counted for a pipeline."""
        memory = self.memory
        return PIPELINE_CACHE_SHARE * memory.capacity_bytes / memory.bytes_per_user * self.shape.caches if memory else 0

    @cached_property
    def slots_counted(self) -> int:
        """Returns the slots that count towards a number of replicas that is searched."""
        inputs = self.service.inputs
        is_chosen_pipeline = self.shape.pp > 1 and not inputs.engine.pp
        is_chosen_spread = self.shape.attention_dp and not inputs.engine.attention_dp
        is_capped = (is_chosen_pipeline or is_chosen_spread) and not (inputs.gpus or inputs.replicas)
        return min(self.slots, max(1, round_down(self.pipeline_slots))) if is_capped else self.slots

    @property
    def lone_latency(self) -> Latency | None:
        """Returns the latency of a lone user, which no number of replicas can beat."""
        if self.speed is None:
            return None
        return self.speed.steady(self._others_at(0) if self.speed.arrivals.is_rate else 0).at_percentile

    def capacity(self, targets: Targets, end: RangeEnd = "expected") -> Capacity:
        if (targets, end) not in self._capacities:
            work = self._rate_capacity if self.service.load.is_rate else self._user_capacity
            own = self.own_targets(targets)
            self._capacities[targets, end] = work(self.speed, own, end) if self.speed else Capacity(0, True)
        return self._capacities[targets, end]

    def own_targets(self, targets: Targets) -> Targets:
        return targets.for_decoding if self.shape.pool else targets

    def may_carry(self, load: float, targets: Targets, end: RangeEnd) -> bool:
        """Returns False if one look at this load shows that `capacity` is lower, which spares a search for that."""
        speed = self.speed
        if speed is None or speed.is_of_measured_setup:
            return speed is not None
        if speed.arrivals.is_rate:
            return within(load, self._sustained(speed, end))
        users = round_up(load)
        fast = 1 if users == 1 else round_up(users / self.count_factor(end))
        if users > self.slots_counted or not targets.names:
            return users <= self.slots_counted
        return self.own_targets(targets).are_met_by(speed.steady(fast - 1).at_percentile)

    def _sustained(self, speed: Speed, end: RangeEnd) -> float:
        most = MOST_UTILISATION * speed.sustained_requests_per_s(self.slots_counted)
        return most * self._factor(fitted_speed("serving").ranges["output_tokens_per_s"], end)

    def tokens_per_s(self, targets: Targets, end: RangeEnd) -> float:
        """Returns the throughput with all the load that it can take."""
        speed, expected = self.speed, self.capacity(targets).load
        if not (speed and expected):
            return 0
        output, load = self.service.inputs.output_tokens, self.capacity(targets, end).load
        if speed.arrivals.is_rate:
            return load * output
        at_expected, at_end = (speed.steady(users - 1).requests_per_s * output for users in (expected, load))
        if end == "expected" or (end == "cautious" and self._is_confirmed_at(load) and load == expected):
            return at_expected
        by_range = at_expected * self._factor(fitted_speed("serving").ranges["output_tokens_per_s"], end)
        return min(at_end, by_range) if end == "cautious" else max(at_end, by_range)

    def replicas_for(self, load: Load, targets: Targets, end: RangeEnd = "expected") -> int | None:
        """Returns the working replicas that carry the load, or None where no number would."""
        capacity = self.capacity(targets, end).load
        if not capacity:
            return None
        for_throughput = load.tokens_per_s / self.tokens_per_s(targets, end) if load.tokens_per_s else 0
        return max(1, round_up(max(load.size / capacity, for_throughput)))

    def _user_capacity(self, speed: Speed, targets: Targets, end: RangeEnd) -> Capacity:
        slots, factor = self.slots_counted, self.count_factor(end)

        def is_too_slow(users: int) -> bool:
            return not targets.are_met_by(speed.steady(users - 1).at_percentile)

        # Speed is tried beyond the slots, to tell whether it would bind at the cautious end.
        stages = self.shape.pp
        most = stages * round_up(round_up(slots / stages) / min(1, factor))
        if not (targets.names and is_too_slow(most)):
            return Capacity(slots, True)
        fast = bisect_left(range(1, most), True, key=is_too_slow)
        # A pipeline's micro-batches hold whole requests, and the fullest sets the pace.
        micro_batches = min(stages, fast)
        at_end = micro_batches * max(1, round_down(fast // micro_batches * factor)) if fast else 0
        if end == "cautious" and speed.calibration and speed.is_of_measured_setup and speed.calibration.users <= fast:
            at_end = max(at_end, speed.calibration.users)
        return Capacity(min(slots, at_end), at_end >= slots)

    def _rate_capacity(self, speed: Speed, targets: Targets, end: RangeEnd) -> Capacity:
        slots, at_end = self.slots_counted, self._sustained(speed, end)
        others: float = slots
        if targets.names:

            def is_too_slow(step: int) -> bool:
                there = self._others_at(step)
                return there >= speed.slots or not targets.are_met_by(speed.steady(there).at_percentile)

            steps = bisect_left(range(_STEPS_PER_DOUBLING * _DOUBLINGS), True, key=is_too_slow)
            if not steps:
                return Capacity(0, False)
            others = self._others_at(steps - 1)
            at_end = min(at_end, speed.steady(others).requests_per_s * self.count_factor(end))
        if end == "cautious" and speed.calibration and speed.is_of_measured_setup and speed.calibration.users <= others:
            measured = speed.sustained_requests_per_s(speed.calibration.users)
            at_end = max(at_end, min(self._sustained(speed, "expected"), measured))
        # Well before the slots are all taken, requests that bunch begin to wait for one.
        return Capacity(at_end, 4 * others + 8 * self.shape.pp > slots)

    def _others_at(self, step: int) -> float:
        return float(self.shape.pp * _LEAST_OTHERS * 2 ** (step / _STEPS_PER_DOUBLING))

    def _is_confirmed_at(self, users: float) -> bool:
        speed = self.speed
        return bool(speed and speed.calibration and speed.is_of_measured_setup and speed.calibration.users == users)

    def count_factor(self, end: RangeEnd) -> float:
        """Returns the factor on a replica's load at one end of the count's range, where more GPUs mean less load."""
        if end == "expected":
            return 1
        counts = count_range(self.shape.study)
        return self._factor(Range(low=1 / counts.high, high=1 / counts.low), end)

    def _factor(self, errors: Range, end: RangeEnd) -> float:
        return 1 if end == "expected" else errors.around(1, self.spread)[end == "hopeful"]

    @cached_property
    def spread(self) -> float:
        """Returns how many times wider than usual the count's range is, from the model, chip and engine alone."""
        if self.speed is None:
            return math.nan
        setup, known = self.speed.setup, self._calibration
        is_measured_here = (
            known and known.is_followed and (known.setup.chip, known.setup.weights) == (setup.chip, setup.weights)
        )
        spread = shipped_publisher_counts().spread(_typical_setup(setup))
        return spread * (SPREAD_AT_OTHER_LOAD if is_measured_here else 1)


def _typical_setup(setup: ReplicaSetup) -> ReplicaSetup:
    """Returns the setup with a plain shape and usual lengths, so that the demand does not widen the range."""
    return replace(setup, shape=ReplicaShape(1, 1), cached_tokens=0, prompt_tokens=1_000, output_tokens=500)
