"""What a training run costs."""

from dataclasses import replace
from functools import partial

from nodehour.cost.budget import BudgetCheck
from nodehour.cost.payments import Payment, payments_for
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.budget import Cheaper, with_budget
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.reservations import Reservation, cheapest_in_time, reservation, sooner_and_cheaper
from nodehour.result.summary import Fix, Sheet
from nodehour.text import units
from nodehour.text.money import money, worked_money
from nodehour.training.report.headline import headline
from nodehour.training.run import TrainingRun
from nodehour.training.sized import SizedTraining
from nodehour.workload import WorkloadId

TRAINING = WorkloadId("training")


def with_training_cost(sheet: Sheet, training: SizedTraining, prices: Prices, budget: BudgetCheck | None) -> Sheet:
    run = training.run_to_order
    if run is None or run.term is None:
        return with_budget(sheet, TRAINING, budget)
    ledger, held = Ledger("training", prices), reservation(run, run.term, prices)
    (payment,) = payments_for(training, prices)
    ledger.add_rate(payment)
    ledger.echo_price("training_cost", "budget")
    if payment.amount:
        add_reservation_cost(ledger, payment, run.gpu_hours, run.job.tokens)
    if better := sooner_and_cheaper(run, prices):
        ledger.remark("sooner_and_cheaper", how_it_beats(better, held, prices.currency))
    if budget and budget.is_reservation_over:
        sheet = replace(sheet, answer=headline(run, over_budget=True))
    return with_budget(ledger.appended_to(sheet), TRAINING, budget, partial(_cheapest, run, prices))


def how_it_beats(better: Reservation, held: Reservation, currency: str) -> str:
    gain = f"{units.figure(better.gpu_hours, 4)} GPU-hours against {units.figure(held.gpu_hours, 4)}"
    if better.cost and held.cost:
        gain = f"{money(better.cost, currency)} against {money(held.cost, currency)}"
    return f"{better} would be both sooner and cheaper: {units.duration(better.run.wall_clock_hours)}, and {gain}."


def add_reservation_cost(ledger: Ledger, payment: Payment, gpu_hours: float, tokens: float = 0) -> None:
    cost, rate, term = payment.amount, payment.rate, payment.pool.period.term
    if not (cost and rate and term):
        return
    used = gpu_hours * rate.per_gpu_hour
    ledger.add(rules.RESERVED, cost, gpus=payment.gpus, hours=term.hours, rate=rate.per_gpu_hour)
    ledger.add(rules.USED, used, gpu_hours=gpu_hours, rate=rate.per_gpu_hour)
    ledger.add(rules.IDLE, max(0, cost - used), reserved=cost, used=used)
    if tokens:
        ledger.add(rules.TRAINED, cost / tokens * 1e6, reserved=cost, tokens=tokens)
    ledger.comparisons.append(f"The term costs {ledger.shown(cost)} at {ledger.prices.described(rate)}.")
    if budget := ledger.prices.inputs.budget:
        ledger.add(rules.BUDGET_SHARE, cost / budget, reserved=cost, budget=budget)


def _cheapest(run: TrainingRun, prices: Prices) -> Cheaper | None:
    best = cheapest_in_time(run, prices)
    if not (best and best.cost):
        return None
    changes = {f"training.{name}": value for name, value in best.changes_from(run).items()}
    cost, takes = worked_money(best.cost, prices.currency), units.duration(best.run.wall_clock_hours)
    return Cheaper(best.cost, Fix(f"{best} would cost {cost} and take {takes}.", changes), str(best))
