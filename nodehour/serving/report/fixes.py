"""Changes of input that would mend a plan, each with the plan that it gives."""

from collections.abc import Iterator
from typing import Any

from nodehour.result.summary import Fix
from nodehour.serving.plan import ServingPlan, plan_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.targets import Targets
from nodehour.serving.search import ShapeSearch
from nodehour.text import units


def describe(plan: ServingPlan) -> str:
    if prefill := plan.choice.prefill:
        readers = (
            f"{units.count(prefill.placement.replicas, 'prefill worker')} of {prefill.worker.candidate.shape.split}"
        )
        return f"{readers} and {units.count(plan.placement.replicas, 'decode worker')} of {plan.shape}"
    spread = plan.service.inputs.redundancy == "server" and plan.has_spares
    machines = f" on {units.count(plan.placement.machines, 'machine')}" if spread else ""
    return f"{units.count(plan.placement.replicas, 'replica')} of {plan.shape}{machines}"


def describe_with_gpus(plan: ServingPlan) -> str:
    return f"{describe(plan)}, {units.count(plan.gpus, 'GPU')} in all"


def fix(text: str, **changes: Any) -> Fix:
    """Returns a fix of this workload's inputs. A double underscore in a name stands for a dot."""
    return Fix(text, {f"serving.{name.replace('__', '.')}": value for name, value in changes.items()})


def eased_targets_fix(plan: ServingPlan, targets: Targets, gpus: int | None) -> Fix:
    stated = Targets.of(plan.service.inputs)
    eased = {name: getattr(targets, name) for name in targets.names if getattr(targets, name) != getattr(stated, name)}
    takes = f", which takes {units.count(gpus, 'GPU')}" if gpus else ""
    return fix(f"Ask for {' and '.join(map(targets.wanted, eased))}{takes}.", **eased)


def hardware_fixes(plan: ServingPlan) -> list[Fix]:
    """Returns fixes, nearest first: another shape on the same hardware, then more hardware, then fewer bits."""
    return [*_nearest_valid_shape(plan), *_other_hardware(plan), *_fewer_bits(plan)]


def _is_enough(plan: ServingPlan) -> bool:
    return plan.meets_targets and plan.has_spares


def _with_shape(service: Service, tp: int | None, pp: int | None) -> Service:
    engine = service.inputs.engine
    attention_dp = engine.attention_dp and service.model.architecture.experts is not None
    return service.with_inputs(engine=engine.model_copy(update={"tp": tp, "pp": pp, "attention_dp": attention_dp}))


def _attention_changes(plan: ServingPlan, other: Service) -> dict[str, Any]:
    is_dropped = other.inputs.engine.attention_dp != plan.service.inputs.engine.attention_dp
    return {"engine__attention_dp": None} if is_dropped else {}


def shape_changes(shape: ReplicaShape) -> dict[str, Any]:
    """Returns the changes that state a shape's split."""
    spread = {"engine__attention_dp": True} if shape.attention_dp else {}
    return {"engine__tp": shape.tp, "engine__pp": shape.pp, **spread}


def _nearest_valid_shape(plan: ServingPlan) -> Iterator[Fix]:
    """Yields the working shape nearest in size to one that cannot run, with no stages that it does not need."""
    if not plan.problem:
        return
    search = ShapeSearch(_with_shape(plan.service, None, None), plan.chip)
    fewest_stages: dict[int, ReplicaShape] = {}
    for shape in search.shapes:
        if shape.tp not in fewest_stages and search.candidate(shape).slots:
            fewest_stages[shape.tp] = shape
    for shape in sorted(fewest_stages.values(), key=lambda each: (abs(each.gpus - plan.shape.gpus), each.pp))[:1]:
        other = plan_for(_with_shape(plan.service, shape.tp, shape.pp), plan.chip)
        if _is_enough(other):
            changes = {"engine__tp": shape.tp, "engine__pp": shape.pp, **_attention_changes(plan, other.service)}
            yield fix(f"Use {describe_with_gpus(other)}.", **changes)


def _other_hardware(plan: ServingPlan) -> Iterator[Fix]:
    service, engine = plan.service, plan.service.inputs.engine
    any_shape = _with_shape(service, None, None)
    unset: dict[str, Any] = {f"engine__{name}": None for name in ("tp", "pp") if getattr(engine, name)}
    unset |= _attention_changes(plan, any_shape)
    tries = [(any_shape, unset)] if unset else []
    if plan.is_on_stated_hardware:
        for each, changes in [(service, {}), *tries]:
            hardware = _hardware_needed(each, plan)
            tries.append((each.with_inputs(**hardware), changes | hardware))
    sized = [(plan_for(each, plan.chip), changes) for each, changes in tries]
    owned = service.inputs.gpus or 0
    for other, changes in sorted(sized, key=lambda each: max(owned, each[0].gpus)):
        if _is_enough(other):
            is_open = not (other.load.is_stated or other.is_on_stated_hardware)  # the shape alone asked for a plan
            shape = shape_changes(other.shape) if is_open else {}
            yield fix(f"Use {describe_with_gpus(other)}.", **changes | shape)


def _hardware_needed(service: Service, plan: ServingPlan) -> dict[str, int]:
    """Returns the GPUs or replicas, whichever are stated, that the load needs."""
    inputs, whole = service.inputs, tuple(each for each in service.inputs.techniques if each != "disaggregation")
    techniques = whole if inputs.replicas else inputs.techniques
    needed = plan_for(service.with_inputs(replicas=None, gpus=None, techniques=techniques), plan.chip)
    each, per_machine = needed.shape.gpus, needed.search.per_machine
    # Stated hardware fills one machine after another, and so a whole one is lost.
    spare = max(1, per_machine // each) if inputs.redundancy == "server" else needed.spare_replicas
    counts = {"replicas": needed.working_replicas + spare, "gpus": (needed.working_replicas + spare) * each}
    if needed.choice.prefill:  # each pool has spares of its own
        counts["gpus"] = needed.gpus
    return {name: count for name, count in counts.items() if getattr(inputs, name)}


def _fewer_bits(plan: ServingPlan) -> Iterator[Fix]:
    service = plan.service
    lighter: list[tuple[str, Service, dict[str, str]]] = []
    if service.kv_cache != "fp8":
        lighter.append(("an FP8 cache", service.with_cache("fp8"), {"engine__kv_cache": "fp8"}))
    if service.weights == "bf16":
        lighter.append(("FP8 weights", service._replace(weights="fp8"), {"weights": "fp8"}))
    for name, other, changes in lighter:
        if _is_enough(sized := plan_for(other, plan.chip)):
            yield fix(f"Use {name}, on {describe_with_gpus(sized)}.", **changes)
