"""The predicted speed and finish, written down as lines."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from nodehour.catalog import builtin_catalog
from nodehour.result.rules import Chapter, Rule
from nodehour.result.summary import Rows
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.units import DATE, SHARE, TERA
from nodehour.training.layout.similarity import nearest_runs
from nodehour.training.report.rules import DAYS_LATER
from nodehour.training.run import MOST_ODDS_RATIO, Forecast

SPEED = Chapter(
    "training_speed",
    "Predicted training speed",
    "One physical model of a step, with constants fitted to published runs. Ranges hold 80% of runs from publishers "
    "left out of the fit, and widen where the evidence is thin. The prediction stands beside a utilisation that the "
    "buyer stated, and replaces the default only where that lies above the whole range. "
    "A measurement of your own rescales it.",
)
STEP_PARTS = {
    "matrices": "Matrix products",
    "attention": "Attention",
    "memory_bound": "Memory-bound work",
    "launch": "Launching kernels",
    "tensor": "TP traffic",
    "context": "CP traffic",
    "expert": "EP traffic",
    "pipeline": "PP traffic",
    "data": "DP traffic",
    "bubble": "Pipeline idle",
    "optimiser": "Optimiser step",
    "offload": "Offloading",
    "stragglers": "Slowest GPU",
}
_SUM = " + ".join(f"{{{name}:{label if label[1].isupper() else label.lower()}}}" for name, label in STEP_PARTS.items())
_SCALE = SPEED.rule(
    "scale",
    "Your measurement against the model",
    "",
    "{measured:measured tokens/s} ÷ {modelled:the model's, for that run}",
)
STEP = SPEED.rule("step_s", "A step", "s", _SUM, note="Traffic counts only where compute does not hide it.")
_SCALED_STEP = SPEED.variant(STEP, f"({_SUM}) ÷ {{scale:your measurement against the model}}", when="measured")
_RATE = SPEED.rule(
    "tokens_per_s_per_gpu", "Tokens/s per GPU", "tokens/s", "{tokens:tokens per step} ÷ {step} ÷ {gpus:GPUs}"
)
_WHOLE_RUN_RATE = SPEED.rule(
    "whole_run_tokens_per_s_per_gpu",
    "Tokens/s per GPU, over a whole run",
    "tokens/s",
    "{steady:tokens/s in steady steps} ÷ {slowdown:slowdown of published whole runs}",
    when="not measured, and not a tuned recipe",
    note="Real runs step more slowly than benchmarks, even without their downtime. The lines below use this speed.",
)
UTILISATION = SPEED.rule(
    "utilisation",
    "Chip utilisation reached, on 6N",
    SHARE,
    "{flops:the desk's FLOPs per token} × {speed:tokens/s per GPU} ÷ {peak:dense BF16 peak}",
    note="The desk's convention, so it can replace the assumed figure. FP8 and FP4 can take it past 100%.",
)
_WITH_ATTENTION = "({flops:the desk's FLOPs per token} + %s) × {speed:tokens/s per GPU} ÷ {peak:dense BF16 peak}"
_CAUSAL = SPEED.rule(
    "utilisation_causal", "The same on 6N + 6 L h s (causal)", SHARE, _WITH_ATTENTION % "{attention} ÷ 2"
)
_PALM = SPEED.rule("utilisation_palm", "The same on 6N + 12 L h s (PaLM)", SHARE, _WITH_ATTENTION % "{attention}")
WALL_CLOCK = SPEED.rule(
    "wall_clock_hours",
    "Wall-clock at that speed",
    "h",
    "{tokens} ÷ ({speed:tokens/s per GPU} × {gpus:GPUs}) ÷ 3,600 × (1 + {margin})",
)
_FINISH = SPEED.rule(
    "finish_date", "Finish at that speed", DATE, DAYS_LATER % "wall-clock", note="From the latest start."
)
_SOONEST = SPEED.rule("finish_date_low", "Finish, quick end of the range", DATE, DAYS_LATER % "shortest wall-clock")
_LATEST = SPEED.rule("finish_date_high", "Finish, cautious end of the range", DATE, DAYS_LATER % "longest wall-clock")
_CHANCE = f"1 − 1 ÷ (1 + min({MOST_ODDS_RATIO}, {{allowed:%s}} ÷ {{hours:wall-clock}})^{{steepness}})"
_CHANCE_NOTE = "The steepness gives 10% and 90% at the two ends of the range. The margin is taken as used in full."
_CHANCE_IN = {
    "window": SPEED.rule("chance_in_window", "Chance inside the window", SHARE, _CHANCE % "window", note=_CHANCE_NOTE),
    "term": SPEED.rule("chance_in_term", "Chance inside the term", SHARE, _CHANCE % "term hours"),
}
_NEAREST_RUNS = 5
_LEAST_SHARE_DRAWN = 0.0005


def add_at_speed(
    sheet: Worksheet, forecast: Forecast, rule: Rule, at_speed: Callable[[float], float], /, **operands: Any
) -> None:
    """Adds a line whose value follows from the speed, with the forecast's range unless the speed was measured."""
    if forecast.is_measured:
        sheet.add(rule, at_speed(forecast.speed), "measured", "Your measurement", **operands)
    else:
        low, high = sorted(map(at_speed, (forecast.slow, forecast.fast)))
        sheet.predict(rule, at_speed(forecast.speed), low, high, **operands)


def add_forecast(sheet: Worksheet, forecast: Forecast) -> None:
    run, layout, inputs = forecast.run, forecast.layout, forecast.run.job.inputs
    record = partial(add_at_speed, sheet, forecast)

    measurement, step_tokens = forecast.measurement, float(layout.split.global_batch) * inputs.sequence_length
    if measurement:
        figure, where = measurement.tokens_per_s_per_gpu, units.count(int(measurement.layout.split.gpus), "GPU")
        source = f"Your measurement on {measurement.chip.name}, {where}"
        sheet.assume("training_speed.measured", "Measured tokens/s per GPU", figure, "tokens/s", "measured", source)
        sheet.add(_SCALE, measurement.scale, measured=figure, modelled=measurement.layout.tokens_per_s_per_gpu)
    parts = layout.step._asdict() | {"scale": measurement.scale if measurement else 1}
    steady, slow, fast = forecast.step_speeds
    record_step = partial(add_at_speed, sheet, replace(forecast, speed=steady, slow=slow, fast=fast))
    record_step(_SCALED_STEP if measurement else STEP, lambda speed: step_tokens / speed / run.gpus, **parts)
    record_step(_RATE, float, tokens=step_tokens, step=step_tokens / steady / run.gpus, gpus=run.gpus)
    if forecast.slowdown != 1:
        record(_WHOLE_RUN_RATE, float, steady=steady, slowdown=forecast.slowdown)

    flops, peak, attention = run.job.flops_per_token, run.peak_tflops * TERA, attention_flops(forecast)
    for rule, extra in ((UTILISATION, 0), (_CAUSAL, attention / 2), (_PALM, attention)):
        share = partial(operator.mul, (flops + extra) / peak)
        record(rule, share, flops=flops, attention=attention, speed=forecast.speed, peak=peak)
    record(
        WALL_CLOCK, forecast.hours_at, tokens=run.job.tokens, speed=forecast.speed, gpus=run.gpus, margin=inputs.margin
    )
    _add_finish(sheet, forecast)
    sheet.tables |= {
        "step": partial(_step_rows, forecast),
        "finish": partial(_finish_rows, forecast),
        "nearest_runs": partial(_nearest_rows, forecast),
    }


def attention_flops(forecast: Forecast) -> float:
    """Returns attention's FLOPs for a trained token, with no saving for the mask: 12 L h s in a classic model."""
    job = forecast.run.job
    forward = job.architecture.forward_flops_per_token(job.inputs.sequence_length)
    return 3 * (forward.attention_scores + forward.attention_sum)


def limit_hours(forecast: Forecast) -> dict[str, float]:
    """Returns the hours of the "window" and of the "term", for those that the run has."""
    run = forecast.run
    limits = {"window": run.job.window.open_hours, "term": run.term.hours if run.term else None}
    return {name: hours for name, hours in limits.items() if hours}


def _add_finish(sheet: Worksheet, forecast: Forecast) -> None:
    start = forecast.run.job.window.latest_start
    ends = {_FINISH: forecast.speed} | (
        {} if forecast.is_measured else {_SOONEST: forecast.fast, _LATEST: forecast.slow}
    )
    for rule, speed in ends.items():
        if start and (end := day_after(start, forecast.hours_at(speed))):
            sheet.add(rule, end, start=start, hours=forecast.hours_at(speed))
    for name, allowed in limit_hours(forecast).items():
        if not forecast.is_measured:
            operands = {"allowed": allowed, "hours": forecast.hours, "steepness": forecast.steepness(allowed)}
            sheet.add(_CHANCE_IN[name], forecast.chance_within(allowed), "calculated", "", **operands)


def _step_rows(forecast: Forecast) -> Rows:
    step = forecast.layout.step
    shares = {STEP_PARTS[name]: seconds / step.seconds for name, seconds in step._asdict().items()}
    return [
        {"name": name, "amount": share, "text": f"{share:.1%}", "chosen": name in ("Matrix products", "Attention")}
        for name, share in shares.items()
        if share >= _LEAST_SHARE_DRAWN
    ]


def _finish_rows(forecast: Forecast) -> Rows:
    run, limits = forecast.run, limit_hours(forecast)
    whose = "your" if run.job.inputs.assumes_speed else "the desk's"
    bars = {
        f"At {whose} {units.percent(run.job.inputs.utilisation)}": [run.desk_gpu_hours / run.gpus] * 3,
        "Measured" if forecast.is_measured else "Predicted": [forecast.hours, forecast.fast_hours, forecast.slow_hours],
    }
    bars |= {name.capitalize(): [hours] * 3 for name, hours in limits.items()}
    return [
        {
            "name": name,
            **dict(zip(("days", "low", "high"), (each / units.HOURS_PER_DAY for each in hours), strict=True)),
            "text": units.duration(hours[0]) if hours[1] == hours[2] else units.duration_span(hours[1], hours[2]),
            "is_limit": name.lower() in limits,
        }
        for name, hours in bars.items()
    ]


def _nearest_rows(forecast: Forecast) -> Rows:
    rows = []
    for run in nearest_runs(forecast.features, _NEAREST_RUNS):
        chip = builtin_catalog().chips[run.chip]
        share = 6 * run.active_parameters * run.tokens_per_s_per_gpu / ((chip.bf16_tflops or math.inf) * TERA)
        rows.append(run.model_dump() | {"chip": chip.name, "utilisation": share})
    return rows
