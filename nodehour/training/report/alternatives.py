"""Lines of comparison that size the same run another way: on a tender's other basis, in other windows, by method."""

from typing import Any

from nodehour.result.rules import Rule
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.training import METHODS
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training import desk
from nodehour.training.count import size_run
from nodehour.training.job import job_for
from nodehour.training.report import rules
from nodehour.training.run import TrainingRun

_BASES = {"peak": "at peak", "achieved": "as achieved"}


def add_alternatives(sheet: Worksheet, run: TrainingRun) -> None:
    inputs = run.job.inputs
    if run.sized_on:
        _add_desk(sheet, run)
    if inputs.shortest_months:
        _add_shortest(sheet, run)
    if inputs.flops:
        _add_flops_bases(sheet, run)
    elif inputs.text_gb or (inputs.tokens and inputs.method != "full"):
        _add_methods(sheet, run)


def _resized(run: TrainingRun, **changes: Any) -> TrainingRun:
    """Returns the run with these inputs changed, sized for its window whatever GPUs were stated."""
    job = run.job
    inputs = job.inputs.model_copy(update={"gpus": None, **changes})
    return size_run(job_for(inputs, job.model, job.terms), run.chip, run.peak_tflops, run.measurement)


def _add_gpus_if_in_time(sheet: Worksheet, rule: Rule, run: TrainingRun) -> bool:
    """Returns whether it added a line of GPUs, which takes a window and a count that holds the run and meets it."""
    hours, per_node = run.job.window.open_hours, run.chip.gpus_per_node
    if not hours or (run.job.has_model and not run.least_memory_split) or not within(run.wall_clock_hours, hours):
        return False
    fit = run.gpus if run.gpus != desk.gpus_within(hours, run.gpu_hours, per_node) else run.gpus_for_memory
    sheet.add(rule, run.gpus, gpu_hours=run.gpu_hours, window=hours, per_node=per_node, fit=fit)
    return True


def _add_desk(sheet: Worksheet, run: TrainingRun) -> None:
    """Adds the desk's answer, for comparison with a run that is sized on the prediction."""
    inputs = run.job.inputs
    other = _resized(run, speed="assumed", gpus=inputs.gpus)
    sheet.add(
        rules.DESK_GPU_HOURS,
        other.gpu_hours,
        compute=run.job.flops,
        peak=run.peak_tflops * units.TERA,
        utilisation=inputs.utilisation,
        margin=inputs.margin,
    )
    if inputs.gpus is None:
        _add_gpus_if_in_time(sheet, rules.DESK_GPUS, other)
    takes = f"{units.count(other.gpus, 'GPU')} for {units.duration(other.wall_clock_hours)}"
    sheet.comparisons.append(f"For comparison, the desk's {units.percent(inputs.utilisation)} gives {takes}.")


def _add_shortest(sheet: Worksheet, run: TrainingRun) -> None:
    inputs = run.job.inputs
    ends = {rules.GPUS_IF_SHORTEST: inputs.shortest_months, rules.GPUS_IF_LONGEST: inputs.months}
    phrases = []
    for rule, months in ends.items():
        other = _resized(run, months=months)
        takes = units.count(other.gpus, "GPU") if _add_gpus_if_in_time(sheet, rule, other) else "not possible"
        phrases.append(f"{units.count(months or 0, 'month')}: {takes}")
    sheet.comparisons.append(f"In {'; in '.join(phrases)}.")


def _add_flops_bases(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, phrases = run.job.inputs, {}
    runs = {basis: _resized(run, flops_basis=basis) for basis in _BASES}
    for basis, words in _BASES.items():
        other = runs[basis]
        sheet.add(
            rules.GPU_HOURS_IF[basis],
            other.gpu_hours,
            compute=inputs.flops,
            peak=run.peak_tflops * units.TERA,
            utilisation=other.utilisation,
            margin=inputs.margin,
        )
        gpus = (
            f" on {units.count(other.gpus, 'GPU')}" if _add_gpus_if_in_time(sheet, rules.GPUS_IF[basis], other) else ""
        )
        phrases[basis] = f"{words}, {units.compact(other.gpu_hours)} GPU-hours{gpus}"
    margin = units.with_article(units.percent(inputs.margin))
    assumed = f"{units.percent(runs['achieved'].utilisation)} utilisation and {margin} margin"
    sheet.comparisons.append(f"Counted {phrases['peak']}; {phrases['achieved']}, with {assumed}.")
    if not inputs.stated("flops_basis"):
        text = "The FLOPs are read as achieved, since the tender's basis is not stated."
        sheet.find("flops_basis_assumed", "conditional", text, "Choose at peak or achieved.")
        sheet.ask("training.flops_basis", "Does the tender count FLOPs at the chips' peak, or those a run achieves?")


def _add_methods(sheet: Worksheet, run: TrainingRun) -> None:
    phrases = []
    for method, name in METHODS.items():
        other = _resized(run, method=method)
        if _add_gpus_if_in_time(sheet, rules.GPUS_IF[method], other):
            phrases.append(f"{name}, {units.count(other.gpus, 'GPU')} for {units.duration(other.wall_clock_hours)}")
    if phrases:
        sheet.comparisons.append(f"By method: {'; '.join(phrases)}.")
