"""The search over shapes: the fewest GPUs that carry a load, or the best use of hardware that is stated."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.serving.choice import ShapeChoice
from nodehour.serving.placement import replicas_held, with_spares_added, with_spares_among
from nodehour.serving.replica.candidates import candidates_for
from nodehour.serving.replica.capacity import CAUTIOUS_FIRST, Candidate, RangeEnd
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.targets import Targets
from nodehour.serving.replica.techniques import NARROWEST_SPREAD, usable_techniques
from nodehour.serving.technique_search import TechniqueSearch
from nodehour.text.rounding import round_up
from nodehour.workload import Placement

_ROOM_ABOVE_BEST = 1.25  # a target that only a lone user gets would give every user a replica
_PIPELINE_HANDICAP = 0.8  # on owned GPUs, a pipeline or a technique must serve a quarter more to be chosen


class _SearchedRank(NamedTuple):
    gpus: int
    stages: int
    load_short: float  # the load carried, negated


class _StatedRank(NamedTuple):
    """This ranks the shapes for stated hardware. False and less come first."""

    lacks_spares: bool
    ends_missed: int  # of the range
    load_short: float  # the load carried, negated; nothing once that is enough
    gpus_to_buy: int
    techniques: int
    stages: int
    token_s: float
    gpus_used: int


class ShapeSearch:
    """This searches the shapes for one service on one chip."""

    def __init__(self, service: Service, chip: Chip) -> None:
        self.service, self.chip, self.per_machine = service, chip, service.gpus_per_machine(chip)
        self._candidates = candidates_for(service, chip)
        self.techniques = usable_techniques(service, chip)

    @cached_property
    def with_techniques(self) -> TechniqueSearch:
        return TechniqueSearch(self.service, self.chip, self.techniques, self._candidates)

    @property
    def _whole_shapes(self) -> Sequence[ReplicaShape]:
        """Returns the shapes that both read prompts and write replies, with techniques or without."""
        if not self.techniques:
            return self.shapes
        return [*self.shapes, *(shape for shape in self.with_techniques.shapes if not shape.pool)]

    @property
    def shapes(self) -> Sequence[ReplicaShape]:
        return self._candidates.shapes

    def candidate(self, shape: ReplicaShape) -> Candidate:
        return self._candidates.of(shape)

    def fewest(
        self, load: Load, targets: Targets, end: RangeEnd = "expected", allowed: frozenset[str] | None = None
    ) -> ShapeChoice | None:
        """Returns the shape and replicas that carry the load on the fewest GPUs, or None if none meets the targets.

        `allowed` narrows the techniques.
        """
        plain, allowed = self._fewest_plain(load, targets, end), self.techniques if allowed is None else allowed
        if not allowed or (plain and plain.gpus <= NARROWEST_SPREAD and allowed == {"expert_parallel"}):
            return plain
        return self.with_techniques.fewest(load, targets, end, plain, allowed)

    def _fewest_plain(self, load: Load, targets: Targets, end: RangeEnd) -> ShapeChoice | None:
        best: tuple[_SearchedRank, ShapeChoice] | None = None
        tried: list[Candidate] = []
        for shape in self.shapes:
            if best and shape.gpus > best[0].gpus:
                break
            if any(_copies_serve_as_well(each, shape, targets, end) for each in tried):
                continue
            tried.append(candidate := self.candidate(shape))
            if best and not _has_slots_to_match(candidate, load, best[0].gpus):
                continue
            if replicas := candidate.replicas_for(load, targets, end):
                needed = Placement(replicas, shape.gpus, self.per_machine)
                choice = ShapeChoice(candidate, *with_spares_added(needed, self.service.inputs.redundancy))
                rank = _SearchedRank(choice.gpus, shape.pp, -replicas * candidate.capacity(targets, end).load)
                if best is None or rank < best[0]:
                    best = rank, choice
        return best and best[1]

    def on_stated_hardware(self, load: Load, targets: Targets, end: RangeEnd) -> ShapeChoice | None:
        """Returns the best shape for the stated GPUs or replicas, or None if none meets the targets at any load."""
        inputs = self.service.inputs

        # More certainty than is asked for is taken where the GPUs are there anyway.
        ends = CAUTIOUS_FIRST if inputs.gpus else CAUTIOUS_FIRST[CAUTIOUS_FIRST.index(end) :]

        def rank(choice: ShapeChoice) -> _StatedRank:
            is_enough = choice.carries(load, targets, end) if load.is_stated else not inputs.gpus
            handicap = _PIPELINE_HANDICAP if choice.candidate.shape.pp > 1 or choice.techniques else 1
            return _StatedRank(
                lacks_spares=not choice.has_spares,
                ends_missed=sum(not choice.carries(load, targets, each) for each in ends),
                load_short=0 if is_enough else -handicap * choice.times_carried(load, targets, end),
                gpus_to_buy=0 if inputs.gpus else choice.gpus,
                techniques=len(choice.techniques),
                stages=choice.candidate.shape.pp,
                token_s=_token_s(choice, load) if is_enough else 0,
                gpus_used=choice.gpus,
            )

        able = (choice for choice in self._stated_choices() if choice.candidate.capacity(targets).load)
        best = min(able, key=rank, default=None)
        if not self.techniques or (best and load.is_stated and inputs.gpus and not any(rank(best)[:2])):
            return best
        others = (each for each in self._stated_with_techniques(load, targets, end) if each.most_load(targets, end))
        return min(filter(None, (best, *others)), key=rank, default=None)

    def _stated_with_techniques(self, load: Load, targets: Targets, end: RangeEnd) -> Iterator[ShapeChoice]:
        """Yields the replicas with techniques that the stated hardware holds, and the ways to split it in two pools."""
        owned, search = self.service.inputs.gpus, self.with_techniques
        for shape in search.shapes:
            held = replicas_held(owned, shape.gpus, self.per_machine) if owned else math.inf
            if not shape.pool and (self.service.inputs.replicas or 1) <= held:
                yield self.placed(shape)
        if owned and "disaggregation" in self.techniques:
            ends = CAUTIOUS_FIRST if load.is_stated else ()
            pools = [search.fewest(load, targets, each, None, self.techniques) for each in ends]
            pools.append(search.most_within(owned, targets, end))
            yield from (each for each in pools if each and each.prefill and each.gpus <= owned)

    def _stated_choices(self) -> Iterator[ShapeChoice]:
        """Yields the shapes on the stated hardware. With replicas alone, they grow only until one has room to spare."""
        owned = self.service.inputs.gpus
        roomy: list[ReplicaShape] = []
        for shape in self.shapes:
            choice = self.placed(shape)
            if owned and choice.placement.replicas > replicas_held(owned, shape.gpus, self.per_machine):
                continue
            if owned or not any(each.tp == shape.tp for each in roomy):
                yield choice
                if choice.candidate.slots >= max(choice.candidate.pipeline_slots, self.service.load.users or 1):
                    roomy.append(shape)

    def placed(self, shape: ReplicaShape) -> ShapeChoice:
        """Returns the shape on the hardware that is stated, or else alone."""
        inputs, candidate = self.service.inputs, self.candidate(shape)
        if not (inputs.replicas or inputs.gpus):
            return ShapeChoice(
                candidate, *with_spares_added(Placement(1, shape.gpus, self.per_machine), inputs.redundancy)
            )
        replicas = inputs.replicas or max(1, replicas_held(inputs.gpus or 0, shape.gpus, self.per_machine))
        return ShapeChoice(
            candidate, *with_spares_among(Placement(replicas, shape.gpus, self.per_machine), inputs.redundancy)
        )

    def _within_owned(self, shapes: Sequence[ReplicaShape]) -> list[ReplicaShape]:
        inputs = self.service.inputs
        return [each for each in shapes if not inputs.gpus or each.gpus * (inputs.replicas or 1) <= inputs.gpus]

    def nearest_miss(self) -> ShapeChoice:
        """Returns the shape to show where none holds a request: the largest that is allowed."""
        allowed = self._within_owned(self.shapes)
        if allowed:
            return self.placed(max(allowed, key=lambda each: each.gpus))
        return self.placed(next((each for each in self.shapes if self.candidate(each).slots), self.shapes[0]))

    def quickest(self, targets: Targets) -> Candidate | None:
        """Returns the shape whose lone user comes nearest to the targets."""
        by_tp: dict[ReplicaShape, tuple[float, Candidate]] = {}
        for shape in self._within_owned(self._whole_shapes):
            if (stage := shape._replace(pp=1)) not in by_tp and (times := self.candidate(shape).lone_latency):
                by_tp[stage] = max(targets.overshoots(times).values(), default=0), self.candidate(shape)
        return min(by_tp.values(), key=lambda each: each[0])[1] if by_tp else None

    def within_reach(self, targets: Targets) -> Targets:
        """Returns the targets, with any that no lone user gets eased to a little short of the best that one does."""
        quickest = self.quickest(targets)
        eased = targets
        if quickest and (times := quickest.lone_latency):
            for name in targets.missed_by(times):
                eased = eased.eased(name, targets.overshoots(times)[name] * _ROOM_ABOVE_BEST)
        return eased


def _copies_serve_as_well(smaller: Candidate, shape: ReplicaShape, targets: Targets, end: RangeEnd) -> bool:
    """Returns whether copies of `smaller` carry as much as `shape`, a pipeline of them, whose stages only add room."""
    if smaller.shape.tp != shape.tp or shape.pp % smaller.shape.pp or not smaller.slots:
        return False
    if smaller.service.inputs.engine.pp:
        return False
    is_roomy = smaller.slots_counted >= smaller.pipeline_slots
    return is_roomy or not smaller.capacity(targets, end).is_memory_bound


def _has_slots_to_match(candidate: Candidate, load: Load, gpus: int) -> bool:
    return candidate.slots_counted >= round_up((load.users or 1) / (gpus // candidate.shape.gpus))


def _token_s(choice: ShapeChoice, load: Load) -> float:
    speed, each = choice.candidate.speed, load.size / choice.working_replicas
    return speed.at(each if load.is_rate else round_up(each)).token_s.value if speed else 0
