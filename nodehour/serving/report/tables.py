"""The rows behind the serving charts and the table of chips."""

from collections.abc import Iterable
from typing import Any

from nodehour.catalog import Catalog, Chip
from nodehour.result.summary import Rows
from nodehour.serving.comparing import PlansByChip, best_weights
from nodehour.serving.desk import Desk, desk_for
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.memory import ReplicaMemory, memory_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.support import obstacles, refusal
from nodehour.serving.report import memory_rules
from nodehour.serving.report.memory_lines import parts_bytes
from nodehour.serving.report.support_findings import describe_obstacle
from nodehour.text.units import GB
from nodehour.workload import Placement

_SHORTEST_CONTEXT = 1_024
_LONGEST_UNLIMITED_CONTEXT = 131_072


def desk_chips(service: Service, chosen: Chip, chips: Iterable[Chip]) -> Rows:
    desks = _desks(service, chosen, chips)
    return [_chip_row(desk.chip, chosen, desk.placement, desk.replica_tokens_per_s) for desk in desks]


def _desks(service: Service, chosen: Chip, chips: Iterable[Chip]) -> list[Desk]:
    """Returns the rule of thumb on the chosen chip, and on each other that the engine can run the model on."""
    return [desk_for(service, chip) for chip in chips if chip is chosen or not refusal(service, chip)]


def plan_chips(plans: PlansByChip, chips: Iterable[Chip]) -> Rows:
    def row(plan: ServingPlan) -> dict[str, Any]:
        speeds = {
            name + end: getattr(plan.estimate, f"percentile_{name}")[place] if plan.estimate else None
            for name in ("first_token_s", "user_tokens_per_s")
            for place, end in enumerate(("", "_low", "_high"))
        }
        best = plans.on(plan.chip, best_weights(plan.service, plan.chip))
        return _chip_row(plan.chip, plans.chosen.chip, plan.placement, plan.replica_tokens_per_s) | {
            "gpus": plan.gpus,
            "nodes": plan.machines,
            "prefill_gpus": plan.gpus - plan.placement.gpus,
            "shape": str(plan.shape),
            "weights": plan.service.weights.upper(),
            "replies": plan.service.model.architecture.generates,
            "is_owned": bool(plan.service.inputs.gpus),
            "held_to_tokens_per_s": plan.service.inputs.user_tokens_per_s,
            "users_that_fit": 0 if plan.refusal else plan.users_that_fit,
            "loads": not (plan.refusal or plan.problem),
            "obstacles": [describe_obstacle(rule, plan.chip) for rule in obstacles(plan.service, plan.chip)],
            "most_users": plan.most_users,
            "works": plan.works,
            "meets_targets": plan.meets_targets,
            "is_within_reach": not plan.out_of_reach,
            "best_weights": best.service.weights.upper(),
            "best_gpus": best.gpus if best.meets_targets else None,
            "best_most_users": 0 if best.out_of_reach or best.refusal else best.most_users,
            **speeds,
        }

    return [row(plans.on(chip)) for chip in chips]


def _chip_row(chip: Chip, chosen: Chip, placement: Placement, tokens_per_s: float | None) -> dict[str, Any]:
    return {
        "chip": chip.name,
        "chosen": chip is chosen,
        "memory_gb": chip.memory_gb,
        "gpus_per_replica": placement.gpus_per_replica,
        "replicas": placement.replicas,
        "gpus": placement.gpus,
        "nodes": placement.machines,
        "replica_tokens_per_s": tokens_per_s,
    }


def desk_vram(service: Service, chosen: Chip, catalog: Catalog) -> Rows:
    def rows(desk: Desk) -> Rows:
        gpus = desk.placement.gpus_per_replica
        parts = {"Weights": desk.weights_gb / gpus, "Headroom": (desk.replica_memory_gb - desk.weights_gb) / gpus}
        return _stack(f"{desk.chip.name} × {gpus}", parts, desk.chip.memory_gb, desk.chip is chosen)

    return [row for desk in _desks(service, chosen, catalog.leading_chips(chosen)) for row in rows(desk)]


def plan_vram(plans: PlansByChip, catalog: Catalog) -> Rows:
    chosen = plans.chosen.chip

    def rows(plan: ServingPlan) -> Rows:
        if plan.memory is None or (plan.refusal and plan.chip is not chosen):
            return []
        parts = {rule.label: size / GB for rule, size in parts_bytes(plan.memory, plan.users_per_cache).items() if size}
        parts[memory_rules.WEIGHTS.label] -= plan.memory.offload_bytes / GB
        count = ", too slow" if plan.out_of_reach else f" × {plan.gpus:,}"
        name = plan.chip.name + (", does not load" if plan.refusal else count)
        return _stack(name, parts, plan.memory.capacity_bytes / GB, plan.chip is chosen)

    return [
        row
        for chip in catalog.leading_chips(chosen)
        for row in rows(plans.chosen if chip is chosen else plans.on(chip))
    ]


def _stack(name: str, parts_gb: dict[str, float], capacity_gb: float, chosen: bool) -> Rows:
    shared = {"bar": name, "total_gb": sum(parts_gb.values()), "capacity_gb": capacity_gb, "chosen": chosen}
    return [{"part": part, "gb": gb, "order": order, **shared} for order, (part, gb) in enumerate(parts_gb.items())]


def users_by_context(plan: ServingPlan) -> Rows:
    """Returns the users that the plan's GPUs hold at other contexts, in powers of two up to the model's limit."""
    inputs = plan.service.inputs
    context = inputs.context_tokens
    longest = max(context, plan.service.model.architecture.max_context or _LONGEST_UNLIMITED_CONTEXT)
    # Below the shared prefix there would be nothing left of each user's own to cache.
    shortest = max(min(context, _SHORTEST_CONTEXT), min(context, 2 * inputs.shared_prefix_tokens))
    lengths = {2**power for power in range(longest.bit_length()) if 2**power >= shortest} | {context, longest}
    return [
        {
            "context_tokens": tokens,
            "users": plan.working_replicas
            * memory_for(plan.service, plan.chip, plan.shape, tokens=tokens).users_that_fit,
            "wanted": plan.users,
            "chosen": tokens == context,
        }
        for tokens in sorted(lengths)
    ]


def users_by_share(plan: ServingPlan, memory: ReplicaMemory) -> Rows:
    return [
        {
            "share": f"{share:.0%} of VRAM",
            "users": plan.working_replicas * memory.users_at(share),
            "wanted": plan.users,
        }
        for share in memory_rules.VRAM_SHARES
    ]
