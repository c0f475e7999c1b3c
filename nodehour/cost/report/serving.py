"""What a serving workload costs a month, and for each million tokens."""

from functools import partial

from nodehour.cost.payments import payments_for, total
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.report.selling import add_selling, with_costs
from nodehour.result.ranged import added, over
from nodehour.result.summary import Basis, Sheet
from nodehour.scenario.demand import WORKING_HOURS_PER_MONTH
from nodehour.scenario.serving import Serving
from nodehour.serving import monthly_use
from nodehour.serving.deployment import Deployment
from nodehour.text.units import HOURS_PER_MONTH
from nodehour.workload import MonthlyTokens


def with_serving_cost(sheet: Sheet, deployment: Deployment, prices: Prices) -> Sheet:
    ledger, inputs = Ledger("serving", prices), deployment.service.inputs
    payments, month = payments_for(deployment.runs_on, prices), deployment.monthly_tokens
    if not payments:  # batch work that adds no GPUs
        _add_load(ledger, inputs, month)
        return ledger.appended_to(sheet)
    gpus, rate = sum(each.gpus for each in payments), payments[0].rate
    rent, term = total(payments), deployment.period.term
    ledger.add_rate(payments[0]._replace(gpus=gpus))
    other = next((each for each in payments if each.pool.chip.id != deployment.chip.id), None)
    if other and rate and not other.rate:
        ledger.remark("prefill_price_missing", f"There is no cost: the {other.pool.chip.name} has no price.")
        ledger.ask_for_rate(other.pool.chip)
    if rent or prices.inputs.has_api_prices:
        _add_load(ledger, inputs, month)
    if rate and rent:
        basis: Basis = "calculated" if deployment.plan or deployment.desk.is_sized else "to_confirm"
        duty = monthly_use.duty_cycle(inputs)
        mean_rate = rent / gpus / HOURS_PER_MONTH if other else rate.per_gpu_hour
        own, rent = deployment.share * gpus, deployment.share * rent
        ledger.add(rules.MONTHLY, rent, basis, gpus=own, rate=mean_rate)
        if term:
            ledger.add(rules.OVER_TERM, own * term.hours * mean_rate, basis, gpus=own, hours=term.hours, rate=mean_rate)
        ledger.add(rules.MONTHLY_USED, rent * duty, basis, rent=rent, duty_cycle=duty)
        ledger.add(rules.MONTHLY_IDLE, rent * (1 - duty), basis, rent=rent, duty_cycle=duty)
        if month:
            _add_cost_of_tokens(ledger, rent, month, basis)
        whose = "The" if deployment.share == 1 else "Its share of the"
        for_prefill = f", and {prices.described(other.rate)} for prefill" if other and other.rate else ""
        ledger.comparisons.append(
            f"{whose} rent is {ledger.shown(rent)} per month at {prices.described(rate)}{for_prefill}."
        )
    add_selling(ledger, deployment)
    for by in ("chip", "technique"):
        if rows := sheet.tables.get(f"frontier_by_{by}"):
            ledger.tables[f"frontier_cost_by_{by}"] = partial(with_costs, rows, deployment, prices)
    return ledger.appended_to(sheet)


def _add_load(ledger: Ledger, inputs: Serving, month: MonthlyTokens | None) -> None:
    duty = monthly_use.duty_cycle(inputs)
    if inputs.documents_per_night:
        ledger.add(rules.BATCH_DUTY, duty, hours=inputs.daily_hours.length_hours)
    elif inputs.token_fields:
        ledger.add(rules.DUTY, duty, peak_factor=inputs.peak_factor)
    elif inputs.has_working_day and not inputs.stated("duty_cycle"):
        peak = monthly_use.staff_peak_factor(inputs)
        ledger.add(rules.STAFF_DUTY, duty, "default", hours=WORKING_HOURS_PER_MONTH, peak_factor=peak)
    else:
        ledger.echo(inputs, "duty_cycle", prefix=rules.SERVING.prefix)
    if not (inputs.token_fields or inputs.documents_per_night or inputs.stated("duty_cycle")):
        ledger.ask("serving.duty_cycle", "For how much of the month is it busy? That sets the cost of a token.")
    if month and month.peak_tokens_per_s:
        lengths = {"prompt": inputs.prompt_tokens, "output": inputs.output_tokens}
        ledger.ranged(rules.OUTPUT, month.tokens_out, rate=month.peak_tokens_per_s.value, duty_cycle=duty)
        ledger.ranged(rules.INPUT, month.tokens_in, "calculated", tokens=month.tokens_out.value, **lengths)


def _add_cost_of_tokens(ledger: Ledger, rent: float, month: MonthlyTokens, basis: Basis) -> None:
    tokens_in, tokens_out = month.tokens_in, month.tokens_out
    ledger.ranged(rules.PER_OUTPUT, over(rent * 1e6, tokens_out), basis, rent=rent, tokens=tokens_out.value)
    ledger.ranged(
        rules.PER_TOKEN,
        over(rent * 1e6, added(tokens_in, tokens_out)),
        basis,
        rent=rent,
        tokens_in=tokens_in.value,
        tokens_out=tokens_out.value,
    )
