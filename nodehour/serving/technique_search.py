"""The search over the shapes that techniques add, which has only to beat the best plain choice."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.serving.choice import ShapeChoice
from nodehour.serving.placement import with_spares_added
from nodehour.serving.replica.candidates import Candidates
from nodehour.serving.replica.capacity import Candidate, RangeEnd
from nodehour.serving.replica.layouts import shapes_for
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.prefill import PrefillPool, PrefillWorker
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.targets import Targets
from nodehour.serving.replica.techniques import obstacle_to, prefill_shapes, technique_shapes
from nodehour.text.rounding import round_up
from nodehour.workload import Placement

_LEAST_RATE, _MOST_LOAD, _HALVINGS = 1e-3, 1e8, 16  # the search for the most that owned GPUs carry


class _Rank(NamedTuple):
    gpus: int
    techniques: int  # so that each one that is used saves GPUs
    load_short: float  # the load carried, negated


class TechniqueSearch:
    def __init__(self, service: Service, chip: Chip, techniques: frozenset[str], candidates: Candidates) -> None:
        self.service, self.chip, self.techniques = service, chip, techniques
        self._plain, self._candidate, self._calibration = candidates.shapes, candidates.of, candidates.calibration
        self._workers: dict[bool, list[PrefillWorker]] = {}

    @cached_property
    def shapes(self) -> list[ReplicaShape]:
        return technique_shapes(self.service, self.chip, self._plain, self.techniques)

    def fewest(
        self, load: Load, targets: Targets, end: RangeEnd, plain: ShapeChoice | None, allowed: frozenset[str]
    ) -> ShapeChoice | None:
        """Returns the choice with the fewest GPUs, which is the plain one unless a technique saves some."""
        best, rank = plain, plain and _Rank(plain.gpus, -1, 0)
        if self.service.inputs.engine.attention_dp:
            allowed |= {"expert_parallel"}
        for shape in self.shapes:
            # A plain choice wins a tie, and a decode pool needs at least one more GPU for prefill.
            room = rank and rank.gpus - (best is plain) - bool(shape.pool)
            if (room is not None and shape.gpus > room) or not allowed.issuperset(shape.techniques):
                continue
            if room and not self._may_carry(shape, load.size / (room // shape.gpus), targets, end):
                continue
            for choice in self._choices(shape, load, targets, end, allowed):
                carried = choice.working_replicas * choice.candidate.capacity(targets, end).load
                own = _Rank(choice.gpus, len(choice.techniques), -carried)
                if rank is None or own < rank:
                    best, rank = choice, own
        return best

    def _may_carry(self, shape: ReplicaShape, each: float, targets: Targets, end: RangeEnd) -> bool:
        # Drafts only take memory, so the split's own slots rule out all of its variants at once.
        slots = self._candidate(shape.split).slots
        if slots < (1 if self.service.load.is_rate else each):
            return False
        return self._candidate(shape).may_carry(each, targets, end)

    def _choices(
        self, shape: ReplicaShape, load: Load, targets: Targets, end: RangeEnd, allowed: frozenset[str]
    ) -> Iterator[ShapeChoice]:
        """Yields the fewest replicas of a shape, once for each kind of prefill worker if they only decode."""
        candidate, redundancy = self._candidate(shape), self.service.inputs.redundancy
        if not (replicas := candidate.replicas_for(load, targets, end)):
            return
        needed = Placement(replicas, shape.gpus, self.service.gpus_per_machine(self.chip))
        choice = ShapeChoice(candidate, *with_spares_added(needed, redundancy))
        if not shape.pool:
            yield choice
            return
        rate = choice.requests_per_s(load)
        for worker in self.prefill_workers(drafts=shape.drafts > 0):
            reader = worker.candidate
            if allowed.issuperset(reader.shape.split.techniques) and (each := worker.capacity(targets, end)):
                per_machine = reader.service.gpus_per_machine(reader.chip)
                needed = Placement(max(1, round_up(rate / each)), reader.shape.gpus, per_machine)
                yield choice._replace(prefill=PrefillPool(worker, *with_spares_added(needed, redundancy)))

    def prefill_workers(self, *, drafts: bool) -> list[PrefillWorker]:
        """Returns the workers that hold a request. With drafts they also hold the draft layer, to fill its cache."""
        if drafts not in self._workers:
            service, chip = self.service, self.service.prefill_chip or self.chip
            spreads = "expert_parallel" in self.techniques and not obstacle_to("expert_parallel", service, chip)
            plain = self._plain
            if chip.id != self.chip.id or service.inputs.engine.tp:  # what is stated is of the decode pool
                engine = service.inputs.engine.model_copy(update={"tp": None})
                machines = service.inputs.gpus_per_machine if chip.id == self.chip.id else None
                service = service.with_inputs(engine=engine, gpus_per_machine=machines)
                plain = tuple(shapes_for(service, chip))
            shapes = (shape._replace(drafts=int(drafts)) for shape in prefill_shapes(service, chip, plain, spreads))
            readers = (Candidate(service, chip, shape, self._calibration) for shape in shapes)
            self._workers[drafts] = [PrefillWorker(each) for each in readers if each.slots]
        return self._workers[drafts]

    def most_within(self, gpus: int, targets: Targets, end: RangeEnd) -> ShapeChoice | None:
        """Returns the choice that carries most on so many GPUs, found by bisecting the load's logarithm."""
        is_rate, found = self.service.load.is_rate, None
        low, high = _LEAST_RATE if is_rate else 1, _MOST_LOAD
        for _ in range(_HALVINGS):
            size = (low * high) ** 0.5
            load = Load(requests_per_s=size) if is_rate else Load(round(size))
            choice = self.fewest(load, targets, end, None, self.techniques)
            if choice and choice.gpus <= gpus:
                low, found = size, choice
            else:
                high = size
        return found
