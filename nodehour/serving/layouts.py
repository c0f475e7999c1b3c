"""The sizes and shapes of replica that a chip's machines allow."""

from collections.abc import Iterator

from nodehour.catalog import Chip
from nodehour.model import Architecture
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape, fills_machines, model_problem

_MOST_MACHINES_PER_REPLICA = 64
_WIDEST_TP_ACROSS_MACHINES = 8


def replica_sizes(service: Service, chip: Chip) -> list[int]:
    per_machine, owned = service.gpus_per_machine(chip), service.inputs.gpus
    sizes = [gpus for gpus in range(1, per_machine) if suits_machines(service, chip, gpus)]
    sizes += [machines * per_machine for machines in range(1, _MOST_MACHINES_PER_REPLICA + 1)]
    return [gpus for gpus in sizes if not owned or gpus <= owned]


def suits_machines(service: Service, chip: Chip, gpus: int) -> bool:
    """Owned GPUs that fall short of a node may also be a machine of their own: six cards can form one replica."""
    inputs = service.inputs
    own_machine = inputs.gpus if not inputs.gpus_per_machine and (inputs.gpus or 0) < chip.gpus_per_node else None
    return fills_machines(gpus, service.gpus_per_machine(chip)) or bool(own_machine and own_machine % gpus == 0)


def widest_tp(service: Service, chip: Chip, gpus: int) -> Shape | None:
    """TP as wide as the heads and the fast links allow, and pipeline stages for the rest."""
    engine, widest = service.inputs.engine, service.gpus_per_machine(chip)
    if (chip.link_domain_gpus or 0) > chip.gpus_per_node:
        widest = max(widest, _WIDEST_TP_ACROSS_MACHINES)
    shapes = (Shape(tp, gpus // tp, engine.attention_dp) for tp in range(min(gpus, widest), 0, -1) if gpus % tp == 0)
    allowed = (shape for shape in shapes if engine.pp in (None, shape.pp))
    return next((shape for shape in allowed if not model_problem(service.model.architecture, shape)), None)


def other_shapes(service: Service, usual: Shape) -> Iterator[Shape]:
    """The splits of the same GPUs that can beat the widest TP.

    A cache that TP copies shrinks only with more stages. Stages make no reply faster, so a speed target may need TP
    across small machines.
    """
    inputs, model, gpus = service.inputs, service.model.architecture, usual.gpus
    if inputs.engine.pp:
        return
    widest = _WIDEST_TP_ACROSS_MACHINES if inputs.first_token_s or inputs.user_tokens_per_s else 0
    for tp in range(min(gpus, max(widest, usual.tp)), 0, -1):
        shape = Shape(tp, gpus // tp, usual.attention_dp)
        if tp == usual.tp or gpus % tp or model_problem(model, shape):
            continue
        if tp > usual.tp or _cache_copies(model, shape) < _cache_copies(model, usual):
            yield shape


def _cache_copies(model: Architecture, shape: Shape) -> float:
    """How many times over a TP group holds each user's cache."""
    whole, tp = model.kv_bytes(1, 1, 2), shape.attention_tp
    return model.kv_bytes(1, tp, 2) * tp / whole if whole else 1
