"""What a set of pools asks of its machines, before a server is chosen."""

from dataclasses import dataclass, field, replace

from nodehour.catalog import Catalog
from nodehour.host.budgets import Budgets, budgets_for
from nodehour.host.packing import Packing, packing_for
from nodehour.host.software import Stack
from nodehour.scenario.host import Host
from nodehour.workload import GpuPool, StatedMachines
from nodehour.workload.sites import ONLY_SITE, SitePlace


@dataclass(frozen=True)
class MachineRequest:
    """Pools that are to run on one set of machines, with everything but the server settled."""

    pools: tuple[GpuPool, ...]
    stated: StatedMachines  # for the first pool, whose inputs, keys and row ids the machines take
    host: Host
    stack: Stack
    catalog: Catalog
    site: SitePlace = ONLY_SITE
    _by_machine_size: dict[int, tuple[Packing, Budgets]] = field(default_factory=dict, init=False, compare=False)

    @property
    def planned_gpus_per_machine(self) -> int:
        return self.pools[0].placement.gpus_per_machine

    @property
    def widest_replica(self) -> int:
        return max(each.placement.gpus_per_replica for each in self.pools)

    def on_machines_of(self, gpus: int) -> tuple[Packing, Budgets]:
        if gpus not in self._by_machine_size:
            packing = packing_for(self.pools, gpus)
            self._by_machine_size[gpus] = (
                packing,
                budgets_for(packing, self.stated.inputs.machines, self.host, self.stack),
            )
        return self._by_machine_size[gpus]

    def with_machines(self, machines: int) -> "MachineRequest":
        inputs = self.stated.inputs.model_copy(update={"machines": machines})
        return replace(self, stated=self.stated._replace(inputs=inputs))
