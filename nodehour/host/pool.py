"""One workload on one kind of server, and the choice among the servers that take its chip."""

from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.equipment import Part, Server
from nodehour.host.budgets import Budgets
from nodehour.host.demand import Demand
from nodehour.host.fitting import SOLD_GB, Fitted, fit_cpus, fit_drives, fit_ram
from nodehour.host.power import estimated_kw
from nodehour.host.shared_budgets import SharedBudgets, SharedDemand
from nodehour.host.software import Stack
from nodehour.rounding import round_up, within
from nodehour.scenario.host import Host, Machines
from nodehour.serving.placement import Placement

UNLISTED = "unlisted"
USUAL_FABRIC_GBPS = 400


@dataclass(frozen=True)
class Pool:
    """The identical machines behind one workload, or behind several that share them."""

    inputs: Machines
    server: Server
    most_gpus: int | None  # None if the server is not offered with the chip
    budgets: Budgets
    parts: list[Part]  # those that go in this server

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
        sold = sorted(part.size for part in self.parts if part.kind == "fabric_nic" and part.size) or [wanted]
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
        return fit_ram(self.server, self.budgets, self.inputs.ram_gb, self.parts)

    @cached_property
    def cpus(self) -> Fitted:
        return fit_cpus(self.server, self.budgets, self.inputs.cores, self.parts)

    @cached_property
    def drives(self) -> Fitted:
        return fit_drives(self.server, self.budgets, self.inputs.storage_gb, self.parts)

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


@dataclass(frozen=True)
class Need:
    """A workload with everything but its server settled."""

    demand: Demand
    inputs: Machines
    host: Host
    stack: Stack
    catalog: Catalog

    def on(self, server: Server) -> Pool:
        """The replicas keep their shape and are placed afresh, by this server's own GPU count."""
        demand, inputs = self.demand, self.inputs
        most = server.max_gpus if server.id == UNLISTED else self.catalog.gpus_taken(server, demand.chip)
        slots = most or server.max_gpus
        per_machine = min(slots, inputs.gpus_per_machine or demand.stated_gpus_per_machine or slots)
        placed = replace(demand, placement=replace(demand.placement, gpus_per_machine=per_machine))
        if server.build is None:
            build = "fixed" if demand.chip.unified_memory else "board" if demand.chip.comes_on_a_board else "cards"
            server = server.model_copy(update={"build": build})
        sized = (self.host, self.stack, max(inputs.machines or 1, placed.machines))
        budgets = SharedBudgets(placed, *sized) if isinstance(placed, SharedDemand) else Budgets(placed, *sized)
        return Pool(
            inputs, server, most, budgets, [part for part in self.catalog.parts.values() if part.goes_in(server)]
        )

    @cached_property
    def options(self) -> list[Pool]:
        """Every server that takes the chip, the best suited first."""
        servers, chip, least = self.catalog.servers.values(), self.demand.chip, self.demand.least_gpus_per_machine
        pools = (self.on(server) for server in servers if (self.catalog.gpus_taken(server, chip) or 0) >= least)
        return sorted(pools, key=self._rank)

    def _rank(self, pool: Pool) -> tuple[float | str, ...]:
        server = pool.server
        return (
            pool.exceeds_server,
            pool.is_short,
            pool.needs_fabric,
            server.build == "fixed" and not self._is_as_shipped(server),
            pool.systems,
            not server.own,
            pool.fabric_is_slow,
            pool.unknown_limits,
            server.withdrawn,
            server.liquid_cooled,
            pool.most_gpus or 0,
            server.power_kw is None,
            bool(server.note),  # a note is always a caveat
            server.rack_units or 100,
            server.id,
        )

    def _is_as_shipped(self, server: Server) -> bool:
        """Whether what is stated describes a fixed system, its RAM read in either kind of GB."""
        inputs, sold = self.inputs, server.ram_shipped_gb or server.ram_max_gb or 0
        same_ram = inputs.ram_gb is None or sold <= inputs.ram_gb <= round_up(sold * SOLD_GB)
        cores = (server.sockets or 0) * (server.cores_per_socket or 0)
        return same_ram and inputs.cores in (None, cores) and inputs.storage_gb is None

    def chosen(self, field: str) -> Pool:
        """The stated server, else the best that can be built as stated, else a specification with no maker."""
        if self.inputs.server:
            return self.on(self.catalog.server(self.inputs.server, field))
        if self.options and not self.options[0].exceeds_server:
            return self.options[0]
        gpus = self.inputs.gpus_per_machine or self.demand.placement.gpus_per_machine
        return self.on(Server(id=UNLISTED, name="GPU server", chips="any", max_gpus=gpus))
