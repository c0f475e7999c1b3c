"""What a programme's reservation costs, and what a rerun would add."""

from dataclasses import replace
from functools import partial

from nodehour.catalog.terms import term_in_words
from nodehour.cost.budget import BudgetCheck
from nodehour.cost.payments import payments_for
from nodehour.cost.prices import Prices
from nodehour.cost.programmes import cost_of, fewest_for_each_term
from nodehour.cost.report import rules
from nodehour.cost.report.budget import Cheaper, with_budget
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.report.training import TRAINING, add_reservation_cost
from nodehour.result.summary import Fix, Sheet
from nodehour.text import units
from nodehour.text.money import worked_money
from nodehour.text.rounding import within
from nodehour.training.programme.count import gpus_within
from nodehour.training.programme.schedule import Schedule
from nodehour.training.programme.sized import Programme
from nodehour.training.report.programme.headline import headline

_WELL_FILLED = 0.85  # of a term


def with_programme_cost(sheet: Sheet, programme: Programme, prices: Prices, budget: BudgetCheck | None) -> Sheet:
    schedule = programme.schedule
    if schedule is None or schedule.term is None:
        return with_budget(sheet, TRAINING, budget)
    ledger, (payment,) = Ledger("training", prices), payments_for(programme, prices)
    ledger.add_rate(payment)
    ledger.echo_price("training_cost", "budget")
    if payment.rate and payment.amount:
        add_reservation_cost(ledger, payment, schedule.gpu_hours)
        sheet = replace(sheet, headline=(*sheet.headline[:2], rules.RESERVED.key, rules.RERUN.key))
    _add_rerun(ledger, schedule, payment.rate.per_gpu_hour if payment.rate else None)
    _offer_shorter_term(ledger, schedule)
    if budget and budget.is_reservation_over:
        sheet = replace(sheet, answer=headline(schedule, over_budget=True))
    return with_budget(ledger.appended_to(sheet), TRAINING, budget, partial(_cheapest, schedule, prices))


def _add_rerun(ledger: Ledger, schedule: Schedule, rate: float | None) -> None:
    """Adds the price of running the longest stage once more, for which every reserved GPU is held that much longer."""
    plan, term = schedule.longest, schedule.term
    gpu_hours = schedule.gpus * plan.rerun_hours
    if rate:
        ledger.add(rules.RERUN, gpu_hours * rate, gpus=schedule.gpus, hours=plan.rerun_hours, rate=rate)
    if term and schedule.predicted:
        price = ledger.shown(gpu_hours * rate) if rate else f"{units.rounded(gpu_hours)} GPU-hours"
        has_room = within(schedule.hours_to_reserve(0.5) + plan.rerun_hours, term.hours)
        room = "The term would probably have room for it" if has_room else "The term has no room for it"
        which = f" of {plan.stage.title}" if len(schedule.stages) > 1 else ""
        ledger.comparisons.append(f"A rerun{which} takes {units.duration(plan.rerun_hours)} and {price}. {room}.")


def _offer_shorter_term(ledger: Ledger, schedule: Schedule) -> None:
    """Remarks on more GPUs for the next shorter term, where much of this one would stand idle and that costs less."""
    term, job = schedule.term, schedule.first_job
    shorter = max((each.hours for each in job.open_terms if term and each.hours < term.hours), default=0)
    if not (term and shorter and schedule.predicted) or schedule.hours_for_term > _WELL_FILLED * term.hours:
        return
    other = schedule.on(gpus_within(schedule, shorter, schedule.confidence) or schedule.gpus)
    if other.term is None or other.gpus <= schedule.gpus or not within(other.confident_hours, other.hours_allowed):
        return
    costs = cost_of(other, ledger.prices), cost_of(schedule, ledger.prices)
    less, more = costs if all(costs) else (other.gpus * other.term.hours, schedule.gpus * term.hours)
    if less and more and less < more:
        saving = ledger.shown(more - less) if all(costs) else f"{units.rounded(more - less)} GPU-hours"
        text = f"{units.count(other.gpus, 'GPU')} for {term_in_words(other.term)} would be sooner, and save {saving}."
        ledger.remark("sooner_and_cheaper", text, "", Fix("Take those.", {"training.gpus": other.gpus}))


def _cheapest(schedule: Schedule, prices: Prices) -> Cheaper | None:
    priced = [(amount, each) for each in fewest_for_each_term(schedule) if (amount := cost_of(each, prices))]
    least, best = min(priced, key=lambda pair: pair[0], default=(0, schedule))
    if not (least and best.term):
        return None
    title = f"{units.count(best.gpus, 'GPU')} for {term_in_words(best.term)}"
    fix = Fix(f"{title} would cost {worked_money(least, prices.currency)}.", {"training.gpus": best.gpus})
    return Cheaper(least, fix, title)
