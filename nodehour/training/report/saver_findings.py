"""The savers that would make a run fit, and what the savers and the framework in use leave to confirm."""

from dataclasses import replace
from itertools import combinations

from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.training_software import SAVERS, SOFTWARE, Saver
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.text.units import GB
from nodehour.training.frameworks import beyond_framework, savers_in_use
from nodehour.training.job import layout_problem
from nodehour.training.layout.fit import leaves_room
from nodehour.training.report import remedies
from nodehour.training.run import TrainingRun

_IN_A_SENTENCE: dict[Saver, str] = {
    "chunked_loss": "a chunked loss",
    "offload_activations": "offloaded activations",
    "offload_optimiser": "an offloaded optimiser",
    "offload_weights": "offloaded weights",
}
_SLOW_LOOP_SHARE = 0.25  # of a step, spent waiting for the CPU


def cheapest_savers(run: TrainingRun) -> TrainingRun | None:
    """Returns the quickest run on the same GPUs that further savers give room, or None if none do.

    A set is passed over where a part of it is enough.
    """
    inputs = run.job.inputs
    unused = [saver for saver in run.job.framework.savers if saver not in savers_in_use(inputs)]
    enough: dict[frozenset[Saver], TrainingRun] = {}
    for added in (frozenset(each) for count in range(len(unused)) for each in combinations(unused, count + 1)):
        if any(fewer < added for fewer in enough):
            continue
        job = run.job.with_inputs(savers=tuple(saver for saver in SAVERS if saver in added or saver in inputs.savers))
        problem = layout_problem(job, run.chip, run.peak_tflops)
        if set(beyond_framework(job.inputs)) <= set(beyond_framework(inputs)) and leaves_room(problem, run.gpus):
            enough[added] = replace(run, job=job, problem_or_none=problem)
    return max(enough.values(), key=lambda each: each.layout.tokens_per_s_per_gpu if each.layout else 0, default=None)


def offer_savers(sheet: Worksheet, run: TrainingRun) -> list[Fix]:
    """Returns the fix that savers give, if any. It has a remark of its own, since a finding offers only one fix."""
    saved = cheapest_savers(run)
    if saved is None:
        return []
    savers, gpus = saved.job.inputs.savers, units.count(run.gpus, "GPU")
    words = _listed([_IN_A_SENTENCE[saver] for saver in savers if saver not in run.job.inputs.savers])
    fix = Fix(f"Use {words}.", {"training.savers": list(savers), "training.gpus": run.gpus})
    hours, window = saved.forecast.hours if saved.forecast else saved.wall_clock_hours, run.job.window.open_hours
    needed = max(hours, saved.wall_clock_hours)
    if window and not within(needed, window) and (later := next(remedies.more_time(saved, needed), None)):
        fix = Fix(f"{fix.text} {later.text}", {**fix.changes, **later.changes})
    offloaded = saved.offload_bytes_per_gpu / GB
    ram = f", and {units.figure(offloaded, 3)} GB of host RAM per GPU" if offloaded else ""
    text = f"Memory savers would fit the run on {gpus}. It would take about {units.duration(hours)}{ram}."
    sheet.remark("savers_would_fit", text, "", fix)
    return [fix]


def check_software(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, layout = run.job.inputs, run.layout
    if beyond := beyond_framework(inputs):
        text = f"{SOFTWARE[inputs.stack]}, as it is usually set up, does not offer {_listed(beyond)}."
        advice = "Confirm that your set-up does, or name another framework."
        sheet.find("beyond_framework", "conditional", text, advice)
    if run.chip.unified_memory and set(inputs.savers) - {"chunked_loss"}:
        sheet.remark("offload_unused", f"{run.chip.name} shares one memory with its CPU, so offloading frees nothing.")
    if not (layout and (forecast := run.forecast)) or forecast.is_measured:
        return
    if run.problem.setup.recipe.offloads:
        text = (
            f"Offloading takes {units.figure(run.offload_bytes_per_gpu / GB, 3)} GB of host RAM per GPU, and "
            f"{units.percent(float(layout.step.offload / layout.step.seconds))} of a step on a typical host."
        )
        sheet.find("offload_used", "conditional", text, "Measure a trial run on the intended machine.")
    waiting = float(layout.step.launch / layout.step.seconds)
    if run.job.framework.stack == "eager" and run.job.architecture.experts and waiting > _SLOW_LOOP_SHARE:
        sheet.remark(
            "experts_looped",
            f"Eager code, as in Transformers 4, runs the experts one by one; that takes {units.percent(waiting)} of a "
            "step. Transformers 5 and Megatron run them together.",
            "Use software that runs them together.",
            Fix("Size for Transformers 5 under FSDP.", {"training.stack": "fsdp"}),
        )


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))
