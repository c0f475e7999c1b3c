"""What a user's benchmark says of the model: how far this engine and machine lie from its prediction."""

import math
from itertools import product
from statistics import median

from nodehour.catalog import Chip
from nodehour.scenario.serving import MeasuredServing, Serving
from nodehour.serving.replica.layouts import widest_tp
from nodehour.serving.replica.limits import beats, clamped_to, physical_limit
from nodehour.serving.replica.memory import ReplicaMemory, memory_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.shards import shape_problem
from nodehour.serving.replica.speed import UNSCALED, Calibration, MeasurementDoubt, replica_for, setup_for
from nodehour.serving.replica.steady import Arrivals, SteadyReplica
from nodehour.serving.replica.support import cache_on
from nodehour.serving.replica.techniques import NARROWEST_SPREAD, drafts_tried
from nodehour.serving.replica.timing import BENCHMARK_WAVES, TimedReplica, Timing
from nodehour.text.rounding import round_up

# This many times from its prediction, a measurement is more likely described wrongly. One that leaves out its prompt
# or its users is only assumed to be of this workload, so it is believed less far.
SUSPECT_GAIN, SUSPECT_GAIN_IF_ASSUMED = 3, 1.5
_PLAIN_GAIN = 1.2  # about the top of a plain replica's range


def benchmark_lengths(inputs: Serving) -> dict[str, int]:
    """Returns the lengths of a benchmark of this workload, with one shared prefix standing for all the cache hits."""
    lengths = {"prompt_tokens": inputs.prompt_tokens, "output_tokens": inputs.output_tokens}
    return {**lengths, "shared_prefix_tokens": inputs.cached_tokens}


def measured_replica(service: Service, measured: MeasuredServing, chip: Chip) -> tuple[Service, ReplicaMemory]:
    """Returns the service as the benchmark ran it, and the memory of the replica that it most likely ran on."""
    there, engine = _as_measured(service, measured, chip), service.inputs.engine
    stated = ReplicaShape(engine.tp or 1, engine.pp or 1, engine.attention_dp)
    if measured.pp or measured.attention_dp:
        stages = measured.pp or 1
        stated = ReplicaShape(measured.gpus // stages, stages, measured.attention_dp)
    can_run = stated.gpus == measured.gpus and not shape_problem(there, stated)
    shape = stated if can_run else widest_tp(there, chip, measured.gpus) or ReplicaShape(measured.gpus, 1)
    return there, memory_for(there, chip, shape._replace(drafts=measured.draft_tokens or 0))


def calibration_for(service: Service) -> Calibration | None:
    """Returns what the measurement says. One that a technique explains better is taken to have used it."""
    measured, chip = service.measured, service.measured_chip
    if measured is None or chip is None:
        return None
    plain = _calibration(service, measured, chip)
    if _gain(plain) <= _PLAIN_GAIN:
        return plain
    inputs, has_experts = service.inputs, service.model.architecture.experts
    may_spread = not measured.pp and has_experts and measured.gpus >= NARROWEST_SPREAD
    may_draft = measured.draft_tokens is None and "speculation" in inputs.techniques
    readings = product(
        (measured.attention_dp, True) if may_spread and not inputs.engine.tp else (measured.attention_dp,),
        (None, *drafts_tried(service)) if may_draft else (measured.draft_tokens,),
    )
    runs = (measured.model_copy(update={"attention_dp": spread, "draft_tokens": drafts}) for spread, drafts in readings)
    return min((_calibration(service, each, chip) for each in runs), key=lambda each: abs(math.log(_gain(each))))


def _gain(known: Calibration) -> float:
    is_unexplained = known.doubt in (MeasurementDoubt.IMPOSSIBLE, MeasurementDoubt.NO_ROOM)
    return math.inf if is_unexplained else known.scale.tokens_per_s


def _calibration(service: Service, measured: MeasuredServing, chip: Chip) -> Calibration:
    inputs = service.inputs
    there, memory = measured_replica(service, measured, chip)
    # A benchmark that names no load is taken to have filled the replica, unless the replicas are stated as well.
    fit, each = memory.users_that_fit, round_up((inputs.users or 0) / inputs.replicas) if inputs.replicas else 0
    users = measured.users or min(filter(None, (each, fit)), default=1)
    setup = setup_for(there, memory)
    replica, slots = replica_for(service, setup), fit or users
    first_token_s, token_s = ((ms or math.inf) / 1e3 for ms in (measured.first_token_ms, measured.token_ms))
    if beats(Timing(first_token_s, token_s, measured.tokens_per_s), _limit(replica, users, slots)):
        return Calibration(measured, setup, users, UNSCALED, MeasurementDoubt.IMPOSSIBLE, is_followed=False)
    scale = _scale(measured, replica, users, slots)
    believed = clamped_to(scale, _best_scale(measured))
    doubts = {
        MeasurementDoubt.NO_ROOM: not fit,
        MeasurementDoubt.FAST: believed != scale,
        MeasurementDoubt.SLOW: scale.tokens_per_s < 1 / SUSPECT_GAIN,
    }
    doubt = next((doubt for doubt, holds in doubts.items() if holds), None)
    return Calibration(measured, setup, users, believed, doubt, is_followed=believed == scale)


def _scale(measured: MeasuredServing, replica: TimedReplica, users: int, slots: int) -> Timing:
    """Returns measured ÷ predicted, for each figure."""
    if measured.static_batch:
        batch = replica.all_at_once(users, slots)
        gain = measured.tokens_per_s / batch.tokens_per_s
        return Timing(1 / gain, measured.token_ms / 1e3 / batch.token_s if measured.token_ms else 1 / gain, gain)
    steady = SteadyReplica(replica, slots, Arrivals(False, 0, None)).at(min(users, slots) - 1)
    gain = measured.tokens_per_s / (steady.requests_per_s * replica.work.output_tokens)
    token = measured.token_ms / 1e3 / steady.mean.token_s if measured.token_ms else 1 / gain
    if not measured.first_token_ms:
        return Timing(1 / gain, token, gain)
    # A result does not say how much of an opening rush it had. So its first token is read as lying between a run with
    # none and a run with all of it, and as near as that allows to the scale of the other figures.
    rushed = replica.closed_loop(users, slots, BENCHMARK_WAVES * users)
    readings = (measured.first_token_ms / 1e3 / each.first_token_s for each in (steady.mean, rushed))
    return Timing(median([1 / gain, *readings]), token, gain)


def _best_scale(measured: MeasuredServing) -> Timing:
    gain = SUSPECT_GAIN if measured.prompt_tokens and measured.users else SUSPECT_GAIN_IF_ASSUMED
    first_token = 0 if measured.first_token_ms and measured.prompt_tokens else 1 / SUSPECT_GAIN
    return Timing(first_token if measured.first_token_ms else 1 / gain, 1 / gain, gain)


def _as_measured(service: Service, measured: MeasuredServing, chip: Chip) -> Service:
    inputs = service.inputs
    has_own_prompt = measured.prompt_tokens is not None or measured.shared_prefix_tokens is not None
    cached = {"shared_prefix_tokens": measured.shared_prefix_tokens or 0, "cache_hit_rate": 0} if has_own_prompt else {}
    weights, kv_cache = measured.weights or service.weights, service.kv_cache
    if weights != service.weights:  # another checkpoint, which may declare another cache
        kv_cache = cache_on(service._replace(weights=weights), chip)
    return service.with_inputs(
        prompt_tokens=measured.prompt_tokens or inputs.prompt_tokens,
        output_tokens=measured.output_tokens or inputs.output_tokens,
        engine=inputs.engine.model_copy(update={"name": measured.engine or inputs.engine.name, "pp": None}),
        **cached,
    )._replace(weights=weights, kv_cache=measured.kv_cache or kv_cache)


def _limit(replica: TimedReplica, users: int, slots: int) -> Timing:
    """Returns the benchmark's physical limit. Times are for the mean batch, and the throughput is for a full one."""
    mean = physical_limit(replica.work, replica.mean_batch(users, slots, BENCHMARK_WAVES * users), replica.accepted)
    return mean._replace(tokens_per_s=physical_limit(replica.work, min(users, slots), replica.accepted).tokens_per_s)
