"""Why a layout does not work, and the nearest one that does."""

import math

import numpy as np

from nodehour.scenario.cluster import Layout
from nodehour.training.layout.candidates import END_SLOTS, LayoutProblem, candidates
from nodehour.training.layout.memory import peak_memory
from nodehour.training.layout.split import Split

_MOVABLE = ("tp", "cp", "pp", "ep", "virtual_stages", "micro_batch", "global_batch")


def why_invalid(problem: LayoutProblem, gpus: int) -> str:
    """Returns a sentence that says why the stated layout has no valid form on these GPUs."""
    (shape, _, recipe), stated = problem.setup, problem.stated
    tp, cp, pp, ep, virtual = (getattr(stated, name) or 1 for name in _MOVABLE[:5])
    copy, layers = tp * cp * pp, int(shape.layers)
    if reason := problem.model.tp_problem(tp):
        return f"TP {tp:,} does not suit {'the assumed shape' if problem.model.assumed else 'the model'}: {reason}."
    if recipe.sequence_length % cp:
        return f"CP {cp:,} does not divide the sequence of {recipe.sequence_length:,} tokens."
    if pp * virtual > layers + END_SLOTS:
        return f"PP {pp:,} × {virtual:,} virtual stages is more than the {layers:,} layers, the embedding and the head."
    if shape.experts % ep:
        return (
            f"EP {ep:,} does not divide the {shape.experts:,} experts." if shape.routes else "The model has no experts."
        )
    if gpus % copy:
        return f"TP {tp:,} × CP {cp:,} × PP {pp:,} = {copy:,} does not divide {gpus:,} GPUs."
    if gpus // pp % ep:
        return f"EP {ep:,} does not divide the {gpus // pp:,} GPUs of a stage."
    micro = stated.micro_batch or 1
    ways = f"DP {gpus // copy:,}" if stated.tp and stated.cp and stated.pp else f"any DP that {gpus:,} GPUs allow"
    return f"A global batch of {stated.global_batch:,} does not divide by {ways} × micro-batch {micro:,}."


def nearest_valid(problem: LayoutProblem, gpus: int) -> Split:
    """Returns the valid layout on the same GPUs that changes the stated figures least, preferring one that fits."""
    stated, length = problem.stated, problem.setup.recipe.sequence_length
    freed = problem.with_stated(dict.fromkeys(_MOVABLE))
    if stated.global_batch:
        freed = freed._replace(step_tokens=stated.global_batch * length, step_tokens_per_gpu=0)
    every = candidates(freed, gpus)
    distance = np.zeros(every.size)
    for name in _MOVABLE:
        if wanted := getattr(stated, name):
            distance += np.abs(np.log(getattr(every, name) / wanted))
    memory = np.asarray(peak_memory(problem.setup, every).total)
    order = np.lexsort(
        (memory, np.asarray(every.copy_gpus), distance.round(9), memory > problem.setup.hardware.memory_bytes)
    )
    return every.at(int(order[0]))


def nearest_gpus(problem: LayoutProblem, gpus: int) -> int | None:
    """Returns the nearest count, in whole nodes, on which the stated layout is valid as it stands."""
    stated = problem.stated
    unit = math.lcm(gpus_in_unit(stated), problem.setup.hardware.count_step)
    counts = {max(1, gpus // unit + step) * unit for step in range(-2, 4)}
    counts |= {unit * 2 ** max(0, (gpus // unit).bit_length() - step) for step in (0, 1)}
    by_distance = sorted(counts, key=lambda count: (abs(count - gpus), -count))
    return next((count for count in by_distance if candidates(problem, count, lean=True).size), None)


def gpus_in_unit(stated: Layout) -> int:
    """Returns the count of which every count that suits the stated layout is a multiple."""
    return math.lcm((stated.tp or 1) * (stated.cp or 1), stated.ep or 1) * (stated.pp or 1)


def ruled_out(problem: LayoutProblem, gpus: int) -> dict[str, str]:
    """Returns the usual ways to split that the search never tried, each with its reason."""
    hardware, stated = problem.setup.hardware, problem.stated
    reasons = {}
    if not stated.tp:
        for tp in (tp for tp in (2, 4, 8) if tp <= min(gpus, hardware.domain_gpus)):
            if reason := problem.model.tp_problem(tp) or (f"it does not divide {gpus:,} GPUs" if gpus % tp else ""):
                reasons[f"TP {tp}"] = f"Not valid: {reason}."
        if gpus > hardware.domain_gpus:
            reasons[f"TP above {hardware.domain_gpus}"] = "It would leave the fast link domain."
    if not stated.pp and gpus > problem.setup.shape.layers:
        reasons[f"PP above {problem.setup.shape.layers}"] = "A stage would have no layer."
    return reasons
