"""The GPUs of every workload, as one order. Numbers only."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodehour.catalog import Chip
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import Reservation, reservation
from nodehour.cost.traffic import gpus_paid_for, rent_per_month
from nodehour.host.sharing import groups_for
from nodehour.rounding import round_up
from nodehour.scenario.servings import title_of
from nodehour.serving.deployment import Deployment
from nodehour.summary import Rows
from nodehour.training.run import Run


@dataclass(frozen=True)
class Lot:
    """The GPUs of one serving workload, or of several that share machines."""

    names: tuple[str, ...]
    chip: Chip
    gpus: int
    nodes: int
    gpus_to_buy: int
    rent: float | None


@dataclass(frozen=True)
class Order:
    run: Run | None
    held: Reservation | None  # None also where no term covers the run
    training_nodes: int
    lots: tuple[Lot, ...]

    @property
    def gpus(self) -> list[int]:
        return [*([self.run.gpus] if self.run else []), *(lot.gpus for lot in self.lots)]

    @property
    def nodes(self) -> list[int]:
        return [*([self.training_nodes] if self.run else []), *(lot.nodes for lot in self.lots)]

    @property
    def training_cost(self) -> float | None:
        return self.held.cost if self.held else None

    @property
    def rents(self) -> list[float]:
        """Empty unless every workload has a price, since a part would pass for the total."""
        rents = [lot.rent for lot in self.lots if lot.rent]
        return rents if len(rents) == len(self.lots) else []

    @property
    def rent(self) -> float | None:
        return sum(self.rents) or None

    @property
    def serving_gpus(self) -> int:
        return sum(lot.gpus for lot in self.lots)


def order_for(
    run: Run | None, deployments: Mapping[str, Deployment], prices: Prices, pools: Rows, *, share: bool
) -> Order:
    """`pools` are the host's sets of machines. Where it has picked a server, its counts stand."""
    hosted, lots = {tuple(pool["workloads"]): pool for pool in pools}, []
    for group in groups_for(deployments, share=share):
        members = [deployments[key] for key in group.keys]
        gpus, rents = sum(map(gpus_paid_for, members)), [rent_per_month(each, prices) for each in members]
        chip, nodes = members[0].chip, max(group.machines, round_up(gpus / group.gpus_per_machine))
        to_buy = nodes * group.gpus_per_machine if chip.comes_on_a_board else gpus
        if pool := hosted.get(group.keys):
            nodes, to_buy = pool["machines"], max(gpus, pool["gpus_ordered"])
        lots.append(
            Lot(
                names=tuple(title_of(each.service.inputs) for each in members),
                chip=chip,
                gpus=gpus,
                nodes=nodes,
                gpus_to_buy=to_buy,
                rent=sum(filter(None, rents)) if all(rents) else None,
            )
        )
    nodes = hosted[("training",)]["machines"] if ("training",) in hosted else run.nodes if run else 0
    return Order(run, reservation(run, run.term, prices) if run and run.term else None, nodes, tuple(lots))
