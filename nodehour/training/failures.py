"""What unplanned stops and checkpoints cost a run."""

import math
from dataclasses import dataclass

from nodehour.scenario.cluster import Topology
from nodehour.text.rounding import round_down
from nodehour.text.units import GB, HOURS_PER_DAY, SECONDS_PER_HOUR
from nodehour.training.layout.setup import RunSetup, trained_parameters

# Llama 3's 419 unplanned stops (arXiv 2407.21783).
STOPS_BY_CAUSE = {"GPU": 148, "HBM": 72, "Software": 54, "Network": 35, "Maintenance": 32, "Other": 78}
HARDWARE_SHARE = 0.78
GPUS_IN_A_RATED_NODE = 8
_SPARE_DEVIATIONS = 2.33
# The middle level of storage in NVIDIA's DGX SuperPOD reference architecture.
_WRITE_GB_S_FOR_32_NODES, _WRITE_GB_S_FOR_ONE_NODE = 20, 4


@dataclass(frozen=True)
class Failures:
    hours_between: float
    checkpoint_bytes: float
    write_gb_per_s: float
    restart_hours: float
    repair_hours: float
    stated_interval_hours: float | None = None

    @property
    def save_hours(self) -> float:
        return self.checkpoint_bytes / (self.write_gb_per_s * GB) / SECONDS_PER_HOUR

    @property
    def interval_hours(self) -> float:
        """Returns the stated interval, or the best: Young's √(2 × save × time between stops), with Daly's restart."""
        return self.stated_interval_hours or math.sqrt(2 * self.save_hours * (self.hours_between + self.restart_hours))

    @property
    def effective_share(self) -> float:
        """Returns the share of time that trains. An interval costs a save; a stop, a restart and half an interval."""
        cycle = self.interval_hours + self.save_hours
        return self.interval_hours / cycle / (1 + (cycle / 2 + self.restart_hours) / self.hours_between)

    @property
    def extra_time(self) -> float:
        """Returns the time lost as a share of the time spent computing, which is how the margin is counted."""
        return 1 / self.effective_share - 1

    @property
    def nodes_in_repair(self) -> float:
        return HARDWARE_SHARE * self.repair_hours / self.hours_between

    @property
    def spare_nodes(self) -> int:
        """Returns the spares that are enough about 99% of the time, taking the nodes in repair as a Poisson count."""
        return round_down(self.nodes_in_repair + _SPARE_DEVIATIONS * math.sqrt(self.nodes_in_repair) + 0.5)


def failures_of(setup: RunSetup, gpus: int, site: Topology) -> Failures:
    nodes, recipe = gpus / GPUS_IN_A_RATED_NODE, setup.recipe
    return Failures(
        hours_between=1_000 * HOURS_PER_DAY / (site.stops_per_1000_node_days * nodes),
        checkpoint_bytes=trained_parameters(setup.shape, recipe) * (recipe.weight_bytes + recipe.optimiser_bytes),
        write_gb_per_s=site.write_gb_per_s or max(_WRITE_GB_S_FOR_ONE_NODE, _WRITE_GB_S_FOR_32_NODES * nodes / 32),
        restart_hours=site.restart_minutes / 60,
        repair_hours=site.repair_hours,
        stated_interval_hours=site.checkpoint_minutes and site.checkpoint_minutes / 60,
    )
