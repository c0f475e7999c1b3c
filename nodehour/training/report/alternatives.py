"""The same run read another way, as lines of comparison: a tender's other basis, other windows and methods."""

from typing import Any

from nodehour.result.rules import Rule
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.training import METHODS
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training import desk
from nodehour.training.count import size_run
from nodehour.training.report import rules
from nodehour.training.run import TrainingRun, job_for

_BASES = {"peak": "at peak", "achieved": "as achieved"}


def add_alternatives(sheet: Worksheet, run: TrainingRun) -> None:
    inputs = run.job.inputs
    if run.sized_on:
        _add_desk(sheet, run)
    if inputs.shortest_months:
        _add_shortest(sheet, run)
    if inputs.flops:
        _add_bases(sheet, run)
    elif inputs.text_gb or (inputs.tokens and inputs.method != "full"):
        _add_methods(sheet, run)


def _with(run: TrainingRun, **changes: Any) -> TrainingRun:
    """Sized for its window, whatever GPUs were stated."""
    job = run.job
    inputs = job.inputs.model_copy(update={"gpus": None, **changes})
    return size_run(job_for(inputs, job.model, job.terms), run.chip, run.peak_tflops, run.measurement)


def _add_gpus(sheet: Worksheet, rule: Rule, run: TrainingRun) -> bool:
    """False where there is no window to size for, or no count that holds the run and meets it."""
    hours, per_node = run.job.window.open_hours, run.chip.gpus_per_node
    if not hours or (run.job.has_model and not run.least_memory_split) or not within(run.wall_clock_hours, hours):
        return False
    fit = run.gpus if run.gpus != desk.gpus_within(hours, run.gpu_hours, per_node) else run.gpus_for_memory
    sheet.add(rule, run.gpus, gpu_hours=run.gpu_hours, window=hours, per_node=per_node, fit=fit)
    return True


def _add_desk(sheet: Worksheet, run: TrainingRun) -> None:
    """The desk's answer, beside a run that is sized on the prediction."""
    inputs = run.job.inputs
    other = _with(run, speed="assumed", gpus=inputs.gpus)
    sheet.add(
        rules.DESK_GPU_HOURS,
        other.gpu_hours,
        compute=run.job.flops,
        peak=run.peak_tflops * units.TERA,
        utilisation=inputs.utilisation,
        margin=inputs.margin,
    )
    if inputs.gpus is None:
        _add_gpus(sheet, rules.DESK_GPUS, other)
    takes = f"{units.count(other.gpus, 'GPU')} for {units.duration(other.wall_clock_hours)}"
    sheet.comparisons.append(f"For comparison, the desk's {units.percent(inputs.utilisation)} gives {takes}.")


def _add_shortest(sheet: Worksheet, run: TrainingRun) -> None:
    inputs = run.job.inputs
    ends = {rules.GPUS_IF_SHORTEST: inputs.shortest_months, rules.GPUS_IF_LONGEST: inputs.months}
    said = []
    for rule, months in ends.items():
        other = _with(run, months=months)
        takes = units.count(other.gpus, "GPU") if _add_gpus(sheet, rule, other) else "not possible"
        said.append(f"{units.count(months or 0, 'month')}: {takes}")
    sheet.comparisons.append(f"In {'; in '.join(said)}.")


def _add_bases(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, said = run.job.inputs, {}
    readings = {basis: _with(run, flops_basis=basis) for basis in _BASES}
    for basis, words in _BASES.items():
        other = readings[basis]
        sheet.add(
            rules.GPU_HOURS_IF[basis],
            other.gpu_hours,
            compute=inputs.flops,
            peak=run.peak_tflops * units.TERA,
            utilisation=other.utilisation,
            margin=inputs.margin,
        )
        gpus = f" on {units.count(other.gpus, 'GPU')}" if _add_gpus(sheet, rules.GPUS_IF[basis], other) else ""
        said[basis] = f"{words}, {units.compact(other.gpu_hours)} GPU-hours{gpus}"
    assumed = (
        f"{units.percent(readings['achieved'].utilisation)} utilisation and a {units.percent(inputs.margin)} margin"
    )
    sheet.comparisons.append(f"Counted {said['peak']}; {said['achieved']}, with {assumed}.")
    if not inputs.stated("flops_basis"):
        text = "The FLOPs are read as achieved, since the tender's basis is not stated."
        sheet.find("flops_basis_assumed", "conditional", text, "Choose at peak or achieved.")
        sheet.ask("training.flops_basis", "Does the tender count FLOPs at the chips' peak, or those a run achieves?")


def _add_methods(sheet: Worksheet, run: TrainingRun) -> None:
    said = []
    for method, name in METHODS.items():
        other = _with(run, method=method)
        if _add_gpus(sheet, rules.GPUS_IF[method], other):
            said.append(f"{name}, {units.count(other.gpus, 'GPU')} for {units.duration(other.wall_clock_hours)}")
    if said:
        sheet.comparisons.append(f"By method: {'; '.join(said)}.")
