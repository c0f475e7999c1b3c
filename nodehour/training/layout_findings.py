"""What stands in the way of fitting a run on its GPUs, and of keeping it running."""

from nodehour import units
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.failures import failures_of
from nodehour.training.memory import peak_memory
from nodehour.training.run import Run
from nodehour.training.search import Plan, fewest_gpus, search
from nodehour.training.setup import peak_at
from nodehour.training.validity import fault_in, nearest_gpus, nearest_valid
from nodehour.units import GB
from nodehour.worksheet import Worksheet

_NOTICEABLE_LOSS = 0.01
_TIGHT_SHARE = 0.9
# A stated setting, and the value that takes the least memory.
_LEANEST = {
    "recompute": ("full", "full recompute"),
    "zero_stage": (3, "ZeRO-3"),
    "micro_batch": (1, "a micro-batch of 1"),
}


def check_layout(sheet: Worksheet, run: Run) -> None:
    plan = run.plan
    if run.gpus > MAX_GPUS:
        text = f"No layout is searched beyond {units.compact(MAX_GPUS)} GPUs, so memory and speed are not checked."
        sheet.find("too_many_gpus", "conditional", text, "Allow more time, or fewer tokens.")
    elif plan is None:
        sheet.find("layout_invalid", "insufficient", fault_in(run.problem, run.gpus), _nearest(run))
    elif not plan.fits:
        _memory_short(sheet, run, plan)
    elif run.job.inputs.gpus is None and run.gpus_for_window and run.gpus > run.gpus_for_window:
        raised = f"raises the GPUs from {run.gpus_for_window:,} for the window to {run.gpus:,}"
        if nearest := search(run.problem, run.gpus_for_window).best:
            needed = units.show(float(nearest.memory.total) / GB, "GB")
            sheet.remark("memory_sets_gpus", f"Memory {raised}: on {run.gpus_for_window:,}, each would need {needed}.")
        else:
            sheet.remark("layout_sets_gpus", f"The stated layout {raised}.")
    _check_room(sheet, run)
    _check_settings(sheet, run)


def _nearest(run: Run) -> str:
    split, stated = nearest_valid(run.problem, run.gpus), run.problem.stated
    names = {"virtual_stages": "virtual stages", "micro_batch": "micro-batch", "global_batch": "global batch"}
    rest = "".join(f", {words} {getattr(split, name):,}" for name, words in names.items() if stated.stated(name))
    gpus = nearest_gpus(run.problem, run.gpus)
    other = f" Or keep the layout and take {units.count(gpus, 'GPU')}." if gpus else ""
    return f"The nearest valid layout is {split}{rest}.{other}"


def _memory_short(sheet: Worksheet, run: Run, plan: Plan) -> None:
    problem, capacity = run.problem, run.chip.visible_bytes
    needed, short = (units.show(float(size) / GB, "GB") for size in (plan.memory.total, plan.memory.total - capacity))
    largest = max(plan.memory._asdict().items(), key=lambda part: part[1])[0]
    fixes = []
    if enough := fewest_gpus(problem, run.gpus + 1):
        fixes.append(f"take {units.count(int(enough.gpus), 'GPU')}")
    for name, (leanest, words) in _LEANEST.items():
        if getattr(problem.stated, name) not in (None, leanest):
            leaner = problem._replace(stated=problem.stated.model_copy(update={name: leanest}))
            if (found := search(leaner, run.gpus).best) and found.fits:
                fixes.append(f"use {words}")
    freed = "leave the layout to the search" if problem.stated.model_fields_set else "shorten the sequence"
    fix = ", or ".join(fixes or [freed, "take a chip with more memory"])
    text = f"Each GPU would need {needed}, which is {short} more than it has; the largest part is the {largest}."
    sheet.find("memory_short", "insufficient", text, f"{fix[0].upper()}{fix[1:]}.")


def _check_room(sheet: Worksheet, run: Run) -> None:
    """A search fills the memory for speed and can give it back. On the fewest GPUs there is nothing to give."""
    if run.leanest and run.gpus == run.gpus_for_memory:
        used = float(peak_memory(run.problem.setup, run.leanest).total) / run.chip.visible_bytes
        if used > _TIGHT_SHARE:
            text = f"Even at its leanest the run takes {units.percent(used)} of each GPU's memory."
            fix = (
                "Frameworks differ by more than that leaves, so try a few steps first, "
                "with PyTorch's expandable segments turned on."
            )
            sheet.remark("memory_tight", text, fix)


def _check_settings(sheet: Worksheet, run: Run) -> None:
    inputs, chip, limit = run.job.inputs, run.chip, run.job.architecture.max_context
    domain = run.problem.setup.machine.domain_gpus
    if run.plan and run.plan.split.tp > domain:
        text = f"TP {run.plan.split.tp:,} reaches beyond the fast link domain of {units.count(domain, 'GPU')}."
        sheet.find("tp_beyond_link", "conditional", text, f"Keep TP to {domain:,}, or confirm the speed by a trial.")
    if inputs.precision != "bf16" and not peak_at(chip, inputs.precision):
        text = f"No {inputs.precision.upper()} peak is known for {chip.name}, so the speed is predicted in BF16."
        sheet.find("no_low_precision", "conditional", text, "Choose BF16, or another chip.")
    if limit and inputs.stated("sequence_length") and inputs.sequence_length > limit:
        text = f"The sequence of {inputs.sequence_length:,} tokens is beyond the model's limit of {limit:,}."
        sheet.find("context_beyond_limit", "conditional", text, "Confirm that the run extends the context.")


def check_failures(sheet: Worksheet, run: Run) -> None:
    margin, extra = run.job.inputs.margin, failures_of(run.problem.setup, run.gpus, run.job.inputs.site).extra_time
    if extra > max(margin, _NOTICEABLE_LOSS):
        sheet.find(
            "failures_exceed_margin",
            "conditional",
            f"Stops and checkpoints add {units.percent(extra)} to the time, and the margin is {units.percent(margin)}.",
            "Raise the margin, or confirm quicker restarts and storage.",
        )
