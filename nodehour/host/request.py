"""The choice among the servers that take a chip."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.catalog.equipment import Server
from nodehour.host.budgets import Budgets, budgets_for
from nodehour.host.fitting import SOLD_GB
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.host.packing import Packing, packing_for
from nodehour.host.software import Stack
from nodehour.scenario.host import Host
from nodehour.text.rounding import round_up
from nodehour.workload import GpuPool, StatedMachines


class SitePlace(NamedTuple):
    """A site's name and its number in the scenario's list. A deal's only site has no name."""

    name: str
    number: int

    @property
    def prefix(self) -> str:
        """What begins its keys and row ids. The first site has none, so prices typed for a lone site still hold."""
        return f"site/{self.number}/" if self.number > 1 else ""


ONLY_SITE = SitePlace("", 1)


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

    def on(self, server: Server) -> MachineGroup:
        """Returns the pools on this server. A machine holds the GPUs that were planned, or as many as it has slots."""
        chip = self.pools[0].chip
        most = server.max_gpus if server.id == UNLISTED else self.catalog.gpus_taken(server, chip)
        if server.build is None:
            build = "fixed" if chip.unified_memory else "board" if chip.comes_on_a_board else "cards"
            server = server.model_copy(update={"build": build})
        size = min(most or server.max_gpus, self.planned_gpus_per_machine)
        return MachineGroup(self, server, most, *self._on_machines_of(size))

    def _on_machines_of(self, gpus: int) -> tuple[Packing, Budgets]:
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

    @cached_property
    def options(self) -> list[MachineGroup]:
        """Every server that takes the chip, the best suited first."""
        return sorted(self._candidates, key=self._rank)

    def chosen(self) -> MachineGroup:
        """Returns the stated server, or the best that holds the plan and can be built as stated, or a specification."""
        if name := self.stated.inputs.server:
            return self.on(self.catalog.server(name, f"{self.stated.path}.server"))
        best: MachineGroup | None = None
        for group in sorted(self._candidates, key=self._rank_at_best):
            if best and self._rank(best) <= self._rank_at_best(group):
                break  # the parts of the rest need not be fitted
            best = min(best or group, group, key=self._rank)
        if best and not (self._changes_plan(best) or best.exceeds_server):
            return best
        return self.on(Server(id=UNLISTED, name="GPU server", chips="any", max_gpus=self.planned_gpus_per_machine))

    @cached_property
    def _candidates(self) -> list[MachineGroup]:
        catalog = self.catalog
        least = min(self.widest_replica, self.planned_gpus_per_machine) if len(self.pools) > 1 else 1
        servers = catalog.servers.values()
        return [self.on(each) for each in servers if (catalog.gpus_taken(each, self.pools[0].chip) or 0) >= least]

    def _changes_plan(self, group: MachineGroup) -> bool:
        """Returns whether the server is too small for the plan, which only a stated server may change."""
        planned = self.planned_gpus_per_machine
        is_split = group.gpus_per_machine < min(planned, self.widest_replica)
        return is_split or group.packing.machines > self._on_machines_of(planned)[0].machines

    def _rank(self, group: MachineGroup) -> tuple[Any, ...]:
        return self._rank_at_best(group, group.exceeds_server, group.is_short, group.unknown_limits)

    def _rank_at_best(
        self, group: MachineGroup, exceeds_server: bool = False, is_short: bool = False, unknown_limits: int = 0
    ) -> tuple[Any, ...]:
        """Returns the server's rank, least first. With the defaults, it is the rank were all its parts to fit."""
        server = group.server
        return (
            self._changes_plan(group),
            exceeds_server,
            is_short,
            group.needs_fabric,
            server.build == "fixed" and not self._is_as_shipped(server),
            group.systems,
            not server.own,
            group.fabric_is_slow,
            server.liquid_cooled,  # it needs more of a site than one whose limits are merely unknown
            unknown_limits,
            server.withdrawn,
            group.most_gpus or 0,
            server.power_kw is None,
            bool(server.note),  # a note is always a caveat
            server.rack_units or 100,
            server.id,
        )

    def _is_as_shipped(self, server: Server) -> bool:
        """Returns whether what is stated describes a fixed system, its RAM read in either kind of GB."""
        inputs, sold = self.stated.inputs, server.ram_shipped_gb or server.ram_max_gb or 0
        same_ram = inputs.ram_gb is None or sold <= inputs.ram_gb <= round_up(sold * SOLD_GB)
        cores = (server.sockets or 0) * (server.cores_per_socket or 0)
        return same_ram and inputs.cores in (None, cores) and inputs.storage_gb is None
