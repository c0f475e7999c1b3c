"""The identical machines behind one pool, or behind several that share them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from nodehour.catalog import Chip
from nodehour.catalog.equipment import Server, Software
from nodehour.catalog.part_index import PartIndex
from nodehour.catalog.power import estimated_kw
from nodehour.host.budgets import Budgets
from nodehour.host.fabric import Throughput, storage_throughput
from nodehour.host.fitting import Fitted, fit_cpus, fit_drives, fit_ram
from nodehour.host.network import USUAL_FABRIC_GBPS, Network, Ports, network_for
from nodehour.host.packing import Packing
from nodehour.host.racks import Equipment, room_for
from nodehour.host.request import MachineRequest
from nodehour.scenario.equipment import split_names
from nodehour.scenario.host import Host, Machines
from nodehour.text.rounding import round_up, within
from nodehour.workload import GpuPool, Resource, Shortfall, short_of

FittedResource = Literal["ram", "cores", "storage"]
UNLISTED = "unlisted"
LIMIT_OF: dict[FittedResource, Resource] = {"ram": "ram_limit", "cores": "cores_limit", "storage": "storage_limit"}
_INBAND_GBPS = 100
_USUAL_SERVER_UNITS = 8
_NAMES_IN_A_TITLE = 3


@dataclass(frozen=True)
class MachineGroup:
    request: MachineRequest
    server: Server
    most_gpus: int | None  # None if the server is not offered with the chip
    packing: Packing
    budgets: Budgets
    machines_apart: int = 0  # where pools share: what they would take on their own
    sharing_takes_more: bool = False
    guest_ports: int = 0  # of a prefill pool on another chip, which its fabric also joins
    joins_fabric: bool = False  # as that pool, whose switches are the decode pool's

    @property
    def pools(self) -> tuple[GpuPool, ...]:
        return self.request.pools

    @property
    def main_pool(self) -> GpuPool:
        return self.pools[0]

    @property
    def inputs(self) -> Machines:
        return self.request.stated.inputs

    @property
    def host(self) -> Host:
        return self.request.host

    @property
    def part_index(self) -> PartIndex:
        return self.request.catalog.part_index

    @property
    def chip(self) -> Chip:
        return self.main_pool.chip

    @property
    def serves(self) -> bool:
        return self.main_pool.requests is not None

    @property
    def key(self) -> str:
        """What begins the ids of its rows in the bill. For a workload's main pool, it is that workload's sheet key."""
        site = self.request.site.prefix if self.main_pool.site else ""  # a job's rows follow it to another site
        return site + "/".join(filter(None, (self.request.stated.workload.sheet_key, self.main_pool.name)))

    @property
    def at_site(self) -> str:
        """Words such as " at Leeds", which are empty for a deal's only site."""
        return self.request.site.name and f" at {self.request.site.name}"

    @property
    def title(self) -> str:
        titles = [pool.title for pool in (self.pools[:1] if self.main_pool.exchanges_caches else self.pools)]
        if len(titles) <= _NAMES_IN_A_TITLE:
            return " + ".join(titles)
        return f"{self.pools[0].workload.title} and others"

    @property
    def gpus_per_machine(self) -> int:
        return self.packing.pools[0].placement.gpus_per_machine

    @property
    def spans_machines(self) -> bool:
        return self.request.widest_replica > self.gpus_per_machine

    @property
    def is_spread(self) -> bool:
        """Whether surviving the loss of a machine is what sets their number."""
        return len(self.pools) == 1 and self.packing.machines > self.packing.pools[0].placement.machines

    @property
    def gpus_in_use(self) -> int:
        """The pools' GPUs and the site's spares."""
        return sum(pool.placement.gpus for pool in self.packing.pools) + self.packing.standby_gpus

    @property
    def spare_gpus(self) -> int:
        """Those that the site adds."""
        return self.gpus_in_use - sum(pool.placement.gpus for pool in self.pools)

    @property
    def machines(self) -> int:
        return self.inputs.machines or self.packing.machines

    @cached_property
    def systems(self) -> int:
        """What is ordered: servers, or racks of trays. A replica that fits one rack is never split over two."""
        placement, trays = self.packing.pools[0].placement, self.server.machines_per_system
        systems = round_up(self.machines / trays)
        replicas_each = trays // round_up(placement.gpus_per_replica / placement.gpus_per_machine)
        if placement.spans_machines and replicas_each and self.machines >= placement.machines:
            return max(systems, round_up(placement.replicas / replicas_each))
        return systems

    @property
    def machines_fitted(self) -> int:
        return self.systems * self.server.machines_per_system

    @property
    def takes_cards(self) -> bool:
        return self.server.build == "cards"

    @property
    def gpus_fitted_per_machine(self) -> int:
        if not self.takes_cards:
            return self.most_gpus or self.server.max_gpus
        return self.gpus_per_machine if self.inputs.gpus_per_machine else self.budgets.gpus

    @property
    def gpus_fitted(self) -> int:
        """The GPUs ordered. A board comes whole, and cards come as needed, unless machines or slots are fixed."""
        filled = self.machines_fitted * self.gpus_fitted_per_machine
        as_needed = self.takes_cards and not (self.inputs.gpus_per_machine or self.inputs.machines)
        return min(filled, self.gpus_in_use) if as_needed else filled

    @property
    def needs_fabric(self) -> bool:
        one_system = self.gpus_per_machine * self.server.machines_per_system
        if self.main_pool.exchanges_caches:  # a pool that is alone here has its partner on another chip
            return self.systems > 1 or len(self.pools) == 1
        return self.systems > 1 and self.request.widest_replica > one_system

    @property
    def orders_adapters(self) -> bool:
        return not self.server.fabric_included and self.server.build != "fixed"

    @property
    def has_known_ports(self) -> bool:
        """Whether its adapters are on the bill, or the catalogue says what is built in."""
        return self.orders_adapters or self.server.fabric_gbps is not None

    @property
    def fabric_ports(self) -> int:
        return min(self.gpus_fitted_per_machine, self.server.fabric_ports or self.gpus_fitted)

    @property
    def fabric_gbps(self) -> float:
        """One port's rate. Adapters that are ordered follow the prediction, up to the server's own limit."""
        pool, most = self.main_pool, self.server.fabric_gbps
        if not self.orders_adapters:
            return most or USUAL_FABRIC_GBPS
        assumed = pool.network_gbps or 0
        wanted = assumed if pool.network_is_stated else most or max(assumed, USUAL_FABRIC_GBPS)
        sold = self.part_index.sizes("fabric_nic", self.server) or [wanted]
        rate = next((each for each in sold if within(wanted, each)), sold[-1]) if wanted != most else wanted
        return min(rate, most or rate)

    @property
    def fabric_gbps_per_gpu(self) -> float:
        return self.fabric_gbps * min(1, self.fabric_ports / self.budgets.gpus)

    @property
    def fabric_is_slow(self) -> bool:
        """Whether the fabric is slower than the predicted speed assumes."""
        billed = self.needs_fabric and self.has_known_ports
        return billed and not within(self.main_pool.network_gbps or 0, self.fabric_gbps_per_gpu)

    @cached_property
    def ram(self) -> Fitted:
        return fit_ram(self.server, self.budgets, self.inputs.ram_gb, self.part_index)

    @cached_property
    def cpus(self) -> Fitted:
        return fit_cpus(self.server, self.budgets, self.inputs.cores, self.part_index)

    @cached_property
    def drives(self) -> Fitted:
        return fit_drives(self.server, self.budgets, self.inputs.storage_gb, self.part_index)

    @property
    def resources(self) -> dict[FittedResource, tuple[float, Fitted]]:
        """What is needed of each resource, and what is fitted."""
        budgets = self.budgets
        return {
            "ram": (budgets.ram_gb, self.ram),
            "cores": (budgets.cores, self.cpus),
            "storage": (budgets.storage_gb, self.drives),
        }

    @cached_property
    def server_shortfalls(self) -> list[Shortfall]:
        """The shortfalls that another server could mend."""
        found = [Shortfall("chip")] if self.most_gpus is None else []
        found += short_of("gpu_slots", self.inputs.gpus_per_machine, self.most_gpus or self.server.max_gpus)
        found += short_of("machines", self.packing.machines, self.machines)
        for resource, (needed, fitted) in self.resources.items():
            found += short_of(resource, needed, fitted.amount if fitted.is_known else None)
            found += short_of(LIMIT_OF[resource], fitted.amount if fitted.stated else None, fitted.limit)
        return found

    @property
    def is_short(self) -> bool:
        return bool(self.server_shortfalls)

    @property
    def exceeds_server(self) -> bool:
        return any(each.resource in ("gpu_slots", *LIMIT_OF.values()) for each in self.server_shortfalls)

    @property
    def unknown_limits(self) -> int:
        return sum(not fitted.is_known for _, fitted in self.resources.values())

    @property
    def ethernet_gbps(self) -> float:
        return max(self.host.port_gbps, _INBAND_GBPS if self.needs_fabric else 0)

    @cached_property
    def network(self) -> Network:
        return network_for(
            Ports(
                server=self.server,
                part_index=self.part_index,
                machines=self.machines,
                machines_fitted=self.machines_fitted,
                are_known=self.has_known_ports,
                orders_adapters=self.orders_adapters,
                needs_fabric=self.needs_fabric,
                fabric_ports=self.fabric_ports,
                fabric_gbps=self.fabric_gbps,
                assumed_gbps_per_gpu=self.main_pool.network_gbps,
                ethernet_gbps=self.ethernet_gbps,
                guest_ports=self.guest_ports,
                joins_fabric=self.joins_fabric,
            )
        )

    @property
    def shared_storage(self) -> Throughput | None:
        return (
            storage_throughput(self.machines, self.host.storage_level, self.fabric_gbps) if self.main_pool.job else None
        )

    @cached_property
    def servers(self) -> Equipment | None:
        """Its systems as a rack sees them, at their published or estimated power. None if that is not known."""
        server, rack_units, trays = self.server, self.host.rack_units, self.server.machines_per_system
        kw = server.power_kw
        if not kw and self.chip.power_w:
            kw = trays * estimated_kw(self.gpus_fitted_per_machine, self.chip.power_w)
        if kw is None:
            return None
        height = server.rack_units or (rack_units if trays > 1 else min(_USUAL_SERVER_UNITS, rack_units))
        return Equipment(
            server.name, "Server", self.systems, height, kw, server.weight_kg, not server.power_kw, trays > 1
        )

    @property
    def servers_per_rack(self) -> int | None:
        return max(1, room_for(self.servers, self.host.rack_kw, self.host.rack_units)) if self.servers else None

    def runs(self, program: Software) -> bool:
        vendor = self.chip.vendor.lower()
        return not (program.chip_vendor and vendor) or program.chip_vendor.lower() == vendor

    def comes_with(self, program: Software) -> bool:
        return not {self.chip.id, self.server.id}.isdisjoint(split_names(program.included_with))
