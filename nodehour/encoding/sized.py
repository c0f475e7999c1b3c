"""The encoding workload, sized: which models share GPUs, and how many GPUs they take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.encoding.task import SizedTask, size_task
from nodehour.result.ranged import Ranged, added, exactly
from nodehour.scenario.encoding import Encoding
from nodehour.scenario.serving import Serving
from nodehour.serving.placement import with_spares_added
from nodehour.text.rounding import round_up, within
from nodehour.text.units import GB, count
from nodehour.workload import (
    ENCODING,
    GpuPool,
    Hosting,
    MonthlyTokens,
    Period,
    Placement,
    Shortfall,
    SiteShare,
    short_of,
)

USABLE_MEMORY = 0.9


class ModelSet(NamedTuple):
    """Models that fit one GPU's memory together. Each of their GPUs holds them all, and they take turns on it."""

    tasks: tuple[SizedTask, ...]
    inputs: Encoding
    gpus_per_machine: int
    site: SiteShare
    indexes: bool  # as only the first site does

    @property
    def memory_gb(self) -> float:
        return sum(each.memory_gb for each in self.tasks)

    @property
    def gpu_time(self) -> Ranged:
        return added(*(each.gpu_time for each in self.tasks)).times(self.site.share)

    @property
    def indexing(self) -> SizedTask | None:
        return next((each for each in self.tasks if each.corpus and self.indexes), None)

    @property
    def index_within_hours(self) -> float | None:
        return self.indexing.corpus.index_hours if self.indexing and self.indexing.corpus else None

    @property
    def working_gpus(self) -> Ranged:
        """The GPUs at the predicted speeds, and at each end of their ranges. Indexing may fill what queries leave."""
        hours = self.index_within_hours
        indexing = self.indexing.corpus_gpu_hours.times(1 / hours) if self.indexing and hours else exactly(0)
        needs = zip(self.gpu_time, indexing, strict=True)
        return Ranged(*(max(1, round_up(max(busy / self.inputs.busy_share, busy + more))) for busy, more in needs))

    def with_spares(self, working: float) -> Placement:
        return with_spares_added(Placement(round(working), 1, self.gpus_per_machine), self.inputs.redundancy)[0]

    @property
    def placement(self) -> Placement:
        return self.with_spares(self.working_gpus.value)

    @property
    def spare_gpus(self) -> int:
        return self.placement.gpus - round(self.working_gpus.value)

    @property
    def free_gpus(self) -> float:
        """The working GPUs' time that the busiest load leaves."""
        return self.working_gpus.value - self.gpu_time.value

    @property
    def times_carried(self) -> float | None:
        """How many times over its working GPUs carry the whole peak, or None with no demand."""
        busy = self.gpu_time.value / self.site.share
        return self.working_gpus.value * self.inputs.busy_share / busy if busy else None

    @property
    def index_hours(self) -> Ranged:
        return self.indexing.corpus_gpu_hours.times(1 / self.free_gpus) if self.indexing else exactly(0)


@dataclass(frozen=True)
class SizedEncoding:
    inputs: Encoding
    chip: Chip
    tasks: tuple[SizedTask, ...]
    period: Period
    hosting: Hosting

    @property
    def gpus_per_machine(self) -> int:
        return self.hosting.machine_size(self.chip.gpus_per_machine)

    @property
    def sites(self) -> tuple[SiteShare, ...]:
        return self.hosting.sites or (SiteShare("", 1),)

    @property
    def usable_gb(self) -> float:
        return USABLE_MEMORY * self.chip.visible_bytes / GB

    @cached_property
    def groupings(self) -> list[tuple[SizedTask, ...]]:
        """The sets of models that share GPUs, by first fit with the largest first."""
        sets: list[list[SizedTask]] = []
        for task in sorted(self.tasks, key=lambda each: -each.memory_gb):
            with_room = (each for each in sets if within(sum(t.memory_gb for t in (*each, task)), self.usable_gb))
            if (found := next(with_room, None)) is None:
                sets.append(found := [])
            found.append(task)
        return [tuple(sorted(each, key=self.tasks.index)) for each in sets]

    @cached_property
    def model_sets(self) -> tuple[ModelSet, ...]:
        return tuple(
            ModelSet(tasks, self.inputs, self.gpus_per_machine, site, indexes=site == self.sites[0])
            for site in self.sites
            for tasks in self.groupings
        )

    @property
    def gpus(self) -> int:
        return sum(each.placement.gpus for each in self.model_sets)

    @property
    def likely_gpus(self) -> Ranged:
        ends = ([each.with_spares(end).gpus for end in each.working_gpus] for each in self.model_sets)
        return added(*(Ranged(*each) for each in ends))

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        return tuple(map(self._pool, self.model_sets))

    def _pool(self, models: ModelSet) -> GpuPool:
        placement, (first, *others) = models.placement, models.tasks
        carried = (each.times_carried for each in self.model_sets if each.site == models.site)
        return GpuPool(
            workload=ENCODING,
            name="" if models.tasks == self.groupings[0] else first.task,
            site=models.site.name,
            times_carried=min(filter(None, carried), default=None),
            chip=self.chip,
            placement=placement._replace(gpus_per_machine=self.gpus_per_machine),
            period=self.period,
            model_name=count(len(models.tasks), "model") if others else first.model.name,
            weights_gb=sum(each.weights_gb for each in models.tasks),
            load_gb_per_gpu=models.memory_gb,
            most_replicas_per_machine=placement.gpus_per_machine if self.inputs.redundancy == "server" else None,
            fills_free_gpus=not self.hosting.has_own_machines,
        )

    @cached_property
    def shortfalls(self) -> tuple[Shortfall, ...]:
        return tuple(found for each in self.tasks for found in short_of("gpu_memory", each.memory_gb, self.usable_gb))

    @property
    def follows_demand(self) -> bool:
        return True

    @property
    def monthly_tokens(self) -> MonthlyTokens:
        """No tokens: an API's prices for a language model do not cover this work."""
        return MonthlyTokens(exactly(0), exactly(0))


def size_encoding(inputs: Encoding, servings: Sequence[Serving], catalog: Catalog, hosting: Hosting) -> SizedEncoding:
    chip = catalog.chip(inputs.chip, "encoding.chip")
    period = Period(True, catalog.term(inputs.term, "encoding.term") if inputs.term else None, inputs.start)
    tasks = tuple(size_task(task, each, chip, servings, catalog) for task, each in inputs.models.items())
    return SizedEncoding(inputs, chip, tasks, period, hosting)
