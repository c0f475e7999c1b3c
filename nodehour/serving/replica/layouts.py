"""The shapes of replica that a model, its engine and a chip's machines allow.

They depend on neither the demand, the targets nor the memory, so that asking for more can never find a cheaper shape.
"""

from collections.abc import Iterator

from nodehour.catalog import Chip
from nodehour.model import Architecture
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape, fills_machines
from nodehour.serving.replica.shards import shape_problem

_MACHINES_PER_REPLICA = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_WIDEST_TP_ACROSS_MACHINES = 8
_MOST_STAGES_FOR_NARROW_TP = 8


def shapes_for(service: Service, chip: Chip) -> Iterator[ReplicaShape]:
    """Yields the shapes to try, smallest first and then by widest TP. A stated TP is the only one."""
    engine = service.inputs.engine
    if engine.tp:
        yield ReplicaShape(engine.tp, engine.pp or 1, engine.attention_dp)
        return
    for gpus in _replica_sizes(service, chip):
        if usual := widest_tp(service, chip, gpus):
            yield usual
            yield from () if engine.pp else _other_splits(service, usual)


def _replica_sizes(service: Service, chip: Chip) -> list[int]:
    per_machine, stages = service.gpus_per_machine(chip), service.inputs.engine.pp
    machines = range(1, _MACHINES_PER_REPLICA[-1] + 1) if stages else _MACHINES_PER_REPLICA
    within_one = (gpus for gpus in range(1, per_machine) if suits_machines(service, chip, gpus))
    return [*within_one, *(each * per_machine for each in machines)]


def suits_machines(service: Service, chip: Chip, gpus: int) -> bool:
    """Returns whether replicas of this size tile the machines. A few owned GPUs may be a machine of their own."""
    inputs = service.inputs
    own_machine = inputs.gpus if not inputs.gpus_per_machine and (inputs.gpus or 0) < chip.gpus_per_machine else None
    per_machine = service.gpus_per_machine(chip)
    is_usual = gpus <= per_machine and chip.gpus_per_machine % gpus == 0  # such as a pair, in three slots
    return is_usual or fills_machines(gpus, per_machine) or bool(own_machine and own_machine % gpus == 0)


def widest_tp(service: Service, chip: Chip, gpus: int) -> ReplicaShape | None:
    """Returns the shape with TP as wide as the heads and the fast links allow, and pipeline stages for the rest."""
    engine, widest = service.inputs.engine, service.gpus_per_machine(chip)
    if (chip.link_domain_gpus or 0) > chip.gpus_per_node:
        widest = max(widest, _WIDEST_TP_ACROSS_MACHINES)
    shapes = (
        ReplicaShape(tp, gpus // tp, engine.attention_dp) for tp in range(min(gpus, widest), 0, -1) if gpus % tp == 0
    )
    allowed = (shape for shape in shapes if engine.pp in (None, shape.pp))
    return next((shape for shape in allowed if not shape_problem(service, shape)), None)


def _other_splits(service: Service, usual: ReplicaShape) -> Iterator[ReplicaShape]:
    """Yields the splits of the same GPUs that can beat the usual one.

    A cache that TP copies shrinks only with more stages. Stages make no reply faster, so a speed target may need TP
    across small machines.
    """
    gpus, model = usual.gpus, service.model.architecture
    for tp in range(min(gpus, max(_WIDEST_TP_ACROSS_MACHINES, usual.tp)), 0, -1):
        if tp == usual.tp or gpus % tp or gpus // tp > _MOST_STAGES_FOR_NARROW_TP:
            continue
        shape = ReplicaShape(tp, gpus // tp, usual.attention_dp)
        if shape_problem(service, shape):
            continue
        if tp > usual.tp or _cache_copies(model, shape) < _cache_copies(model, usual):
            yield shape


def _cache_copies(model: Architecture, shape: ReplicaShape) -> float:
    """Returns how many times over a TP group holds each user's cache."""
    whole, tp = model.kv_bytes(1, 1, 2), shape.attention_tp
    return model.kv_bytes(1, tp, 2) * tp / whole if whole else 1
