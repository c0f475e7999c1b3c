"""The physical model of serving speed: the time of one engine step, and what a load makes of it.

It uses arithmetic operators and no branch, so the fit runs this same code on arrays of runs.
"""

import math
from typing import NamedTuple

from nodehour.serving.replica.work import ReplicaWork

BENCHMARK_WAVES = 10  # requests for each user, where a closed loop does not say
CHUNK_TOKENS = 8_192  # of prompts in one step
_MICROSECOND, _MILLISECOND = 1e-6, 1e-3
_TINY = 1e-12


class SpeedConstants(NamedTuple):
    """These are the fitted constants. evidence/serving_study.py gives the unit and meaning of each."""

    weight_bandwidth: float
    cache_bandwidth: float
    matrix_efficiency: float
    power_limit: float
    attention_efficiency: float
    link_efficiency: float
    overlap: float
    low_precision_gain: float
    unpacked_bandwidth: float
    unpacked_efficiency: float
    expert_efficiency: float
    unpacked_experts: float
    half_speed_width: float
    tile_tokens: float
    activation_passes: float
    routing_passes: float
    layer_us: float
    expert_layer_us: float
    fine_expert_layer_us: float
    fp8_expert_layer_us: float
    fp4_layer_us: float
    indexer_us: float
    small_kernel_gain: float
    all_reduce_us: float
    uncaptured_launch: float
    sequence_us: float
    request_ms: float
    api_ms: float
    steps_waited: float
    opening_wait: float
    closing_idle: float
    amd_bandwidth: float
    amd_matrices: float
    amd_layers: float
    tuned_cdna4_layers: float
    compiled_matrices: float
    compiled_layers: float
    compiled_host: float
    yearly_gain: float
    dated_launch: float


class EngineStep(NamedTuple):
    """These are the parts of one step, in seconds."""

    weights_s: float  # reading the weights and multiplying by them
    cache_s: float  # attention
    links_s: float
    overhead_s: float  # small kernels, and the engine's work on the CPU


class Timing(NamedTuple):
    first_token_s: float
    token_s: float
    tokens_per_s: float


class TimedReplica:
    """This times a replica's work, slowed from the labelled peaks to what engines reach."""

    accepted: float = 1  # the tokens that a step yields for each sequence
    held_steps: float = 0  # for which a busy replica holds a new prompt back, on average

    def __init__(self, work: ReplicaWork, c: SpeedConstants) -> None:
        self._set_costs(work, c)
        self.lone_prompt_s = self.prompt_step_s(0, work.prompt_tokens)
        self._bulk_prompt_s = sum(self.step(0, CHUNK_TOKENS)) * work.prompt_tokens / CHUNK_TOKENS

    def one_stage(self) -> "TimedReplica":
        """Returns the replica as one of its micro-batches meets it."""
        return TimedReplica(self.work._replace(stages=1), self.constants)

    def _set_costs(self, work: ReplicaWork, c: SpeedConstants) -> None:
        self.work, self.constants = work, c
        # Older engines spend longer outside the large kernels, and on AMD inside them too. A compiled one never did.
        dated = c.yearly_gain ** (work.age_years * (1 - work.compiled))
        kernels = dated**-work.amd
        bandwidth = c.weight_bandwidth * c.amd_bandwidth**work.amd
        matrices = c.matrix_efficiency * c.amd_matrices**work.amd * c.compiled_matrices**work.compiled * kernels
        matrices = least_of(1, matrices / work.peak_per_watt**c.power_limit)
        self._attention: float = c.amd_bandwidth**work.amd * kernels
        host = dated * c.compiled_host**work.compiled

        def multiplying(seconds: float, speed_up: float, unpacked: float) -> float:
            gain: float = matrices * speed_up**c.low_precision_gain * c.unpacked_efficiency**unpacked
            return seconds / gain

        self._dense_read_s = work.dense_read_s / bandwidth / c.unpacked_bandwidth**work.dense_unpacked
        self._experts_read_s = work.experts_read_s / bandwidth / c.unpacked_bandwidth**work.experts_unpacked
        narrowness = 1 + c.half_speed_width / work.width
        self._dense_s = multiplying(work.dense_multiply_s, work.dense_speed_up, work.dense_unpacked) * narrowness
        in_experts = c.expert_efficiency * c.unpacked_experts**work.experts_unpacked
        self._experts_s = (
            multiplying(work.experts_multiply_s, work.experts_speed_up, work.experts_unpacked) / in_experts
        )
        self._head_s = work.head_multiply_s / matrices
        self._cache_s = self._attention_s(work.cache_read_s, work.attend_s)
        self._prompt_attend_s = work.prompt_attend_s / c.attention_efficiency / self._attention
        self._activations_s = c.activation_passes * work.activations_s + c.routing_passes * work.routing_s
        self._link_s = work.link_s / c.link_efficiency
        self._hops_s = work.link_hops * c.all_reduce_us * _MICROSECOND
        layers_us = (
            work.layers * c.layer_us
            + work.fine_expert_layers * c.fine_expert_layer_us
            + work.expert_layers * c.expert_layer_us
            + work.fp8_expert_layers * c.fp8_expert_layer_us
            + work.fp4_layers * c.fp4_layer_us
            + work.sparse_layers * c.indexer_us
        )
        on_amd = c.amd_layers**work.amd * c.tuned_cdna4_layers**work.tuned_cdna4
        software = dated * on_amd * c.compiled_layers**work.compiled
        self._layers_s = layers_us * _MICROSECOND * software / work.bandwidth**c.small_kernel_gain
        self._sequence_s = c.sequence_us * _MICROSECOND * host / work.caches
        self.request_s = c.request_ms * _MILLISECOND * host
        # A step that holds a prompt runs outside the captured graph, so the CPU launches every kernel.
        self._launch_s = c.uncaptured_launch * layers_us * _MICROSECOND * dated**c.dated_launch

    def _attention_s(self, read_s: float, multiply_s: float) -> float:
        c = self.constants
        arithmetic = c.attention_efficiency * self.work.attend_speed_up**c.low_precision_gain
        return overlapped(read_s / c.cache_bandwidth, multiply_s / arithmetic, c.overlap) / self._attention

    def step(self, sequences: float, prompt_tokens: float) -> EngineStep:
        """Returns the step that makes one token for each of `sequences`, with `prompt_tokens` read alongside."""
        work, overlap, tile = self.work, self.constants.overlap, self.constants.tile_tokens
        micro_batches = least_of(work.stages, most_of(sequences, 1))
        decoded, prompted = sequences / micro_batches, prompt_tokens / micro_batches
        tokens = decoded + prompted
        # Products are made a tile at a time, so a small batch pays for tokens that it does not have.
        padded = tokens + tile * tokens / (tile + tokens)
        experts_used = 1 - work.expert_skipped ** most_of(tokens, 1)
        dense_s = overlapped(self._dense_read_s, padded * self._dense_s + decoded * self._head_s, overlap)
        experts_s = overlapped(experts_used * self._experts_read_s, tokens * self._experts_s, overlap)
        weights_s = dense_s + experts_s + tokens * self._activations_s + work.offload_read_s
        cache_s = decoded * self._cache_s + prompted * self._prompt_attend_s
        links_s, overhead_s = self._hops_s + tokens * self._link_s, self._layers_s + sequences * self._sequence_s
        return EngineStep(weights_s, cache_s, links_s, overhead_s)

    def closed_loop(self, users: float, slots: float, requests: float, median: bool = False) -> Timing:
        """Returns the timing when all users start at once and each asks again as a reply ends. Only `slots` run.

        The times are means. The `median` request comes after the opening rush, and its first token leaves that out.
        """
        c, output = self.constants, self.work.output_tokens
        running = least_of(users, slots)
        others, beside = running - 1, self.mean_batch(users, slots, requests) - 1
        # Some of the opening prompts are read before a reply starts, and so do not stall it.
        after_opening = 1 - c.opening_wait * running / requests
        token_s = self.mean_step_s(1 + beside, beside * after_opening) + self.request_s * beside / output
        opening_s = c.opening_wait * others * self._bulk_prompt_s / self.work.stages * users / requests
        queue_s = (users / running - 1) * (self.lone_prompt_s + output * token_s)
        turn_s = (c.steps_waited + self.held_steps) * token_s * self.accepted * others / running
        first_token_s = c.api_ms * _MILLISECOND + self.lone_prompt_s + turn_s + opening_s + queue_s
        busy_users = users * self.busy_share(users, requests)
        tokens_per_s = busy_users * output / (first_token_s + output * token_s)
        return Timing(first_token_s - median * opening_s, token_s, tokens_per_s)

    def mean_batch(self, users: float, slots: float, requests: float) -> float:
        """Returns the mean batch that a request in a closed loop sees."""
        return 1 + (least_of(users, slots) - 1) * self.busy_share(users, requests)

    def busy_share(self, users: float, requests: float) -> float:
        """Returns the share of users who are busy on average, since the batch thins out as a run ends."""
        return 1 / (1 + self.constants.closing_idle * (users - 1) / requests)

    def all_at_once(self, requests: float, slots: float) -> Timing:
        """Returns the timing of a static batch or a saturated run. The first wave's prompts are all read first."""
        output, first_share = self.work.output_tokens, least_of(requests, slots) / requests
        waves = 1 / first_share + (1 - first_share) / 2  # the last is half full, on average
        running = requests / waves
        token_s = first_share * sum(self.step(running, 0)) + (1 - first_share) * self.mean_step_s(running, running)
        prompts_s = first_share * (requests * self._bulk_prompt_s / self.work.stages + self._launch_s)
        total_s = prompts_s + waves * output * token_s + requests * self.request_s
        first_token_s = self.lone_prompt_s + (total_s - output * token_s) / 2 * (1 - 1 / requests)
        return Timing(first_token_s, token_s, requests * output / total_s)

    def mean_step_s(self, sequences: float, arrivals: float) -> float:
        """Returns the mean step, when `arrivals` prompts come at random during one reply and stall its steps."""
        prompt = self.work.prompt_tokens
        prompt_tokens = arrivals * prompt / self.work.output_tokens
        stalled: float = 1 - math.e ** (-prompt_tokens / least_of(prompt, CHUNK_TOKENS)) + _TINY
        clear_s = sum(self.step(sequences, 0))
        # Where prompts have steps of their own, the replies wait for the whole of one.
        mixed = self.work.mixes_prompts
        return clear_s + stalled * (self.prompt_step_s(mixed * sequences, prompt_tokens / stalled) - mixed * clear_s)

    def prompt_step_s(self, sequences: float, prompt_tokens: float) -> float:
        return overlapped(self._launch_s, sum(self.step(sequences, prompt_tokens)), 2)


def overlapped(first_s: float, second_s: float, power: float) -> float:
    """Returns the sum of two times at a power of 1, and ever nearer the longer one as the power grows."""
    return (first_s**power + second_s**power) ** (1 / power)  # type: ignore[no-any-return]


def least_of(first: float, second: float) -> float:
    return first * (first <= second) + second * (first > second)


def most_of(first: float, second: float) -> float:
    return first * (first >= second) + second * (first < second)
