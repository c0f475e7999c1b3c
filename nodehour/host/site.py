"""Everything that is installed: each workload's machines and network, the management nodes, and the racks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog
from nodehour.host.fabric import Throughput, storage_throughput
from nodehour.host.hosted import Hosted, serving_machines, training_machines
from nodehour.host.network import MANAGEMENT_SERVER_UNITS, SMALL_BOX_KW
from nodehour.host.pool import Pool
from nodehour.host.racks import Equipment, Racks, fill_racks
from nodehour.host.software import Stack, stack_for
from nodehour.remembered import Remembered
from nodehour.scenario.host import Host
from nodehour.serving.deployment import Deployment
from nodehour.training.cluster import Cluster

USUAL_SERVER_UNITS = 8


@dataclass(frozen=True)
class Site:
    host: Host
    stack: Stack
    workloads: tuple[Hosted, ...]

    @property
    def pools(self) -> list[Pool]:
        return [hosted.pool for hosted in self.workloads]

    @property
    def catalog(self) -> Catalog:
        return self.workloads[0].need.catalog

    @property
    def machines(self) -> int:
        return sum(pool.machines for pool in self.pools)

    @property
    def serves_several(self) -> bool:
        return sum(len(pool.demand.members) for pool in self.pools if pool.demand.workload == "serving") > 1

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
        is_a_rack = server.machines_per_system > 1
        return Equipment(
            server.name, "Server", pool.systems, height, kw, server.weight_kg, not server.power_kw, is_a_rack
        )

    @cached_property
    def racks(self) -> list[Racks]:
        return fill_racks(self.equipment, self.host.rack_kw, self.host.rack_units, mixed=self.serves_several)

    @property
    def rack_count(self) -> int:
        return sum(racks.count for racks in self.racks)

    @property
    def kw(self) -> float:
        return sum(each.count * each.kw for each in self.equipment)

    def storage(self, pool: Pool) -> Throughput:
        return storage_throughput(pool.machines, self.host.storage_level, pool.fabric_gbps)


def site_for(
    host: Host,
    deployments: Mapping[str, Deployment],
    cluster: Cluster | None,
    catalog: Catalog,
    *,
    share: bool,
    earlier: Remembered,
) -> Site:
    stack = stack_for(host, catalog)
    for path, machines in (("host", host), ("host.training", host.training)):
        if machines and machines.server:
            catalog.server(machines.server, f"{path}.server")  # a misspelling is refused even where it goes unused
    stated = host.stated_json()
    serving = earlier.result(
        "serving machines",
        lambda: serving_machines(host, deployments, stack, catalog, share=share),
        equal=(stated, share),
        same=[catalog, *deployments.values()],
    )
    training = earlier.result(
        "training machines",
        lambda: training_machines(host, cluster, stack, catalog, serves=bool(serving)) if cluster else [],
        equal=(stated, bool(serving)),
        same=[catalog, cluster],
    )
    return Site(host, stack, (*serving, *training))


def site_of_usual_nodes(
    deployments: Mapping[str, Deployment],
    cluster: Cluster | None,
    catalog: Catalog,
    *,
    share: bool,
    earlier: Remembered,
) -> Site:
    """The site of a deal that states no host: no server is chosen, so each chip stands in its usual node."""
    bare = earlier.result("catalog without servers", lambda: replace(catalog, servers={}), same=[catalog])
    return site_for(Host(), deployments, cluster, bare, share=share, earlier=earlier)
