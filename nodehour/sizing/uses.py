"""Serving workloads that have been sized alone, put on the replicas that they share or borrow."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nodehour.catalog import Catalog
from nodehour.scenario import Scenario
from nodehour.serving.deployment import Deployment
from nodehour.serving.pooling import engine_of
from nodehour.sizing.batches import scheduled_batches, why_none_is_borrowed
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.sharing import Sharing, sharing_of
from nodehour.workload import SizedWorkload, StatedMachines, WorkloadId

Workloads = Mapping[WorkloadId, SizedWorkload]
_BATCH_NEEDS_THEM = "batch work needs those replicas at night, and sharing would take more GPUs in all"


class Placed(NamedTuple):
    workloads: Workloads
    kept_apart: Mapping[WorkloadId, str]


def placed_together(
    scenario: Scenario,
    alone: Workloads,
    stated: Mapping[WorkloadId, StatedMachines],
    catalog: Catalog,
    cache: SizingCache,
) -> Placed:
    """Returns the workloads with their replicas shared, if the scenario asks for that, and batch work on idle ones."""
    sharing = sharing_of(alone, stated, catalog, cache) if scenario.share_replicas else Sharing({}, {})
    shared = {**alone, **sharing.uses}
    if not any(each.documents_per_night for each in scenario.servings):
        return Placed(shared, sharing.kept_apart)
    site = scenario.sites.job_site if scenario.sites else ""
    best, parted = shared | scheduled_batches(shared, stated, catalog, cache, site), list[WorkloadId]()
    for ids in _worth_parting(sharing, best):
        trial = shared | {id: alone[id] for id in (*parted, *ids)}
        trial |= scheduled_batches(trial, stated, catalog, cache.for_trial("apart"), site)
        if gpus_of(trial) < gpus_of(best):
            best, parted = trial, [*parted, *ids]
    return Placed(best, dict.fromkeys(parted, _BATCH_NEEDS_THEM) | sharing.kept_apart | why_none_is_borrowed(best))


def _worth_parting(sharing: Sharing, placed: Workloads) -> Iterator[list[WorkloadId]]:
    """Yields the uses whose own replicas might serve batch work that adds GPUs: each group, then all of an engine."""
    adding = (each for each in placed.values() if isinstance(each, Deployment) and each.is_batch_work and each.gpus)
    for engine in dict.fromkeys(map(engine_of, adding)):
        groups: dict[int, list[WorkloadId]] = {}
        for key, use in sharing.uses.items():
            if engine_of(use) == engine:
                groups.setdefault(id(use.runs_on), []).append(key)
        yield from groups.values()
        if len(groups) > 1:
            yield [key for group in groups.values() for key in group]


def gpus_of(workloads: Workloads) -> int:
    """Returns the GPUs that the serving workloads ask for."""
    return sum(pool.gpus_paid_for for id, each in workloads.items() if id.kind == "serving" for pool in each.pools)
