"""The table of what a budget buys, in words."""

from nodehour.explore.spending.capacities import FINE_TUNE_SIZES, MonthOfTraining
from nodehour.explore.spending.table import Row, Spending
from nodehour.scenario.fields import field_spec
from nodehour.scenario.pricing import Pricing
from nodehour.scenario.training import Training
from nodehour.serving.plan import ServingPlan
from nodehour.serving.report.answer import demand_in_words
from nodehour.text import units
from nodehour.text.money import money
from nodehour.workload import WorkloadId

TAB = "What it buys"
_LIMITS = {"budget": "Budget", "power": "Power"}


def introduction(found: Spending, id: WorkloadId) -> str:
    limits = found.limits
    power = f" and {units.show(limits.limit_kw, 'kW')}" if limits.limit_kw else ""
    within = f"within {money(limits.budget or 0, limits.currency)}{power}"
    said = f"The most of each server {within}, for {id.name or id.kind}, with the most predicted work first."
    if found.is_by_demand:
        said = f"The most demand that each server carries {within}, with all serving on it and every site counted."
    return said + " The price and the power include the deal's other workloads." * found.has_other_workloads


def method(found: Spending) -> str:
    length = units.show(field_spec(Training, "sequence_length").default, "tokens")
    work = (
        f"Served is for {found.served}, and tokens are for {found.trained}; each takes all the servers. Fine-tunes are "
        f"of dense models at {length}. Training on more than one server needs a fabric, which is priced only in a "
        "training workload's rows."
    )
    if found.is_by_demand:
        work = "Every use grows alike, in steps of about a tenth. To take a server, pick it on the Host page."
    return (
        f"{work} A price is for a whole server, with its GPUs. Public prices differ in date and basis, and none is an "
        "offer, so type your own beside each."
    )


def cells(row: Row, limits: Pricing) -> dict[str, str]:
    order, capacity = row.order, row.capacity
    assert order, "something is bought"
    costs = {
        "Price": money(order.price, limits.currency),
        "Left": money(max(0, (limits.budget or 0) - order.price), limits.currency),
        "Power": units.show(order.kw, "kW") if order.kw else "not known",
        "Limited by": " and ".join(_LIMITS[each] for each in row.binds).capitalize() or "This desk's range",
    }
    if capacity is None:
        return costs | {"Sized for": f"{units.percent(row.demand)} of the demand"}
    return costs | {
        "Largest fine-tune": f"{_size(capacity.full_fine_tune)} full, {_size(capacity.lora_fine_tune)} LoRA",
        "Tokens per month": _tokens(capacity.month),
        "Served": served(capacity.plan),
    }


def caveat(row: Row, found: Spending) -> str:
    assert row.order, "something is bought"
    others = (each.quote for each in found.rows if each.build == row.build and each is not row)
    said = [
        f"No price yet for {units.listed(row.order.lacking)}." if row.order.lacking else "",
        *(
            f"It was also seen at {money(each.per_server or 0, found.limits.currency)} ({each.words})."
            for each in others
        ),
        "The deal would still fall short on these." * row.order.falls_short,
    ]
    return " ".join(filter(None, said))


def beyond_reach(row: Row, limits: Pricing) -> str:
    assert row.one_more, "one was tried"
    power = f" and {units.show(row.one_more.kw or 0, 'kW')}" * ("power" in row.binds)
    return f"{row.build.title} at {money(row.one_more.price, limits.currency)}{power} ({row.one_more.priced_by})"


def served(plan: ServingPlan | None) -> str:
    """Returns what the plan carries, in the buyer's own unit. People come with their range."""
    if plan is None:
        return "none within the targets"
    inputs, choice, targets = plan.service.inputs, plan.choice, plan.targets
    if plan.load.is_rate or (plan.load.users and not inputs.users):
        low, times, high = (
            choice.times_carried(plan.load, targets, end) for end in ("cautious", inputs.confidence, "hopeful")
        )
        spread = f" ({units.span(inputs.staff * low, inputs.staff * high)})" if inputs.staff and low < high else ""
        return f"about {demand_in_words(plan.service, times)}{spread}"
    low, high = (choice.most_load(targets, end) for end in ("cautious", "hopeful"))
    return f"{units.count(plan.most_users, 'user')} at once" + f" ({low:,.0f} to {high:,.0f})" * (low < high)


def _size(parameters: float | None) -> str:
    return units.compact(parameters) + "+" * (parameters == FINE_TUNE_SIZES[-1]) if parameters else "no"


def _tokens(month: MonthOfTraining | None) -> str:
    if month is None:
        return "the run does not fit"
    predicted, low, high = (units.compact(each, 2) for each in month.predicted)
    return units.compact(month.tokens, 2) + f" (predicted {predicted}, from {low} to {high})" * (low != high)
