"""What the savers keep in host RAM, and the time that it takes to move."""

from typing import NamedTuple

import numpy as np

from nodehour.text.units import GB
from nodehour.training.layout.memory import ParametersHeld, memory_terms
from nodehour.training.layout.setup import RunSetup
from nodehour.training.layout.shape import Numbers
from nodehour.training.layout.split import Split
from nodehour.training.layout.traffic import reductions

STATE_BUFFER_FACTOR = 1.5  # for pinned and staging buffers, as in DeepSpeed's estimate_zero3_model_states_mem_needs
# One GPU's share of the host's memory bandwidth, which bounds Adam on the CPU. It is set so that torchtune's
# offloaded 70B run on eight A100s gets about its published 1,568 tokens/s.
_HOST_MEMORY_BYTES_PER_S = 20 * GB


class HostMemory(NamedTuple):
    """These are the bytes that the busiest GPU keeps in host RAM."""

    weights: Numbers
    gradients: Numbers
    optimiser: Numbers
    activations: Numbers

    @property
    def buffers(self) -> Numbers:
        return (STATE_BUFFER_FACTOR - 1) * (self.weights + self.gradients + self.optimiser)

    @property
    def total(self) -> Numbers:
        return sum(self, self.buffers)


def host_memory(setup: RunSetup, split: Split) -> HostMemory:
    recipe, terms = setup.recipe, memory_terms(setup, split)
    updated = recipe.offloads_optimiser * terms.updated_parameters
    return HostMemory(
        weights=recipe.offloads_weights * terms.own_parameters * terms.weight_bytes,
        gradients=updated * recipe.master_bytes,
        optimiser=updated * recipe.optimiser_bytes,
        activations=recipe.offloads_activations * terms.tokens * terms.layers_in_flight * terms.kept_bytes,
    )


def offload_seconds(
    setup: RunSetup, split: Split, held: ParametersHeld, compute: Numbers, link_share: float
) -> Numbers:
    """Returns what offloading adds to a step. Weights and activations move beside compute; the update follows it."""
    _, hardware, recipe = setup
    terms, rate = memory_terms(setup, split), hardware.host_link_bytes_per_s * link_share
    weights = recipe.offloads_weights * terms.own_parameters * terms.weight_bytes
    activations = recipe.offloads_activations * terms.tokens * held.layers * terms.kept_bytes
    # Weights come in for the forward pass and again for the backward; activations go out and come back.
    streamed = 2 * split.micro_batches * (weights + activations) / rate
    updated = recipe.offloads_optimiser * terms.updated_parameters
    # Gradients that do not stay on the GPU leave it after every micro-batch.
    sends = np.where(split.replicas == 1, split.micro_batches, reductions(split))
    exchanged = updated * (sends * recipe.gradient_bytes + recipe.weight_bytes) / rate
    on_cpu = 2 * updated * recipe.state_bytes_per_parameter / _HOST_MEMORY_BYTES_PER_S  # read, and written back
    seconds: Numbers = np.hypot(streamed, compute) - compute + exchanged + on_cpu
    return seconds
