"""What the encoding workload's GPUs cost a month."""

from nodehour.cost.payments import payments_for, total
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.result.summary import Sheet
from nodehour.workload import SizedWorkload


def with_encoding_cost(sheet: Sheet, encoding: SizedWorkload, prices: Prices) -> Sheet:
    ledger, payments = Ledger("encoding", prices), payments_for(encoding, prices)
    gpus, rate = sum(each.gpus for each in payments), payments[0].rate
    ledger.add_rate(payments[0]._replace(gpus=gpus))
    if rate and (rent := total(payments)):
        ledger.add(rules.ENCODING_RENT, rent, gpus=gpus, rate=rate.per_gpu_hour)
        ledger.comparisons.append(f"The rent is {ledger.shown(rent)} per month at {prices.described(rate)}.")
    if prices.inputs.has_api_prices or prices.inputs.api_per_month:
        ledger.remark("price_not_in_api", "The rent includes these models, and an API's bill for tokens does not.")
    return ledger.appended_to(sheet)
