"""How far each assumption moves a workload's GPUs and cost."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from nodehour.catalog import Catalog
from nodehour.cost.payments import payments_for, total
from nodehour.cost.prices import Prices
from nodehour.cost.programmes import cost_of
from nodehour.cost.reservations import fits, reservation
from nodehour.errors import InputError
from nodehour.explore.assumptions import Assumption, serving_assumptions, training_assumptions
from nodehour.explore.changes import Changes, changed
from nodehour.scenario.serving import Serving
from nodehour.scenario.stages import OF_THE_RESERVATION
from nodehour.scenario.training import Training
from nodehour.serving.deployment import Deployment
from nodehour.serving.pooling import SharedUse
from nodehour.training.programme.sized import Programme, plan_programme
from nodehour.training.run import TrainingRun
from nodehour.training.sized import train


class Outcome(NamedTuple):
    number: int  # GPUs, or the users that owned GPUs serve
    cost: float | None
    load: float  # the need before it is rounded to whole nodes or replicas, which only breaks ties


@dataclass(frozen=True)
class Swing:
    assumption: Assumption
    base: Outcome
    outcomes: dict[str, Outcome]  # by how the tried value reads

    @property
    def reach(self) -> tuple[float, ...]:
        """The span of the number, the cost and the load, each as a share of today's."""
        spans = []
        for base, *others in zip(self.base, *self.outcomes.values(), strict=True):
            known = [each for each in (base, *others) if each]
            spans.append((max(known) - min(known)) / base if base else 0)
        return tuple(spans)


@dataclass(frozen=True)
class Tornado:
    noun: str  # what an outcome counts
    base: Outcome
    swings: list[Swing]  # widest first
    remark: str = ""
    is_monthly: bool = False
    gpus: int = 0  # in the deal's answer


def training_tornado(run: TrainingRun, catalog: Catalog, prices: Prices) -> Tornado | None:
    """Returns the swings. Fixed GPUs would hide them all, so where there is a window they are sized afresh for it."""
    inputs = changed(run.job.inputs, {"gpus": None, "term": None}) if run.job.window.hours else run.job.inputs

    def outcome(trial: Training) -> Outcome | None:
        there = train(trial, catalog).run
        if there is None or not fits(there):
            return None
        cost = reservation(there, there.term, prices).cost if there.term else None
        return Outcome(there.gpus, cost, there.gpu_hours / max(1, there.job.window.hours or 1))

    found = _tornado("GPU", lambda changes: outcome(changed(inputs, changes)), training_assumptions(run))
    resized = (
        f"Your {run.gpus:,} GPUs are set aside here, and sized afresh. " if inputs.gpus != run.job.inputs.gpus else ""
    )
    return found and replace(
        found, gpus=run.gpus, remark=f"{resized}Fewer GPUs can cost more, where they need a longer term."
    )


def first_stage_tornado(programme: Programme, catalog: Catalog, prices: Prices) -> Tornado | None:
    """Returns the swings of the first stage's inputs, which include the window."""
    if (now := programme.schedule) is None:
        return None
    stages = programme.stated
    if now.first_job.window.hours:
        stages = tuple(each.model_copy(update={"gpus": None, "term": None}) for each in stages)

    def outcome(changes: Changes) -> Outcome | None:
        first = changed(stages[0], changes) if changes else stages[0]
        shared = {name: getattr(first, name) for name in changes if name in OF_THE_RESERVATION}
        trial = [first, *(each.model_copy(update=shared) for each in stages[1:])]
        there = plan_programme(trial, catalog, programme.hosting).schedule
        if there is None or not there.fits:
            return None
        return Outcome(there.gpus, cost_of(there, prices), there.gpu_hours / there.hours_allowed)

    # Stating a utilisation gives up the programme's confidence, so a lower one could seem to need fewer GPUs.
    assumptions = (
        each
        for each in training_assumptions(replace(now.plans[0].run, job=now.first_job))
        if each.name != "utilisation" or stages[0].stated("utilisation")
    )
    found = _tornado("GPU", outcome, assumptions)
    return found and replace(found, gpus=now.gpus)


def serving_tornado(now: Deployment, prices: Prices) -> Tornado | None:
    if now.borrows:  # its GPUs follow from what others leave idle
        return None
    inputs = now.service.inputs
    free = changed(inputs, {"replicas": None}) if now.service.load.is_stated else inputs
    counts_users = bool(inputs.gpus or free.replicas)

    def outcome(trial: Serving) -> Outcome | None:
        there = (now.replicas_with if isinstance(now, SharedUse) else now.with_inputs)(trial, prices.catalog)
        if there is None:
            return None
        plan = there.plan
        if counts_users:
            users = sum(each.plan.most_users for each in there.at_each_site if each.plan)
            return Outcome(users, None, users) if plan and plan.within_owned and not plan.out_of_reach else None
        if plan and not plan.meets_targets:
            return None
        filled = (
            1 / plan.choice.times_carried(plan.load, plan.targets, "expected") if plan and plan.load.is_stated else 1
        )
        payments = payments_for(there, prices)
        gpus = sum(each.gpus for each in payments)
        return Outcome(gpus, total(payments), gpus * filled)

    assumptions = serving_assumptions(now.alone if isinstance(now, SharedUse) else now)
    found = _tornado("user" if counts_users else "GPU", lambda changes: outcome(changed(free, changes)), assumptions)
    return found and replace(found, is_monthly=True, gpus=now.runs_on.gpus)


def _tornado(
    noun: str, outcome_of: Callable[[Changes], Outcome | None], assumptions: Iterable[Assumption]
) -> Tornado | None:
    base = outcome_of({})
    if not (base and base.number):
        return None
    swings = []
    for assumption in assumptions:
        outcomes = {}
        for reading, changes in assumption.trials.items():
            with suppress(InputError):  # a value past an input's limit
                if outcome := outcome_of(changes):
                    outcomes[reading] = outcome
        if outcomes:
            swings.append(Swing(assumption, base, outcomes))
    return Tornado(noun, base, sorted(swings, key=lambda swing: swing.reach, reverse=True))
