"""The GPUs of every workload, as one order. Numbers only."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodehour.catalog import Chip
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import Reservation, reservation
from nodehour.cost.traffic import gpus_paid_for, rent_per_month
from nodehour.host.pool import Pool
from nodehour.host.site import Site
from nodehour.scenario.servings import title_of
from nodehour.serving.deployment import Deployment
from nodehour.training.run import TrainingRun


@dataclass(frozen=True)
class Lot:
    """The GPUs of one serving workload, or of several that share machines."""

    names: tuple[str, ...]
    chip: Chip
    gpus: int
    nodes: int
    rent: float | None


@dataclass(frozen=True)
class Order:
    site: Site
    run: TrainingRun | None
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


def order_for(site: Site, run: TrainingRun | None, deployments: Mapping[str, Deployment], prices: Prices) -> Order:
    """The order for a site's machines. `run` is None where the training is left out."""
    lots = tuple(_lot(pool, deployments, prices) for pool in site.pools if pool.demand.workload == "serving")
    nodes = sum(pool.machines for pool in site.pools if pool.demand.workload == "training") if run else 0
    return Order(site, run, reservation(run, run.term, prices) if run and run.term else None, nodes, lots)


def _lot(pool: Pool, deployments: Mapping[str, Deployment], prices: Prices) -> Lot:
    members = [deployments[member.key] for member in pool.demand.members]
    rents = [rent_per_month(each, prices) for each in members]
    return Lot(
        names=tuple(title_of(each.service.inputs) for each in members),
        chip=pool.chip,
        gpus=sum(map(gpus_paid_for, members)),
        nodes=pool.machines,
        rent=sum(filter(None, rents)) if all(rents) else None,
    )
