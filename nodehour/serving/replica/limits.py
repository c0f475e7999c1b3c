"""The speed that no engine can beat: a replica's work at its chips' labelled peaks, with nothing else in the way."""

from nodehour.serving.replica.timing import Timing
from nodehour.serving.replica.work import ReplicaWork


def physical_limit(work: ReplicaWork, batch: float, accepted: float = 1) -> Timing:
    """Returns the shortest times and the highest throughput, with `batch` replies gaining `accepted` tokens a step."""
    multiply_s = work.dense_multiply_s / work.dense_speed_up + work.experts_multiply_s / work.experts_speed_up
    read_s = work.dense_read_s + (1 - work.expert_skipped) * work.experts_read_s + work.offload_read_s
    prompt_s = work.prompt_tokens * (multiply_s + work.prompt_attend_s) / work.stages
    on_a_stage = max(1, batch / work.stages)
    token_s = max((read_s + on_a_stage * work.cache_read_s) / accepted, on_a_stage * multiply_s)
    by_arithmetic = 1 / (prompt_s / work.output_tokens + multiply_s / work.stages)
    return Timing(max(read_s, prompt_s), token_s, min(by_arithmetic, batch / token_s))


def beats(timing: Timing, limit: Timing) -> bool:
    return timing != clamped_to(timing, limit)


def clamped_to(timing: Timing, limit: Timing) -> Timing:
    return Timing(
        max(timing.first_token_s, limit.first_token_s),
        max(timing.token_s, limit.token_s),
        min(timing.tokens_per_s, limit.tokens_per_s),
    )
