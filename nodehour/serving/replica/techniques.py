"""The techniques that a plan may use on a chip, and the shapes that they add to its search.

Like the plain shapes, these depend on neither the demand nor the targets.
"""

from collections.abc import Iterator, Sequence

from nodehour.catalog import Chip
from nodehour.catalog.engine_support import generation_of, support_rule
from nodehour.scenario.techniques import USUAL_DRAFTS
from nodehour.serving.replica.layouts import suits_machines
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.shards import shape_problem
from nodehour.serving.replica.support import cache_on, refusal

NARROWEST_SPREAD = 8  # so that a deal which fits one usual node stays plain
_DECODE_WIDTHS, _PREFILL_WIDTHS = (4, 8, 16, 32, 64), (4, 8, 16)  # of data-parallel attention
_DRAFTS_TRIED = (USUAL_DRAFTS, 2, 1)  # a full batch has little arithmetic to spare for guesses


def obstacle_to(technique: str, service: Service, chip: Chip) -> str | None:
    """Returns a clause that says why the plan cannot use a technique, or None if it can."""
    engine, model = service.inputs.engine, service.model.architecture
    if technique == "expert_parallel" and not model.experts:
        return "this model has no experts"
    if not model.generates:
        return "this model writes no replies"
    if engine.offload_gb:
        return "weights are offloaded"
    rule = support_rule(engine.name, technique, generation_of(chip))
    if not (rule and rule.support == "runs"):
        return f"no run of it with this engine on the {chip.name} is known"
    if technique != "speculation" and not chip.comes_on_a_board:
        return f"the {chip.name} has no fast links to a node's other GPUs"
    if technique == "expert_parallel":
        is_stated = engine.tp or engine.pp or (engine.stated("attention_dp") and not engine.attention_dp)
        return "the shape is stated" if is_stated else None
    if (engine.pp or 1) > 1:
        return "pipeline stages are stated"
    return _obstacle_to_pools(service, chip) if technique == "disaggregation" else None


def _obstacle_to_pools(service: Service, chip: Chip) -> str | None:
    other = service.prefill_chip
    if service.inputs.replicas:
        return "the replicas are stated"
    if other is None or other.id == chip.id:
        return None
    if service.inputs.gpus:
        return "the GPUs owned are of one chip"
    runs = not (refusal(service, other) or obstacle_to("disaggregation", service._replace(prefill_chip=None), other))
    if not runs or other.vendor != chip.vendor or cache_on(service, other) != cache_on(service, chip):
        return f"the {other.name} cannot prefill this model for the {chip.name}"
    return None


def usable_techniques(service: Service, chip: Chip) -> frozenset[str]:
    return frozenset(each for each in service.inputs.techniques if not obstacle_to(each, service, chip))


def technique_shapes(
    service: Service, chip: Chip, plain: Sequence[ReplicaShape], techniques: frozenset[str]
) -> list[ReplicaShape]:
    """Returns the replicas and decode workers that use any of the techniques, those with the most first.

    Engines pair neither speculation nor disaggregation with pipeline stages.
    """
    spread = _spread_shapes(service, chip, _DECODE_WIDTHS) if "expert_parallel" in techniques else ()
    splits = dict.fromkeys([*(shape for shape in plain if shape.pp == 1), *spread])
    drafts = (*drafts_tried(service), 0) if "speculation" in techniques else (0,)
    pools = ("decode", "") if "disaggregation" in techniques else ("",)
    shapes = (
        ReplicaShape(split.tp, 1, split.attention_dp, each, pool)  # type: ignore[arg-type]
        for pool in pools
        for each in drafts
        for split in splits
        if pool or split in plain or split.tp >= NARROWEST_SPREAD
    )
    return [shape for shape in shapes if shape not in plain]


def prefill_shapes(service: Service, chip: Chip, plain: Sequence[ReplicaShape], spreads: bool) -> list[ReplicaShape]:
    spread = _spread_shapes(service, chip, _PREFILL_WIDTHS) if spreads else ()
    splits = dict.fromkeys([*(shape for shape in plain if shape.pp == 1), *spread])
    return [split._replace(pool="prefill") for split in splits]


def _spread_shapes(service: Service, chip: Chip, widths: Sequence[int]) -> Iterator[ReplicaShape]:
    for gpus in widths:
        shape = ReplicaShape(gpus, 1, attention_dp=True)
        if suits_machines(service, chip, gpus) and not shape_problem(service, shape):
            yield shape


def drafts_tried(service: Service) -> tuple[int, ...]:
    inputs = service.inputs
    return (inputs.draft_tokens or USUAL_DRAFTS,) if inputs.draft_tokens or inputs.acceptance_length else _DRAFTS_TRIED
