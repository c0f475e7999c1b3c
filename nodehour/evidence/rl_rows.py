"""A row of a table of RL runs, turned into what the model of an RL step takes."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field

from nodehour.catalog import Chip, builtin_catalog
from nodehour.errors import InputError, quoted
from nodehour.model import Architecture, typical_dense
from nodehour.scenario.cluster import Layout, Topology
from nodehour.scenario.rollouts import Rollouts
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.layout.candidates import LayoutProblem
from nodehour.training.layout.search import search
from nodehour.training.layout.setup import RunSetup, hardware_for, recipe_for
from nodehour.training.layout.shape import shape_of
from nodehour.training.rl.generation import RolloutEngine, Samples, generation_of
from nodehour.training.rl.step import Passes, StepWork, mean_place_in, passes_over

Figure = TypeVar("Figure")
_SIZE_IN_NAME = re.compile(r"(?<![\w.])(\d{1,4}(?:\.\d+)?)B(?![a-z\d]|-A\d)", re.IGNORECASE)
_Count = Annotated[int, Field(ge=1, le=10**7)]
_Ways = Annotated[int, Field(ge=1, le=1_024)]
_Tokens = Annotated[float, Field(ge=1, le=1e7)]


class RlSettings(BaseModel, frozen=True, allow_inf_nan=False):
    name: str | None = None
    model: str | None = None
    algorithm: Literal["grpo", "dapo", "ppo", "rl_loss", "sft"]
    scope: Literal["whole_step", "trainer_only"] = "whole_step"
    method: Literal["full", "lora"] = "full"
    chip: str | None = None
    chip_name: str | None = None
    gpus: Annotated[int, Field(ge=1, le=MAX_GPUS)] | None = None
    generation_gpus: Annotated[int, Field(ge=1, le=MAX_GPUS)] | None = None
    precision: Literal["bf16", "fp8"] = "bf16"
    colocated: bool = True
    steps_off_policy: Annotated[int, Field(ge=0, le=1_000)] = 0
    prompts_per_step: _Count | None = None
    samples_per_prompt: _Count | None = None
    samples_per_step: _Count | None = None
    samples_per_update: _Count | None = None
    prompt_tokens: _Tokens | None = None
    response_tokens: _Tokens | None = None
    max_tokens: _Tokens | None = None
    generation_tp: _Ways | None = None
    train_tp: _Ways | None = None
    train_cp: _Ways | None = None
    train_ep: _Ways | None = None
    train_pp: _Ways | None = None


@dataclass(frozen=True)
class RlCase:
    work: StepWork
    tokens_per_gpu: float  # in a step


def prepare(row: RlSettings) -> RlCase:
    if row.algorithm == "ppo":
        raise InputError("algorithm", "got ppo, whose critic is not modelled; accepted: grpo, dapo, rl_loss or sft")
    model, chip, gpus = _model_of(row), _chip_of(row), _needed(row.gpus, "gpus", "the GPUs of the whole run")
    by_prompt = (row.prompts_per_step or 0) * (row.samples_per_prompt or 0)
    count = _needed(row.samples_per_step or by_prompt, "samples_per_step", "the samples in a step")
    if row.scope == "trainer_only":
        length = round(_needed(row.max_tokens, "max_tokens", "the length of a packed sequence"))
        passes = _passes(row, model, chip, gpus, Samples(count, length, 0, 0))
        return RlCase(StepWork(None, passes, 0, False, True), count * length / gpus)

    samples, engine = _samples_of(row, count), RolloutEngine(model, row.precision, chip)
    generating = gpus if row.colocated else row.generation_gpus or gpus // 2
    training = gpus if row.colocated else gpus - generating
    if min(generating, training) < 1:
        raise InputError("generation_gpus", f"got {generating:,} of {gpus:,}; accepted: some GPUs for each pool")
    tp = row.generation_tp or engine.usual_tp(generating, samples.longest_tokens)
    if tp is None or tp > generating:
        raise InputError("generation_tp", f"no replica of the model fits {generating:,} GPUs")
    generation = generation_of(engine, samples, generating, tp, 1 if row.colocated else max(1, row.steps_off_policy))
    passes = _passes(row, model, chip, training, samples)
    # DAPO drops GRPO's penalty for straying from the reference model.
    work = StepWork(generation, passes, engine.weight_bytes, row.algorithm == "grpo", row.colocated)
    return RlCase(work, samples.tokens / gpus)


def _needed(given: Figure | None, column: str, meaning: str) -> Figure:
    if not given:
        raise InputError(column, f"missing; accepted: {meaning}")
    return given


def _model_of(row: RlSettings) -> Architecture:
    """Returns the catalogue's model, or else a typical dense one of the size that the name gives."""
    catalog, name = builtin_catalog(), _needed(row.model or row.name, "model", "a catalogue id")
    if not row.model and name not in catalog.models and len(sizes := _SIZE_IN_NAME.findall(name)) == 1:
        return typical_dense(float(sizes[0]) * 1e9)
    return catalog.model(name, "model").architecture


def _chip_of(row: RlSettings) -> Chip:
    chip = builtin_catalog().chip(_needed(row.chip or row.chip_name, "chip", "a chip from the catalogue"), "chip")
    if chip.bf16_tflops is None:
        raise InputError("chip", f"got {quoted(chip.name)}, which has no published BF16 peak")
    return chip


def _samples_of(row: RlSettings, count: int) -> Samples:
    reply = _needed(row.response_tokens, "response_tokens", "the mean length of a reply")
    prompt = row.prompt_tokens or Rollouts().prompt_tokens
    limit = row.max_tokens - prompt if row.max_tokens else Rollouts(reply_tokens=round(reply)).reply_limit
    return Samples(count, prompt, reply, max(reply, limit))


def _passes(row: RlSettings, model: Architecture, chip: Chip, gpus: int, samples: Samples) -> Passes:
    """Returns the trainer's passes. Ways of splitting that do not suit the GPUs are given up, one after another."""
    is_packed = not samples.reply_tokens
    length = round(samples.prompt_tokens) if is_packed else samples.packed_tokens
    shape = shape_of(model, length)
    recipe = recipe_for(shape, sequence_length=length, stack="standard", state_format="mixed", method=row.method)
    setup = RunSetup(shape, hardware_for(chip, chip.bf16_tflops or 0, row.precision, Topology()), recipe)
    updates = max(1, samples.per_step / (row.samples_per_update or samples.per_step))
    stated = Layout(tp=row.train_tp, cp=row.train_cp, ep=row.train_ep, pp=row.train_pp)
    problem = LayoutProblem(model, setup, stated, samples.tokens / updates, 0)
    doubted = accumulate(([name] for name in ("cp", "ep", "pp", "tp")), initial=list[str]())
    layouts = (search(problem.with_stated(dict.fromkeys(names)), gpus).best for names in doubted)
    layout = next(filter(None, layouts))
    return passes_over(setup, layout, samples.tokens, length / 2 if is_packed else mean_place_in(samples), updates)
