"""The order in which batch workloads take the idle replicas of the uses that they can share with."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial

from nodehour.catalog import Catalog
from nodehour.scenario.serving import Serving
from nodehour.serving.batch_work import Lender, lender_of, scheduled
from nodehour.serving.deployment import Deployment, deploy
from nodehour.serving.pooling import engine_of, model_on_chip
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.sharing import NONE_ALIKE
from nodehour.workload import SizedWorkload, StatedMachines, WorkloadId

_NONE_FREE = "the other uses of its model leave no replica free in its hours, with any spares that it needs"


def scheduled_batches(
    workloads: Mapping[WorkloadId, SizedWorkload],
    stated: Mapping[WorkloadId, StatedMachines],
    catalog: Catalog,
    cache: SizingCache,
    site: str,
) -> dict[WorkloadId, Deployment]:
    """Returns each batch workload, on the replicas that are idle in its hours and any that it must add.

    `site` names the one that has the batch work, where the deal has several.
    """
    by_engine: dict[Hashable, dict[WorkloadId, Deployment]] = {}
    for id, each in workloads.items():
        if isinstance(each, Deployment):
            by_engine.setdefault(engine_of(each), {})[id] = each

    def for_fewer(id: WorkloadId, alone: Deployment, documents: int) -> Deployment:
        inputs = stated[id].workload.inputs.model_copy(update={"documents_per_night": documents})
        assert isinstance(inputs, Serving)
        work = partial(deploy, inputs, catalog, stated[id].hosting)
        return cache.result(("rest of batch", id), work, equal=documents, same=[alone])

    def schedule(uses: Mapping[WorkloadId, Deployment]) -> dict[WorkloadId, Deployment]:
        lenders, found = _lenders(uses, site, cache), {}
        for id in sorted((id for id in uses if uses[id].is_batch_work), key=lambda id: _urgency(uses[id])):
            found[id], lent = scheduled(uses[id], lenders, partial(for_fewer, id, uses[id]))
            lenders += filter(None, [lent])
        return found

    batches: dict[WorkloadId, Deployment] = {}
    for uses in by_engine.values():
        if first := next((id for id, each in uses.items() if each.is_batch_work), None):
            batches |= cache.result(("batches", first), partial(schedule, uses), equal=site, same=list(uses.values()))
    return batches


def why_none_is_borrowed(workloads: Mapping[WorkloadId, SizedWorkload]) -> dict[WorkloadId, str]:
    """Returns the reason for each batch workload that borrows nothing from other uses of its model and chip."""
    uses = {id: each for id, each in workloads.items() if isinstance(each, Deployment)}
    engines: dict[Hashable, set[Hashable]] = {}
    for each in (each for each in uses.values() if not each.is_batch_work):
        engines.setdefault(model_on_chip(each), set()).add(engine_of(each))
    return {
        id: _NONE_FREE if engine_of(each) in alike else NONE_ALIKE
        for id, each in uses.items()
        if each.is_batch_work and not each.borrows and (alike := engines.get(model_on_chip(each)))
    }


def _lenders(uses: Mapping[WorkloadId, Deployment], site: str, cache: SizingCache) -> list[Lender]:
    """Returns the replicas that work and read their own prompts at that site."""
    on_replicas: dict[int, list[WorkloadId]] = {}
    for key, use in uses.items():
        if not (use.is_batch_work or use.shortfalls):
            on_replicas.setdefault(id(use.runs_on), []).append(key)

    def lenders_of(sharing: Sequence[Deployment]) -> list[Lender]:
        return [
            lender_of(pool, there.plan, sharing)
            for first in sharing
            if first.pools
            for pool, there in zip((pool for pool in first.pools if not pool.name), first.at_each_site, strict=True)
            if pool.site in ("", site) and there.plan and not there.plan.choice.prefill
        ]

    lenders = []
    for ids in on_replicas.values():
        sharing = [uses[each] for each in ids]
        lenders += cache.result(("lenders", ids[0]), partial(lenders_of, sharing), equal=site, same=sharing)
    return [each._replace(free=list(each.free)) for each in lenders]  # since batch work takes their time


def _urgency(work: Deployment) -> tuple[bool, int, bool, float]:
    """Returns a key that puts stated hardware first, then the shortest window, then N+1, then the most work.

    Work that must be N+1 can lend to the rest, but not borrow from it.
    """
    inputs = work.service.inputs
    tokens = (inputs.documents_per_night or 0) * inputs.context_tokens
    return not (inputs.gpus or inputs.replicas), inputs.daily_hours.steps, inputs.redundancy == "none", -tokens
