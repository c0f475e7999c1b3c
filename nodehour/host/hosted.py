"""Which machines each workload runs on: its own, or ones that it shares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from nodehour.catalog import Catalog
from nodehour.errors import InputError, quoted
from nodehour.host.demand import Demand, serving_demand, training_demand
from nodehour.host.need import Need
from nodehour.host.network import Network, network_for
from nodehour.host.pool import Pool
from nodehour.host.shared_budgets import shared_demand
from nodehour.host.sharing import Group, groups_for
from nodehour.host.software import Stack
from nodehour.scenario.host import Host, Machines
from nodehour.scenario.servings import path_of, title_of
from nodehour.serving.deployment import Deployment, deploy
from nodehour.training.cluster import Cluster


@dataclass(frozen=True)
class Hosted:
    """One set of machines. `path` is where its inputs stand in the scenario, and `prefix` begins its lines' keys."""

    path: str
    prefix: str
    need: Need
    pool: Pool
    network: Network
    replanned: Deployment | None = None  # where the server's GPU count changes the replicas or the spares
    apart: tuple["Hosted", ...] = ()  # where workloads share them, the machines that each would take on its own
    unshared: str = ""  # why a workload has machines of its own although it may share


def serving_machines(
    host: Host, deployments: Mapping[str, Deployment], stack: Stack, catalog: Catalog, *, share: bool
) -> list[Hosted]:
    _check_names(host, deployments)
    alone = {}
    for index, (key, deployment) in enumerate(deployments.items()):
        demand = serving_demand(deployment)
        if len(deployments) > 1:
            title = title_of(deployment.service.inputs)
            demand = replace(demand, key=key, title=title, path=path_of(index, len(deployments)))
        path, inputs = _further_inputs(host, demand, catalog) if index else ("host", host)
        alone[key] = _alone(path, Need(demand, inputs, host, stack, catalog), deployment)
    groups = groups_for(deployments, share=share)
    hosted = [each for group in groups for each in _together(group, [alone[key] for key in group.keys])]
    chips = [deployment.chip.id for deployment in deployments.values()]
    return [
        replace(each, unshared=each.unshared or _why_apart(each, deployments[each.pool.demand.key]))
        if share and not each.apart and chips.count(each.pool.chip.id) > 1
        else each
        for each in sorted(hosted, key=lambda each: list(deployments).index(each.pool.demand.key))
    ]


def training_machines(host: Host, cluster: Cluster, stack: Stack, catalog: Catalog, *, serves: bool) -> list[Hosted]:
    if not (demand := training_demand(cluster)):
        return []
    path, inputs = ("host.training", host.training or Machines()) if serves or host.training else ("host", host)
    need = Need(demand, inputs, host, stack, catalog)
    pool = need.chosen(f"{path}.server")
    return [Hosted(path, "host.training" if serves else "host", need, pool, network_for(pool))]


def _check_names(host: Host, deployments: Mapping[str, Deployment]) -> None:
    further = [title_of(deployment.service.inputs) for deployment in deployments.values()][1:]
    for index, entry in enumerate(host.workloads):
        if entry.name not in further:
            accepted = f"the name of a serving workload after the first ({', '.join(further) or 'there is none'})"
            raise InputError(f"host.workloads.{index}.name", f"got {quoted(entry.name)}; accepted: {accepted}")


def _further_inputs(host: Host, demand: Demand, catalog: Catalog) -> tuple[str, Machines]:
    """The host's own server stands in for one that is not stated, where it takes the chip."""
    own = host.machines_of(demand.title)
    path, inputs = f"host.workloads.{host.workloads.index(own)}" if own else "host.workloads", own or Machines()
    if (
        host.server
        and not inputs.server
        and catalog.gpus_taken(catalog.server(host.server, "host.server"), demand.chip)
    ):
        inputs = inputs.model_copy(update={"server": host.server})
    return path, inputs


def _alone(path: str, need: Need, deployment: Deployment) -> Hosted:
    pool, replanned, demand = need.chosen(f"{path}.server"), None, need.demand
    per_machine, planned = pool.placement.gpus_per_machine, deployment.placement.gpus_per_machine
    # Larger machines keep the plan's spread; smaller ones each put fewer replicas at risk.
    needs_fewer_spares = pool.demand.spare_replicas and per_machine < planned
    if needs_fewer_spares or (pool.placement.spans_machines and per_machine != planned):
        inputs = deployment.service.inputs.model_copy(update={"gpus_per_machine": per_machine})
        replanned = deploy(inputs, need.catalog)
        afresh = replace(serving_demand(replanned), key=demand.key, title=demand.title, path=demand.path)
        pool = replace(need, demand=afresh).on(pool.server)
    return Hosted(path, demand.key.removesuffix("serving") + "host", need, pool, network_for(pool), replanned)


def _together(group: Group, alone: list[Hosted]) -> Iterator[Hosted]:
    """Those whose replicas fit the first one's machines share them, unless that takes more machines."""
    if len(alone) < 2:
        yield from alone
        return
    first = alone[0]
    is_fixed = first.need.inputs.server or first.need.inputs.gpus_per_machine
    stated = first.need.on(first.pool.server).placement.gpus_per_machine if is_fixed else group.gpus_per_machine
    size = min(stated, group.gpus_per_machine)
    fitting = [each for each in alone if each.need.demand.placement.gpus_per_replica <= size]
    if len(fitting) < 2 or fitting[0] is not first:
        yield first
        yield from _together(group, alone[1:])
        return
    need = replace(first.need, demand=shared_demand([each.need.demand for each in fitting], group.gpus_per_machine))
    pool = need.chosen(f"{first.path}.server")
    if pool.demand.machines > sum(each.pool.demand.machines for each in fitting):
        yield from (replace(each, unshared="sharing would take more machines") for each in fitting)
    else:
        yield Hosted(first.path, first.prefix, need, pool, network_for(pool), apart=tuple(fitting))
    yield from _together(group, [each for each in alone if all(each is not other for other in fitting)])


def _why_apart(hosted: Hosted, deployment: Deployment) -> str:
    if deployment.service.inputs.gpus:
        return "its GPUs are already owned"
    if hosted.pool.placement.spans_machines:
        return "its replicas span machines"
    return "no other workload on its chip can join it in machines of this size"
