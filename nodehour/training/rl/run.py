"""A GRPO run on so many GPUs: how they are shared between generating and training, and the step that results."""

from typing import NamedTuple

from nodehour.catalog.fitted import fitted_speed
from nodehour.result.ranged import Ranged
from nodehour.scenario.rollouts import Rollouts
from nodehour.text.units import SECONDS_PER_HOUR
from nodehour.training.rl.generation import RolloutEngine, Samples, generation_of
from nodehour.training.rl.step import RlStep, StepWork, mean_place_in, passes_over, rl_step
from nodehour.training.run import TrainingRun


class Pools(NamedTuple):
    """These are the GPUs of each phase. Colocated, both have them all."""

    generating: int
    training: int


class TimedRollouts(NamedTuple):
    pools: Pools
    work: StepWork
    step: RlStep
    step_s: Ranged
    slowdown: float  # of the whole run against a benchmark of its steps
    hours: Ranged


def samples_of(rl: Rollouts) -> Samples:
    return Samples(rl.prompts * rl.rollouts, rl.prompt_tokens, rl.reply_tokens, rl.reply_limit)


def pools_of(rl: Rollouts, gpus: int, per_machine: int) -> Pools:
    """Returns the pools. Separate ones take whole machines, once there are two."""
    if rl.pools == "colocated":
        return Pools(gpus, gpus)
    unit = per_machine if gpus >= 2 * per_machine else 1
    training = unit * max(1, min(gpus // unit - 1, round(gpus * (1 - rl.generation_share) / unit)))
    return Pools(gpus - training, training)


def engine_of(trainer: TrainingRun) -> RolloutEngine:
    """Returns the engine, whose weights are in FP8 only where the run is in low precision on a chip that has it."""
    in_fp8 = trainer.job.inputs.precision != "bf16" and trainer.chip.fp8_tflops
    return RolloutEngine(trainer.job.architecture, "fp8" if in_fp8 else "bf16", trainer.chip)


def timed_rollouts(trainer: TrainingRun, pools: Pools) -> TimedRollouts | None:
    """Returns the run's times, or None if the trainer or the engine does not fit its pool."""
    inputs, engine, forecast = trainer.job.inputs, engine_of(trainer), trainer.forecast
    rl, samples, fitted = inputs.rl, samples_of(inputs.rl), fitted_speed("rl")
    tp = engine.usual_tp(pools.generating, samples.longest_tokens)
    if tp is None or forecast is None:
        return None
    is_colocated = rl.pools == "colocated"
    generation = generation_of(engine, samples, pools.generating, tp, 1 if is_colocated else rl.steps_behind)
    passes = passes_over(trainer.problem.setup, forecast.layout, samples.tokens, mean_place_in(samples))
    work = StepWork(generation, passes, engine.weight_bytes, rl.reference, is_colocated)
    step = rl_step(work, fitted.constants)
    step_s = Ranged(step.seconds, *fitted.ranges["step_s"].around(step.seconds))
    hours = step_s.times(rl.steps * (1 + inputs.margin) / SECONDS_PER_HOUR)
    # As for any run, the best teams match the benchmarks, so the quick end stays.
    slowed = hours.times(forecast.slowdown)._replace(low=hours.low)
    return TimedRollouts(pools, work, step, step_s, forecast.slowdown, slowed)
