"""The compliance table of a sized deal, with each use's share of the GPUs and of their cost."""

from collections.abc import Iterator, Sequence

from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.cost.budget import BudgetCheck
from nodehour.cost.payments import Payment, payments_for, total
from nodehour.cost.report.budget import WAYS
from nodehour.encoding.report.compliance import encoding_checks
from nodehour.encoding.sized import SizedEncoding
from nodehour.host.shortfalls import estate_shortfalls
from nodehour.result.compliance import DEMAND, Check, Compliance, Outcome, UseChecks
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import Deployment
from nodehour.serving.report.compliance import checks_of
from nodehour.sizing.sized import Sized
from nodehour.text import units
from nodehour.text.money import money, worked_money
from nodehour.workload import SiteLoss


def compliance_of(sized: Sized) -> Compliance:
    monthly, rent = sized.order.monthly, sized.order.rent
    all_gpus, is_one_chip = sum(each.gpus for each in monthly), len({each.pool.chip.id for each in monthly}) == 1

    def entry(name: str, model: str, payments: Sequence[Payment], share: float, checks: Sequence[Check]) -> UseChecks:
        gpus = share * sum(each.gpus for each in payments)
        if rent:
            own = share * (total(payments) or 0)
            return UseChecks(name, model, gpus, own / rent, own, checks)
        return UseChecks(name, model, gpus, gpus / all_gpus if is_one_chip else None, None, checks)

    uses = []
    for id, use in sized.workloads.items():
        if isinstance(use, Deployment):
            stated = sized.stated[id].workload.inputs
            assert isinstance(stated, Serving)
            payments = payments_for(use.runs_on, sized.prices)
            uses.append(entry(id.title, use.service.model.title, payments, use.share, checks_of(use, stated)))
        elif isinstance(use, SizedEncoding):
            models = ", ".join(name_in_a_sentence(task.model.name) for task in use.tasks)
            uses.append(entry(id.title, models, sized.payments[id], 1, list(encoding_checks(use))))
    if spares := [each for each in monthly if each.is_for_spares]:
        uses.append(entry("Spare machines", "", spares, 1, ()))
    return Compliance(uses, list(_of_the_deal(sized, uses)), sized.prices.currency)


def _of_the_deal(sized: Sized, uses: Sequence[UseChecks]) -> Iterator[Check]:
    is_sure = all(check.outcome == "met" for use in uses for check in use.checks if check.topic == DEMAND)
    yield from (_loss_of_site(each, is_sure=is_sure) for each in sized.order.losses)
    if sized.budget:
        yield from _budget(sized.budget)
        yield from _power(sized.budget)
    if sized.scenario.host and any(estate_shortfalls(sized.estate)):
        yield Check("Machines", "The servers, racks and software that are stated", "They fall short", "not_met")


def _loss_of_site(loss: SiteLoss, *, is_sure: bool) -> Check:
    """Returns the check, which is no surer than that each site carries its own peak."""
    wanted = f"{units.percent(loss.surviving_share, 3)} of the peak survives the loss of {loss.site}"
    is_open = any(each.times_carried is None for each in loss.survivals)
    if_survived: Outcome = "unchecked" if is_open else "met" if is_sure or not loss.surviving_share else "likely"
    return Check("Sites", wanted, str(loss), if_survived if loss.is_survived else "not_met")


def _budget(check: BudgetCheck) -> Iterator[Check]:
    prices = check.order.prices
    for spend in check.held:
        costs = f"{WAYS[spend.way]} costs {'at least ' * (not spend.is_whole)}"
        answer = costs + worked_money(spend.amount, prices.currency) if spend.amount else "It has no price yet"
        outcome: Outcome = "not_met" if check.shortfall_of(spend) else "met" if spend.is_whole else "unchecked"
        yield Check("Budget", f"Within {money(prices.inputs.budget or 0, prices.currency)}", answer, outcome)


def _power(check: BudgetCheck) -> Iterator[Check]:
    if not (limit := check.order.prices.inputs.limit_kw):
        return
    wanted = f"Within {units.show(limit, 'kW')}"
    if footprint := check.order.estate.footprint:
        outcome: Outcome = "not_met" if check.over_power else "likely" if footprint.is_estimated else "met"
        yield Check("Power", wanted, "About " * footprint.is_estimated + units.show(footprint.kw, "kW"), outcome)
    else:
        yield Check("Power", wanted, "A chip's power is not known", "unchecked")
