"""What a billion tokens cost with each provider, and which offers no other beats on both cost and time."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodehour.evidence.slmtrainbench.grid import BenchGrid
from nodehour.evidence.slmtrainbench.runs import BenchPrice
from nodehour.text.units import SECONDS_PER_HOUR


@dataclass(frozen=True)
class Offer:
    price: BenchPrice
    hours_per_billion: float

    @property
    def usd_per_billion(self) -> float:
        return self.hours_per_billion * self.price.usd_per_gpu_hour

    @property
    def is_projection(self) -> bool:
        """Returns whether the price is another provider's, applied to speeds that were measured on RunPod."""
        return not self.price.provider.startswith("RunPod")


def offers(grid: BenchGrid, prices: Sequence[BenchPrice], parameters: float, context: int) -> list[Offer]:
    """Returns an offer for each price whose GPU ran this model and context, cheapest first."""
    speeds = {gpu: grid.at(gpu, parameters, context) for gpu in grid.gpus}
    found = (
        Offer(price, 1e9 / figures.tokens_per_s / SECONDS_PER_HOUR)
        for price in prices
        if (figures := speeds.get(price.gpu_name))
    )
    return sorted(found, key=lambda offer: (offer.usd_per_billion, offer.hours_per_billion))


def frontier(cheapest_first: Sequence[Offer]) -> list[Offer]:
    kept: list[Offer] = []
    for offer in cheapest_first:
        if not kept or offer.hours_per_billion < kept[-1].hours_per_billion:
            kept.append(offer)
    return kept
