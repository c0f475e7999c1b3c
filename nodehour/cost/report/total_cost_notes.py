"""What the total cost rests on, what it lacks, and what each of its lines covers."""

from collections.abc import Iterator

from nodehour.catalog.licence_prices import licence_term
from nodehour.cost.assets import AssetKind, PricedRow
from nodehour.cost.budget import BudgetCheck
from nodehour.cost.report import total_cost_rules as rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.running import administrators, lacking_prices, power_draw, price_in_use
from nodehour.cost.total_cost import Owning, TotalCost
from nodehour.scenario.fields import field_spec
from nodehour.scenario.pricing import Pricing
from nodehour.text import units
from nodehour.text.money import worked_money
from nodehour.text.rounding import within

TOTAL_COST_FINDINGS = "deal.tco_"  # what their codes begin with
_ALLOWED_FOR: tuple[AssetKind, ...] = ("network", "storage")
_MOST_NAMED = 3


def add_assumptions(ledger: Ledger, total_cost: TotalCost) -> None:
    prices, inputs, book, prefix = ledger.prices, total_cost.inputs, total_cost.book, rules.TCO.prefix
    ledger.assume(f"{prefix}.years", "Years", len(total_cost.years), "years", "stated")
    for number, year in enumerate(total_cost.years if inputs.adoption else (), 1):
        label = f"Share of the demand, year {number}"
        ledger.assume(f"year {number}/{prefix}.adoption", label, year.adoption, units.SHARE, "stated")
    ledger.echo(inputs, "discount_rate", *["training_runs_per_year"] * bool(total_cost.order.one_off), prefix=prefix)
    ledger.echo_in_use(prefix, "life_years", price_in_use(prices, "life_years"))
    if total_cost.owning is None:
        return
    if total_cost.employees:
        source = "" if inputs.employees else "The most staff that any one use has"
        ledger.assume(f"{prefix}.employees", "Employees", total_cost.employees, "", inputs.basis("employees"), source)
    last = book.estate_of(total_cost.years[-1].order)
    allowances = [f"{kind}_share" for kind in _ALLOWED_FOR if _is_allowed_for(total_cost, kind)]
    for name in ("maintenance", "per_kwh", "rack_per_month", "per_kw_month", "administrator_per_year", *allowances):
        ledger.echo_in_use(prefix, name, price_in_use(prices, name))
    ledger.echo_in_use(prefix, "power_draw", power_draw(prices, last))
    ledger.echo_in_use(prefix, "administrators", administrators(prices, last))
    ledger.echo(last.host, "pue", prefix=prefix)
    ledger.echo(inputs, "support_years", prefix=prefix)
    for each in _rows(total_cost):
        if each.kind == "licences" and each.unit_price:
            key, years = f"{prefix}.licence.{each.row.item}", units.count(book.licence_years(each.row), "year")
            term = licence_term(each.row.item, inputs.licence_years) if each.origin == "list" else None
            source = f"{term.source}, {units.day(term.as_of)}" if term else "The bill of materials"
            label = f"{each.row.description}, each, for {years}"
            ledger.assume(key, label, each.unit_price, prices.currency, "default" if term else "stated", source)


def _rows(total_cost: TotalCost) -> Iterator[PricedRow]:
    for order in {year.adoption: year.order for year in total_cost.years}.values():
        yield from total_cost.book.rows_of(order)


def _is_allowed_for(total_cost: TotalCost, kind: AssetKind) -> bool:
    book = total_cost.book
    return any(book.allowance(kind, book.rows_of(year.order), year.order) for year in total_cost.years)


def add_doubts(ledger: Ledger, total_cost: TotalCost) -> None:
    """Records why a way to pay is not compared, and what is missing from those that are."""
    order = total_cost.order
    if years := total_cost.short_years:
        text = f"The deal falls short in {'year' if len(years) == 1 else 'years'} {_listed(list(map(str, years)))}"
        advice = "Leave the GPUs, replicas, machines and the bill's quantities to be sized, or lower the demand."
        ledger.find("tco_short", "conditional", f"{text}, so no break-even is given.", advice)
    if total_cost.inputs.adoption and not all(each.follows_demand for each in order.services):
        text = "A workload states no demand, so adoption does not change its GPUs."
        ledger.remark("tco_no_demand", text, "State its users, staff, requests or tokens.")
    if total_cost.owning is None:
        _say_why_not_owned(ledger, total_cost)
    else:
        _say_what_lacks_a_price(ledger, total_cost)
        _hold_against_budget(ledger, total_cost.owning)
    unpriced = [each.pool.chip for each in order.payments if not each.amount]
    if unpriced and (total_cost.rents is None or total_cost.training_rent == 0):
        lacking = "Renting is not compared" if total_cost.rents is None else "Training is left out"
        also = ", nor is an API, which cannot train" * bool(total_cost.training_rent is None and order.api_to_beat)
        ledger.remark(
            "tco_no_rate", f"{lacking}{also}: {unpriced[0].name} has no price per GPU-hour in {ledger.prices.currency}."
        )
    if order.one_off and not total_cost.inputs.stated("training_runs_per_year"):
        ledger.ask("pricing.training_runs_per_year", "How often is the training done? It is taken to be once per year.")
    if order.one_off and 0 < total_cost.runs_per_year < total_cost.inputs.training_runs_per_year:
        text = f"A year holds only {units.count(total_cost.runs_per_year, 'training term')}, so no more are rented."
        ledger.remark("tco_runs", text)


def _hold_against_budget(ledger: Ledger, owning: Owning) -> None:
    """Records where a budget that covers the purchase does not cover the years."""
    check, budget = BudgetCheck(owning.total_cost.order), ledger.prices.inputs.budget or 0
    covers_purchase = any(each.way == "buying" and not check.shortfall_of(each) for each in check.held)
    if covers_purchase and not within(owning.in_all, budget):
        cost, years = ledger.shown(owning.in_all), units.count(len(owning.assets), "year")
        text = f"The budget of {ledger.shown(budget)} covers the purchase, but owning costs {cost} over {years}."
        ledger.find("tco_over_budget", "conditional", text, "Confirm that the budget is for the purchase alone.")


def _say_why_not_owned(ledger: Ledger, total_cost: TotalCost) -> None:
    prices, groups = ledger.prices, total_cost.order.estate.groups
    awaits_rate = lacking_prices(prices) and any(each.currency == "USD" for each in prices.inputs.purchases)
    if not (awaits_rate or all(total_cost.book.assets_of(year.order) for year in total_cost.years)):
        chips = dict.fromkeys(group.chip.name for group in groups if not prices.purchase(group.chip))
        machines = f"{' and '.join(chips)} machines".strip()
        advice = "Give a purchase price per GPU, or price the machines in the bill of materials."
        ledger.remark(
            "tco_no_price", f"Owning has no cost yet: the {machines} have no price in {prices.currency}.", advice
        )
        ledger.ask("pricing.purchases", f"What do the {machines} cost to buy?")
    elif not lacking_prices(prices):
        ledger.remark("tco_no_power", "Owning has no cost: the machines' power is not known.", "Give the chip's power.")
    if lacking := lacking_prices(prices):
        labels = _listed([field_spec(Pricing, name).label.lower().replace("kw", "kW") for name in lacking])
        text = f"Owning has no cost yet: its {'prices' if awaits_rate else 'defaults'} are in USD, and the deal is not."
        otherwise = "" if awaits_rate else f", or else {labels}"
        ledger.remark("tco_no_exchange_rate", text, f"State an exchange rate to {prices.currency}{otherwise}.")
        ledger.ask("pricing.per_usd", f"How many {prices.currency} does one US dollar cost?")


def _say_what_lacks_a_price(ledger: Ledger, total_cost: TotalCost) -> None:
    rows = [each for each in _rows(total_cost) if not each.row.spare_of]
    allowed_for = [kind for kind in _ALLOWED_FOR if _is_allowed_for(total_cost, kind)]
    if left_out := [each.row.description for each in rows if each.unit_price is None and each.kind not in allowed_for]:
        text = f"The total cost leaves out what has no price: {_listed(left_out)}."
        ledger.find("tco_unpriced", "conditional", text, "Price these in the bill of materials.")
    if similar := [each.row.description for each in rows if each.origin == "similar"]:
        text = f"The total cost prices these as the bill's other parts of their kind: {_listed(similar)}."
        ledger.find("tco_priced_alike", "conditional", text)
    if total_cost.staff and not total_cost.inputs.employees and len(total_cost.order.services) > 1:
        ledger.ask("pricing.employees", "How many employees share the cost? The uses are taken to have the same ones.")


def _listed(names: list[str]) -> str:
    *first, last = names = list(dict.fromkeys(names))
    if len(names) > _MOST_NAMED + 2:
        first, last = names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"
    between = "; " if any("," in each for each in names) else ", "
    return f"{between.join(first)} and {last}" if first else last


def coverage(total_cost: TotalCost) -> str:
    """Returns the sentences that say what each way to pay holds, and what none does."""
    order, book, owning, said = total_cost.order, total_cost.book, total_cost.owning, []
    trains = bool(total_cost.training_rent)
    if owning:
        machines = "a price per GPU" if book.source == "per_gpu" else "the bill of materials"
        said.append(f"Owning takes its machines from {machines}, and sells nothing back.")
        if any(pool.owned_gpus for pool in order.estate.pools):
            said.append("It counts the GPUs that you already own as bought.")
        if left := sum(price * share for price, share in owning.life_left):
            said.append(f"At the end, {worked_money(round(left), order.prices.currency)} of it is not yet written off.")
        if not any(each.asset.kind == "licences" for each in owning.bought):
            said.append("It counts no licence.")
    if order.one_off:
        runs = total_cost.runs_per_year
        kept = (
            "its machines are kept and powered all year if bought" if book.buys_jobs else "it is rented in every case"
        )
        often = {0: "once", 1: "once per year"}.get(runs, f"{runs} times per year")
        said.append(f"Training is run {often}, and {kept}.")
    if total_cost.rents:
        said.append("Renting is for each year's GPUs alone, without staff, storage, egress or licences.")
    if total_cost.api_bills:
        rented = " An API cannot train, so its line also holds the rent for training." * trains
        listed = order.prices.api_picked
        at = f" at {listed.provider}'s list price for {listed.model.rpartition('/')[2]}" if listed else ""
        said.append(f"The API carries the serving traffic{at}, on a model that may differ in quality.{rented}")
    return " ".join([*said, "Finance, tax and changes in prices are left out."])
