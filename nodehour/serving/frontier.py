"""The most tokens/s per GPU that any shape gives at each speed per user, with every replica full."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.scenario.engine import Engine
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.support import cache_on, refusal
from nodehour.serving.replica.targets import Targets
from nodehour.serving.search import ShapeSearch

_LOADS, _SPEEDS = 8, 20  # the points on each shape's curve, and on the frontier
_SLOWEST_TOKENS_PER_S, _MOST_STAGES = 10, 8


class FrontierPoint(NamedTuple):
    user_tokens_per_s: float
    tokens_per_s_per_gpu: float  # counting a decode pool's share of prefill GPUs
    shape: ReplicaShape


class Frontier:
    """This takes the lengths and the first-token target of a service, and none of its demand, hardware or split."""

    def __init__(self, service: Service, chip: Chip, techniques: Sequence[str] = tuple(TECHNIQUES)) -> None:
        stated = service.inputs.engine.model_dump(exclude_unset=True, exclude={"tp", "pp", "attention_dp"})
        share = {"memory_utilisation": service.inputs.engine.memory_utilisation}
        engine = Engine.model_validate(stated).with_defaults(share)
        free = service.with_inputs(gpus=None, replicas=None, percentile="mean", techniques=techniques, engine=engine)
        free = free._replace(load=Load(1), prefill_chip=None, kv_cache=cache_on(service, chip))
        self._search, self._targets = ShapeSearch(free, chip), Targets(service.inputs.first_token_s)
        self._runs = not refusal(free, chip)
        self._curves: dict[ReplicaShape, list[tuple[float, float]]] = {}

    def cumulative_techniques(self) -> list[tuple[str, ...]]:
        """Returns no technique, and then each that can run here added to those before it."""
        usable = ((name,) for name in TECHNIQUES if name in self._search.techniques)
        return list(accumulate(usable, initial=()))

    def points(self, techniques: Sequence[str], slowest: float = _SLOWEST_TOKENS_PER_S) -> list[FrontierPoint]:
        allowed = frozenset(techniques)
        curves = {
            shape: curve
            for shape in self._shapes
            if allowed.issuperset(shape.techniques) and (curve := self._with_prefill(shape, allowed))
        }
        if not curves:
            return []
        fastest = max(curve[-1][0] for curve in curves.values())
        slowest = min(slowest, _SLOWEST_TOKENS_PER_S, fastest / 2)
        speeds = [*(slowest * (fastest / slowest) ** (step / _SPEEDS) for step in range(_SPEEDS)), fastest]
        best = (max((_at(curve, speed), shape) for shape, curve in curves.items()) for speed in speeds)
        return [FrontierPoint(speed, *each) for speed, each in zip(speeds, best, strict=True)]

    @cached_property
    def _shapes(self) -> list[ReplicaShape]:
        search = self._search
        plain = [shape for shape in search.shapes if shape.pp <= _MOST_STAGES]
        return [*plain, *search.with_techniques.shapes] if self._runs else []

    def _with_prefill(self, shape: ReplicaShape, allowed: frozenset[str]) -> list[tuple[float, float]]:
        """Returns speeds per user, rising, each with its tokens/s per GPU."""
        if shape not in self._curves:
            self._curves[shape] = sorted(self._curve(shape))
        if not shape.pool:
            return self._curves[shape]
        workers = self._search.with_techniques.prefill_workers(drafts=shape.drafts > 0)
        rates = (
            each.capacity(self._targets, "expected") / each.candidate.shape.gpus
            for each in workers
            if allowed.issuperset(each.candidate.shape.split.techniques)
        )
        read = max(rates, default=0) * self._search.service.inputs.output_tokens
        return [(speed, 1 / (1 / written + 1 / read)) for speed, written in self._curves[shape] if read]

    def _curve(self, shape: ReplicaShape) -> Iterator[tuple[float, float]]:
        candidate = self._search.candidate(shape)
        speed, most = candidate.speed, candidate.capacity(self._targets).load
        if speed and most:
            for users in {round(most ** (step / _LOADS)) for step in range(_LOADS + 1)}:
                steady = speed.steady(users - 1)
                yield 1 / steady.mean.token_s, steady.requests_per_s * speed.setup.output_tokens / shape.gpus


def _at(curve: Sequence[tuple[float, float]], speed: float) -> float:
    """Returns a shape's tokens/s per GPU at this speed per user or more, or 0 beyond a lone user's."""
    place = bisect_left(curve, (speed,))
    if place in (0, len(curve)):
        return curve[0][1] if place == 0 else 0
    (slower, more), (faster, less) = curve[place - 1], curve[place]
    return more + (less - more) * math.log(speed / slower) / math.log(faster / slower)
