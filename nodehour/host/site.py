"""Everything that is installed at one site: the machines and their networks, the management nodes, and the racks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog
from nodehour.host.group import MachineGroup
from nodehour.host.network import MANAGEMENT_SERVER_UNITS, SMALL_BOX_KW
from nodehour.host.racks import Equipment, Racks, fill_racks
from nodehour.host.request import MachineRequest
from nodehour.host.software import Stack
from nodehour.scenario.host import Host, Machines
from nodehour.workload import Footprint, GpuPool, StatedMachines, WorkloadId
from nodehour.workload.sites import ONLY_SITE, SitePlace


@dataclass(frozen=True)
class Site:
    host: Host
    stack: Stack
    catalog: Catalog
    stated: Mapping[WorkloadId, StatedMachines]
    share_machines: bool
    groups: tuple[MachineGroup, ...] = ()
    place: SitePlace = ONLY_SITE

    def request_for(self, pool: GpuPool) -> MachineRequest:
        """Returns the pool's request for machines. What is stated describes only a workload's main pool."""
        stated = self.stated[pool.workload]
        inputs = Machines() if pool.name else stated.inputs
        return MachineRequest((pool,), stated._replace(inputs=inputs), self.host, self.stack, self.catalog, self.place)

    def with_groups(self, groups: Iterable[MachineGroup]) -> "Site":
        """Returns the site with these machines, in the order of their workloads, and the main ones first."""
        places = {id: (bool(each.section), place) for place, (id, each) in enumerate(self.stated.items())}
        return replace(self, groups=tuple(sorted(groups, key=lambda group: places[group.main_pool.workload])))

    def only(self, keeps: Callable[[GpuPool], bool]) -> "Site":
        """Returns the site that the machines behind some of the pools would make by themselves."""
        groups = tuple(group for group in self.groups if any(map(keeps, group.pools)))
        return self if len(groups) == len(self.groups) else replace(self, groups=groups)

    @property
    def pools(self) -> list[GpuPool]:
        return [pool for group in self.groups for pool in group.pools]

    @property
    def machines(self) -> int:
        return sum(group.machines for group in self.groups)

    @property
    def gpus_fitted(self) -> int:
        return sum(group.gpus_fitted for group in self.groups)

    @property
    def serves_several(self) -> bool:
        return len({pool.workload for pool in self.pools if pool.period.is_ongoing}) > 1

    @property
    def head_nodes(self) -> int:
        return sum(program.min_nodes for program in self.stack.programs if program.physical)

    @property
    def management_servers(self) -> int:
        """The one set that serves the whole site. Software's own head nodes count among them."""
        return max(0, max((group.network.management_servers for group in self.groups), default=0) - self.head_nodes)

    @cached_property
    def equipment(self) -> list[Equipment]:
        """All that stands in racks. It is empty where a server's power can be neither looked up nor estimated."""
        servers = [group.servers for group in self.groups]
        if None in servers:
            return []
        managing = self.management_servers + self.head_nodes
        others = [
            *(each for group in self.groups for each in group.network.equipment),
            Equipment("management server", "Management", managing, MANAGEMENT_SERVER_UNITS, SMALL_BOX_KW, None, True),
        ]
        return [each for each in (*servers, *others) if each and each.count]

    @cached_property
    def racks(self) -> list[Racks]:
        return fill_racks(self.equipment, self.host.rack_kw, self.host.rack_units, mixed=self.serves_several)

    @cached_property
    def footprint(self) -> Footprint | None:
        """Its racks and power, which every page takes from here. It is None where the power is not known."""
        if not self.equipment:
            return None
        return Footprint(
            racks=sum(each.count for each in self.racks),
            kw=sum(each.count * each.kw for each in self.equipment),
            is_estimated=any(each.estimated for each in self.equipment),
        )
