"""The rows behind the cluster's tables and charts."""

from collections.abc import Callable
from functools import cache, partial

from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.text.units import GB
from nodehour.training import topology
from nodehour.training.failures import STOPS_BY_CAUSE
from nodehour.training.layout.memory import parameters_held
from nodehour.training.layout.search import LayoutChoice, evaluate_layouts, rejected
from nodehour.training.layout.speed import bubble_share
from nodehour.training.layout.split import RECOMPUTES, Split
from nodehour.training.layout.traffic import traffic_of
from nodehour.training.layout.validity import ruled_out
from nodehour.training.run import TrainingRun, desk_utilisation

Tables = dict[str, Callable[[], Rows]]
_CLUSTER_SIZES = tuple(2**power for power in range(3, 18))


def layout_tables(run: TrainingRun, layout: LayoutChoice) -> Tables:
    return {
        # A preview and the rerun after it both read these two.
        "layouts": cache(partial(_layouts, run)),
        "rejected_layouts": cache(partial(_rejected, run)),
        "traffic": partial(_traffic, run, layout),
        "one_copy": partial(topology.copy_rows, run, layout.split),
        "pods": partial(topology.pod_rows, run, layout.split),
    }


def site_tables(run: TrainingRun) -> Tables:
    return {"stops": partial(_stops, run), "effective_time": partial(_effective_time, run)}


def settings_of(split: Split) -> dict[str, int | str]:
    """Returns the split as the fields of a stated layout."""
    counts = {name: int(value) for name, value in split._asdict().items() if name not in ("dp", "micro_batches")}
    return {**counts, "global_batch": int(split.global_batch), "recompute": RECOMPUTES[int(split.recompute)]}


def _layouts(run: TrainingRun) -> Rows:
    plans = evaluate_layouts(run.problem.setup, run.layout_search.ranked)
    return [
        {
            "layout": str(layout.split),
            **settings_of(layout.split),
            "memory_gb": layout.memory.total / GB,
            "idle_share": float(bubble_share(layout.split.pp, layout.split.micro_batches, layout.split.virtual_stages)),
            "utilisation": desk_utilisation(run, layout.tokens_per_s_per_gpu),
            "against_best": layout.tokens_per_s_per_gpu / plans[0].tokens_per_s_per_gpu,
        }
        for layout in plans
    ]


def _rejected(run: TrainingRun) -> Rows:
    setup, reasons = run.problem.setup, {}
    misses = rejected(run.problem, run.gpus)
    for split, memory, *_ in evaluate_layouts(setup, misses.too_large):
        largest, size = max(memory._asdict().items(), key=lambda part: part[1])
        needed, short = (
            units.show(abs(float(each)) / GB, "GB") for each in (memory.total, memory.total - run.chip.visible_bytes)
        )
        fault = f"{short} too much" if memory.total > run.chip.visible_bytes else "which leaves the allocator no room"
        reasons[str(split)] = f"Needs {needed} at its leanest, {fault}; {largest}: {units.show(size / GB, 'GB')}."
    for split in misses.batch_too_large:
        tokens = units.compact(float(split.global_batch) * setup.recipe.sequence_length)
        reasons[str(split)] = f"Fits, but so many copies need {tokens} tokens per step. State that batch to allow it."
    reasons |= ruled_out(run.problem, run.gpus)
    return [{"layout": layout, "reason": reason} for layout, reason in reasons.items()]


def _traffic(run: TrainingRun, layout: LayoutChoice) -> Rows:
    setup, split = run.problem.setup, layout.split
    groups = {
        "tensor": (split.tp, split.tp),
        "context": (split.cp, split.tp * split.cp),
        "pipeline": (split.pp, split.copy_gpus),
        "expert": (split.ep, split.ep),
        "data": (split.replicas, split.replica_span),
    }
    return [
        {
            "kind": kind.capitalize(),
            "gpus": int(groups[kind][0]),
            "link": topology.link_name(setup.hardware, float(groups[kind][1])),
            "gb": float(flow.sent_bytes) / GB,
            "gb_per_s": float(flow.bytes_per_s) / GB,
            "seconds": float(flow.seconds),
            "waited_s": getattr(layout.step, kind),
        }
        for kind, flow in traffic_of(setup, split, parameters_held(setup, split))._asdict().items()
        if flow.sent_bytes
    ]


def _stops(run: TrainingRun) -> Rows:
    stops = run.wall_clock_hours / run.failures.hours_between
    amounts = {cause: stops * count / sum(STOPS_BY_CAUSE.values()) for cause, count in STOPS_BY_CAUSE.items()}
    return [
        {"name": cause, "amount": amount, "text": units.figure(amount, 2), "chosen": True}
        for cause, amount in amounts.items()
    ]


def _effective_time(run: TrainingRun) -> Rows:
    return [
        {
            "gpus": float(gpus),
            "effective_share": run.on(gpus).failures.effective_share,
            "margin_covers": 1 / (1 + run.job.inputs.margin),
            "chosen": gpus == run.gpus,
        }
        for gpus in sorted({run.gpus, *(size for size in _CLUSTER_SIZES if size >= run.gpus_for_memory)})
    ]
