"""The rows behind the training charts."""

from nodehour.catalog import Catalog
from nodehour.catalog.terms import with_hours
from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.rounding import round_up, within
from nodehour.text.units import HOURS_PER_DAY
from nodehour.training.count import gpus_within, size_run
from nodehour.training.layout.count_grid import count_grid
from nodehour.training.layout.fit import can_hold
from nodehour.training.run import TrainingRun

_CURVE_POINTS = 16
_SEARCHED_POINTS = 6  # each costs a layout search


def by_chip(run: TrainingRun, catalog: Catalog) -> Rows:
    """Returns the GPU-hours of the same job at the same utilisation on each chip with a known peak."""
    leading = {chip.id for chip in catalog.leading_chips(run.chip)}
    return [
        {
            "chip": chip.name,
            "gpu_hours": run.gpu_hours * run.peak_tflops / peak,
            "chosen": chip is run.chip,
            "lead": chip.id in leading,
        }
        for chip in catalog.compared_chips(run.chip)
        if (peak := run.peak_tflops if chip is run.chip else chip.bf16_tflops)
    ]


def gpus_by_chip(run: TrainingRun, catalog: Catalog, *, every_chip: bool) -> Rows:
    """Returns the GPUs that the window takes on each chip with a known peak."""
    job = run.job.with_inputs(gpus=None)
    months = job.inputs.shortest_months
    runs = (
        size_run(job, chip, peak, run.measurement)
        for chip in (catalog.compared_chips(run.chip) if every_chip else catalog.leading_chips(run.chip))
        if (peak := run.peak_tflops if chip is run.chip else chip.bf16_tflops)
    )
    return [
        {
            "chip": each.chip.name,
            "gpus": float(each.gpus),
            "gpus_at_shortest": gpus_within(each, months * units.HOURS_PER_MONTH) if months else None,
            "shortest_months": months,
            "gpu_hours": each.gpu_hours,
            "chosen": each.chip is run.chip,
        }
        for each in runs
    ]


def wall_clock(run: TrainingRun) -> Rows:
    """Returns the days on whole nodes, from about half of the answer to twice it."""
    per_node, allowed = run.chip.gpus_per_node, run.job.window.open_hours
    for_window = round_up(run.gpu_hours / allowed, per_node) if allowed else run.gpus
    first, last = max(1, min(run.gpus, for_window) // per_node // 2), max(6, 2 * max(run.gpus, for_window) // per_node)
    if run.sized_on:
        hours = {gpus: run.on(gpus).wall_clock_hours for gpus in _round_counts(run, first * per_node, last * per_node)}
    else:
        nodes = {first + (last - first) * point // _CURVE_POINTS for point in range(_CURVE_POINTS + 1)}
        hours = {gpus: run.gpu_hours / gpus for gpus in {for_window, *(count * per_node for count in nodes)}}
    return [
        {
            "gpus": float(gpus),
            "nodes": gpus / per_node,
            "days": taken / HOURS_PER_DAY,
            "window_days": allowed / HOURS_PER_DAY if allowed else None,
            "in_time": allowed is None or within(taken, allowed),
            "chosen": gpus == run.gpus,
        }
        for gpus, taken in sorted((hours | {run.gpus: run.wall_clock_hours}).items())
    ]


def _round_counts(run: TrainingRun, least: int, most: int) -> list[int]:
    """Returns a few counts that hold the run. The search for the count has timed most of them already."""
    counts = [
        gpus for gpus in count_grid(run.problem).coarse_counts if least <= gpus <= most and can_hold(run.problem, gpus)
    ]
    return counts[:: max(1, len(counts) // _SEARCHED_POINTS)]


def terms(run: TrainingRun) -> Rows:
    return [
        {
            "term": with_hours(term),
            "share_used": run.share_used(term),
            "reserved_gpu_hours": float(run.gpus * term.hours),
            "covers": within(run.wall_clock_hours, term.hours),
            "chosen": term == run.term,
        }
        for term in run.job.terms
    ]


def calendar(run: TrainingRun) -> Rows:
    """Returns the run inside its term for each end of the start range, in days from the earliest start."""
    window, term = run.job.window, run.term or run.job.terms[-1]
    earliest, latest = window.earliest_start, window.latest_start
    slip_days = (latest - earliest).days if earliest and latest else 0
    starts = {"Earliest start": 0, "Latest start": slip_days} if slip_days else {"Run": 0}
    rows = []
    for case, start_day in starts.items():
        # Weeks from the actual start move the due date with the start; any other window ends on a fixed day.
        moves = run.job.inputs.weeks_from == "actual_start" and not window.set_by_deadline
        due_day = (
            (start_day if moves else slip_days) + window.hours / HOURS_PER_DAY if window.hours is not None else None
        )
        for part, name, hours in (
            ("term", f"Term {with_hours(term)}", term.hours),
            ("run", case, run.wall_clock_hours),
        ):
            end_day = start_day + hours / HOURS_PER_DAY
            start = earliest and day_after(earliest, start_day * HOURS_PER_DAY)
            end = start and day_after(start, hours)
            span = f"{units.day(start)} to {units.day(end)}" if start and end else units.duration(hours)
            rows.append(
                {
                    "case": case,
                    "part": part,
                    "caption": f"{name}: {span}",
                    "start_day": float(start_day),
                    "end_day": end_day,
                    "due_day": due_day,
                    "first_day": earliest.isoformat() if earliest and end else None,
                }
            )
    return rows
