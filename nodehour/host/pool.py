"""One workload on one kind of server."""

from dataclasses import dataclass
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.catalog.equipment import Server
from nodehour.catalog.power import estimated_kw
from nodehour.catalog.shelves import Shelves
from nodehour.host.budgets import Budgets
from nodehour.host.demand import Demand
from nodehour.host.fitting import Fitted, fit_cpus, fit_drives, fit_ram
from nodehour.scenario.host import Machines
from nodehour.text.rounding import round_up, within
from nodehour.workload import Placement

UNLISTED = "unlisted"
USUAL_FABRIC_GBPS = 400


@dataclass(frozen=True)
class Pool:
    """The identical machines behind one workload, or behind several that share them."""

    inputs: Machines
    server: Server
    most_gpus: int | None  # None if the server is not offered with the chip
    budgets: Budgets
    shelves: Shelves

    @property
    def demand(self) -> Demand:
        return self.budgets.demand

    @property
    def chip(self) -> Chip:
        return self.demand.chip

    @property
    def placement(self) -> Placement:
        return self.demand.placement

    @property
    def machines(self) -> int:
        return self.inputs.machines or self.demand.machines

    @property
    def systems(self) -> int:
        """What is ordered: servers, or racks of trays. A replica that fits one rack is never split over two."""
        placement, trays = self.placement, self.server.machines_per_system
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
        return self.placement.gpus_per_machine if self.inputs.gpus_per_machine else self.budgets.gpus

    @property
    def gpus_fitted(self) -> int:
        """A board comes whole. Cards are ordered as the workload needs them, unless machines or slots are fixed."""
        filled = self.machines_fitted * self.gpus_fitted_per_machine
        as_needed = self.takes_cards and not (self.inputs.gpus_per_machine or self.inputs.machines)
        return min(filled, self.placement.gpus) if as_needed else filled

    @property
    def needs_fabric(self) -> bool:
        one_system = self.placement.gpus_per_machine * self.server.machines_per_system
        return self.systems > 1 and self.placement.gpus_per_replica > one_system

    @property
    def orders_adapters(self) -> bool:
        return not self.server.fabric_included and self.server.build != "fixed"

    @property
    def has_known_ports(self) -> bool:
        """Its adapters are on the bill, or the catalogue says what is built in."""
        return self.orders_adapters or self.server.fabric_gbps is not None

    @property
    def fabric_ports(self) -> int:
        return min(self.gpus_fitted_per_machine, self.server.fabric_ports or self.gpus_fitted)

    @property
    def fabric_gbps(self) -> float:
        """Of one port. Adapters that are ordered follow the prediction, up to the server's own limit."""
        demand, most = self.demand, self.server.fabric_gbps
        if not self.orders_adapters:
            return most or USUAL_FABRIC_GBPS
        assumed = demand.network_gbps or 0
        wanted = assumed if demand.network_is_stated else most or max(assumed, USUAL_FABRIC_GBPS)
        sold = self.shelves.sizes("fabric_nic", self.server) or [wanted]
        rate = next((each for each in sold if within(wanted, each)), sold[-1]) if wanted != most else wanted
        return min(rate, most or rate)

    @property
    def fabric_gbps_per_gpu(self) -> float:
        return self.fabric_gbps * min(1, self.fabric_ports / self.budgets.gpus)

    @property
    def fabric_is_slow(self) -> bool:
        """Slower than the predicted speed assumes."""
        billed = self.needs_fabric and self.has_known_ports
        return billed and not within(self.demand.network_gbps or 0, self.fabric_gbps_per_gpu)

    @cached_property
    def ram(self) -> Fitted:
        return fit_ram(self.server, self.budgets, self.inputs.ram_gb, self.shelves)

    @cached_property
    def cpus(self) -> Fitted:
        return fit_cpus(self.server, self.budgets, self.inputs.cores, self.shelves)

    @cached_property
    def drives(self) -> Fitted:
        return fit_drives(self.server, self.budgets, self.inputs.storage_gb, self.shelves)

    @property
    def resources(self) -> dict[str, tuple[float, Fitted]]:
        """What is needed, and what is fitted."""
        budgets = self.budgets
        return {
            "ram": (budgets.ram_gb, self.ram),
            "cores": (budgets.cores, self.cpus),
            "storage": (budgets.storage_gb, self.drives),
        }

    @property
    def too_many_gpus(self) -> bool:
        return (self.inputs.gpus_per_machine or 0) > (self.most_gpus or self.server.max_gpus)

    @property
    def exceeds_server(self) -> bool:
        return self.too_many_gpus or any(fitted.over_limit for _, fitted in self.resources.values())

    @property
    def is_short(self) -> bool:
        short = any(fitted.is_short_of(needed) for needed, fitted in self.resources.values())
        return short or self.exceeds_server or self.machines < self.demand.machines

    @property
    def unknown_limits(self) -> int:
        return sum(not fitted.is_known for _, fitted in self.resources.values())

    @property
    def system_kw(self) -> float | None:
        """The published maximum, or else an estimate from the GPUs."""
        if self.server.power_kw or not self.chip.power_w:
            return self.server.power_kw
        return self.server.machines_per_system * estimated_kw(self.gpus_fitted_per_machine, self.chip.power_w)
