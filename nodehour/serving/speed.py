"""The predicted speed of one replica, with its 80% range, rescaled by the user's measurement where there is one."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from nodehour.catalog.fitted import Range, fitted_speed
from nodehour.rounding import round_up
from nodehour.scenario.serving import Measured
from nodehour.serving.layouts import widest_tp
from nodehour.serving.memory import Memory, memory_for
from nodehour.serving.runs import shipped_evidence
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape, model_problem
from nodehour.serving.timing import BENCHMARK_WAVES, Constants, Replica, Timing
from nodehour.serving.work import Setup, work_for

# How much of the range is left once a measurement rescales the prediction; docs/serving-accuracy.md scores both.
SPREAD_AT_OTHER_LOAD, SPREAD_ON_OTHER_HARDWARE = 0.6, 1.0
_UNSCALED = Timing(1, 1, 1)


class Ranged(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def is_measured(self) -> bool:
        return self.low == self.high


class Estimate(NamedTuple):
    users: int
    first_token_s: Ranged
    token_s: Ranged
    tokens_per_s: Ranged

    @property
    def user_tokens_per_s(self) -> Ranged:
        return Ranged(1 / self.token_s.value, 1 / self.token_s.high, 1 / self.token_s.low)


@dataclass(frozen=True)
class Calibration:
    measured: Measured
    setup: Setup
    users: int
    scale: Timing  # measured ÷ predicted
    fits: bool  # in memory, as the benchmark is described


@dataclass(frozen=True)
class Speed:
    setup: Setup
    replica: Replica
    seats: int
    spread: float
    calibration: Calibration | None

    @property
    def scale(self) -> Timing:
        return self.calibration.scale if self.calibration else _UNSCALED

    def at(self, users: int) -> Estimate:
        first_token_s, token_s, tokens_per_s = _under_benchmark(self.replica, users, self.seats)
        ranges, scale = fitted_speed("serving").ranges, self.scale
        estimate = Estimate(
            users,
            self._ranged(first_token_s * scale.first_token_s, ranges["ttft_ms"]),
            self._ranged(token_s * scale.token_s, ranges["tpot_ms"]),
            self._ranged(tokens_per_s * scale.tokens_per_s, ranges["output_tokens_per_s"]),
        )
        known = self.calibration
        return _bounded(estimate, known) if known and known.setup == self.setup else estimate

    def _ranged(self, value: float, errors: Range) -> Ranged:
        return Ranged(value, *errors.around(value, self.spread))


def _bounded(estimate: Estimate, known: Calibration) -> Estimate:
    """On the very setup that was measured, each figure only grows with the users, so the measurement bounds it."""

    def bound(figure: Ranged, measured: float | None) -> Ranged:
        if not measured:
            return figure
        if estimate.users == known.users:
            return Ranged(measured, measured, measured)
        if estimate.users < known.users:
            return figure._replace(high=max(figure.value, min(figure.high, measured)))
        return figure._replace(low=min(figure.value, max(figure.low, measured)))

    measured = known.measured
    return Estimate(
        estimate.users,
        bound(estimate.first_token_s, (measured.first_token_ms or 0) / 1e3),
        bound(estimate.token_s, (measured.token_ms or 0) / 1e3),
        bound(estimate.tokens_per_s, measured.tokens_per_s),
    )


def speed_for(service: Service, memory: Memory, calibration: Calibration | None) -> Speed:
    setup = _setup(service, memory)
    spread = shipped_evidence().spread(setup)
    if calibration:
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
    predicted = _under_benchmark(_replica(setup), users, fit or users)
    gain = measured.tokens_per_s / predicted.tokens_per_s
    scale = Timing(
        measured.first_token_ms / 1e3 / predicted.first_token_s if measured.first_token_ms else 1 / gain,
        measured.token_ms / 1e3 / predicted.token_s if measured.token_ms else 1 / gain,
        gain,
    )
    return Calibration(measured, setup, users, scale, fit > 0)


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
    return replace(service, inputs=inputs.model_copy(update=workload), weights=weights, kv_cache=kv_cache)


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


def _under_benchmark(replica: Replica, users: int, seats: int) -> Timing:
    return replica.closed_loop(users, seats, BENCHMARK_WAVES * users)
