"""One training run, worked through the desk. Numbers only; lines and findings are made from it afterwards."""

import math
from dataclasses import dataclass

from nodehour.catalog import Chip
from nodehour.catalog.chosen import ChosenModel
from nodehour.model import Architecture
from nodehour.rounding import round_up
from nodehour.scenario.custom import Term
from nodehour.scenario.training import Training
from nodehour.training import desk
from nodehour.training.candidates import ADAPTER_STEP_TOKENS, STEP_TOKENS, STEP_TOKENS_PER_GPU, Problem
from nodehour.training.search import Plan, Search, fewest_gpus, search
from nodehour.training.setup import Recipe, Setup, machine_for, recipe_for, state_bytes
from nodehour.training.shape import Shape, shape_of, typical_mixture
from nodehour.training.split import Split
from nodehour.training.window import Window, window_for

_FEWEST_STEPS = 1_000


@dataclass(frozen=True)
class Job:
    """What is to be trained, and by when, whatever the chip. With no model, its parameters and tokens are 0."""

    inputs: Training
    model: ChosenModel
    active_parameters: float
    tokens: float
    flops: float  # the work done, which is less than a tender counts at peak
    window: Window
    terms: tuple[Term, ...]

    @property
    def has_model(self) -> bool:
        return self.inputs.has_model

    @property
    def open_terms(self) -> tuple[Term, ...]:
        """Those no shorter than the one that the user fixed."""
        name = self.inputs.term or ""
        least = next((term.hours for term in self.terms if term.name in (name, name.lower())), 0)
        return tuple(term for term in self.terms if term.hours >= least)

    def gpu_hours_at(self, peak_tflops: float) -> float:
        inputs = self.inputs
        if inputs.flops and inputs.at_peak:
            return desk.gpu_hours(inputs.flops, peak_tflops, 0)
        return desk.gpu_hours(self.flops, peak_tflops * inputs.utilisation, inputs.margin)

    @property
    def architecture(self) -> Architecture:
        assert self.has_model, "a tender with no model has no shape"
        if self.model.architecture.assumed and self.active_parameters < self.model.parameters:
            return typical_mixture(self.model.parameters, self.active_parameters)
        return self.model.architecture

    @property
    def shape(self) -> Shape:
        return shape_of(self.architecture, self.inputs.sequence_length, self.inputs.lora_targets)

    @property
    def recipe(self) -> Recipe:
        return recipe_for(
            self.shape,
            sequence_length=self.inputs.sequence_length,
            stack=self.inputs.stack,
            state_format=self.inputs.state_format,
            method=self.inputs.method,
            lora_rank=self.inputs.lora_rank,
        )

    @property
    def state_bytes(self) -> float:
        return state_bytes(self.shape, self.recipe) if self.has_model else 0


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
    posed: Problem | None  # None with no model
    leanest: Split | None  # on the GPUs for memory; None where no count has a layout that fits

    @property
    def problem(self) -> Problem:
        assert self.posed, "a tender with no model has no layout"
        return self.posed

    @property
    def layouts(self) -> Search:
        return search(self.problem, self.gpus)

    @property
    def plan(self) -> Plan | None:
        """None where no layout is valid, or there is no model."""
        return self.layouts.best if self.posed else None

    def gpus_that_fit(self, at_least: int) -> int:
        if self.posed is None:
            return round_up(max(at_least, 1), self.chip.gpus_per_node)
        return _gpus_that_fit(self.problem, max(at_least, self.gpus_for_memory))

    @property
    def nodes(self) -> int:
        return round_up(self.gpus / self.chip.gpus_per_node)

    @property
    def wall_clock_hours(self) -> float:
        return self.gpu_hours / self.gpus

    @property
    def on_demand_hours(self) -> float:
        """On the fewest GPUs that hold it."""
        return self.gpu_hours / self.gpus_for_memory

    @property
    def term(self) -> Term | None:
        return desk.shortest_term(self.job.open_terms, self.wall_clock_hours)

    def share_used(self, term: Term) -> float:
        return desk.share_used(self.gpu_hours, self.gpus, term)

    def gpus_within(self, hours: float) -> int:
        return desk.gpus_within(hours, self.gpu_hours, self.chip.gpus_per_node)


def job_for(training: Training, model: ChosenModel, terms: tuple[Term, ...]) -> Job:
    shape = model.architecture
    active = training.active_parameters or (model.parameters if shape.assumed else shape.active_parameters)
    fraction = 1 if training.method == "full" else training.lora_fraction
    if training.flops:
        flops = training.flops * (training.utilisation / (1 + training.margin) if training.at_peak else 1)
        tokens = flops / desk.compute_flops(active, 1, fraction) if training.has_model else 0
    else:
        tokens = training.given_tokens or desk.TOKENS_PER_PARAMETER * active
        flops = desk.compute_flops(active, tokens, fraction)
    return Job(
        inputs=training,
        model=model,
        active_parameters=active,
        tokens=tokens,
        flops=flops,
        window=window_for(training),
        terms=tuple(sorted(set(terms), key=lambda term: (term.hours, term.name))),
    )


def run_on(job: Job, chip: Chip, peak_tflops: float) -> Run:
    effective_tflops = peak_tflops * (1 if job.inputs.at_peak else job.inputs.utilisation)
    gpu_hours = job.gpu_hours_at(peak_tflops)
    # A window that closes before the latest start is sized as its nearest fix: weeks from the actual start.
    hours = job.window.hours_if_actual_start if job.window.closes_before_start else job.window.hours
    for_window = desk.gpus_within(hours, gpu_hours, chip.gpus_per_node) if hours else None
    if not job.has_model:
        gpus = job.inputs.gpus or for_window or chip.gpus_per_node
        return Run(job, chip, peak_tflops, effective_tflops, gpu_hours, for_window, 1, gpus, None, None)
    problem = problem_for(job, chip, peak_tflops)
    leanest = fewest_gpus(problem)
    for_memory = int(leanest.gpus) if leanest else round_up(job.state_bytes / chip.visible_bytes)
    gpus = job.inputs.gpus or _gpus_that_fit(problem, max(for_window or 0, for_memory))
    return Run(job, chip, peak_tflops, effective_tflops, gpu_hours, for_window, for_memory, gpus, problem, leanest)


def _gpus_that_fit(problem: Problem, at_least: int) -> int:
    """In whole nodes. Where no count has a layout that fits, the least stands."""
    least = round_up(at_least, problem.setup.machine.gpus_per_node)
    fitting = fewest_gpus(problem, least) if fewest_gpus(problem) else None
    return int(fitting.gpus) if fitting else least


def problem_for(job: Job, chip: Chip, peak_tflops: float) -> Problem:
    inputs = job.inputs
    setup = Setup(job.shape, machine_for(chip, peak_tflops, inputs.precision, inputs.site), job.recipe)
    if inputs.method != "full":
        return Problem(job.architecture, setup, inputs.layout, ADAPTER_STEP_TOKENS, inputs.sequence_length)
    # A short run is a fine-tune, and needs more steps than 4M tokens each would give it.
    step_tokens = min(STEP_TOKENS, max(ADAPTER_STEP_TOKENS, 2 ** int(math.log2(job.tokens / _FEWEST_STEPS))))
    return Problem(job.architecture, setup, inputs.layout, step_tokens, STEP_TOKENS_PER_GPU)
