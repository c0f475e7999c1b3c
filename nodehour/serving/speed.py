"""The predicted speed of one replica, with its 80% range, rescaled by the user's measurement where there is one."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import mul, truediv
from typing import NamedTuple

from nodehour.catalog.fitted import Range, fitted_speed
from nodehour.ranged import Ranged, exactly, over
from nodehour.rounding import round_up
from nodehour.scenario.serving import Measured
from nodehour.serving.layouts import widest_tp
from nodehour.serving.limits import beats, held_to, physical_limit
from nodehour.serving.memory import Memory, memory_for
from nodehour.serving.runs import shipped_evidence
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape, model_problem
from nodehour.serving.timing import BENCHMARK_WAVES, Constants, Replica, Timing
from nodehour.serving.work import Setup, work_for

# How much of the range is left once a measurement rescales the prediction; docs/serving-accuracy.md scores both.
SPREAD_AT_OTHER_LOAD, SPREAD_ON_OTHER_HARDWARE = 0.8, 1.0
_UNSCALED = Timing(1, 1, 1)
# This many times from its prediction, a measurement is more likely described wrongly. One that leaves out its prompt
# or its users is only assumed to be of this workload, so it is believed less far.
SUSPECT_GAIN, SUSPECT_GAIN_IF_ASSUMED = 3, 1.5


class Doubt(Enum):
    IMPOSSIBLE = auto()  # beyond the chips' peaks, and so set aside
    NO_ROOM = auto()  # in memory, as the benchmark is described
    FAST = auto()  # followed only up to the suspect gain
    SLOW = auto()


class Estimate(NamedTuple):
    users: int
    first_token_s: Ranged
    token_s: Ranged
    tokens_per_s: Ranged
    scale: Timing  # what a measurement has made of the prediction

    @property
    def user_tokens_per_s(self) -> Ranged:
        return over(1, self.token_s)


class Calibration(NamedTuple):
    measured: Measured
    setup: Setup
    users: int
    scale: Timing  # measured ÷ predicted, as far as it is believed
    doubt: Doubt | None
    is_followed: bool  # in full


@dataclass(frozen=True)
class Speed:
    setup: Setup
    replica: Replica
    seats: int
    spread: float
    calibration: Calibration | None
    _estimates: dict[int, Estimate] = field(default_factory=dict, init=False, repr=False, compare=False)

    def at(self, users: int) -> Estimate:
        """Remembered, since a search and its findings ask for the same few loads many times."""
        if users not in self._estimates:
            self._estimates[users] = self._estimate(users)
        return self._estimates[users]

    def _estimate(self, users: int) -> Estimate:
        known, ranges = self.calibration, fitted_speed("serving").ranges
        predicted, limit = _under_benchmark(self.replica, users, self.seats), _limit(self.replica, users, self.seats)
        value = held_to(Timing(*map(mul, predicted, known.scale)) if known else predicted, limit)
        estimate = Estimate(
            users,
            self._ranged(value.first_token_s, ranges["ttft_ms"], least=limit.first_token_s),
            self._ranged(value.token_s, ranges["tpot_ms"], least=limit.token_s),
            self._ranged(value.tokens_per_s, ranges["output_tokens_per_s"], most=limit.tokens_per_s),
            Timing(*map(truediv, value, predicted)),
        )
        return _bounded(estimate, known) if known and known.is_followed and known.setup == self.setup else estimate

    def _ranged(self, value: float, errors: Range, least: float = 0, most: float = math.inf) -> Ranged:
        low, high = errors.around(value, self.spread)
        return Ranged(value, max(low, least), min(high, most))


def _bounded(estimate: Estimate, known: Calibration) -> Estimate:
    """On the very setup that was measured, each figure only grows with the users, so the measurement bounds it."""

    def bound(figure: Ranged, measured: float | None) -> Ranged:
        if not measured:
            return figure
        if estimate.users == known.users:
            return exactly(measured)
        if estimate.users < known.users:
            return figure._replace(high=max(figure.value, min(figure.high, measured)))
        return figure._replace(low=min(figure.value, max(figure.low, measured)))

    measured = known.measured
    return Estimate(
        estimate.users,
        bound(estimate.first_token_s, (measured.first_token_ms or 0) / 1e3),
        bound(estimate.token_s, (measured.token_ms or 0) / 1e3),
        bound(estimate.tokens_per_s, measured.tokens_per_s),
        estimate.scale,
    )


def speed_for(service: Service, memory: Memory, calibration: Calibration | None) -> Speed:
    setup = _setup(service, memory)
    spread = shipped_evidence().spread(setup)
    if calibration and calibration.is_followed:
        there = calibration.setup
        same = (there.chip, there.shape, there.weights) == (setup.chip, setup.shape, setup.weights)
        spread *= SPREAD_AT_OTHER_LOAD if same else SPREAD_ON_OTHER_HARDWARE
    return Speed(setup, _replica(setup), memory.users_that_fit, spread, calibration)


def calibration_for(service: Service) -> Calibration | None:
    """Predicts the benchmark itself, to see how far this engine and machine lie from the model."""
    measured, chip, inputs = service.measured, service.measured_chip, service.inputs
    if measured is None or chip is None:
        return None
    there = _as_measured(service, measured)
    stated = Shape(inputs.engine.tp or 1, inputs.engine.pp or 1, inputs.engine.attention_dp)
    can_run = stated.gpus == measured.gpus and not model_problem(service.model.architecture, stated)
    shape = stated if can_run else widest_tp(there, chip, measured.gpus) or Shape(measured.gpus, 1)
    memory = memory_for(there, chip, shape)
    fit, wanted = memory.users_that_fit, round_up((inputs.users or 0) / (inputs.replicas or 1))
    users = measured.users or min(filter(None, (wanted, fit)), default=1)
    setup = _setup(there, memory)
    replica = _replica(setup)
    predicted = _under_benchmark(replica, users, fit or users)
    gain = measured.tokens_per_s / predicted.tokens_per_s
    scale = Timing(
        measured.first_token_ms / 1e3 / predicted.first_token_s if measured.first_token_ms else 1 / gain,
        measured.token_ms / 1e3 / predicted.token_s if measured.token_ms else 1 / gain,
        gain,
    )
    first_token_s, token_s = ((ms or math.inf) / 1e3 for ms in (measured.first_token_ms, measured.token_ms))
    if beats(Timing(first_token_s, token_s, measured.tokens_per_s), _limit(replica, users, fit or users)):
        return Calibration(measured, setup, users, _UNSCALED, Doubt.IMPOSSIBLE, is_followed=False)
    believed = held_to(scale, _best_scale(measured))
    doubts = {Doubt.NO_ROOM: not fit, Doubt.FAST: believed != scale, Doubt.SLOW: gain < 1 / SUSPECT_GAIN}
    doubt = next((doubt for doubt, holds in doubts.items() if holds), None)
    return Calibration(measured, setup, users, believed, doubt, is_followed=believed == scale)


def _best_scale(measured: Measured) -> Timing:
    gain = SUSPECT_GAIN if measured.prompt_tokens and measured.users else SUSPECT_GAIN_IF_ASSUMED
    if not measured.first_token_ms:
        return Timing(1 / gain, 1 / gain, gain)
    # A paced run has no opening rush, so its first token may come far sooner than predicted.
    return Timing(0 if measured.prompt_tokens else 1 / SUSPECT_GAIN, 1 / gain, gain)


def _as_measured(service: Service, measured: Measured) -> Service:
    inputs = service.inputs
    prefix = measured.shared_prefix_tokens
    workload = {
        "prompt_tokens": measured.prompt_tokens or inputs.prompt_tokens,
        "output_tokens": measured.output_tokens or inputs.output_tokens,
        "shared_prefix_tokens": inputs.shared_prefix_tokens
        if prefix is measured.prompt_tokens is None
        else prefix or 0,
        "engine": inputs.engine.model_copy(update={"name": measured.engine or inputs.engine.name, "pp": None}),
    }
    weights, kv_cache = measured.weights or service.weights, measured.kv_cache or service.kv_cache
    return service._replace(inputs=inputs.model_copy(update=workload), weights=weights, kv_cache=kv_cache)


def _setup(service: Service, memory: Memory) -> Setup:
    inputs = service.inputs
    return Setup(
        model=service.model.architecture,
        weights=service.weights,
        kv_cache=service.kv_cache,
        chip=memory.chip,
        shape=memory.shape,
        gpus_per_machine=service.gpus_per_machine(memory.chip),
        prompt_tokens=inputs.prompt_tokens,
        output_tokens=inputs.output_tokens,
        engine=inputs.engine.name,
        cached_tokens=min(inputs.shared_prefix_tokens, inputs.prompt_tokens - 1),
        offload_bytes=memory.offload_bytes,
    )


def _replica(setup: Setup) -> Replica:
    return Replica(work_for(setup), Constants(**fitted_speed("serving").constants))


def _limit(replica: Replica, users: int, seats: int) -> Timing:
    """A reply's time is of the mean batch, which thins as a run ends; the throughput may be that of a full one."""
    mean = physical_limit(replica.work, replica.mean_batch(users, seats, BENCHMARK_WAVES * users))
    return mean._replace(tokens_per_s=physical_limit(replica.work, min(users, seats)).tokens_per_s)


def _under_benchmark(replica: Replica, users: int, seats: int) -> Timing:
    return replica.closed_loop(users, seats, BENCHMARK_WAVES * users)
