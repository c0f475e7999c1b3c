"""The choice among the servers that take a workload's chip."""

from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog
from nodehour.catalog.equipment import Server
from nodehour.host.budgets import Budgets
from nodehour.host.demand import Demand
from nodehour.host.fitting import SOLD_GB
from nodehour.host.pool import UNLISTED, Pool
from nodehour.host.shared_budgets import SharedBudgets, SharedDemand
from nodehour.host.software import Stack
from nodehour.scenario.host import Host, Machines
from nodehour.text.rounding import round_up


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
        # A replica or a job that spans machines was laid out for the plan's own, and keeps that layout in larger ones.
        spans = max(member.placement.gpus_per_replica for member in demand.members) > slots
        usual = demand.placement.gpus_per_machine if spans else slots
        per_machine = min(slots, inputs.gpus_per_machine or demand.stated_gpus_per_machine or usual)
        placed = replace(demand, placement=demand.placement._replace(gpus_per_machine=per_machine))
        if server.build is None:
            build = "fixed" if demand.chip.unified_memory else "board" if demand.chip.comes_on_a_board else "cards"
            server = server.model_copy(update={"build": build})
        sized = (self.host, self.stack, max(inputs.machines or 1, placed.machines))
        budgets = SharedBudgets(placed, *sized) if isinstance(placed, SharedDemand) else Budgets(placed, *sized)
        return Pool(inputs, server, most, budgets, self.catalog.shelves)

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
            server.liquid_cooled,  # it needs more of a site than one whose limits are merely unknown
            pool.unknown_limits,
            server.withdrawn,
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
