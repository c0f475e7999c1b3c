"""The stages in turn on so many GPUs: their time, their term, and the chance of finishing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.result.ranged import Ranged
from nodehour.scenario.custom import Term
from nodehour.text.rounding import within
from nodehour.training import desk
from nodehour.training.job import Job
from nodehour.training.programme.stage import Stage, StagePlan
from nodehour.workload import Shortfall, short_of

_LONGEST_ODDS = 999
_HALVINGS = 40


def odds_of(chance: float) -> float:
    return chance / (1 - chance)


@dataclass(frozen=True)
class Schedule:
    stages: tuple[Stage, ...]
    first_job: Job  # which carries the reservation's window and terms
    gpus: int

    def on(self, gpus: int) -> "Schedule":
        return self if gpus == self.gpus else replace(self, gpus=gpus)

    @property
    def chip(self) -> Chip:
        return self.stages[0].run.chip

    @property
    def confidence(self) -> float:
        return self.first_job.inputs.confidence

    @cached_property
    def plans(self) -> tuple[StagePlan, ...]:
        return tuple(stage.on(self.gpus) for stage in self.stages)

    @property
    def fits(self) -> bool:
        return all(stage.on(self.gpus).fits for stage in self.stages)

    @property
    def gap_hours(self) -> float:
        return sum(stage.gap_hours for stage in self.stages)

    @property
    def hours(self) -> float:
        return self.gap_hours + sum(plan.hours for plan in self.plans)

    @property
    def gpu_hours(self) -> float:
        return sum(plan.gpu_hours for plan in self.plans)

    @property
    def longest(self) -> StagePlan:
        """Returns the stage whose rerun would cost the most."""
        return max(self.plans, key=lambda plan: plan.rerun_hours)

    def hours_at_odds(self, odds: float) -> float:
        """Returns the time that the programme beats at these odds.

        One team runs every stage on the same software and machines, so a slow stage foretells slow ones. Each is
        therefore taken at the same point of its range, and no stage's error offsets another's.
        """
        return self.gap_hours + sum(plan.hours_at_odds(odds) for plan in self.plans)

    @cached_property
    def predicted(self) -> Ranged | None:
        """Returns the predicted hours with their 80% range, or None unless every stage has a prediction."""
        if not all(plan.predicted_run_hours for plan in self.plans):
            return None
        return Ranged(*(self.hours_at_odds(odds_of(chance)) for chance in (0.5, 0.1, 0.9)))

    @property
    def confident_hours(self) -> float:
        return self.hours_at_odds(odds_of(self.confidence))

    def hours_to_reserve(self, chance: float) -> float:
        return self.gap_hours + sum(plan.hours_to_reserve(odds_of(chance)) for plan in self.plans)

    def odds_within(self, hours: float) -> float:
        low, high = 1 / _LONGEST_ODDS, float(_LONGEST_ODDS)
        for _ in range(_HALVINGS):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if within(self.hours_at_odds(middle), hours) else (low, middle)
        return high

    def chance_within(self, hours: float) -> float:
        return (odds := self.odds_within(hours)) / (1 + odds)

    @property
    def hours_for_term(self) -> float:
        """Returns the hours that give the confidence, as far as the window and the longest term allow."""
        job = self.first_job
        return max(self.hours, min(self.hours_to_reserve(self.confidence), job.hours_allowed(job.window.open_hours)))

    @cached_property
    def term(self) -> Term | None:
        return desk.shortest_term(self.first_job.open_terms, self.hours_for_term)

    @property
    def hours_allowed(self) -> float:
        """Returns the hours until the window or the term ends, whichever is sooner."""
        return min(self.first_job.window.open_hours or math.inf, (self.term or self.first_job.terms[-1]).hours)

    def shortfalls(self) -> Iterator[Shortfall]:
        job, window = self.first_job, self.first_job.window
        if window.closes_before_start:
            yield Shortfall("start", window.slip_hours, window.slip_hours + (window.hours or 0))
        late = [*short_of("window", self.hours, window.open_hours), *short_of("term", self.hours, job.terms[-1].hours)]
        yield from late
        for plan in self.plans:
            if (layout := plan.run.layout) is None:
                yield Shortfall("layout")
            elif not layout.fits:
                yield Shortfall("gpu_memory", float(layout.memory.total), self.chip.visible_bytes)
            elif plan.predicted_run_hours is None:
                yield Shortfall("gpu_memory")  # for the engine that generates
        if self.predicted and not late:
            yield from short_of("speed", self.predicted.low, job.hours_allowed(window.open_hours))
