"""The best batch for each GPU, model and context, and interpolation between those."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from nodehour.evidence.slmtrainbench.runs import BenchRun


@dataclass(frozen=True)
class BenchFigures:
    tokens_per_s: float
    utilisation: float  # on 6P + 12 L h s, the benchmark's own convention
    memory_gb: float  # allocated
    batch: int | None  # None where the figures are interpolated


@dataclass(frozen=True)
class GridCell:
    best: BenchFigures | None
    largest_fitting_batch: int | None
    smallest_failing_batch: int | None

    @property
    def out_of_memory(self) -> bool:
        """Returns whether not even one sequence fits."""
        return self.best is None and self.smallest_failing_batch == 1


class BenchGrid:
    def __init__(self, runs: Sequence[BenchRun]) -> None:
        self.rows = len(runs)
        sizes = {run.model_label: run.actual_unique_parameters for run in runs if run.actual_unique_parameters}
        self.models = dict(sorted(sizes.items(), key=lambda pair: pair[1]))
        groups: defaultdict[tuple[str, str, int], list[BenchRun]] = defaultdict(list)
        for run in runs:
            if run.model_label in self.models and run.sequence_length:
                groups[run.gpu_name, run.model_label, run.sequence_length].append(run)
        self.cells = {place: _cell(group) for place, group in groups.items()}
        self.gpus = sorted({gpu for gpu, _, _ in self.cells})
        self.contexts = sorted({context for _, _, context in self.cells})

    def at(self, gpu: str, parameters: float, context: int) -> BenchFigures | None:
        """Returns figures interpolated in logarithms, or None unless each neighbouring model and context ran."""
        # A size that agrees with a model's to two digits is that model: "250M" has 246M parameters.
        labels = {size: label for label, size in self.models.items()}
        size = next((size for size in labels if f"{size:.2g}" == f"{parameters:.2g}"), parameters)
        corners = [
            (cell.best if (cell := self.cells.get((gpu, labels[near_size], int(near_context)))) else None, a * b)
            for near_size, a in _neighbours(labels, size)
            for near_context, b in _neighbours(self.contexts, context)
        ]
        known = [(best, weight) for best, weight in corners if best]
        if not known or len(known) < len(corners):
            return None
        if len(known) == 1:
            return known[0][0]

        def between(name: str) -> float:
            return math.exp(sum(weight * math.log(getattr(best, name)) for best, weight in known))

        return BenchFigures(between("tokens_per_s"), between("utilisation"), between("memory_gb"), None)


def _neighbours(measured: Iterable[float], wanted: float) -> list[tuple[float, float]]:
    """Returns the measured values on each side, with their weights. There are none outside the measured span."""
    below = max((value for value in measured if value <= wanted), default=None)
    above = min((value for value in measured if value >= wanted), default=None)
    if below is None or above is None:
        return []
    if below == above:
        return [(below, 1)]
    weight = math.log(wanted / below) / math.log(above / below)
    return [(below, 1 - weight), (above, weight)]


def _cell(runs: list[BenchRun]) -> GridCell:
    complete = [run for run in runs if run.status == "complete"]
    by_batch: defaultdict[int | None, list[BenchRun]] = defaultdict(list)
    for run in [run for run in complete if run.stable] or complete:
        by_batch[run.batch_size].append(run)
    # Seeds are timing repeats, so a batch's figure is their median.
    batches = (
        BenchFigures(
            median(run.tokens_per_second or 0 for run in seeds),
            median(run.model_flops_utilization_pct or 0 for run in seeds) / 100,
            median(run.peak_allocated_gb or 0 for run in seeds),
            batch,
        )
        for batch, seeds in by_batch.items()
    )
    return GridCell(
        best=max(batches, key=lambda figures: figures.tokens_per_s, default=None),
        largest_fitting_batch=max((run.batch_size or 1 for run in complete), default=None),
        # A model that could not be built has no batch, and fails at any.
        smallest_failing_batch=min((run.batch_size or 1 for run in runs if run.status != "complete"), default=None),
    )
