"""The training models against what they were not fitted to: peak memory, fine-tunes, whole runs and more.

`python -m nodehour.evidence.training_checks` prints the table.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np

from nodehour.catalog import builtin_catalog
from nodehour.catalog.chosen import choose_model
from nodehour.catalog.paths import DATA
from nodehour.evidence.carrying import run_pairs, score_pairs
from nodehour.evidence.markdown import markdown_table
from nodehour.evidence.study import read_cells
from nodehour.evidence.training_rows import TrainingSettings, prepare
from nodehour.evidence.whole_run_slowdown import left_out_runs
from nodehour.scenario.training import Training
from nodehour.text.units import GB
from nodehour.training.job import job_for, layout_problem
from nodehour.training.layout.memory import MOST_SHARE_FILLED, peak_memory
from nodehour.training.layout.search import LayoutChoice, search
from nodehour.training.layout.similarity import WIDER_IF_RESCALED

Cells = Mapping[str, str]
_MEASURED = DATA / "measured"
_SLM_CHIPS = {
    "NVIDIA A100 80GB PCIe": "a100-80-pcie",
    "NVIDIA H100 80GB HBM3": "h100-sxm",
    "NVIDIA GeForce RTX 4090": "rtx-4090",
    "NVIDIA GeForce RTX 5090": "rtx-5090",
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": "rtx-pro-6000",
}
_SAVERS = {"chunked loss": "chunked_loss", "activations offloaded": "offload_activations"}
_STATE_FORMATS = {"adamw-bf16": "bf16", "adamw-8bit": "8bit", "adamw": "autocast"}


@dataclass(frozen=True)
class FitVerdicts:
    """These count the runs that fitted and that ran out of memory, and how many of each the model calls correctly."""

    fits_right: int
    fits: int
    out_of_memory_right: int
    out_of_memory: int
    out_of_memory_called_feasible: int


def _row_memory(settings: TrainingSettings) -> tuple[float, float]:
    """Returns the tensors' peak in GB, and the share of the GPU that the run fills with its runtime."""
    case = prepare(settings)
    memory = peak_memory(case.setup, case.splits)
    return float(np.min(memory.tensors)) / GB, float(np.min(memory.total)) / case.setup.hardware.memory_bytes


def _slmtrainbench() -> Iterator[tuple[Cells, float, float]]:
    shapes = {row["model_label"]: row for row in read_cells(_MEASURED / "slmtrainbench_models.csv")}
    for row in read_cells(_MEASURED / "slmtrainbench.csv"):
        shape, batch = shapes[row["model_label"]], row["batch_size"] or 1  # blank where the model itself did not fit
        given = {
            **shape,
            "parameters": shape["actual_unique_parameters"],
            "sequence_length": row["sequence_length"],
            "chip": _SLM_CHIPS[row["gpu_name"]],
            "gpus": 1,
            "stack": "eager",
            "recompute": "none",
            "micro_batch": batch,
            "global_batch": batch,
        }
        yield row, *_row_memory(TrainingSettings.model_validate(given))


def measured_layouts(table: str) -> Iterator[tuple[Cells, LayoutChoice]]:
    """Yields each row of a table of catalogue models with its layout, which takes one micro-batch per step."""
    catalog = builtin_catalog()
    for row in read_cells(_MEASURED / table):
        stated = {name: row[name] for name in ("micro_batch", "zero_stage", "recompute")}
        stated |= dict.fromkeys(("tp", "cp", "pp", "ep"), "1")
        extras = row.get("extras", "")
        training = Training.model_validate(
            {name: row[name] for name in ("model", "method", "chip", "sequence_length", "stack")}
            | {"state_format": "bf16" if "no FP32 upcast" in extras else _STATE_FORMATS[row["optimizer"]]}
            | {"savers": [saver for words, saver in _SAVERS.items() if words in extras]}
            | {"layout": {**stated, "global_batch": int(row["gpus"]) * int(row["micro_batch"])}}
        )
        job, chip = job_for(training, choose_model(training, catalog, "row"), ()), catalog.chips[row["chip"]]
        layout = search(layout_problem(job, chip, chip.bf16_tflops or 1), int(row["gpus"])).best
        assert layout
        yield row, layout


def _errors_by_table(column: str, predict: Callable[[LayoutChoice], float]) -> dict[str, list[float]]:
    """Returns predicted ÷ measured − 1 for each run. One that ran out of memory has no figure, and is left out."""
    return {
        table: [predict(layout) / float(row[column]) - 1 for row, layout in measured_layouts(table) if row[column]]
        for table in ("finetune_memory.csv", "pytorch_memory.csv")
    }


def memory_errors() -> dict[str, list[float]]:
    """Returns predicted ÷ measured − 1, by table. The measured peaks are of tensors, so the runtime is left out."""
    runs = [row for row in read_cells(_MEASURED / "training_runs.csv") if row["peak_memory_gb"]]
    settings = (TrainingSettings.model_validate({name: cell for name, cell in row.items() if cell}) for row in runs)
    in_runs = [_row_memory(one)[0] / float(row["peak_memory_gb"]) - 1 for one, row in zip(settings, runs, strict=True)]
    return {
        "training_runs.csv": in_runs,
        "of those, not from SLMTrainBench": [
            error for row, error in zip(runs, in_runs, strict=True) if row["source"] != "slmtrainbench"
        ],
        "slmtrainbench.csv": [
            gb / float(row["peak_allocated_gb"]) - 1 for row, gb, _ in _slmtrainbench() if row["status"] == "complete"
        ],
        **_errors_by_table("peak_memory_gb", lambda layout: float(layout.memory.tensors) / GB),
    }


def fit_verdicts() -> FitVerdicts:
    shares = [(row["status"] == "complete", share) for row, _, share in _slmtrainbench()]
    ran, failed = (np.array([share for completed, share in shares if completed == kind]) for kind in (True, False))
    return FitVerdicts(
        int(sum(ran <= 1)), ran.size, int(sum(failed > 1)), failed.size, int(sum(failed <= MOST_SHARE_FILLED))
    )


def _error_row(name: str, signed: list[float]) -> list[str]:
    middle, p90 = np.quantile(np.abs(signed), (0.5, 0.9))
    return [name, f"{len(signed):,}", f"{middle:.1%}", f"{p90:.1%}", f"{median(signed):+.1%}"]


def report() -> str:
    speeds = _errors_by_table("tokens_per_s_per_gpu", lambda layout: layout.tokens_per_s_per_gpu)
    whole = left_out_runs()
    rows = [
        *(_error_row(f"Memory: {name}", signed) for name, signed in memory_errors().items()),
        *(_error_row(f"Speed: {name}", signed) for name, signed in speeds.items()),
        _error_row("GPU-hours: whole_runs.csv", [run.error for run in whole]),
    ]
    table = markdown_table(["Measured in", "Rows", "Median error", "90th percentile", "Median bias"], rows)
    called, pairs = fit_verdicts(), run_pairs("training", "tokens_per_s_per_gpu", same=["source"])
    carried = score_pairs(pairs, WIDER_IF_RESCALED)
    return (
        f"{table}\n\nIn slmtrainbench.csv, {called.fits_right} of the {called.fits} runs that fitted "
        f"({called.fits_right / called.fits:.1%}) and {called.out_of_memory_right} of the {called.out_of_memory} "
        f"that ran out of memory ({called.out_of_memory_right / called.out_of_memory:.1%}) are called correctly; "
        f"{called.out_of_memory_called_feasible} of the latter are called feasible.\n"
        f"The range holds {sum(run.is_in_range for run in whole)} of the {len(whole)} whole runs.\n"
        f"A measurement carried to another run ({len(pairs):,} pairs) has a median error of {carried.median_error:.1%} "
        f"and a 90th percentile of {carried.p90_error:.1%}, and its range holds {carried.in_range:.0%}."
    )


if __name__ == "__main__":
    print(report())
