"""What stands in the way of fitting a run on its GPUs, and of keeping it running."""

from collections.abc import Iterator

from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.cluster import Layout
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text import units
from nodehour.text.rounding import round_up
from nodehour.text.units import GB
from nodehour.training.job import layout_problem
from nodehour.training.layout.candidates import SearchSpace
from nodehour.training.layout.fit import can_hold, fewest_gpus, least_memory_layout, leaves_room
from nodehour.training.layout.memory import MOST_SHARE_FILLED
from nodehour.training.layout.search import LayoutChoice
from nodehour.training.layout.setup import peak_at
from nodehour.training.layout.validity import nearest_gpus, nearest_valid, why_invalid
from nodehour.training.report import remedies, saver_findings
from nodehour.training.report.cluster_tables import settings_of
from nodehour.training.run import TrainingRun

_NOTICEABLE_LOSS = 0.01
_SMALL_CHANGE = 0.1  # in the GPUs, which is then nearer than another layout
_FAR_MORE_GPUS = 64  # times as many, which is then the last fix to offer
_MOST_MARGIN = 5
_SHORTEST_SEQUENCE = 512
# A stated setting, and the value that takes the least memory.
_LEANEST = {
    "recompute": ("full", "full recompute"),
    "zero_stage": (3, "ZeRO-3"),
    "micro_batch": (1, "a micro-batch of 1"),
}


def check_layout(sheet: Worksheet, run: TrainingRun) -> None:
    layout = run.layout
    if run.gpus > MAX_GPUS:
        text = f"No layout is searched beyond {units.compact(MAX_GPUS)} GPUs, so memory and speed are not checked."
        sheet.find("too_many_gpus", "conditional", text, "Allow more time, or fewer tokens.")
    elif layout is None:
        sheet.find(
            "layout_invalid",
            "insufficient",
            why_invalid(run.problem, run.gpus),
            "Change the layout.",
            *_valid_layout_fixes(run),
        )
    elif not layout.fits:
        _report_memory_short(sheet, run, layout)
    else:
        _check_room(sheet, run, layout)
        _say_what_raised_the_count(sheet, run)
        _check_link(sheet, run)
    _check_settings(sheet, run)
    saver_findings.check_software(sheet, run)


def _check_link(sheet: Worksheet, run: TrainingRun) -> None:
    chip = run.chip
    if chip.checked == "user" and not chip.link_gb_s and min(run.gpus, chip.gpus_per_machine) > 1:
        speed = units.show(run.problem.setup.hardware.link_bytes_per_s / GB, "GB/s")
        text = f"{chip.name} has no link speed, so the GPUs of a node are timed on PCIe, at {speed}."
        sheet.remark("link_assumed", text, "Give its link speed with your chip.")


def _say_what_raised_the_count(sheet: Worksheet, run: TrainingRun) -> None:
    job, window = run.job, run.job.window.hours_to_size
    if job.inputs.gpus or not window:
        return
    for_window = round_up(run.gpu_hours / job.hours_to_meet(window), run.chip.gpus_per_node)
    if run.gpus <= for_window:
        return
    raised = f"raises the GPUs from {for_window:,} for the window to {run.gpus:,}"
    leanest = least_memory_layout(run.problem, for_window)
    if leanest is None:
        sheet.remark("layout_sets_gpus", f"The stated layout {raised}.")
    elif not can_hold(run.problem, for_window):
        needed = units.show(leanest.peak_bytes / GB, "GB")
        share = units.percent(leanest.peak_bytes / run.chip.visible_bytes)
        text = f"Memory {raised}: on {for_window:,}, each would need {needed}, or {share} of its memory."
        sheet.remark("memory_sets_gpus", text)
        if run.gpus >= 2 * for_window:
            saver_findings.offer_savers(sheet, run.on(for_window))
    elif not run.sized_on:
        text = f"The search {raised}, since {for_window:,} lay out badly."
        sheet.remark("layout_sets_gpus", text)


def _valid_layout_fixes(run: TrainingRun) -> Iterator[Fix]:
    split, stated = nearest_valid(run.problem, run.gpus), run.problem.stated
    names = {"virtual_stages": "virtual stages", "micro_batch": "micro-batch", "global_batch": "global batch"}
    rest = "".join(f", {words} {getattr(split, name):,}" for name, words in names.items() if stated.stated(name))
    changes = {
        f"training.layout.{name}": value
        for name, value in settings_of(split).items()
        if stated.stated(name) and value != getattr(stated, name)
    }
    nearest = Fix(f"Use the nearest valid layout: {split}{rest}.", changes | {"training.gpus": run.gpus})
    fixes = [nearest] if changes else []
    if (gpus := nearest_gpus(run.problem, run.gpus)) and gpus <= MAX_GPUS:
        is_nearer = abs(gpus - run.gpus) <= _SMALL_CHANGE * run.gpus
        kept = Fix(f"Keep the layout and take {units.count(gpus, 'GPU')}.", {"training.gpus": gpus})
        fixes.insert(0 if is_nearer else len(fixes), kept)
    yield from fixes
    yield from remedies.searched_layout(run)


def _report_memory_short(sheet: Worksheet, run: TrainingRun, layout: LayoutChoice) -> None:
    peak, capacity = float(layout.memory.total), run.chip.visible_bytes
    needed, short = (units.show(size / GB, "GB") for size in (peak, peak - capacity))
    largest = max(layout.memory._asdict().items(), key=lambda part: part[1])[0]
    text = f"Each GPU would need {needed}, which is {short} more than it has; the largest part is the {largest}."
    fixes = [*_fixes_with_room(run)]
    if not fixes and (gpus := fewest_gpus(run.problem, run.gpus + 1)):
        fixes.append(remedies.use_gpus(gpus))
    fixes += [*remedies.searched_layout(run), *saver_findings.offer_savers(sheet, run), *_shorter_sequence(run)]
    fixes.sort(key=lambda fix: fix.changes.get("training.gpus", 0) > _FAR_MORE_GPUS * run.gpus)
    if run.job.framework.space != SearchSpace():
        fixes.append(Fix("Use software that can split the run in any way.", {"training.stack": "standard"}))
    sheet.find("memory_short", "insufficient", text, "Take a chip with more memory, or a smaller model.", *fixes)


def _check_room(sheet: Worksheet, run: TrainingRun, layout: LayoutChoice) -> None:
    used = float(layout.memory.total) / run.chip.visible_bytes
    if used > MOST_SHARE_FILLED:
        text = (
            f"The run fills {units.percent(used, 3)} of each GPU's memory. "
            f"Above {units.percent(MOST_SHARE_FILLED)}, what the allocator strands can run it out of memory."
        )
        advice = "Try a few steps first, with PyTorch's expandable segments turned on."
        sheet.find("memory_tight", "conditional", text, advice, *_fixes_with_room(run))


def _fixes_with_room(run: TrainingRun) -> Iterator[Fix]:
    """Yields changes after which a layout leaves the allocator room. Those that buy nothing come first."""
    problem = run.problem
    for name, (leanest, words) in _LEANEST.items():
        could_change = getattr(problem.stated, name) not in (None, leanest)
        if could_change and leaves_room(problem.with_stated({name: leanest}), run.gpus):
            yield Fix(f"Use {words}.", {f"training.layout.{name}": leanest})
    if gpus := fewest_gpus(problem, run.gpus + 1, with_room=True):
        yield remedies.use_gpus(gpus)
    if problem.stated.model_fields_set and leaves_room(problem._replace(stated=Layout()), run.gpus):
        yield from remedies.searched_layout(run)


def _shorter_sequence(run: TrainingRun) -> Iterator[Fix]:
    """Yields the longest sequence, as a power of two, that some count holds, if no count holds the stated one."""
    job = run.job
    length = 2 ** (job.inputs.sequence_length - 1).bit_length()
    while not run.least_memory_split and (length := length // 2) >= _SHORTEST_SEQUENCE:
        shorter = job.with_inputs(sequence_length=length)
        if fewest_gpus(layout_problem(shorter, run.chip, run.peak_tflops)):
            yield Fix(f"Shorten the sequence to {length:,} tokens.", {"training.sequence_length": length})
            return


def _check_settings(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, chip, limit = run.job.inputs, run.chip, run.job.architecture.max_context
    domain = run.problem.setup.hardware.domain_gpus
    if run.layout and run.layout.split.tp > domain:
        text = f"TP {run.layout.split.tp:,} reaches beyond the fast link domain of {units.count(domain, 'GPU')}."
        inside = Fix(f"Let the search keep TP to {domain:,}.", {"training.layout.tp": None})
        sheet.find("tp_beyond_link", "conditional", text, "Confirm the speed by a trial.", inside)
    if inputs.precision != "bf16" and not peak_at(chip, inputs.precision):
        text = f"No {inputs.precision.upper()} peak is known for {chip.name}, so the speed is predicted in BF16."
        in_bf16 = Fix("Train in BF16.", {"training.precision": "bf16"})
        sheet.find("no_low_precision", "conditional", text, "Choose BF16, or another chip.", in_bf16)
    if limit and inputs.stated("sequence_length") and inputs.sequence_length > limit:
        text = f"The sequence of {inputs.sequence_length:,} tokens is beyond the model's limit of {limit:,}."
        cut = Fix(
            f"Unless the run extends the context, shorten it to {limit:,} tokens.", {"training.sequence_length": limit}
        )
        sheet.find("context_beyond_limit", "conditional", text, "Confirm that the run extends the context.", cut)


def check_failures(sheet: Worksheet, run: TrainingRun) -> None:
    margin, extra = run.job.inputs.margin, run.failures.extra_time
    if extra > max(margin, _NOTICEABLE_LOSS):
        enough = round_up(100 * extra) / 100
        raised = Fix(f"Raise the margin to {units.percent(enough, 3)}.", {"training.margin": enough})
        sheet.find(
            "failures_exceed_margin",
            "conditional",
            f"Stops and checkpoints add {units.percent(extra)} to the time, and the margin is {units.percent(margin)}.",
            "Raise the margin, or confirm quicker restarts and storage.",
            *([raised] if enough <= _MOST_MARGIN else []),
        )
