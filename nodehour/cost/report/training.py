"""What a training run costs, and whether the budget covers it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nodehour.catalog import Chip
from nodehour.cost.payments import Payment, over_budget, payments_for
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.reservations import Reservation, cheapest_in_time, reservation, sooner_and_cheaper
from nodehour.result.summary import Fix, Sheet
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import round_up, within
from nodehour.training.report.headline import headline
from nodehour.training.run import TrainingRun
from nodehour.training.sized import SizedTraining
from nodehour.workload import Shortfall


def with_training_cost(sheet: Sheet, training: SizedTraining, prices: Prices) -> Sheet:
    run = training.run_to_order
    if run is None or run.term is None:
        return sheet
    ledger, held = Ledger("training", prices), reservation(run, run.term, prices)
    (payment,) = payments_for(training, prices)
    ledger.add_rate(payment)
    ledger.echo_price("training_cost", "budget")
    if payment.amount:
        add_reservation_cost(ledger, payment, run.gpu_hours, run.job.tokens)
        for short in over_budget([payment], prices):
            report_over_budget(ledger, short, _cheaper(ledger, run, short.need, short.capacity))
            sheet = replace(sheet, answer=headline(run, over_budget=True))
    else:
        ask_for_price_to_check_budget(ledger, run.chip)
    if better := sooner_and_cheaper(run, prices):
        ledger.remark("sooner_and_cheaper", how_it_beats(better, held, prices.currency))
    return ledger.appended_to(sheet)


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


def ask_for_price_to_check_budget(ledger: Ledger, chip: Chip) -> None:
    if ledger.prices.inputs.budget:
        text = f"The budget cannot be checked without a price for {chip.name}."
        ledger.find("budget_unchecked", "conditional", text, "Give a rate.")
        ledger.ask_for_rate(chip)


def report_over_budget(ledger: Ledger, short: Shortfall, cheaper: Iterable[Fix]) -> None:
    _, cost, budget = short
    text = f"The reservation costs {ledger.shown(cost)}, which is {ledger.shown(cost - budget)} over the budget."
    raised = Fix(f"Raise the budget to {money(round_up(cost), ledger.prices.currency)}.", _budget(cost))
    ledger.find(
        "over_budget", "insufficient", text, "Raise the budget, train less, or try another chip.", *cheaper, raised
    )


def _cheaper(ledger: Ledger, run: TrainingRun, cost: float, budget: float) -> Iterator[Fix]:
    """Yields the cheapest reservation in time, with a larger budget if it needs one."""
    best = cheapest_in_time(run, ledger.prices)
    if best and best.cost and best.cost < cost:
        changes = {f"training.{name}": value for name, value in best.changes_from(run).items()}
        takes = f"{best} would cost {ledger.shown(best.cost)} and take {units.duration(best.run.wall_clock_hours)}."
        if within(best.cost, budget):
            yield Fix(takes, changes)
        else:
            least = f"The least is {ledger.shown(best.cost)}, with {best}: take those, and raise the budget to that."
            yield Fix(least, changes | _budget(best.cost))


def _budget(cost: float) -> dict[str, object]:
    return {"pricing.budget": round_up(cost)}
