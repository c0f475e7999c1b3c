"""One training run, worked through the desk. Numbers only; lines and findings are made from it afterwards."""

from dataclasses import dataclass

from nodehour.catalog import Chip
from nodehour.catalog.chosen import ChosenModel
from nodehour.rounding import round_up
from nodehour.scenario.custom import Term
from nodehour.scenario.training import Training
from nodehour.training import desk
from nodehour.training.window import Window, window_for


@dataclass(frozen=True)
class Job:
    """What is to be trained, and by when, whatever the chip."""

    inputs: Training
    model: ChosenModel
    active_parameters: float
    tokens: float
    flops: float
    state_bytes: float
    window: Window
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Run:
    """A job on one chip."""

    job: Job
    chip: Chip
    peak_tflops: float
    effective_tflops: float
    gpu_hours: float
    gpus_for_window: int | None
    gpus_for_memory: int
    gpus: int

    @property
    def nodes(self) -> int:
        return round_up(self.gpus / self.chip.gpus_per_node)

    @property
    def wall_clock_hours(self) -> float:
        return self.gpu_hours / self.gpus

    @property
    def term(self) -> Term | None:
        return desk.shortest_term(self.job.terms, self.wall_clock_hours)

    def share_used(self, term: Term) -> float:
        return desk.share_used(self.gpu_hours, self.gpus, term)

    def gpus_within(self, hours: float) -> int:
        return desk.gpus_within(hours, self.gpu_hours, self.chip.gpus_per_node)


def job_for(training: Training, model: ChosenModel, terms: tuple[Term, ...]) -> Job:
    shape = model.architecture
    active = training.active_parameters or (model.parameters if shape.assumed else shape.active_parameters)
    tokens = training.tokens or desk.TOKENS_PER_PARAMETER * active
    fraction = 1 if training.method == "full" else training.lora_fraction
    return Job(
        inputs=training,
        model=model,
        active_parameters=active,
        tokens=tokens,
        flops=desk.compute_flops(active, tokens, fraction),
        state_bytes=model.parameters * desk.STATE_BYTES_PER_PARAMETER[training.method],
        window=window_for(training),
        terms=tuple(sorted(set(terms), key=lambda term: (term.hours, term.name))),
    )


def run_on(job: Job, chip: Chip, peak_tflops: float) -> Run:
    effective_tflops = peak_tflops * job.inputs.utilisation
    gpu_hours = desk.gpu_hours(job.flops, effective_tflops, job.inputs.margin)
    # A window that closes before the latest start is sized as its nearest fix: weeks from the actual start.
    hours = job.window.hours_if_actual_start if job.window.closes_before_start else job.window.hours
    for_window = desk.gpus_within(hours, gpu_hours, chip.gpus_per_node) if hours else None
    for_memory = round_up(job.state_bytes / chip.visible_bytes)
    gpus = job.inputs.gpus or max(for_window or 0, round_up(for_memory, chip.gpus_per_node))
    return Run(job, chip, peak_tflops, effective_tflops, gpu_hours, for_window, for_memory, gpus)
