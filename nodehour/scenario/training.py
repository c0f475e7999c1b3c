"""The inputs of a training run."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour import units
from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Day, Quantity, Share, Text, field
from nodehour.scenario.workload import MAX_GPUS, Workload

Method = Literal["full", "lora", "qlora"]


class Training(Workload):
    active_parameters: Quantity | None = field(
        None,
        "Active parameters",
        "For a mixture of experts given by size: the parameters that each token passes through.",
        unit="parameters",
        limits=(1e6, 1e13),
    )
    tokens: Quantity | None = field(
        None,
        "Training tokens",
        "All the tokens the run will see, repeats included, such as 300B or 1.5T.",
        unit="tokens",
        limits=(1e3, 1e16),
        slider=(1e7, 5e13),
    )
    method: Annotated[Method, ANY_CASE] = field(
        "full",
        "Method",
        "Train every weight, or only small adapters over frozen 16-bit (LoRA) or 4-bit (QLoRA) weights.",
        choices={"full": "Full", "lora": "LoRA", "qlora": "QLoRA"},
    )
    lora_fraction: Share = field(
        0.67,
        "LoRA fraction",
        "The compute of LoRA or QLoRA as a share of full training's.",
        limits=(0.01, 2),
        slider=(0.3, 1.2),
    )
    utilisation: Share = field(
        0.40,
        "Chip utilisation",
        "The share of the chip's dense BF16 peak that the run achieves, counted on 6N. About 40% is normal, not waste.",
        limits=(0.001, 1),
        slider=(0.05, 0.8),
    )
    margin: Share = field(
        0.15,
        "Margin",
        "Extra time for checkpoints, failures, data loading and evaluations.",
        limits=(0, 5),
        slider=(0, 1),
    )
    bf16_tflops: Quantity | None = field(
        None,
        "Dense BF16 peak",
        "Replaces the catalogue's peak for this chip. Use the dense figure, not the doubled sparse one.",
        unit="TFLOPS",
        limits=(0.1, 1e6),
    )
    weeks: Quantity | None = field(
        None, "Weeks allowed", "How long the run may take.", unit="weeks", limits=(0.01, 520), slider=(1, 52)
    )
    weeks_from: Annotated[Literal["earliest_start", "actual_start"], ANY_CASE] = field(
        "earliest_start",
        "Weeks count from",
        "The earliest start makes a fixed finish date; the actual start moves the finish with it.",
        choices={"earliest_start": "Earliest start", "actual_start": "Actual start"},
    )
    earliest_start: Day | None = field(None, "Earliest start", "The first day on which the run could begin.")
    latest_start: Day | None = field(
        None, "Latest start", "The last day on which it could begin; the sizing assumes this."
    )
    deadline: Day | None = field(None, "Deadline", "The run must be over by the midnight that begins this day.")
    gpus: Count | None = field(
        None,
        "GPUs",
        "Fix the number of GPUs and see how long the run takes.",
        unit="GPUs",
        limits=(1, MAX_GPUS),
        slider=(1, 32_768),
    )
    terms: tuple[Text, ...] = field(
        (), "Requested terms", "The reservation lengths the buyer would take. With none, all of them count.", most=50
    )

    @model_validator(mode="after")
    def _dates_in_order(self) -> Self:
        if self.earliest_start and self.latest_start and self.latest_start < self.earliest_start:
            raise InputError(
                "latest_start",
                f"got {self.latest_start}; accepted: the earliest start, {self.earliest_start}, or later",
            )
        start = self.latest_start or self.earliest_start
        if start and self.deadline and self.deadline <= start:
            raise InputError("deadline", f"got {self.deadline}; accepted: a day after the latest start, {start}")
        return self

    @model_validator(mode="after")
    def _active_within_total(self) -> Self:
        if self.active_parameters is None:
            return self
        given = f"got {units.compact(self.active_parameters)}"
        if self.parameters is None:
            raise InputError("active_parameters", f"{given}; accepted only beside parameters, as a model has its own")
        if self.active_parameters > self.parameters:
            raise InputError(
                "active_parameters", f"{given}; accepted: up to the model's size, {units.compact(self.parameters)}"
            )
        return self
