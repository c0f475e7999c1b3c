"""Training speed against measured runs: the step-time model's constants, and how a row is predicted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodehour.evidence.study import BatchPredictor, FittedConstant, Measure, Study, Values
from nodehour.evidence.training_rows import TrainingCase, TrainingSettings, prepare
from nodehour.text import units
from nodehour.training.layout.setup import STACKS, Hardware, Recipe, RunSetup
from nodehour.training.layout.shape import ModelShape
from nodehour.training.layout.similarity import FeaturesByPublisher, range_widening
from nodehour.training.layout.speed import step_time, tokens_per_s_per_gpu
from nodehour.training.layout.split import Split

SPEED = "tokens_per_s_per_gpu"
_MOST_SPLITS = 4  # of a row's open layouts, the fastest at the starting constants


def _for_each_stack(
    name: str, unit: str, meaning: str, starts: tuple[float, float, float], low: float, high: float, sigma: float
) -> list[FittedConstant]:
    pairs = zip(STACKS, starts, strict=True)
    return [
        FittedConstant(f"{name}_{stack}", unit, f"{meaning}, {stack}", start, low, high, sigma)
        for stack, start in pairs
    ]


CONSTANTS = (
    FittedConstant(
        "matrix_share", "share of peak", "What a large BF16 matrix product sustains on an A100", 0.8, 0.5, 1, 0.1
    ),
    FittedConstant(
        "power_exponent", "exponent", "How that falls as a chip promises more TFLOPS per watt", 0.2, 0.01, 1, 0.4
    ),
    FittedConstant(
        "matrix_lag", "exponent", "How it trails faster chips, unless the stack is tuned", 0.05, 0.002, 0.3, 0.8
    ),
    FittedConstant(
        "other_vendor", "ratio", "Stock kernels on other vendors' chips against NVIDIA's", 0.75, 0.3, 1.2, 0.4
    ),
    FittedConstant("other_vendor_tuned", "ratio", "The same for tuned kernels", 0.75, 0.3, 1.2, 0.4),
    FittedConstant(
        "half_speed_width", "hidden units", "The width that halves a 1 PFLOPS chip's speed", 200, 10, 3e3, 0.7
    ),
    FittedConstant("half_speed_tokens", "tokens", "Those an expert gets when it runs at half speed", 256, 10, 5e3, 0.5),
    FittedConstant(
        "half_speed_sequence", "tokens", "The sequence at which attention runs at half speed", 512, 10, 5e3, 0.5
    ),
    FittedConstant(
        "quantising_passes", "passes", "Over the activations, to cast them to FP8 or FP4", 1.5, 0.1, 10, 0.4
    ),
    FittedConstant(
        "weight_passes", "passes", "Over a layer's weights in memory, for each matrix product", 1, 0.1, 10, 0.5
    ),
    *_for_each_stack(
        "attention_share", "ratio", "Flash attention's rate to a large product's", (0.75,) * 3, 0.2, 1, 0.35
    ),
    *_for_each_stack("attention_lag", "exponent", "How attention trails faster chips", (0.3, 0.3, 0.05), 0.001, 1, 0.5),
    *_for_each_stack("low_precision", "exponent", "Of FP8's or FP4's nominal gain", (0.4, 0.55, 0.8), 0.05, 1, 0.25),
    *_for_each_stack("activation_passes", "passes", "Over the activations in memory", (12, 8, 4), 0.5, 60, 0.4),
    *_for_each_stack("routing_passes", "passes", "Over the tokens sent to experts", (80, 40, 15), 1, 500, 0.7),
    *_for_each_stack("launch", "ms", "CPU time to launch a layer's kernels", (2, 1.5, 0.7), 0.02, 20, 0.5),
    FittedConstant(
        "kernel_gaps", "share", "Of that time, which the GPU loses even when it is busy", 0.1, 0.005, 0.5, 0.6
    ),
    FittedConstant(
        "expert_kernels", "ratio", "A layer of experts' extra launches against a dense layer's", 2, 0.1, 20, 0.7
    ),
    FittedConstant("link_share", "share", "Of a link's nominal rate that a collective reaches", 0.7, 0.2, 1, 0.2),
    *_for_each_stack(
        "exposed", "share", "Of TP, EP and PP traffic that compute waits for", (1, 0.9, 0.5), 0.05, 1.5, 0.3
    ),
    FittedConstant("expert_exposed", "ratio", "The same for all-to-all traffic, against TP's", 1, 0.1, 5, 0.5),
    FittedConstant("collective_latency", "µs", "Of a collective, at each doubling of its group", 20, 1, 500, 0.7),
    FittedConstant("data_cover", "share", "Of compute that DP traffic can hide behind", 0.7, 0.1, 3, 0.4),
    FittedConstant(
        "overlap_cost", "share", "Of DP and CP traffic that slows compute even when hidden", 0.1, 0.001, 1, 0.7
    ),
    FittedConstant("optimiser_passes", "passes", "Over the training state in an optimiser step", 3, 0.5, 20, 0.5),
    FittedConstant(
        "straggling", "share", "Time lost to the slowest GPU, at each doubling of them", 0.007, 1e-4, 0.05, 0.7
    ),
)
_STARTS = {constant.name: constant.start for constant in CONSTANTS}


def _speeds(setup: RunSetup, splits: Split, constants: Values) -> NDArray[np.float64]:
    return np.asarray(tokens_per_s_per_gpu(setup, splits, step_time(setup, splits, constants)))


def _prepare(row: TrainingSettings) -> TrainingCase:
    case = prepare(row)
    fastest = np.argsort(-_speeds(case.setup, case.splits, _STARTS), kind="stable")[:_MOST_SPLITS]
    return replace(case, splits=case.splits.take(fastest))


def _batch(cases: Sequence[TrainingCase]) -> BatchPredictor:
    counts = np.array([case.splits.size for case in cases])
    splits = Split(*map(np.concatenate, zip(*(case.splits for case in cases), strict=True)))

    def columns(part: int) -> list[Any]:
        return [np.repeat(column, counts) for column in zip(*(case.setup[part] for case in cases), strict=True)]

    setup = RunSetup(ModelShape(*columns(0)), Hardware(*columns(1)), Recipe(*columns(2)))
    starts = np.cumsum(counts) - counts
    return lambda constants: {SPEED: np.maximum.reduceat(_speeds(setup, splits, constants), starts)}


def _spread(known: Sequence[tuple[str, TrainingCase]]) -> Callable[[TrainingCase], float]:
    measured = FeaturesByPublisher.of((publisher, case.features) for publisher, case in known)
    return lambda case: range_widening(measured, case.features, searched=case.searched)


def _describe(row: TrainingSettings) -> str:
    split = [f"{name.upper()} {ways}" for name in ("tp", "cp", "pp", "ep") if (ways := getattr(row, name) or 1) > 1]
    gpus = units.count(row.gpus, "GPU")
    return ", ".join([gpus, row.precision.upper(), f"{row.sequence_length:,} tokens", row.stack, *split])


STUDY = Study(
    name="training",
    measures=(
        Measure(
            SPEED,
            "Tokens/s per GPU",
            "tokens/s",
            peers={"a flat 40%": "flat_40", "llm-analysis": "llm_analysis", "Calculon": "calculon"},
        ),
    ),
    constants=CONSTANTS,
    settings=TrainingSettings,
    prepare=_prepare,
    predict=lambda case, constants: {SPEED: float(_speeds(case.setup, case.splits, constants).max())},
    kind=lambda case: "experts" if case.features.experts else "dense",
    describe=_describe,
    set_up=("source", "name", "chip", "framework", "precision", "tp", "pp", "cp", "ep"),
    spread=_spread,
    batch=_batch,
)
