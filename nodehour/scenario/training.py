"""The inputs of a training run."""

from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from nodehour import units
from nodehour.errors import InputError
from nodehour.scenario.cluster import Layout, Site
from nodehour.scenario.fields import ANY_CASE, Count, Day, Quantity, Share, Text, field
from nodehour.scenario.workload import MAX_GPUS, MODEL_FIELDS, Workload

Method = Literal["full", "lora", "qlora"]
Precision = Literal["bf16", "fp8", "fp4"]
Stack = Literal["eager", "standard", "tuned"]
StateFormat = Literal["mixed", "autocast", "bf16", "8bit"]
LoraTargets = Literal["attention", "all"]

_METHODS = {"full": "Full", "lora": "LoRA", "qlora": "QLoRA"}
_PRECISIONS = {"bf16": "BF16", "fp8": "FP8", "fp4": "FP4"}
_STACKS = {"eager": "Eager", "standard": "Standard", "tuned": "Tuned"}
_SEQUENCE_LIMITS = (1, 1e8)
MAX_UTILISATION = 2  # of the BF16 peak, which only FP8 and FP4 can pass


def _as_run(label: str, **options: Any) -> Any:
    return field(None, label, "As in the measured run. The scenario's, if left empty.", **options)


class MeasuredRun(Workload):
    """A speed that the user measured, with what it was measured on."""

    tokens_per_s_per_gpu: Quantity = field(
        ..., "Tokens/s a GPU", "In steady training, without start-up or checkpoints.", limits=(0.001, 1e9)
    )
    chip: Text = field(..., "Chip", "The chip that it was measured on.")
    gpus: Count = field(..., "GPUs", "How many the measured run used.", unit="GPUs", limits=(1, MAX_GPUS))
    active_parameters: Quantity | None = _as_run("Active parameters", unit="parameters", limits=(1e6, 1e13))
    method: Annotated[Method, ANY_CASE] | None = _as_run("Method", choices=_METHODS)
    sequence_length: Count | None = _as_run("Sequence length", unit="tokens", limits=_SEQUENCE_LIMITS)
    precision: Annotated[Precision, ANY_CASE] | None = _as_run("Precision", choices=_PRECISIONS)
    stack: Annotated[Stack, ANY_CASE] | None = _as_run("Software", choices=_STACKS)
    layout: Layout = field(Layout(), "Measured layout", "How the measured run was split. The rest is searched.")

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        """Unlike a workload, it may name none."""
        given = [name for name in MODEL_FIELDS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(given[-1], f"got {' and '.join(given)}; accepted: at most one of them")
        _check_active(self.active_parameters, self.parameters)
        return self


def _check_active(active: float | None, parameters: float | None) -> None:
    if active is None:
        return
    given = f"got {units.compact(active)}"
    if parameters is None:
        raise InputError("active_parameters", f"{given}; accepted only beside parameters, as a model has its own")
    if active > parameters:
        raise InputError("active_parameters", f"{given}; accepted: up to the model's size, {units.compact(parameters)}")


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
        choices=_METHODS,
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
        limits=(0.001, MAX_UTILISATION),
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
    sequence_length: Count = field(
        4_096,
        "Sequence length",
        "Tokens in each training example. Long ones cost memory and attention.",
        unit="tokens",
        limits=_SEQUENCE_LIMITS,
    )
    precision: Annotated[Precision, ANY_CASE] = field(
        "bf16", "Precision", "Of the matrix products. It changes the speed, not the memory.", choices=_PRECISIONS
    )
    stack: Annotated[Stack, ANY_CASE] = field(
        "standard",
        "Software",
        "Plain PyTorch; a framework such as FSDP or torchtitan; or a vendor's recipe tuned for this model and chip.",
        choices=_STACKS,
    )
    state_format: Annotated[StateFormat, ANY_CASE] = field(
        "mixed",
        "Weights and optimiser",
        "Mixed precision and FP32 under autocast hold 16 bytes a parameter, pure BF16 8, and 8-bit Adam 6.",
        choices={"mixed": "Mixed", "autocast": "Autocast", "bf16": "BF16", "8bit": "8-bit"},
    )
    lora_rank: Count = field(16, "LoRA rank", "The width of each adapter.", limits=(1, 4_096))
    lora_targets: Annotated[LoraTargets, ANY_CASE] = field(
        "attention",
        "Adapters on",
        "The matrices that get an adapter.",
        choices={"attention": "Attention", "all": "All matrices"},
    )
    layout: Layout = field(Layout(), "Layout", "How the run is split over its GPUs. What is not stated is searched.")
    site: Site = field(Site(), "Site", "The cluster's network, racks and failures.")
    measured: MeasuredRun | None = field(None, "Your measurement", "A speed that you measured.")

    @model_validator(mode="after")
    def _utilisation_within_peak(self) -> Self:
        if self.utilisation > 1 and self.precision == "bf16":
            given = units.percent(self.utilisation, 4)
            raise InputError("utilisation", f"got {given}; accepted: up to 100%, or more only in FP8 or FP4")
        return self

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
        _check_active(self.active_parameters, self.parameters)
        return self
