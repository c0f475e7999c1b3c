"""The serving model's times for a batch of replies, for callers outside serving."""

from collections.abc import Sequence
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.catalog.fitted import fitted_speed
from nodehour.model import Architecture, FormatName
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.timing import SpeedConstants, TimedReplica
from nodehour.serving.replica.work import ReplicaSetup, work_for


class BatchTimes(NamedTuple):
    prompt_s: float  # to read one prompt
    steps_s: list[float]  # to add a token to every reply, for each size of batch


def batch_times(
    model: Architecture, weights: FormatName, chip: Chip, tp: int, lengths: tuple[int, int], batches: Sequence[float]
) -> BatchTimes:
    """Returns the times on one vLLM replica with a 16-bit cache. `lengths` are a prompt's tokens and a reply's."""
    prompt_tokens, output_tokens = lengths
    setup = ReplicaSetup(
        model=model,
        weights=weights,
        kv_cache="bf16",
        chip=chip,
        shape=ReplicaShape(tp, 1),
        gpus_per_machine=chip.gpus_per_machine,
        prompt_tokens=prompt_tokens,
        output_tokens=output_tokens,
    )
    replica = TimedReplica(work_for(setup), SpeedConstants(**fitted_speed("serving").constants))
    return BatchTimes(sum(replica.step(0, prompt_tokens)), [sum(replica.step(batch, 0)) for batch in batches])
