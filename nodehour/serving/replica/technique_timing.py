"""The time of an engine step with data-parallel attention, with speculation, or in a pool that only decodes.

Like timing.py it has no branch, so the fit runs it on arrays of runs. Plain replicas never come here.
"""

import math
from typing import NamedTuple

from nodehour.serving.replica.timing import (
    CHUNK_TOKENS,
    EngineStep,
    SpeedConstants,
    TimedReplica,
    least_of,
    most_of,
    overlapped,
)
from nodehour.serving.replica.work import NETWORK_GB_S, ReplicaSetup, ReplicaWork, link_of
from nodehour.text.units import GB, TERA

_MICROSECOND, _MILLISECOND = 1e-6, 1e-3
_TINY = 1e-12
_FP8_BYTES, _BF16_BYTES = 1.03, 2  # of a value on its way to an expert; FP8 carries its scales


class TechniqueConstants(NamedTuple):
    """These are the fitted constants. evidence/techniques_study.py gives the unit and meaning of each."""

    all_to_all_us: float
    decode_all_to_all_us: float
    all_to_all_efficiency: float
    expert_imbalance: float
    whole_experts: float
    rank_balance: float
    gathering_steps: float
    lockstep_us: float
    amd_all_to_all: float
    draft_pass_us: float
    draft_sequence_us: float
    transfer_efficiency: float
    handover_ms: float
    prefill_pool_speed: float
    decode_pool_layers: float


class TechniqueWork(NamedTuple):
    """This is what the techniques add to a replica's work, at the labelled peaks. Switches are 0 or 1."""

    spreads_experts: float
    gathers_prompts: float
    doublings: float  # of the GPUs that the experts are spread over
    all_to_all_s: float  # for each token in a step, over all layers
    all_to_all_hops: float  # likewise, in hops over NVLink
    drafts: float
    accepted: float  # the tokens that a step yields for each sequence
    head_read_s: float
    only_decodes: float
    transfer_s: float  # of one prompt's cache, to another pool


def technique_work_for(setup: ReplicaSetup, work: ReplicaWork) -> TechniqueWork:
    model, chip, shape = setup.model, setup.chip, setup.shape
    spread_over = shape.caches
    link_gb_s, latency = link_of(chip, spread_over, setup.gpus_per_machine)
    # Within a machine, tokens take the fast link. Only the rest wait for the network.
    near = setup.gpus_per_machine if link_gb_s == NETWORK_GB_S else 1
    sent_bytes = 0.0
    if model.experts:
        value_bytes = (_BF16_BYTES if setup.weights == "bf16" else _FP8_BYTES) + _BF16_BYTES
        copies = min(model.experts.active, spread_over) * max(0, 1 - near / spread_over)
        sent_bytes = work.expert_layers * copies * (model.experts.latent_size or model.hidden_size) * value_bytes
    prompt_bytes = model.kv_bytes(setup.prompt_tokens, shape.attention_tp, 1 if setup.kv_cache == "fp8" else 2)
    in_one_domain = (chip.link_domain_gpus or 0) > chip.gpus_per_node and chip.link_gb_s
    return TechniqueWork(
        spreads_experts=spread_over > 1,
        gathers_prompts=spread_over > 1 and setup.gathers_prompts and shape.pool != "decode",
        doublings=math.log2(spread_over),
        all_to_all_s=sent_bytes / spread_over / (link_gb_s * GB),
        all_to_all_hops=2 * work.expert_layers * latency * (spread_over > 1),
        drafts=shape.drafts,
        accepted=min(setup.acceptance_length, shape.drafts + 1, setup.output_tokens),
        head_read_s=2 * model.head_matrix_parameters / shape.attention_tp / (chip.bandwidth_tb_s * TERA),
        only_decodes=shape.pool == "decode",
        transfer_s=(prompt_bytes + model.state_bytes_per_gpu(shape.attention_tp))
        / ((in_one_domain or NETWORK_GB_S) * GB),
    )


class TechniqueReplica(TimedReplica):
    """This times a replica that uses a technique. A step's time is shared among the tokens that it yields."""

    def __init__(self, work: ReplicaWork, c: SpeedConstants, added: TechniqueWork, t: TechniqueConstants) -> None:
        self.added, self.technique_constants, self.accepted = added, t, added.accepted
        self._set_costs(work, c)
        spread, verified = added.spreads_experts, 1 + added.drafts
        self._imbalance = 1 + t.expert_imbalance * added.doublings
        self._experts_s = self._experts_s * self._imbalance / t.whole_experts**spread
        # A GPU keeps its own users' attention, so all-to-alls take the place of all-reduces.
        slower = t.amd_all_to_all**work.amd
        busiest_s = self._imbalance * added.all_to_all_s  # its experts' tokens all come through its one link
        self._link_s = (1 - spread) * self._link_s + busiest_s / t.all_to_all_efficiency * slower
        # Only a worker with no prompts can keep to the low-latency kernels, whose buffers hold few tokens.
        hop_us = added.only_decodes * t.decode_all_to_all_us + (1 - added.only_decodes) * t.all_to_all_us
        self._hops_s = (1 - spread) * self._hops_s + added.all_to_all_hops * hop_us * _MICROSECOND * slower
        in_step_s = spread * work.layers * t.lockstep_us * _MICROSECOND
        self._layers_s = self._layers_s * t.decode_pool_layers**added.only_decodes + in_step_s
        self.request_s = self.request_s / work.caches
        # One GPU's prompt stalls them all, so engines can hold prompts back for some steps and read several together.
        self._gathering = t.gathering_steps**added.gathers_prompts
        self.held_steps = (self._gathering - 1) / 2
        # Verifying reads a sequence's cache once, and attends from each drafted token.
        self._cache_s = self._attention_s(work.cache_read_s, verified * work.attend_s)
        self._drafting: float = 1 + added.drafts / work.layers  # each pass runs one more layer
        self._passes_s = added.drafts * (added.head_read_s / c.weight_bandwidth + t.draft_pass_us * _MICROSECOND)
        self._sequence_s = self._sequence_s + added.drafts * t.draft_sequence_us * _MICROSECOND / work.caches
        self._head_s = self._head_s * (verified + added.drafts)
        self._launch_s = self._launch_s * (1 - added.only_decodes)
        self.lone_prompt_s = self.prompt_step_s(0, work.prompt_tokens)
        full_step, piece = work.caches * CHUNK_TOKENS, least_of(work.prompt_tokens, CHUNK_TOKENS)
        self._bulk_prompt_s = sum(self._whole_step(0, full_step, piece)) * work.prompt_tokens / full_step

    def one_stage(self) -> "TechniqueReplica":
        return TechniqueReplica(self.work._replace(stages=1), self.constants, self.added, self.technique_constants)

    def _paced(self, tokens: float, piece: float) -> float:
        """Returns the tokens that would take as long if every GPU had as many as the busiest.

        A request stays on one GPU, so tokens come in whole pieces, and a lone piece keeps all the others waiting.
        """
        power, piece = self.technique_constants.rank_balance, least_of(piece, tokens)
        pieces = tokens / (piece + _TINY)
        return piece * (pieces**power + self.work.caches**power - 1) ** (1 / power)  # type: ignore[no-any-return]

    def _whole_step(self, sequences: float, prompt_tokens: float, piece: float) -> EngineStep:
        work, overlap, verified = self.work, self.constants.overlap, 1 + self.added.drafts
        micro_batches = least_of(work.stages, most_of(sequences, 1))
        decoded, prompted = sequences / micro_batches, prompt_tokens / micro_batches
        paced_decoded, paced_prompted = self._paced(decoded, 1), self._paced(prompted, piece)
        tokens, paced = decoded * verified + prompted, paced_decoded * verified + paced_prompted
        tile = self.constants.tile_tokens * work.caches
        padded = paced + tile * paced / (tile + paced)
        experts_used = 1 - work.expert_skipped ** (self._imbalance * most_of(tokens, 1))
        dense_s = overlapped(self._dense_read_s, padded * self._dense_s + paced_decoded * self._head_s, overlap)
        experts_s = overlapped(experts_used * self._experts_read_s, tokens * self._experts_s, overlap)
        weights_s = (dense_s + experts_s + paced * self._activations_s) * self._drafting + work.offload_read_s
        cache_s = paced_decoded * self._cache_s * self._drafting + paced_prompted * self._prompt_attend_s
        links_s = self._hops_s * self._drafting + paced * self._link_s
        overhead_s = self._layers_s * self._drafting + self._passes_s + sequences * self._sequence_s
        return EngineStep(weights_s, cache_s, links_s, overhead_s)

    def step(self, sequences: float, prompt_tokens: float) -> EngineStep:
        accepted = self.accepted
        weights_s, cache_s, links_s, overhead_s = self._whole_step(sequences, prompt_tokens * accepted, CHUNK_TOKENS)
        return EngineStep(weights_s / accepted, cache_s / accepted, links_s / accepted, overhead_s / accepted)

    def mean_step_s(self, sequences: float, arrivals: float) -> float:
        work, piece = self.work, least_of(self.work.prompt_tokens, CHUNK_TOKENS)
        prompt_tokens = arrivals * work.prompt_tokens * self.accepted / work.output_tokens
        stalled: float = (1 - math.e ** (-self._gathering * prompt_tokens / piece)) / self._gathering + _TINY
        clear_s, mixed = sum(self._whole_step(sequences, 0, piece)), work.mixes_prompts
        busy_s = sum(self._whole_step(mixed * sequences, prompt_tokens / stalled, piece))
        stall_s = overlapped(self._launch_s, busy_s, 2) - mixed * clear_s
        return (clear_s + (1 - self.added.only_decodes) * stalled * stall_s) / self.accepted

    def prompt_step_s(self, sequences: float, prompt_tokens: float) -> float:
        return overlapped(self._launch_s, sum(self._whole_step(sequences, prompt_tokens, prompt_tokens)), 2)

    @property
    def prefill_s(self) -> float:
        """Returns what each prompt takes of a busy worker that does nothing else."""
        speed = self.technique_constants.prefill_pool_speed
        each_s: float = (self._bulk_prompt_s / self.work.stages + self.request_s) / speed
        return each_s

    @property
    def handover_s(self) -> float:
        """Returns the time from the end of a prompt here until a decode worker has its cache."""
        t = self.technique_constants
        return self.added.transfer_s / t.transfer_efficiency + t.handover_ms * _MILLISECOND

    @property
    def shared_step_s(self) -> float:
        """Returns what a prompt loses on a busy prefill worker by waiting out one step and sharing the next."""
        prompt = self.work.prompt_tokens
        full_s = overlapped(self._launch_s, sum(self._whole_step(0, self.work.caches * prompt, prompt)), 2)
        return most_of(0, 1.5 * full_s - self.lone_prompt_s - self.prefill_s / 2)
