"""What each kind of parallelism sends, and over which link."""

from typing import NamedTuple

import numpy as np

from nodehour.training.layout.memory import ParametersHeld, trained_share
from nodehour.training.layout.setup import Hardware, RunSetup
from nodehour.training.layout.shape import Numbers
from nodehour.training.layout.split import FULL, Split


class Flow(NamedTuple):
    """A flow is what the busiest GPU sends in a step, and the nominal one-way rate of the slowest link on the way."""

    sent_bytes: Numbers
    bytes_per_s: Numbers

    @property
    def seconds(self) -> Numbers:
        return self.sent_bytes / self.bytes_per_s


class LinkTraffic(NamedTuple):
    tensor: Flow
    context: Flow
    pipeline: Flow
    expert: Flow
    data: Flow


def ring_factor(gpus: Numbers) -> Numbers:
    """Returns the share of its buffer that each GPU sends in a ring all-reduce."""
    return 2 * (gpus - 1) / gpus


def ring_steps(gpus: int) -> int:
    return 2 * (gpus - 1)


def ring_rate(hardware: Hardware, members: Numbers, span_gpus: Numbers) -> Numbers:
    """Returns the bytes per second of a ring whose `members` are spread evenly over `span_gpus` neighbouring GPUs.

    A ring leaves a server, or a pod, only once, so the members inside it pool their network cards.
    """
    density = members / span_gpus
    in_domain = np.maximum(1, np.minimum(members, density * hardware.domain_gpus))
    # In a mesh each pair of GPUs has a link of its own, so a smaller group uses fewer of them.
    mesh_share = np.maximum(1, in_domain - 1) / np.maximum(1, hardware.domain_gpus - 1)
    link = hardware.link_bytes_per_s * np.where(hardware.link_is_mesh, mesh_share, 1)
    network = in_domain * hardware.network_bytes_per_s
    between_pods = np.maximum(1, density * hardware.pod_gpus) * hardware.network_bytes_per_s / hardware.oversubscription
    network = np.where(span_gpus > hardware.pod_gpus, np.minimum(network, between_pods), network)
    rate: Numbers = np.where(span_gpus <= hardware.domain_gpus, link, np.minimum(link, network))
    return rate


def traffic_of(setup: RunSetup, split: Split, held: ParametersHeld) -> LinkTraffic:
    shape, hardware, recipe = setup
    tokens = split.micro_batches * split.micro_batch * recipe.sequence_length / split.cp
    hidden_bytes = 2 * tokens * shape.hidden
    passes = 2 + (split.recompute == FULL)

    tensor = 2 * passes * held.layers * hidden_bytes * ring_factor(split.tp)
    # K and V go round in each pass, and their gradients go back.
    context = (passes + 1) * held.layers * 2 * tokens * shape.kv_width / split.tp * (split.cp - 1)
    pipeline = (split.pp > 1) * 2 * split.virtual_stages * hidden_bytes / split.tp
    expert = 2 * passes * held.layers * shape.routes * hidden_bytes / split.tp * (split.ep - 1) / split.ep
    return LinkTraffic(
        tensor=Flow(tensor, ring_rate(hardware, split.tp, split.tp)),
        context=Flow(context, ring_rate(hardware, split.cp, split.tp * split.cp)),
        pipeline=Flow(pipeline, _pair_rate(hardware, split.copy_gpus)),
        expert=Flow(expert, _all_to_all_rate(hardware, split.ep)),
        data=_data_flow(setup, split, held),
    )


def _pair_rate(hardware: Hardware, span_gpus: Numbers) -> Numbers:
    network = hardware.network_bytes_per_s / np.where(span_gpus > hardware.pod_gpus, hardware.oversubscription, 1)
    rate: Numbers = np.where(span_gpus <= hardware.domain_gpus, hardware.link_bytes_per_s, network)
    return rate


def _all_to_all_rate(hardware: Hardware, ep: Numbers) -> Numbers:
    """Returns the bytes per second of an all-to-all, where each GPU's own card carries what leaves its link domain."""
    leaving = np.maximum(0, ep - hardware.domain_gpus) / np.maximum(1, ep - 1)
    rate: Numbers = 1 / np.maximum(1 / hardware.link_bytes_per_s, leaving / hardware.network_bytes_per_s)
    return rate


def reductions(split: Split) -> Numbers:
    """Returns how often a step reduces the gradients. In a pipeline, ZeRO-2 does so once a round of micro-batches."""
    rounds = np.where(split.zero_stage == 2, np.ceil(split.micro_batches / split.pp), 1)
    return np.where(split.zero_stage == 3, split.micro_batches, rounds)


def data_bytes_per_parameter(setup: RunSetup, split: Split) -> Numbers:
    """Returns what a step's reduce-scatters and all-gathers send. ZeRO-3 gathers for each pass of a micro-batch."""
    recipe, trained = setup.recipe, trained_share(setup)
    scattered = trained * recipe.gradient_bytes * reductions(split)
    weights = 2 * split.micro_batches * (recipe.frozen_bytes + 2 * trained)
    sent: Numbers = scattered + np.where(split.zero_stage == 3, weights, trained * recipe.gradient_bytes)
    return sent


def _data_flow(setup: RunSetup, split: Split, held: ParametersHeld) -> Flow:
    hardware, width, span = setup.hardware, data_bytes_per_parameter(setup, split), split.replica_span
    dense = width * held.dense * ring_factor(split.replicas) / 2
    dense_rate = ring_rate(hardware, split.replicas, span)
    if not np.count_nonzero(setup.shape.expert_parameters):
        return Flow(dense, dense_rate)
    experts = width * held.experts * ring_factor(split.expert_replicas) / 2
    seconds = dense / dense_rate + experts / ring_rate(hardware, split.expert_replicas, span)
    return Flow(dense + experts, np.where(seconds > 0, (dense + experts) / np.maximum(seconds, 1e-30), dense_rate))
