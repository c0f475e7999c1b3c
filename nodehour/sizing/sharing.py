"""Which serving workloads share replicas. They do so only where that takes no more GPUs than keeping them apart."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

from nodehour.catalog import Catalog
from nodehour.serving.deployment import Deployment
from nodehour.serving.pooling import SharedReplicas, engine_of, model_on_chip, shared_replicas, strictness
from nodehour.sizing.cache import SizingCache
from nodehour.workload import SizedWorkload, StatedMachines, WorkloadId

_MOST_TRIED_EVERY_WAY = 5  # uses, which have 26 possible groups
_COSTS_MORE = "with its targets and lengths, sharing would take more GPUs or miss a target"
NONE_ALIKE = "no other use that can share has the same precision, engine settings, term and sites"


class Sharing(NamedTuple):
    uses: dict[WorkloadId, Deployment]  # those that share
    kept_apart: dict[WorkloadId, str]  # with the reason, where another use has the same model and chip


class _Group(NamedTuple):
    ids: Sequence[WorkloadId]
    gpus: int
    replicas: SharedReplicas | None = None


def sharing_of(
    workloads: Mapping[WorkloadId, SizedWorkload],
    stated: Mapping[WorkloadId, StatedMachines],
    catalog: Catalog,
    cache: SizingCache,
) -> Sharing:
    """Returns what comes of sharing replicas among these workloads, each of which has been sized alone."""
    alone = {id: each for id, each in workloads.items() if isinstance(each, Deployment) and not each.is_batch_work}
    by_engine: dict[Hashable, list[WorkloadId]] = {}
    reasons = {}
    for id, use in alone.items():
        alike = by_engine.setdefault((engine_of(use), stated[id].hosting.sites), [])
        if reason := _obstacle(use, has_own_machines=bool(alike) and stated[id].path.startswith("host.workloads.")):
            reasons[id] = reason
        else:
            alike.append(id)
    search = _Search(alone, stated, catalog, cache)
    uses: dict[WorkloadId, Deployment] = {}
    for ids in filter(None, by_engine.values()):
        ordered = sorted(ids, key=lambda id: (strictness(alone[id]), alone[id].service.inputs.prompt_tokens))
        for group in search.exact(ids) if len(ids) <= _MOST_TRIED_EVERY_WAY else search.by_halves(ordered):
            if group.replicas:
                uses.update(zip(group.ids, group.replicas.uses, strict=True))
            else:
                reasons[group.ids[0]] = _COSTS_MORE if len(ids) > 1 else NONE_ALIKE
    on_chip = Counter(map(model_on_chip, alone.values()))
    return Sharing(uses, {id: why for id, why in reasons.items() if on_chip[model_on_chip(alone[id])] > 1})


def _gpus(groups: Sequence[_Group]) -> int:
    return sum(each.gpus for each in groups)


def _obstacle(use: Deployment, *, has_own_machines: bool) -> str | None:
    if not (use.plan and (use.plan.load.users or use.plan.load.is_rate)):
        return "it states no users or rate of requests"
    if use.plan.is_on_stated_hardware:
        return "its GPUs or replicas are stated"
    if use.shortfalls or not use.plan.meets_targets:
        return "its own plan does not yet work"
    return "its machines are stated" if has_own_machines else None


@dataclass(frozen=True)
class _Search:
    alone: Mapping[WorkloadId, Deployment]
    stated: Mapping[WorkloadId, StatedMachines]
    catalog: Catalog
    cache: SizingCache

    def exact(self, ids: Sequence[WorkloadId]) -> list[_Group]:
        """Returns the groups with the fewest GPUs of any, and of those the largest."""

        @cache
        def best(rest: tuple[WorkloadId, ...]) -> list[_Group]:
            found: list[_Group] = []
            for size in reversed(range(len(rest))):
                for partners in combinations(rest[1:], size):
                    members = (rest[0], *partners)
                    left = tuple(id for id in rest if id not in members)
                    fewest = _gpus(found) if found else math.inf
                    if least(members) + least(left) < fewest and least(members) + _gpus(best(left)) < fewest:
                        group = together(members)
                        if group and group.gpus + _gpus(best(left)) < fewest:
                            found = [group, *best(left)]
            return found

        @cache
        def together(members: tuple[WorkloadId, ...]) -> _Group | None:
            if len(members) == 1:
                return _Group(members, least(members))
            return self._together(members, step=f"shared by {[*map(ids.index, members)]}")

        def least(members: Sequence[WorkloadId]) -> int:
            return max((self.alone[id].gpus for id in members), default=0)

        return best(tuple(ids))

    def by_halves(self, ids: Sequence[WorkloadId]) -> list[_Group]:
        """Returns the groups with the fewest GPUs that it finds, for uses in order of their targets.

        It halves the list again and again, so that an edit to one use resizes only the parts that hold it.
        """
        if len(ids) == 1:
            return [_Group(ids, self.alone[ids[0]].gpus)]
        own, whole = [self.alone[id].gpus for id in ids], self._together(ids)
        targets = [strictness(self.alone[id]) for id in ids]
        steps = [place for place in range(1, len(ids)) if targets[place - 1] != targets[place]]
        is_alike = not steps and len({self.alone[id].service.inputs.prompt_tokens for id in ids}) == 1
        if whole and whole.gpus <= (sum(own) if is_alike else max(own) + min(own)):  # no two groups could take fewer
            return [whole]
        middle = min(steps or [len(ids) // 2], key=lambda place: abs(2 * place - len(ids)))
        parts = self._joined(self.by_halves(ids[:middle]), self.by_halves(ids[middle:]))
        return [whole] if whole and whole.gpus <= _gpus(parts) else parts

    def _joined(self, left: list[_Group], right: list[_Group]) -> list[_Group]:
        """Returns both halves' groups, with the largest of each made one where that takes no more GPUs."""
        first, second = (max(half, key=lambda group: len(group.ids)) for half in (left, right))
        others = [each for each in (*left, *right) if each is not first and each is not second]
        both = self._together([*first.ids, *second.ids]) if others else None
        return [*others, both] if both and both.gpus <= first.gpus + second.gpus else [*left, *right]

    def _together(self, ids: Sequence[WorkloadId], step: str = "") -> _Group | None:
        wanted = set(ids)
        listed = [id for id in self.alone if id in wanted]
        uses = [self.alone[id] for id in listed]
        by_site = any(each.site_adds_spares for each in uses)
        hosting = self.stated[listed[0]].hosting._replace(site_adds_spares=by_site)
        work = partial(shared_replicas, uses, self.catalog, hosting)
        found = self.cache.result((step or f"shared by {len(ids)}", ids[0]), work, equal=hosting, same=uses)
        return _Group(listed, found.deployment.gpus, found) if found else None
