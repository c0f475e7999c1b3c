"""Serving workloads that have been sized alone, put on the replicas that they share or borrow."""

from collections.abc import Mapping
from typing import NamedTuple

from nodehour.catalog import Catalog
from nodehour.scenario import Scenario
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
    shared |= scheduled_batches(shared, stated, catalog, cache, site)
    if sharing.uses:
        apart = {**alone, **scheduled_batches(alone, stated, catalog, cache.for_trial("apart"), site)}
        if gpus_of(apart) < gpus_of(shared):
            return Placed(apart, dict.fromkeys(sharing.uses, _BATCH_NEEDS_THEM) | sharing.kept_apart)
    return Placed(shared, sharing.kept_apart | why_none_is_borrowed(shared))


def gpus_of(workloads: Workloads) -> int:
    """Returns the GPUs that the serving workloads ask for."""
    return sum(pool.gpus_paid_for for id, each in workloads.items() if id.kind == "serving" for pool in each.pools)
