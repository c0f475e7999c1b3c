"""What a training run costs, and whether the budget covers it."""

from collections.abc import Iterator
from dataclasses import replace

from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.reservations import Reservation, cheapest_in_time, reservation, sooner_and_cheaper
from nodehour.result.summary import Fix, Sheet
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import round_up, within
from nodehour.training.cluster import Cluster
from nodehour.training.report.headline import headline
from nodehour.training.run import TrainingRun


def with_training_cost(sheet: Sheet, cluster: Cluster, prices: Prices) -> Sheet:
    run = cluster.run
    if run is None or run.term is None or sheet.gpus is None:
        return sheet
    ledger, held = Ledger("training", prices), reservation(run, run.term, prices)
    rate = ledger.rate_for(run.chip, run.gpus, run.term.hours)
    ledger.echo_price("training_cost", "budget")
    if rate and held.cost:
        _add_cost(ledger, held, held.cost, rate.per_gpu_hour)
        ledger.comparisons.append(f"The term costs {ledger.shown(held.cost)} at {prices.described(rate)}.")
        _check_budget(ledger, run, held.cost)
        if not within(held.cost, prices.inputs.budget or held.cost):
            sheet = replace(sheet, answer=headline(run, over_budget=True))
    elif prices.inputs.budget:
        text = f"The budget cannot be checked without a price for {run.chip.name}."
        ledger.find("budget_unchecked", "conditional", text, "Give a rate.")
        ledger.ask_for_rate(run.chip)
    if better := sooner_and_cheaper(run, prices):
        ledger.remark("sooner_and_cheaper", _how_it_beats(better, held, prices.currency))
    return ledger.appended_to(sheet)


def _how_it_beats(better: Reservation, held: Reservation, currency: str) -> str:
    gain = f"{units.figure(better.gpu_hours, 4)} GPU-hours against {units.figure(held.gpu_hours, 4)}"
    if better.cost and held.cost:
        gain = f"{money(better.cost, currency)} against {money(held.cost, currency)}"
    return f"{better} would be both sooner and cheaper: {units.duration(better.run.wall_clock_hours)}, and {gain}."


def _add_cost(ledger: Ledger, held: Reservation, cost: float, rate: float) -> None:
    run = held.run
    used = run.gpu_hours * rate
    ledger.add(rules.RESERVED, cost, gpus=run.gpus, hours=held.term.hours, rate=rate)
    ledger.add(rules.USED, used, gpu_hours=run.gpu_hours, rate=rate)
    ledger.add(rules.IDLE, max(0, cost - used), reserved=cost, used=used)
    if run.job.tokens:
        ledger.add(rules.TRAINED, cost / run.job.tokens * 1e6, reserved=cost, tokens=run.job.tokens)


def _check_budget(ledger: Ledger, run: TrainingRun, cost: float) -> None:
    budget = ledger.prices.inputs.budget
    if not budget:
        return
    ledger.add(rules.BUDGET_SHARE, cost / budget, reserved=cost, budget=budget)
    if within(cost, budget):
        return
    text = f"The reservation costs {ledger.shown(cost)}, which is {ledger.shown(cost - budget)} over the budget."
    advice = "Raise the budget, train less, or try another chip."
    ledger.find("over_budget", "insufficient", text, advice, *_within_budget(ledger, run, cost, budget))


def _within_budget(ledger: Ledger, run: TrainingRun, cost: float, budget: float) -> Iterator[Fix]:
    """The cheapest reservation in time, with a larger budget if even that is over; or else this one's own cost."""
    best = cheapest_in_time(run, ledger.prices)
    if best and best.cost and best.cost < cost:
        changes = {f"training.{name}": value for name, value in best.changes_from(run).items()}
        takes = f"{best} would cost {ledger.shown(best.cost)} and take {units.duration(best.run.wall_clock_hours)}."
        if within(best.cost, budget):
            yield Fix(takes, changes)
        else:
            least = f"The least is {ledger.shown(best.cost)}, with {best}: take those, and raise the budget to that."
            yield Fix(least, changes | _budget(best.cost))
    yield Fix(f"Raise the budget to {money(round_up(cost), ledger.prices.currency)}.", _budget(cost))


def _budget(cost: float) -> dict[str, object]:
    return {"pricing.budget": round_up(cost)}
