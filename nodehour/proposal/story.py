"""The proposal's story, made once from the sized deal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

from nodehour.explore.exploration import Exploration
from nodehour.proposal.acceptance import AcceptanceTest, acceptance_tests
from nodehour.proposal.machines import MachineSet, machine_sets
from nodehour.proposal.measured_error import studies_behind
from nodehour.proposal.needs import Need, need_of, need_of_replicas
from nodehour.proposal.sites import SiteFigures, site_figures
from nodehour.proposal.to_confirm import ToConfirm, most_telling
from nodehour.proposal.total_cost import CostByYear, cost_by_year
from nodehour.proposal.totals import Total, totals_of
from nodehour.result.bill import Bom
from nodehour.result.briefly import said_briefly
from nodehour.result.compliance import Compliance
from nodehour.result.summary import STATES, Sheet, State, is_for_the_seller, notice, said_once
from nodehour.scenario.quote import VALID_DAYS, Proposal
from nodehour.serving.deployment import Deployment
from nodehour.serving.pooling import SharedUse
from nodehour.text import units
from nodehour.workload import Footprint, SizedWorkload, WorkloadId

_MOST_WRITTEN_OUT, _LARGEST_OF_MANY = 12, 6
# A remark is a note to the seller, unless it is listed here.
_REMARKS_FOR_THE_BUYER = (
    "engine_unchecked",
    "no_spare_nodes",
    "other_checkpoint",
    "outside_evidence",
    "price_needs_term",
    "vector_store_not_covered",
    "withdrawn",
)


class Condition(NamedTuple):
    state: State  # `feasible` for what is only worth knowing
    text: str


class Sending(NamedTuple):
    """A sending is what a link records of itself."""

    day: date
    gpus: int  # over its workloads
    is_changed: bool  # since


@dataclass(frozen=True, kw_only=True)
class Story:
    """A story holds no supplier, no discount and no advice to the seller, whatever its deal holds."""

    reseller: str | None
    customer: str | None
    reference: str | None
    dated: date
    valid_until: date
    needs: Sequence[Need]
    featured: Sequence[Need]  # that are written out: all of them or, of many, the largest sets of GPUs
    gpus: int
    machines: Sequence[MachineSet]
    footprint: Footprint | None  # None where the deal has no host
    sites: list[SiteFigures]
    currency: str
    totals: Sequence[Total]
    about_the_order: Sequence[str]
    cost_by_year: CostByYear | None
    conditions: Sequence[Condition]  # worst first
    to_confirm: Sequence[ToConfirm]
    studies: Sequence[str]  # whose measured error bears on it
    acceptance: Sequence[AcceptanceTest]
    compliance: Compliance | None  # where the deal has several uses
    bom: Bom
    notice: str

    @property
    def falls_short(self) -> bool:
        return any(each.state == "insufficient" for each in self.conditions)


def story_of(
    explored: Exploration,
    reseller: str | None = None,
    sending: Sending | None = None,
    to_confirm: Sequence[ToConfirm] | None = None,
) -> Story:
    """Returns the story. `reseller` stands where the deal names none, and `to_confirm` spares the search for those."""
    sized, reports = explored.sized, explored.reports
    scenario, order = sized.scenario, sized.order
    proposal = scenario.proposal or Proposal()
    dated = proposal.date or (sending.day if sending else date.today())
    valid_until = proposal.valid_until or dated + timedelta(VALID_DAYS)
    totals = totals_of(order, reports.order_sheet)
    by_year = cost_by_year(reports.order_sheet)
    conditions = dict.fromkeys([*_lapsed(valid_until), *_since_sent(sending, explored), *_conditions(explored)])
    told_apart = {*map(str, order.losses), by_year and by_year.verdict}  # in sections of their own
    needs = [need_of(id, workload, reports.sheet(id).answer) for id, workload in sized.workloads.items()]
    return Story(
        reseller=proposal.reseller or reseller,
        customer=scenario.customer,
        reference=proposal.reference,
        dated=dated,
        valid_until=valid_until,
        needs=needs,
        featured=_featured(sized.workloads, needs),
        gpus=order.gpus,
        machines=machine_sets(order, are_bought=any(each.is_purchase for each in totals)),
        footprint=sized.estate.footprint if order.bill else None,
        sites=site_figures(order),
        currency=sized.prices.currency,
        totals=totals,
        about_the_order=[each for each in reports.order_sheet.comparisons if each not in told_apart],
        cost_by_year=by_year,
        conditions=sorted(conditions, key=lambda each: -STATES.index(each.state)),
        to_confirm=most_telling(explored) if to_confirm is None else to_confirm,
        studies=list(dict.fromkeys(name for each in sized.workloads.values() for name in studies_behind(each))),
        acceptance=list(acceptance_tests(reports)),
        compliance=reports.compliance if reports.has_several_uses else None,
        bom=order.bill.bom.net if order.bill else Bom(),
        notice=notice(sized.catalog.as_of),
    )


def _featured(workloads: Mapping[WorkloadId, SizedWorkload], needs: Sequence[Need]) -> Sequence[Need]:
    if len(needs) <= _MOST_WRITTEN_OUT:
        return needs
    gpus = {id: each.gpus if isinstance(each, Deployment) else math.inf for id, each in workloads.items()}
    largest = sorted(filter(gpus.get, gpus), key=gpus.__getitem__, reverse=True)[:_LARGEST_OF_MANY]
    return [
        need_of_replicas(need.workload, use) if isinstance(use := workloads[need.workload], SharedUse) else need
        for need in needs
        if need.workload in largest
    ]


def _lapsed(valid_until: date) -> Iterator[Condition]:
    if valid_until < date.today():
        yield Condition("conditional", f"This proposal lapsed on {units.day(valid_until)}. Please ask for a new one.")


def _since_sent(sending: Sending | None, explored: Exploration) -> Iterator[Condition]:
    if sending is None:
        return
    gpus = sum(explored.reports.sheet(id).gpus or 0 for id in explored.workloads)
    moved = f" Sent: {units.count(sending.gpus, 'GPU')}; now: {gpus:,}." * (gpus != sending.gpus)
    if sending.is_changed:
        yield Condition("conditional", f"The inputs were changed after this was sent, so ask us to confirm it.{moved}")
    elif moved:
        yield Condition("conditional", f"Nodehour or its catalogue has changed since this was sent.{moved}")


def _conditions(explored: Exploration) -> Iterator[Condition]:
    reports, is_one_of_several = explored.reports, len(explored.workloads) > 1
    sheets: list[tuple[str, Sheet]] = [
        (part.title if part != "host" and is_one_of_several else "", reports.sheet(part).without_repeats())
        for part in explored.sized.parts
    ]
    named = (
        replace(each, text=f"{each.whose or whose}: {each.text}") if whose and not each.is_of_the_deal else each
        for whose, sheet in (*sheets, ("", reports.order_sheet))
        for each in sheet.findings
    )
    for each in said_briefly(said_once(named)):
        is_worth_knowing = each.code.endswith(_REMARKS_FOR_THE_BUYER) and not is_for_the_seller(each.code)
        if each.state != "feasible" or is_worth_knowing:
            yield Condition(each.state, each.text)
