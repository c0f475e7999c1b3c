"""How like the measured runs a run is. The less like them, the wider its range."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog import Chip, builtin_catalog
from nodehour.catalog.training_runs import TrainingBenchmark, training_runs
from nodehour.scenario.training_software import Stack
from nodehour.training.layout.setup import STACKS

_WIDER_FOR_EACH_STEP = 0.3
_WIDER_IF_SEARCHED = 1.2  # a team may not find the best layout
_WIDER_FOR_EXPERTS = 1.5  # their speed hangs on routing kernels, which differ far more than matrix products do
WIDER_IF_RESCALED = 1.2  # from a measurement of another run: the errors of both runs count
_MOST_STEPS = 8
_ENOUGH_PUBLISHERS = 3


class RunFeatures(NamedTuple):
    """Features are scaled so that 1 is one step: ten times the model, 100 times the GPUs, or another precision."""

    size: float
    gpus: float
    sequence: float
    peak: float
    bandwidth: float
    vendor: float
    experts: float
    stack: float
    precision: float
    adapters: float


def run_features(
    chip: Chip,
    gpus: int,
    active_parameters: float,
    sequence_length: int,
    precision: str,
    stack: Stack,
    *,
    has_experts: bool,
    has_adapters: bool = False,
) -> RunFeatures:
    return RunFeatures(
        size=math.log10(active_parameters),
        gpus=math.log10(gpus) / 2,
        sequence=math.log(sequence_length, 8),
        peak=math.log(chip.bf16_tflops or 1_000, 3),
        bandwidth=math.log(chip.bandwidth_tb_s, 3),
        vendor=2 * {"NVIDIA": 0, "AMD": 1}.get(chip.vendor, -1),
        experts=2 * has_experts,
        stack=STACKS.index(stack),
        precision={"fp8": 1, "fp4": 2}.get(precision, 0),
        adapters=2 * has_adapters,
    )


def distances_to(known: NDArray[np.float64], features: RunFeatures) -> NDArray[np.float64]:
    offsets = known - np.array(features)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))


class FeaturesByPublisher(NamedTuple):
    """This holds a row of features for each run, grouped by publisher, and the row at which each publisher starts."""

    features: NDArray[np.float64]
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, runs: Iterable[tuple[str, RunFeatures]]) -> "FeaturesByPublisher":
        publishers, features = zip(*sorted(set(runs)), strict=True)
        return cls(np.array(features), np.unique(publishers, return_index=True)[1])


def range_widening(known: FeaturesByPublisher, features: RunFeatures, *, searched: bool) -> float:
    """Returns how many times wider than usual the range is, in logarithms. One near publisher is not enough."""
    by_publisher = np.minimum.reduceat(distances_to(known.features, features), known.starts)
    steps = min(_MOST_STEPS, float(np.sort(by_publisher)[:_ENOUGH_PUBLISHERS].mean()))
    distance = 1 + _WIDER_FOR_EACH_STEP * steps
    return distance * (_WIDER_IF_SEARCHED if searched else 1) * (_WIDER_FOR_EXPERTS if features.experts else 1)


@cache
def benchmark_features() -> FeaturesByPublisher:
    return FeaturesByPublisher.of(zip((run.publisher for run in training_runs()), _features_by_run(), strict=True))


@cache
def _features_by_run() -> tuple[RunFeatures, ...]:
    chips = builtin_catalog().chips
    return tuple(
        run_features(
            chips[run.chip],
            run.gpus,
            run.active_parameters,
            run.sequence_length,
            run.precision,
            run.stack,
            has_experts=bool(run.experts),
        )
        for run in training_runs()
    )


def nearest_runs(features: RunFeatures, most: int) -> Sequence[TrainingBenchmark]:
    """Returns the runs most like this one. A model counts once a publisher and chip, so no sweep fills the list."""
    runs, found = training_runs(), dict[tuple[str, str, str], TrainingBenchmark]()
    for place in np.argsort(distances_to(np.array(_features_by_run()), features), kind="stable"):
        run = runs[place]
        found.setdefault((run.publisher, run.name, run.chip), run)
        if len(found) == most:
            break
    return list(found.values())
