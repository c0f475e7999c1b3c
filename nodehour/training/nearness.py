"""How near a run lies to the measured ones. The further it is, the wider its range."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog import Chip, builtin_catalog
from nodehour.catalog.training_runs import TrainingRun, training_runs
from nodehour.scenario.training import Stack
from nodehour.training.setup import STACKS

_WIDER_FOR_EACH_STEP = 0.15
_WIDER_IF_SEARCHED = 1.4  # a team may not find the best layout
_WIDER_FOR_EXPERTS = 2.2  # their speed hangs on routing kernels, which differ far more than matrix products do
WIDER_IF_CARRIED = 1.2  # from a measurement of another run: the errors of both runs count
_MOST_STEPS = 8


class Traits(NamedTuple):
    """Scaled so that 1 is one step away: ten times the model, a hundred times the GPUs, or another precision."""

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


def traits_of(
    chip: Chip,
    gpus: int,
    active_parameters: float,
    sequence_length: int,
    precision: str,
    stack: Stack,
    *,
    has_experts: bool,
    has_adapters: bool = False,
) -> Traits:
    return Traits(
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


def steps_to(known: NDArray[np.float64], traits: Traits) -> NDArray[np.float64]:
    apart = known - np.array(traits)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", apart, apart)))


def spread_among(known: NDArray[np.float64], traits: Traits, *, searched: bool) -> float:
    """How many times wider than usual the range is, in logarithms."""
    steps = min(_MOST_STEPS, float(steps_to(known, traits).min()))
    distance = 1 + _WIDER_FOR_EACH_STEP * steps
    return distance * (_WIDER_IF_SEARCHED if searched else 1) * (_WIDER_FOR_EXPERTS if traits.experts else 1)


@cache
def measured_traits() -> NDArray[np.float64]:
    chips = builtin_catalog().chips
    return np.array(
        [
            traits_of(
                chips[run.chip],
                run.gpus,
                run.active_parameters,
                run.sequence_length,
                run.precision,
                run.stack,
                has_experts=bool(run.experts),
            )
            for run in training_runs()
        ]
    )


def nearest_runs(traits: Traits, most: int) -> Sequence[TrainingRun]:
    """Each model once for a publisher and chip, so that one sweep does not fill the list."""
    runs, found = training_runs(), dict[tuple[str, str, str], TrainingRun]()
    for place in np.argsort(steps_to(measured_traits(), traits), kind="stable"):
        run = runs[place]
        found.setdefault((run.publisher, run.name, run.chip), run)
        if len(found) == most:
            break
    return list(found.values())
