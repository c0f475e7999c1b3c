"""The predicted speed of one replica in steady traffic, with its 80% range, rescaled by any measurement."""

import math
from bisect import bisect_left
from enum import Enum, auto
from functools import cache, cached_property
from typing import NamedTuple

from nodehour.catalog.fitted import Range, fitted_speed
from nodehour.result.ranged import Ranged, exactly, over
from nodehour.scenario.serving import MeasuredServing
from nodehour.serving.replica.drafting import usual_acceptance_length
from nodehour.serving.replica.limits import clamped_to, physical_limit
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.memory import ReplicaMemory
from nodehour.serving.replica.runs import shipped_publisher_counts
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.steady import NO_WAIT, EarlierWait, Latency, SteadyReplica, SteadyState
from nodehour.serving.replica.technique_timing import TechniqueConstants, TechniqueReplica, technique_work_for
from nodehour.serving.replica.timing import SpeedConstants, TimedReplica, Timing
from nodehour.serving.replica.work import ReplicaSetup, work_for

# How much of the range is left once a measurement rescales the prediction; docs/accuracy.md scores both.
SPREAD_AT_OTHER_LOAD, SPREAD_ON_OTHER_HARDWARE = 0.8, 1.0
UNSCALED = Timing(1, 1, 1)
MOST_UTILISATION = 0.95  # of the highest stable rate, at which the queue has no end
_LEAST_OTHERS, _RATE_STEPS = 1e-12, 2**16


class MeasurementDoubt(Enum):
    IMPOSSIBLE = auto()  # beyond the chips' peaks, and so set aside
    NO_ROOM = auto()  # in memory, as the benchmark is described
    FAST = auto()  # followed only up to the suspect gain
    SLOW = auto()


class Calibration(NamedTuple):
    measured: MeasuredServing
    setup: ReplicaSetup
    users: int
    scale: Timing  # measured ÷ predicted, as far as it is believed
    doubt: MeasurementDoubt | None
    is_followed: bool  # in full

    def carried_to(self, shape: ReplicaShape) -> "Calibration":
        """Returns the calibration for a shape. A gain does not carry to a technique that the benchmark may have used
        without saying so, where it would count twice.
        """
        if set(shape.techniques) <= set(self.setup.shape.techniques):
            return self
        scale = clamped_to(self.scale, UNSCALED)
        return self._replace(scale=scale, is_followed=self.is_followed and scale == self.scale)


class Estimate(NamedTuple):
    """An estimate is a replica's speed at one load. Times are means, unless their names say percentile."""

    load: float  # users at once, or requests per second
    others: float
    users: float  # in flight, on average
    first_token_s: Ranged
    token_s: Ranged
    percentile_first_token_s: Ranged
    percentile_token_s: Ranged
    tokens_per_s: Ranged

    @property
    def user_tokens_per_s(self) -> Ranged:
        return over(1, self.token_s)

    @property
    def percentile_user_tokens_per_s(self) -> Ranged:
        return over(1, self.percentile_token_s)

    @property
    def at_percentile(self) -> Latency:
        return Latency(self.percentile_first_token_s.value, self.percentile_token_s.value)

    @property
    def slowest_at_percentile(self) -> Latency:
        """Returns the slow ends of the ranges, at the percentile."""
        return Latency(self.percentile_first_token_s.high, self.percentile_token_s.high)


class Speed:
    def __init__(
        self, service: Service, memory: ReplicaMemory, calibration: Calibration | None, earlier: EarlierWait = NO_WAIT
    ) -> None:
        calibration = calibration and calibration.carried_to(memory.shape)
        self.setup, self.slots, self.calibration = setup_for(service, memory), memory.users_that_fit, calibration
        self.replica, self.arrivals = replica_for(service, self.setup), service.arrivals
        self._service, self._memory = service, memory
        self.unscaled = SteadyReplica(self.replica, self.slots, self.arrivals, earlier)
        self.scale = calibration.scale if calibration else UNSCALED
        self._steady: dict[float, SteadyState] = {}

    def steady(self, others: float) -> SteadyState:
        """Returns the central prediction. It is remembered, since searches for nearby targets try the same loads."""
        if others not in self._steady:
            predicted = self.unscaled.at(others)
            self._steady[others] = self._rescaled(predicted, others) if self.calibration else predicted
        return self._steady[others]

    def _rescaled(self, predicted: SteadyState, others: float) -> SteadyState:
        scale, limit = self.scale, self._limit(others)

        def times(each: Latency) -> Latency:
            first_token_s, token_s = each.first_token_s * scale.first_token_s, each.token_s * scale.token_s
            return Latency(max(first_token_s, limit.first_token_s), max(token_s, limit.token_s))

        return SteadyState(
            self._rescaled_rate(predicted.requests_per_s, others), times(predicted.mean), times(predicted.at_percentile)
        )

    def _rescaled_rate(self, requests_per_s: float, others: float) -> float:
        if not self.calibration:
            return requests_per_s
        return min(
            requests_per_s * self.scale.tokens_per_s, self._limit(others).tokens_per_s / self.setup.output_tokens
        )

    def _limit(self, others: float) -> Timing:
        return physical_limit(self.replica.work, 1 + others, self.replica.accepted)

    def sustained_requests_per_s(self, under_way: float) -> float:
        """Returns the rate at which so many replies are under way. With all slots taken, it is the most sustained."""
        return self._rescaled_rate(self.unscaled.rate_at(under_way), under_way)

    @property
    def is_of_measured_setup(self) -> bool:
        """Returns whether steady traffic was measured on this very setup."""
        known = self.calibration
        return bool(known and known.is_followed and known.setup == self.setup and not known.measured.static_batch)

    @cached_property
    def spread(self) -> float:
        """Returns how many times wider than usual, in logarithms, the ranges are."""
        spread, known, setup = shipped_publisher_counts().spread(self.setup), self.calibration, self.setup
        if known and known.is_followed:
            same = (known.setup.chip, known.setup.shape, known.setup.weights) == (
                setup.chip,
                setup.shape,
                setup.weights,
            )
            spread *= SPREAD_AT_OTHER_LOAD if same else SPREAD_ON_OTHER_HARDWARE
        return spread

    def at(self, load: float) -> Estimate:
        """Returns the estimate for so many users, or requests per second, cut to what the replica sustains."""
        if self.arrivals.is_rate:
            load = min(load, MOST_UTILISATION * self.sustained_requests_per_s(self.slots))
            others = self._others_at(load)
        else:
            load = min(load, self.slots)
            others = load - 1
        (rate, mean, at_percentile), limit = self.steady(others), self._limit(others)
        output = self.setup.output_tokens
        ranges = fitted_speed(self.setup.shape.study).ranges

        def ranged(times: Latency) -> tuple[Ranged, Ranged]:
            first_token = self._ranged(times.first_token_s, ranges["ttft_ms"], least=limit.first_token_s)
            return first_token, self._ranged(times.token_s, ranges["tpot_ms"], least=limit.token_s)

        if self.arrivals.is_rate:
            users = load * (mean.first_token_s + output * mean.token_s)
            return Estimate(load, others, users, *ranged(mean), *ranged(at_percentile), exactly(load * output))
        tokens_per_s = self._ranged(rate * output, ranges["output_tokens_per_s"], most=limit.tokens_per_s)
        estimate = Estimate(load, others, load, *ranged(mean), *ranged(at_percentile), tokens_per_s)
        return _bounded(estimate, self.calibration) if self.calibration and self.is_of_measured_setup else estimate

    def with_users(self, users: int) -> Estimate:
        """Returns the estimate for users at once, whatever the workload's own kind of load."""
        service = self._service._replace(load=Load(users))
        return Speed(service, self._memory, self.calibration, self.unscaled.earlier).at(users)

    def after(self, earlier: EarlierWait) -> "Speed":
        """Returns the speed as users see it, with a prefill pool's time in the first token."""
        return Speed(self._service, self._memory, self.calibration, earlier)

    def _others_at(self, requests_per_s: float) -> float:
        """Returns the load that answers requests as fast as they come, found on a fine logarithmic grid."""

        def others_at(step: int) -> float:
            return float(_LEAST_OTHERS * (self.slots / _LEAST_OTHERS) ** (step / _RATE_STEPS))

        def rate_at(step: int) -> float:
            return self.sustained_requests_per_s(others_at(step))

        return others_at(max(0, bisect_left(range(_RATE_STEPS), requests_per_s, key=rate_at) - 1))

    def _ranged(self, value: float, errors: Range, least: float = 0, most: float = math.inf) -> Ranged:
        low, high = errors.around(value, self.spread)
        return Ranged(value, min(value, max(low, least)), max(value, min(high, most)))


def _bounded(estimate: Estimate, known: Calibration) -> Estimate:
    """Returns the estimate bounded by a measurement of the very same setup, as each figure grows with the users.

    The first token is left out, since a benchmark's includes its opening rush.
    """

    def bound(figure: Ranged, measured: float | None) -> Ranged:
        if not measured:
            return figure
        if estimate.users == known.users:
            return exactly(measured)
        if estimate.users < known.users:
            return figure._replace(high=max(figure.value, min(figure.high, measured)))
        return figure._replace(low=min(figure.value, max(figure.low, measured)))

    token_s = bound(estimate.token_s, (known.measured.token_ms or 0) / 1e3)
    return estimate._replace(
        token_s=token_s,
        percentile_token_s=token_s if estimate.percentile_token_s == estimate.token_s else estimate.percentile_token_s,
        tokens_per_s=bound(estimate.tokens_per_s, known.measured.tokens_per_s),
    )


def setup_for(service: Service, memory: ReplicaMemory) -> ReplicaSetup:
    inputs, drafts = service.inputs, memory.shape.drafts
    return ReplicaSetup(
        model=service.model.architecture,
        weights=service.weights,
        kv_cache=service.kv_cache,
        chip=memory.chip,
        shape=memory.shape,
        gpus_per_machine=service.gpus_per_machine(memory.chip),
        prompt_tokens=inputs.prompt_tokens,
        output_tokens=inputs.output_tokens,
        engine=inputs.engine.name,
        cached_tokens=inputs.cached_tokens,
        offload_bytes=memory.offload_bytes,
        acceptance_length=(inputs.acceptance_length or usual_acceptance_length(drafts)) if drafts else 1,
    )


@cache
def _shipped_constants() -> SpeedConstants:
    return SpeedConstants(**fitted_speed("serving").constants)


def replica_for(service: Service, setup: ReplicaSetup) -> TimedReplica:
    work, constants = work_for(setup), service.constants or _shipped_constants()
    if setup.shape.is_plain:
        return TimedReplica(work, constants)
    own = service.technique_constants or TechniqueConstants(**fitted_speed("techniques").constants)
    return TechniqueReplica(work, constants, technique_work_for(setup, work), own)
