"""Everything that is installed: each workload's machines and network, the management nodes, and the racks."""

from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog
from nodehour.host.demand import Demand, serving_demand, training_demand
from nodehour.host.fabric import Throughput, storage_throughput
from nodehour.host.network import MANAGEMENT_SERVER_UNITS, SMALL_BOX_KW, Network, network_for
from nodehour.host.pool import Need, Pool
from nodehour.host.racks import Equipment, Racks, fill_racks
from nodehour.host.software import Stack, stack_for
from nodehour.scenario.host import Host, Machines
from nodehour.serving.sheet import Deployment, deploy
from nodehour.training.sheet import Cluster

USUAL_SERVER_UNITS = 8


@dataclass(frozen=True)
class Hosted:
    """One workload. `path` is where its inputs stand in the scenario, and `prefix` begins its lines' keys."""

    path: str
    prefix: str
    need: Need
    pool: Pool
    network: Network
    replanned: Deployment | None  # where the server's GPU count changes the replicas or the spares


@dataclass(frozen=True)
class Site:
    host: Host
    stack: Stack
    workloads: tuple[Hosted, ...]

    @property
    def pools(self) -> list[Pool]:
        return [hosted.pool for hosted in self.workloads]

    @property
    def machines(self) -> int:
        return sum(pool.machines for pool in self.pools)

    @property
    def head_nodes(self) -> int:
        return sum(program.min_nodes for program in self.stack.programs if program.physical)

    @property
    def management_servers(self) -> int:
        """One set serves the whole site, and software's own head nodes count among them."""
        return max(0, max(hosted.network.management_servers for hosted in self.workloads) - self.head_nodes)

    @cached_property
    def equipment(self) -> list[Equipment]:
        """Empty where a server's power can be neither looked up nor estimated."""
        servers = [self.servers_of(pool) for pool in self.pools]
        if None in servers:
            return []
        managing = self.management_servers + self.head_nodes
        others = [
            *(each for hosted in self.workloads for each in hosted.network.equipment),
            Equipment("management server", "Management", managing, MANAGEMENT_SERVER_UNITS, SMALL_BOX_KW, None, True),
        ]
        return [each for each in (*servers, *others) if each and each.count]

    def servers_of(self, pool: Pool) -> Equipment | None:
        server, kw = pool.server, pool.system_kw
        unknown_height = self.host.rack_units if server.machines_per_system > 1 else USUAL_SERVER_UNITS
        height = server.rack_units or min(unknown_height, self.host.rack_units)
        if kw is None:
            return None
        return Equipment(server.name, "Server", pool.systems, height, kw, server.weight_kg, not server.power_kw)

    @cached_property
    def racks(self) -> list[Racks]:
        return fill_racks(self.equipment, self.host.rack_kw, self.host.rack_units)

    @property
    def rack_count(self) -> int:
        return sum(racks.count for racks in self.racks)

    @property
    def kw(self) -> float:
        return sum(each.count * each.kw for each in self.equipment)

    def storage(self, pool: Pool) -> Throughput:
        return storage_throughput(pool.machines, self.host.storage_level, pool.fabric_gbps)


def site_for(host: Host, deployment: Deployment | None, cluster: Cluster | None, catalog: Catalog) -> Site:
    stack, workloads = stack_for(host, catalog), []

    for path, machines in (("host", host), ("host.training", host.training)):
        if machines and machines.server:
            catalog.server(machines.server, f"{path}.server")  # a misspelling is refused even where it goes unused

    def need(demand: Demand, inputs: Machines) -> Need:
        return Need(demand, inputs, host, stack, catalog)

    if deployment:
        workloads.append(_serving(need(serving_demand(deployment), host), deployment))
    if cluster and (demand := training_demand(cluster)):
        apart = bool(deployment or host.training)
        path, training = (
            "host.training" if apart else "host",
            need(demand, (host.training or Machines()) if apart else host),
        )
        pool = training.chosen(f"{path}.server")
        workloads.append(
            Hosted(path, "host.training" if deployment else "host", training, pool, network_for(pool), None)
        )
    return Site(host, stack, tuple(workloads))


def _serving(need: Need, deployment: Deployment) -> Hosted:
    pool, replanned = need.chosen("host.server"), None
    per_machine, planned = pool.placement.gpus_per_machine, deployment.placement.gpus_per_machine
    # Larger machines keep the plan's spread; smaller ones each put fewer replicas at risk.
    needs_fewer_spares = pool.demand.spare_replicas and per_machine < planned
    if needs_fewer_spares or (pool.placement.spans_machines and per_machine != planned):
        inputs = deployment.service.inputs.model_copy(update={"gpus_per_machine": per_machine})
        replanned = deploy(inputs, need.catalog)
        pool = replace(need, demand=serving_demand(replanned)).on(pool.server)
    return Hosted("host", "host", need, pool, network_for(pool), replanned)
