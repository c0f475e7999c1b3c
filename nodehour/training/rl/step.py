"""The phases of one RL step. Its constants are fitted to measured runs: see evidence/rl_study.py."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from nodehour.text.units import GB
from nodehour.training.layout.search import LayoutChoice
from nodehour.training.layout.setup import RunSetup
from nodehour.training.layout.split import FULL
from nodehour.training.rl.generation import Generation, Samples

_MILLISECOND = 1e-3


class Passes(NamedTuple):
    """These are the trainer's seconds over one step's tokens, at the speed of the training model."""

    forward_s: float
    update_s: float
    has_experts: bool


class StepWork(NamedTuple):
    """This is all of a step that does not depend on the fitted constants."""

    generation: Generation | None  # None where only the trainer is timed
    passes: Passes
    weight_bytes: float  # that go from the trainer to the engine
    has_reference: bool
    is_colocated: bool


class RlStep(NamedTuple):
    generation_s: float
    logprob_s: float  # of the policy that wrote the replies
    reference_s: float
    update_s: float
    handover_s: float
    is_colocated: bool

    @property
    def trainer_s(self) -> float:
        return self.logprob_s + self.reference_s + self.update_s

    @property
    def seconds(self) -> float:
        """Returns the step's time. Colocated phases add, and of separate pools the slower sets the pace."""
        working = self.generation_s + self.trainer_s if self.is_colocated else max(self.generation_s, self.trainer_s)
        return working + self.handover_s


def passes_over(setup: RunSetup, layout: LayoutChoice, tokens: float, mean_place: float, updates: float = 1) -> Passes:
    """Returns the passes over samples that are packed into sequences, so that a token attends only to its own sample.

    `mean_place` is a token's mean distance from the start of its sample. Each of the `updates` takes a step or more.
    """
    step, split, length = layout.step, layout.split, setup.recipe.sequence_length
    seconds = float(step.seconds - step.attention * (1 - min(1, 2 * mean_place / length)))
    steps = max(updates, tokens / float(split.global_batch * length))
    forwards_in_a_step = 2 + setup.recipe.trains_all + int(split.recompute == FULL)
    forward_s = steps * (seconds - float(step.optimiser)) / forwards_in_a_step
    return Passes(forward_s, steps * seconds, bool(setup.shape.expert_layers))


def mean_place_in(samples: Samples) -> float:
    prompt, reply = samples.prompt_tokens, samples.reply_tokens
    return (prompt * prompt / 2 + reply * (prompt + samples.replies.mean_place)) / (prompt + reply)


def launch_seconds(generation: Generation, constants: Mapping[str, float]) -> float:
    return generation.spanning_layer_steps * constants["spanning_launch"] * _MILLISECOND


def rl_step(work: StepWork, constants: Mapping[str, float]) -> RlStep:
    # The training model's expert runs mostly force an even routing, and a trained router does not give one.
    uneven = constants["uneven_routing"] if work.passes.has_experts else 1
    generation_s, forward_s = 0.0, work.passes.forward_s * constants["scoring_slowdown"] * uneven
    if work.generation:
        launches_s = launch_seconds(work.generation, constants)
        # The CPU launches kernels ahead of the GPU, so the slower of the two mostly sets the time.
        generation_s = math.hypot(work.generation.seconds * constants["generation_slowdown"], launches_s)
    # Every GPU of the engine is sent every weight, and keeps its own part. Colocated, the trainer moves out as well.
    rate = constants["colocated_handover" if work.is_colocated else "separate_handover"] * GB
    return RlStep(
        generation_s=generation_s,
        logprob_s=forward_s,
        reference_s=work.has_reference * forward_s,
        update_s=work.passes.update_s * constants["update_slowdown"] * uneven,
        handover_s=constants["step_overhead"] + work.weight_bytes / rate,
        is_colocated=work.is_colocated,
    )
