"""Batch work: a night's documents, run on replicas that are idle then and on as few more GPUs as finish them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from nodehour.result.ranged import Ranged
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.serving.pooling import as_fields
from nodehour.serving.replica.capacity import RangeEnd
from nodehour.serving.replica.targets import Targets
from nodehour.text.hours import STEPS_PER_DAY, STEPS_PER_HOUR, Hours
from nodehour.text.rounding import round_down, round_up, within
from nodehour.text.units import SECONDS_PER_HOUR
from nodehour.workload import GpuPool, MonthlyTokens, Shortfall

_STEP_S = SECONDS_PER_HOUR / STEPS_PER_HOUR
_ENDS: tuple[RangeEnd, ...] = ("expected", "hopeful", "cautious")  # in the order of a time's value, low and high


class Lender(NamedTuple):
    """A lender is a set of replicas, with how many of them are free at each step of the day. Spares are not lent."""

    pool: GpuPool
    plan: ServingPlan
    free: list[float]

    def has_spares_for(self, work: Deployment) -> bool:
        """Returns whether the replicas are able to lose all that the work must be."""
        wanted = "server" if work.site_adds_spares else work.service.inputs.redundancy
        kept = "server" if self.pool.needs_site_spares else self.plan.service.inputs.redundancy
        return wanted == "none" or (self.plan.has_spares and kept in (wanted, "server"))


def lender_of(pool: GpuPool, plan: ServingPlan, uses: Iterable[Deployment]) -> Lender:
    """Returns the replicas of these uses, each of which is taken to be at its busiest throughout its hours."""
    confidence, working = plan.service.inputs.confidence, plan.working_replicas
    carried = plan.choice.times_carried(plan.load, plan.targets, confidence) if plan.load.is_stated else 1
    busy: dict[Hours, float] = {}
    for use in uses:
        hours = use.service.inputs.daily_hours
        busy[hours] = busy.get(hours, 0) + use.share * working / max(1, carried)
    taken = (sum(each for hours, each in busy.items() if hours.covers(step)) for step in range(STEPS_PER_DAY))
    return Lender(pool, plan, [max(0, working - each) for each in taken])


@dataclass(frozen=True)
class BatchWork(Deployment):
    """A use with its own inputs and the plan of the GPUs that it adds, or else the plan that it would have alone."""

    alone: Deployment
    added: Deployment | None
    lenders: tuple[Lender, ...]  # that it runs on
    borrowed_documents: float  # that those could finish within its hours
    hours_taken: Ranged

    @property
    def runs_on(self) -> Deployment:
        return self.added or self

    @property
    def borrows(self) -> bool:
        return bool(self.lenders)

    @property
    def gpus(self) -> int:
        return self.added.gpus if self.added else 0

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        return self.added.pools if self.added else ()

    @property
    def pools_used(self) -> tuple[GpuPool, ...]:
        """Its own pools and its lenders', which are all at the site for batch work."""
        return (*self.pools, *(replace(each.pool, site="") for each in self.lenders))

    @cached_property
    def monthly_tokens(self) -> MonthlyTokens | None:
        return self.alone.monthly_tokens

    @cached_property
    def shortfalls(self) -> tuple[Shortfall, ...]:
        own = [each for each in self.added.shortfalls if each.resource != "throughput"] if self.added else []
        window = self.service.inputs.daily_hours.length_hours
        return (*own, *[Shortfall("window", self.hours_taken.value, window)] * self.is_late)

    @property
    def is_late(self) -> bool:
        return not within(self.hours_taken.value, self.service.inputs.daily_hours.length_hours)


def scheduled(
    alone: Deployment, lenders: Sequence[Lender], deploy_for: Callable[[int], Deployment]
) -> tuple[Deployment, Lender | None]:
    """Returns the batch work, and any GPUs that it adds as a lender. The time that it takes is no longer free.

    `deploy_for` sizes the work for fewer documents. Work that cannot run at all comes back as it is.
    """
    plan, inputs = alone.plan, alone.service.inputs
    if not (plan and plan.works and plan.capacity()) or plan.out_of_reach:
        return alone, None
    window, documents = inputs.daily_hours, inputs.documents_per_night or 0
    steps = [(window.start + step) % STEPS_PER_DAY for step in range(STEPS_PER_DAY)]
    lenders = _enough(plan, [each for each in lenders if each.has_spares_for(alone)], steps[: window.steps], documents)

    def borrowed(end: RangeEnd) -> list[float]:
        rates = [_rates(plan, each, end, steps) for each in lenders]
        return [_STEP_S * sum(at_step) for at_step in zip([0] * STEPS_PER_DAY, *rates, strict=True)]

    idle = {end: borrowed(end) for end in _ENDS}
    in_window = sum(idle[inputs.confidence][: window.steps])
    left = max(0, round_up(documents - in_window))
    added = None
    if left or plan.is_on_stated_hardware:
        added = deploy_for(max(1, left)) if lenders else alone
    own = added.plan if added else None

    more = {end: _STEP_S * own.choice.most_load(own.targets, end) if own else 0 for end in _ENDS}
    hours = _hours_taken(documents, *([each + more[end] for each in idle[end]] for end in _ENDS))
    lent = None
    if added and own and not own.choice.prefill:
        lent = Lender(added.pools[0], own, [own.working_replicas] * STEPS_PER_DAY)
    held_hours = hours.high if inputs.confidence == "cautious" else hours.value
    for lender in filter(None, (*lenders, lent)):
        for step in steps[: round_up(held_hours * STEPS_PER_HOUR)]:
            lender.free[step] = 0
    work = BatchWork(
        **as_fields(alone, own or plan),
        alone=alone,
        added=added,
        lenders=tuple(lenders),
        borrowed_documents=in_window,
        hours_taken=hours,
    )
    return work, lent


def _enough(work: ServingPlan, lenders: Sequence[Lender], steps: Sequence[int], documents: float) -> list[Lender]:
    """Returns the first lenders that finish the documents even at the slow end, or else all that can help."""
    taken = []
    for lender in lenders:
        if documents > 0 and (done := _STEP_S * sum(_rates(work, lender, "cautious", steps))):
            taken.append(lender)
            documents -= done
    return taken


def _rates(work: ServingPlan, lender: Lender, end: RangeEnd, steps: Sequence[int]) -> list[float]:
    """Returns the documents per second at each step. On a replica that is partly busy, its users' targets hold."""
    candidate, targets, theirs = work.search.candidate(lender.plan.shape), work.targets, lender.plan.targets
    gentle = Targets(
        min(filter(None, (targets.first_token_s, theirs.first_token_s)), default=None),
        max(filter(None, (targets.user_tokens_per_s, theirs.user_tokens_per_s)), default=None),
    )

    def rate(free: float) -> float:
        idle = round_down(free)
        on_busy = (free - idle) * candidate.capacity(gentle, end).load if free > idle else 0
        return idle * candidate.capacity(targets, end).load + on_busy

    by_free = {free: rate(free) for free in set(lender.free)}
    return [by_free[lender.free[step]] for step in steps]


def _hours_taken(documents: float, expected: Sequence[float], fast: Sequence[float], slow: Sequence[float]) -> Ranged:
    """Returns the hours, given the documents done in each step at each end of the range."""
    hours, least, most = (_steps_to_finish(documents, each) / STEPS_PER_HOUR for each in (expected, fast, slow))
    # Any work that it waits for is as uncertain as its own.
    return Ranged(hours, min(least, hours * sum(expected) / sum(fast)), max(most, hours * sum(expected) / sum(slow)))


def _steps_to_finish(documents: float, per_step: Sequence[float]) -> float:
    """Returns the steps that the documents take, given those done in each step of a day."""
    done = list(accumulate(per_step))
    days = round_up(documents / done[-1]) - 1
    left = documents - days * done[-1]
    last = next(step for step, so_far in enumerate(done) if per_step[step] and within(left, so_far))
    return days * STEPS_PER_DAY + last + 1 - max(0, done[last] - left) / per_step[last]
