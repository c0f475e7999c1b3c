"""One training run on so many GPUs. Numbers only; lines and findings are made from it afterwards."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.catalog.chosen import ChosenModel
from nodehour.model import Architecture
from nodehour.scenario.custom import Term
from nodehour.scenario.training import Training
from nodehour.scenario.training_software import Saver
from nodehour.text.rounding import round_up
from nodehour.text.units import SECONDS_PER_HOUR
from nodehour.training import desk
from nodehour.training.failures import Failures, failures_of
from nodehour.training.forecast import Forecast, Measurement, desk_utilisation, forecast_for
from nodehour.training.frameworks import FRAMEWORKS, Framework, savers_in_use, search_space
from nodehour.training.layout.candidates import ADAPTER_STEP_TOKENS, STEP_TOKENS, STEP_TOKENS_PER_GPU, LayoutProblem
from nodehour.training.layout.fit import fewest_gpus, least_memory_layout
from nodehour.training.layout.offload import host_memory
from nodehour.training.layout.search import LayoutChoice, LayoutSearch, search
from nodehour.training.layout.setup import Recipe, RunSetup, hardware_for, recipe_for, state_bytes
from nodehour.training.layout.shape import ModelShape, shape_of, typical_mixture
from nodehour.training.layout.split import Split
from nodehour.training.window import Window, window_for

_FEWEST_STEPS = 1_000


@dataclass(frozen=True)
class Job:
    """A job is what is to be trained, and by when, on any chip. With no model, its parameters and tokens are 0."""

    inputs: Training
    model: ChosenModel
    active_parameters: float
    tokens: float
    flops: float  # the work done, which is less than a tender counts at peak
    window: Window
    terms: tuple[Term, ...]  # none for a stage, whose programme has them

    @property
    def has_model(self) -> bool:
        return self.inputs.has_model

    @property
    def flops_per_token(self) -> float:
        return self.flops / self.tokens

    def with_inputs(self, **changes: object) -> "Job":
        """Returns a copy with other inputs. Its tokens, FLOPs and window are not worked out again."""
        return replace(self, inputs=self.inputs.model_copy(update=changes))

    @property
    def open_terms(self) -> tuple[Term, ...]:
        """Returns the terms that are no shorter than the one that the user fixed."""
        name = self.inputs.term or ""
        least = next((term.hours for term in self.terms if term.name in (name, name.lower())), 0)
        return tuple(term for term in self.terms if term.hours >= least)

    def gpu_hours_at(self, peak_tflops: float) -> float:
        inputs = self.inputs
        if inputs.flops and inputs.at_peak:
            return desk.gpu_hours(inputs.flops, peak_tflops, 0)
        return desk.gpu_hours(self.flops, peak_tflops * inputs.utilisation, inputs.margin)

    def gpu_hours_at_speed(self, tokens_per_s_per_gpu: float) -> float:
        return self.tokens / tokens_per_s_per_gpu / SECONDS_PER_HOUR * (1 + self.inputs.margin)

    def hours_allowed(self, window_hours: float | None) -> float:
        """Returns the window's hours, or the longest term's if that is shorter."""
        return min(window_hours or math.inf, self.terms[-1].hours if self.terms else math.inf)

    def hours_to_meet(self, window_hours: float | None) -> float:
        """Returns the hours to size for. If all requested terms end inside the window, a finding says so instead."""
        return window_hours if window_hours and self.inputs.terms else self.hours_allowed(window_hours)

    @property
    def architecture(self) -> Architecture:
        assert self.has_model, "a tender with no model has no shape"
        if self.model.architecture.assumed and self.active_parameters < self.model.parameters:
            return typical_mixture(self.model.parameters, self.active_parameters)
        return self.model.architecture

    @property
    def shape(self) -> ModelShape:
        return shape_of(self.architecture, self.inputs.sequence_length, self.inputs.lora_targets)

    @property
    def framework(self) -> Framework:
        return FRAMEWORKS[self.inputs.stack]

    def recipe_with(self, savers: tuple[Saver, ...]) -> Recipe:
        return recipe_for(
            self.shape,
            sequence_length=self.inputs.sequence_length,
            stack=self.framework.stack,
            state_format=self.inputs.state_format,
            method=self.inputs.method,
            lora_rank=self.inputs.lora_rank,
            savers=savers,
        )

    @property
    def state_bytes(self) -> float:
        return state_bytes(self.shape, self.recipe_with(())) if self.has_model else 0


@dataclass(frozen=True)
class TrainingRun:
    """A run is a job on so many GPUs of one chip. Its hours follow from the count, as the predicted speed does."""

    job: Job
    chip: Chip
    peak_tflops: float
    gpus: int
    problem_or_none: LayoutProblem | None  # None with no model
    measurement: Measurement | None

    def on(self, gpus: int) -> "TrainingRun":
        return self if gpus == self.gpus else replace(self, gpus=gpus)

    @property
    def problem(self) -> LayoutProblem:
        assert self.problem_or_none, "a tender with no model has no layout"
        return self.problem_or_none

    @property
    def failures(self) -> Failures:
        return failures_of(self.problem.setup, self.gpus, self.job.inputs.site)

    @property
    def layout_search(self) -> LayoutSearch:
        return search(self.problem, self.gpus)

    @cached_property
    def layout(self) -> LayoutChoice | None:
        """Returns the best layout, or None if no layout is valid or there is no model."""
        return self.layout_search.best if self.problem_or_none else None

    @cached_property
    def forecast(self) -> Forecast | None:
        """Returns the predicted speed, or None if no layout fits or the FLOPs are at peak, where speed is moot."""
        layout = None if self.job.inputs.at_peak else self.layout
        return forecast_for(self, layout, self.measurement) if layout and layout.fits else None

    @property
    def sized_on(self) -> Forecast | None:
        """Returns the forecast that gives the run its hours, or None if the desk's utilisation does."""
        forecast = None if self.job.inputs.assumes_speed else self.forecast
        return forecast if forecast and self._is_sized_on(forecast) else None

    def _is_sized_on(self, forecast: Forecast) -> bool:
        inputs = self.job.inputs
        return inputs.speed == "predicted" or (not inputs.assumes_speed and forecast.is_below_assumption)

    def gpu_hours_by(self, forecast: Forecast) -> float:
        """Returns the GPU-hours that the run would be sized on if this were its forecast."""
        return self.job.gpu_hours_at_speed(forecast.speed) if self._is_sized_on(forecast) else self.desk_gpu_hours

    @cached_property
    def gpu_hours(self) -> float:
        return self.gpu_hours_by(forecast) if (forecast := self.sized_on) else self.desk_gpu_hours

    @property
    def utilisation(self) -> float:
        """Returns the utilisation that the run is sized on, in the desk's convention."""
        return desk_utilisation(self, forecast.speed) if (forecast := self.sized_on) else self.job.inputs.utilisation

    @property
    def effective_tflops(self) -> float:
        return self.peak_tflops * (1 if self.job.inputs.at_peak else self.utilisation)

    @property
    def desk_gpu_hours(self) -> float:
        return self.job.gpu_hours_at(self.peak_tflops)

    def desk_gpus_within(self, hours: float) -> int:
        """Returns the GPUs by the desk's arithmetic alone, whether or not they hold the run."""
        return desk.gpus_within(hours, self.desk_gpu_hours, self.chip.gpus_per_node)

    @cached_property
    def least_memory_split(self) -> Split | None:
        """Returns the split of the fewest GPUs that hold the run, or None if no count does or there is no model."""
        gpus = fewest_gpus(self.problem_or_none) if self.problem_or_none else None
        found = least_memory_layout(self.problem, gpus) if gpus else None
        return found.split if found else None

    @property
    def gpus_for_memory(self) -> int:
        split = self.least_memory_split
        return int(split.gpus) if split else max(1, round_up(self.job.state_bytes / self.chip.visible_bytes))

    @property
    def nodes(self) -> int:
        return round_up(self.gpus / self.chip.gpus_per_machine)

    @property
    def offload_bytes_per_gpu(self) -> float:
        """Returns what the busiest GPU keeps in host RAM."""
        if self.layout is None or not self.problem.setup.recipe.offloads:
            return 0
        return float(host_memory(self.problem.setup, self.layout.split).total)

    @property
    def wall_clock_hours(self) -> float:
        return self.gpu_hours / self.gpus

    @property
    def on_demand(self) -> "TrainingRun":
        """Returns the run on the fewest GPUs that hold it."""
        is_tighter = self.gpus < self.gpus_for_memory and self.layout and self.layout.fits
        return self if is_tighter else self.on(self.gpus_for_memory)

    @property
    def term(self) -> Term | None:
        return desk.shortest_term(self.job.open_terms, self.wall_clock_hours)

    def share_used(self, term: Term) -> float:
        return self.gpu_hours / (self.gpus * term.hours)


def job_for(training: Training, model: ChosenModel, terms: tuple[Term, ...]) -> Job:
    shape = model.architecture
    active = training.active_parameters or (model.parameters if shape.assumed else shape.active_parameters)
    fraction = training.compute_fraction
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


def layout_problem(job: Job, chip: Chip, peak_tflops: float) -> LayoutProblem:
    inputs = job.inputs
    # In unified memory the host's RAM is the GPU's, so there is nowhere to offload to.
    savers = tuple(saver for saver in savers_in_use(inputs) if saver == "chunked_loss" or not chip.unified_memory)
    setup = RunSetup(job.shape, hardware_for(chip, peak_tflops, inputs.precision, inputs.site), job.recipe_with(savers))
    is_full = inputs.method == "full"
    batch = (_step_tokens(job), STEP_TOKENS_PER_GPU) if is_full else (ADAPTER_STEP_TOKENS, inputs.sequence_length)
    return LayoutProblem(job.architecture, setup, inputs.layout, *batch, search_space(inputs))


def _step_tokens(job: Job) -> int:
    """Returns the tokens in a step. A short run is a fine-tune, and needs more steps than 4M each would give it."""
    step_tokens: int = 2 ** int(math.log2(job.tokens / _FEWEST_STEPS))
    return min(STEP_TOKENS, max(ADAPTER_STEP_TOKENS, step_tokens))


def next_batch_job(job: Job) -> Job | None:
    """Returns the shortest job like this one that takes a larger batch, or None if tokens do not set the batch."""
    inputs = job.inputs
    if not job.has_model or inputs.method != "full" or inputs.layout.global_batch or _step_tokens(job) == STEP_TOKENS:
        return None
    tokens = 2 * _step_tokens(job) * _FEWEST_STEPS
    return replace(job, tokens=tokens, flops=job.flops * tokens / job.tokens)
