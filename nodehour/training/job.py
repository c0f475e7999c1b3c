"""What is to be trained and by when, before a count of GPUs is chosen."""

import math
from dataclasses import dataclass, replace

from nodehour.catalog import Chip
from nodehour.catalog.chosen import ChosenModel
from nodehour.model import Architecture
from nodehour.scenario.custom import Term
from nodehour.scenario.training import Training
from nodehour.scenario.training_software import Saver
from nodehour.text.units import SECONDS_PER_HOUR
from nodehour.training import desk
from nodehour.training.frameworks import FRAMEWORKS, Framework, savers_in_use, search_space
from nodehour.training.layout.candidates import ADAPTER_STEP_TOKENS, STEP_TOKENS, STEP_TOKENS_PER_GPU, LayoutProblem
from nodehour.training.layout.setup import Recipe, RunSetup, hardware_for, recipe_for, state_bytes
from nodehour.training.layout.shape import ModelShape, shape_of, typical_mixture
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
