"""The rows behind the chart of tokens/s per GPU against tokens/s per user."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from nodehour.catalog import Catalog, Chip
from nodehour.result.summary import Rows
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.frontier import Frontier, FrontierPoint
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.runs import nearest_deployments

_FURTHEST_BEHIND = 30  # times the plan's chip; a lower curve would flatten the others


def by_chip(plan: ServingPlan, catalog: Catalog) -> Rows:
    """Returns a curve for each chip that is in the running, with the techniques that the plan may use."""
    techniques, rows = plan.service.inputs.techniques, []
    curves = [
        (chip, Frontier(plan.service, chip, techniques).points(techniques, plan.user_tokens_per_s))
        for chip in _chips(plan, catalog)
    ]
    most = {chip.id: points[0].tokens_per_s_per_gpu for chip, points in curves if points}
    for chip, points in curves:
        if points and most[chip.id] * _FURTHEST_BEHIND >= most.get(plan.chip.id, 0):
            rows += _curve(chip.name, chip, points, chosen=chip.id == plan.chip.id)
    return [*rows, *_marks(plan, catalog)]


def _chips(plan: ServingPlan, catalog: Catalog) -> list[Chip]:
    """Returns the leading chips, and a rack-scale one where experts are spread, which is what it is built for."""

    def is_rack_scale(chip: Chip) -> bool:
        return (chip.link_domain_gpus or 0) > chip.gpus_per_node

    chips = catalog.leading_chips(plan.chip)
    if "expert_parallel" not in plan.techniques or any(map(is_rack_scale, chips)):
        return chips
    return [*chips, *islice(filter(is_rack_scale, catalog.offered_chips()), 1)]


def by_technique(plan: ServingPlan, catalog: Catalog) -> Rows:
    """Returns the chip's plain curve, and one more for each technique that it can run, allowed or not."""
    frontier, rows = Frontier(plan.service, plan.chip), []
    steps = frontier.cumulative_techniques()
    own = next((each for each in steps if set(plan.techniques) <= set(each)), ())
    for each in steps:
        name = f"+ {TECHNIQUES[each[-1]].lower()}" if each else "TP and PP"
        rows += _curve(name, plan.chip, frontier.points(each, plan.user_tokens_per_s), chosen=each == own)
    return [*rows, *_marks(plan, catalog)]


def _row(kind: str, name: str, chip: Chip, speed: float, per_gpu: float, detail: str) -> dict[str, Any]:
    figures = {"user_tokens_per_s": speed, "tokens_per_s_per_gpu": per_gpu}
    return {"kind": kind, "name": name, "chip": chip.id, **figures, "detail": detail, "chosen": False}


def _curve(name: str, chip: Chip, points: Iterable[FrontierPoint], *, chosen: bool) -> Rows:
    return [
        _row("curve", name, chip, speed, per_gpu, f"{shape}{', with a prefill pool' * bool(shape.pool)}")
        | {"chosen": chosen}
        for speed, per_gpu, shape in points
    ]


def _marks(plan: ServingPlan, catalog: Catalog) -> Iterator[dict[str, Any]]:
    assert plan.speed and plan.estimate, "the chart is offered only with a speed"
    estimate = plan.estimate
    copies = plan.working_replicas if plan.load.is_rate else (plan.users or plan.most_users) / plan.users_per_replica
    per_gpu = copies * estimate.tokens_per_s.value / plan.gpus
    yield _row("plan", "This plan", plan.chip, plan.user_tokens_per_s, per_gpu, f"{plan.gpus:,} GPUs, {plan.shape}")
    offered = {chip.id for chip in catalog.offered_chips(plan.chip)}
    for cells, setup in nearest_deployments(plan.speed.setup, plan.user_tokens_per_s):
        if setup.chip.id not in offered:
            continue
        model, gpus = cells["name"].rpartition("/")[2], int(cells["gpus"])
        lengths = f"{setup.prompt_tokens:,} in and {setup.output_tokens:,} out"
        detail = f"{model} on {gpus} × {setup.chip.name}, {cells['weights'].upper()}, {lengths}"
        speed, per_gpu = 1e3 / float(cells["tpot_ms"]), float(cells["output_tokens_per_s"]) / gpus
        yield _row("run", f"Measured by {cells['publisher']}", setup.chip, speed, per_gpu, detail)
