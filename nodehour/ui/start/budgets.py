"""The deal that a budget makes: the servers that it buys, or the GPUs that it rents."""

from collections.abc import Mapping
from typing import Any

from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.explore.exploration import explore
from nodehour.explore.reverse import rules
from nodehour.explore.spending import words
from nodehour.explore.spending.table import USUAL_SERVING, USUAL_TRAINING, spending
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.workload import MAX_GPUS
from nodehour.sizing.sized import work_out
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import round_down
from nodehour.text.units import HOURS_PER_MONTH


def bought(stated: Mapping[str, Any], catalog: Catalog) -> tuple[Scenario, str]:
    """The deal on the servers that do the most work for its budget, if any that have a price are within it."""
    sized = work_out(with_changes(_with_usual_work(stated), {"pricing.budget_for": "buying"}), catalog)
    (workload,) = sized.workloads
    found = spending(sized, workload)
    best = next((row for row in found.rows if row.order and not row.order.falls_short), None)
    if best is None:
        why = "is within the limits and can do this work" if found.rows else f"has one in {sized.prices.currency}"
        return sized.scenario, f"No server with a known price {why}. Type a server's price under “{words.TAB}”."
    assert best.capacity, "something is bought"
    does = f"{found.served}: {words.served(best.capacity.plan)}" if workload.kind == "serving" else found.trained
    remark = f"The budget goes furthest on {best.adoption.text} That is for {does}. {words.caveat(best, found)}".strip()
    return read_scenario(with_changes(sized.scenario.as_stated(), best.adoption.changes)), remark


def _with_usual_work(stated: Mapping[str, Any]) -> dict[str, Any]:
    kind, usual = ("serving", USUAL_SERVING) if "serving" in stated else ("training", USUAL_TRAINING)
    own = stated[kind]
    has_model, has_data = own.keys() & {"model", "parameters"}, own.keys() & {"tokens", "text_gb"}
    answered = ["model", "parameters"] * bool(has_model) + ["tokens"] * bool(has_data)
    return {**stated, kind: {name: value for name, value in usual.items() if name not in answered} | own}


def rented_for_serving(stated: Mapping[str, Any], catalog: Catalog) -> tuple[Scenario, str]:
    """The deal with the GPUs that its budget rents for a year, less any that no replica could use."""
    sized = work_out(with_changes(stated, {"pricing.budget_for": "renting"}), catalog)
    ((workload, payments),) = sized.payments.items()
    budget, rate = sized.prices.inputs.budget, payments[0].rate
    assert budget and rate, "both are asked for"
    per_gpu = 12 * HOURS_PER_MONTH * rate.per_gpu_hour
    most = min(MAX_GPUS, round_down(budget / per_gpu))
    there = work_out(with_changes(sized.scenario.as_stated(), {"serving.gpus": max(1, most)}), catalog)
    gpus = sum(pool.placement.gpus for pool in there.workloads[workload].pools)
    if gpus > most:
        least = money(gpus * per_gpu, sized.prices.currency)
        raise InputError("pricing.budget", f"a year on the {units.count(gpus, 'GPU')} that this model needs is {least}")
    scenario = read_scenario(with_changes(there.scenario.as_stated(), {"serving.gpus": gpus}))
    return scenario, f"The budget rents {units.count(gpus, 'GPU')} for a year."


def rented_for_training(stated: Mapping[str, Any], catalog: Catalog) -> tuple[Scenario, str]:
    """The deal with the GPUs that its budget rents, and the tokens that they train in the time."""
    explored = explore(stated, catalog)
    bought = explored.budget_rents
    figures = {line.label: float(line.value) for each in bought for line in each.lines}
    if not (figures and explored.run):
        raise InputError("pricing.budget", bought[0].text.rstrip(".") if bought else "no run fits this time")
    run, tokens = explored.run.on(int(figures[rules.BOUGHT.label])), figures[rules.TOKENS.label]
    if run.forecast:  # the tokens must fit at the predicted speed too, where that is the slower
        tokens *= min(1, run.wall_clock_hours / run.forecast.hours)
    step = 10 ** (len(str(int(tokens))) - 2)
    tokens = round_down(tokens / step) * step
    remark = f"The budget rents {units.count(run.gpus, 'GPU')}, which should train {units.compact(tokens)} tokens."
    return read_scenario(with_changes(stated, {"training.gpus": run.gpus, "training.tokens": tokens})), remark
