"""The inputs of a training run."""

from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.cluster import Layout, Topology
from nodehour.scenario.fields import ANY_CASE, Count, Day, Quantity, Share, Text, field
from nodehour.scenario.stage_inputs import StageInputs
from nodehour.scenario.training_software import SAVERS, SOFTWARE, Savers, Software
from nodehour.scenario.workload import MAX_GPUS, MODEL_FIELDS, ModelOnChip
from nodehour.text import units

Method = Literal["full", "lora", "qlora"]
Precision = Literal["bf16", "fp8", "fp4"]
StateFormat = Literal["mixed", "autocast", "bf16", "8bit"]
LoraTargets = Literal["attention", "all"]

METHODS = {"full": "Full", "lora": "LoRA", "qlora": "QLoRA"}
_PRECISIONS = {"bf16": "BF16", "fp8": "FP8", "fp4": "FP4"}
_SAVERS_HELP = f"Any of {', '.join(SAVERS)}, which trade time and host RAM for GPU memory."
_SEQUENCE_LIMITS = (1, 1e8)
_SPEED_LIMITS = (0.001, 1e9)
_TOKEN_LIMITS = (1e3, 1e16)
MAX_UTILISATION = 2  # of the BF16 peak, which only FP8 and FP4 can pass


def _measured_field(label: str, **options: Any) -> Any:
    return field(None, label, "As in the measured run. The scenario's, if left empty.", **options)


class MeasuredTraining(ModelOnChip):
    """A speed that the user measured, with what it was measured on."""

    tokens_per_s_per_gpu: Quantity | None = field(
        None, "Tokens/s per GPU", "In steady training, without start-up or checkpoints.", limits=_SPEED_LIMITS
    )
    step_s: Quantity | None = field(
        None, "Step time", "Of one optimiser step, after the first few.", unit="s", limits=(0.001, 1e6)
    )
    tokens_per_step: Quantity | None = field(
        None, "Tokens per step", "Over all the GPUs: the global batch × the sequence.", unit="tokens", limits=(1, 1e12)
    )
    chip: Text = field(..., "Chip", "The chip that it was measured on.")
    gpus: Count = field(..., "GPUs", "How many the measured run used.", unit="GPUs", limits=(1, MAX_GPUS))
    active_parameters: Quantity | None = _measured_field("Active parameters", unit="parameters", limits=(1e6, 1e13))
    method: Annotated[Method, ANY_CASE] | None = _measured_field("Method", choices=METHODS)
    sequence_length: Count | None = _measured_field("Sequence length", unit="tokens", limits=_SEQUENCE_LIMITS)
    precision: Annotated[Precision, ANY_CASE] | None = _measured_field("Precision", choices=_PRECISIONS)
    stack: Software | None = _measured_field("Software", choices=SOFTWARE)
    savers: Savers | None = field(None, "Memory savers", _SAVERS_HELP, most=20)
    layout: Layout = field(Layout(), "Measured layout", "How the measured run was split. The rest is searched.")

    @property
    def speed(self) -> float:
        """Returns the tokens per second on each GPU, however they were given."""
        return self.tokens_per_s_per_gpu or (self.tokens_per_step or 0) / (self.step_s or 1) / self.gpus

    @model_validator(mode="after")
    def _one_speed(self) -> Self:
        if self.tokens_per_s_per_gpu and self.step_s:
            raise InputError("step_s", "got it beside tokens/s; accepted: one or the other")
        if self.step_s and not self.tokens_per_step:
            raise InputError("tokens_per_step", "missing; accepted: the tokens that the timed step trained on")
        if not (self.tokens_per_s_per_gpu or self.step_s):
            raise InputError("tokens_per_s_per_gpu", "missing; accepted: a speed, or step_s with tokens_per_step")
        low, high = _SPEED_LIMITS
        if not low <= self.speed <= high:
            accepted = f"{units.compact(low)} to {units.compact(high)}"
            raise InputError(
                "step_s", f"it comes to {units.figure(self.speed, 3)} tokens/s per GPU; accepted: {accepted}"
            )
        return self

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        """A measurement may name no model, unlike a workload. It is then of the scenario's."""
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


def check_tokens(tokens: float, cause: str, where: str = "") -> None:
    low, high = _TOKEN_LIMITS
    if not low <= tokens <= high:
        accepted = f"{units.compact(low)} to {units.compact(high)}"
        raise InputError(cause, f"it comes to {units.figure(tokens, 3)} tokens{where}; accepted: {accepted}")


class Training(StageInputs, ModelOnChip, defer_build=False):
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
        limits=_TOKEN_LIMITS,
        slider=(1e7, 5e13),
    )
    text_gb: Quantity | None = field(
        None,
        "Text",
        "The size of the data set as plain text, uncompressed and without markup.",
        unit="GB",
        limits=(1e-6, 1e8),
    )
    epochs: Quantity = field(1, "Passes", "How many times the run reads the text: its epochs.", limits=(0.01, 1_000))
    bytes_per_token: Quantity = field(
        4, "Bytes per token", "About 4 for English. Tokenise a sample of other text to find out.", limits=(0.1, 100)
    )
    flops: Quantity | None = field(
        None,
        "Tender's FLOPs",
        "The dense BF16 operations that a tender asks for in all, such as 3.133e25. It needs no model.",
        unit="FLOPs",
        limits=(1e15, 1e30),
    )
    flops_basis: Annotated[Literal["peak", "achieved"], ANY_CASE] = field(
        "achieved",
        "FLOPs are counted",
        "At peak is the chips' rating times the hours. Achieved is work done, so utilisation and margin count.",
        choices={"peak": "At peak", "achieved": "Achieved"},
    )
    method: Annotated[Method, ANY_CASE] = field(
        "full",
        "Method",
        "Train every weight, or only small adapters over frozen 16-bit (LoRA) or 4-bit (QLoRA) weights.",
        choices=METHODS,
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
    speed: Annotated[Literal["assumed", "predicted"], ANY_CASE] | None = field(
        None,
        "Size on",
        "The utilisation that is assumed, or the predicted speed. If neither this nor a utilisation is stated, "
        "40% stands unless it lies above the whole predicted range.",
        choices={"assumed": "Assumed", "predicted": "Predicted"},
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
    months: Quantity | None = field(
        None, "Months allowed", "How long the run may take, at 730 hours per month.", unit="months", limits=(0.01, 120)
    )
    shortest_months: Quantity | None = field(
        None,
        "Shortest",
        "For a range such as 8 to 10 months, its short end. The GPUs for both ends are shown.",
        unit="months",
        limits=(0.01, 120),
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
    term: Text | None = field(None, "Term", "Reserve at least this term, though a shorter one would cover the run.")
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
    stack: Software = field(
        "standard",
        "Software",
        "Name the framework to get its layouts and a starting configuration. Otherwise, Eager is plain PyTorch, "
        "Standard has fused kernels, and Tuned is a vendor's recipe for this model and chip.",
        choices=SOFTWARE,
    )
    savers: Savers = field((), "Memory savers", _SAVERS_HELP, most=20)
    state_format: Annotated[StateFormat, ANY_CASE] = field(
        "mixed",
        "Weights and optimiser",
        "Mixed precision and FP32 under autocast hold 16 bytes per parameter, pure BF16 8, and 8-bit Adam 6.",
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
    site: Topology = field(Topology(), "Site", "The cluster's network, racks and failures.")
    measured: MeasuredTraining | None = field(None, "Your measurement", "A speed that you measured.")

    @property
    def needs_model(self) -> bool:
        return self.flops is None

    @property
    def at_peak(self) -> bool:
        """Returns whether the GPU-hours take no utilisation and no margin."""
        return self.flops is not None and self.flops_basis == "peak"

    @property
    def compute_fraction(self) -> float:
        """Returns the method's compute as a share of full training's."""
        return 1 if self.method == "full" else self.lora_fraction

    @property
    def assumes_speed(self) -> bool:
        """Returns whether the user chose the desk's utilisation, which no prediction then replaces."""
        return self.speed == "assumed" or (self.speed is None and self.stated("utilisation"))

    @property
    def allowed_hours(self) -> float | None:
        return self.months * units.HOURS_PER_MONTH if self.months else self.weeks and self.weeks * units.HOURS_PER_WEEK

    @property
    def amount_in_words(self) -> str:
        """The words that follow "train the model", such as "on 300B tokens". They are empty where none is stated."""
        if self.flops:
            return f"with {units.flops(self.flops)}"
        if self.text_gb:
            return f"on {units.show(self.text_gb, 'GB')} of text"
        return f"on {units.compact(self.given_tokens)} tokens" if self.given_tokens else ""

    @property
    def given_tokens(self) -> float:
        """Returns the tokens that were stated, or those of the stated text, or 0 if neither was."""
        return self.text_gb * units.GB / self.bytes_per_token * self.epochs if self.text_gb else self.tokens or 0

    @model_validator(mode="after")
    def _one_measure_of_work(self) -> Self:
        given = [name for name in ("tokens", "text_gb", "flops") if self.stated(name)]
        if len(given) > 1:
            raise InputError(given[-1], f"got {' and '.join(given)}; accepted: just one of tokens, text_gb, flops")
        if self.text_gb:
            check_tokens(self.given_tokens, "text_gb")
        elif given and self.epochs != 1:
            problem = f"got it beside {given[0]}, which count every pass already; accepted only beside text_gb"
            raise InputError("epochs", problem)
        return self

    @model_validator(mode="after")
    def _one_length_of_window(self) -> Self:
        if self.weeks and self.months:
            raise InputError("months", "got weeks and months; accepted: one or the other")
        if self.shortest_months and self.shortest_months > (self.months or 0):
            accepted = f": up to the {self.months:g} months allowed" if self.months else " only beside months"
            raise InputError("shortest_months", f"got {self.shortest_months:g}; accepted{accepted}")
        return self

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
