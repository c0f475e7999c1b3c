"""What so many GPUs can do, by the arithmetic of the Training and Serving pages."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.explore.changes import changed
from nodehour.explore.spending.prices import Build
from nodehour.result.ranged import Ranged, exactly
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import Method, Training
from nodehour.serving.deployment import deploy
from nodehour.serving.plan import ServingPlan, plan_at_full_load
from nodehour.text.units import HOURS_PER_MONTH
from nodehour.training.job import layout_problem
from nodehour.training.layout.fit import can_hold
from nodehour.training.sized import train, unsized

FINE_TUNE_SIZES = tuple(billions * 1e9 for billions in (1, 3, 8, 13, 32, 70, 120, 180, 405))
FINE_TUNE_TOKENS = 1e9
# What was chosen for other GPUs, and would not suit these.
SERVING_SHAPE = ("replicas", "gpus_per_machine", "prefill_chip", "engine.tp", "engine.pp", "engine.attention_dp")
_TRAINING_SHAPE = ("bf16_tflops", *(f"layout.{name}" for name in ("tp", "cp", "pp", "ep", "virtual_stages")))


class MonthOfTraining(NamedTuple):
    tokens: float  # at the speed that Training sizes on
    predicted: Ranged


def training_changes(build: Build, gpus: int) -> dict[str, Any]:
    return {**dict.fromkeys(_TRAINING_SHAPE), "chip": build.chip.id, "gpus": gpus}


def serving_changes(inputs: Serving, build: Build, gpus: int, catalog: Catalog) -> dict[str, Any]:
    """Returns the inputs that put the workload on these GPUs, in the shape that carries most."""
    changes = {**dict.fromkeys(SERVING_SHAPE), "chip": build.chip.id, "gpus": gpus}
    plan = deploy(changed(inputs, changes), catalog, build.hosting).plan
    assert plan, "stated GPUs ask for a plan"
    if not plan.load.is_stated:
        return changes
    # Left to itself, the plan would spend GPUs that a small demand leaves over on speed.
    fullest = plan_at_full_load(plan.service, plan.chip)
    if fullest.problem or fullest.choice.prefill or fullest.shape == plan.shape:
        return changes
    shape = fullest.shape
    return changes | {"engine.tp": shape.tp, "engine.pp": shape.pp, "engine.attention_dp": shape.attention_dp or None}


def plan_on(inputs: Serving, build: Build, changes: Mapping[str, Any], catalog: Catalog) -> ServingPlan | None:
    """Returns the plan, or None where these GPUs cannot hold the model and meet its targets for anyone."""
    plan = deploy(changed(inputs, changes), catalog, build.hosting).plan
    is_able = plan and plan.users_that_fit and plan.within_owned and plan.has_spares and not plan.refusal
    return plan if plan and is_able and not plan.out_of_reach else None


def month_of_training(inputs: Training, build: Build, gpus: int, catalog: Catalog) -> MonthOfTraining | None:
    """Returns the tokens that a month trains, or None where the GPUs cannot hold the run."""
    run = train(changed(inputs, training_changes(build, gpus)), catalog, build.hosting).run
    if not (run and run.layout and run.layout.fits):
        return None
    token_hours, forecast = run.job.tokens * HOURS_PER_MONTH, run.forecast
    tokens = token_hours / run.wall_clock_hours
    if forecast is None:
        return MonthOfTraining(tokens, exactly(tokens))
    hours = forecast.hours, forecast.slow_hours, forecast.fast_hours
    return MonthOfTraining(tokens, Ranged(*(token_hours / each for each in hours)))


def largest_fine_tune(method: Method, build: Build, gpus: int, catalog: Catalog) -> float | None:
    """Returns the parameters of the largest of the usual sizes of dense model that these GPUs hold."""

    def is_too_large(parameters: float) -> bool:
        inputs = Training(parameters=parameters, method=method, tokens=FINE_TUNE_TOKENS, chip=build.chip.id, gpus=gpus)
        sized = unsized(inputs, catalog, build.hosting)
        peak = sized.chip.bf16_tflops
        return not (peak and can_hold(layout_problem(sized.job, sized.chip, peak), gpus))

    held = bisect_left(FINE_TUNE_SIZES, True, key=is_too_large)
    return FINE_TUNE_SIZES[held - 1] if held else None
