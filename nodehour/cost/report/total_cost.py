"""The lines, the table by year and the chart's rows of the total cost."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from nodehour.cost.report import total_cost_rules as rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.report.tables import after
from nodehour.cost.report.total_cost_notes import add_assumptions, add_doubts, coverage
from nodehour.cost.spending import EVEN, MONTHS, Crossing, Month, break_even, cumulative, months_until, point
from nodehour.cost.total_cost import CAPITAL, RUNNING, Owning, TotalCost
from nodehour.result.ranged import Ranged, added, exactly
from nodehour.result.rules import Operand, Rule, as_written, summed
from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.text.money import short_money

_LINE_NAMES = {"Buy": "Owning", "Rent": "Renting", "API": "API"}
_SHOWN: dict[str, Callable[[float], str]] = {
    "whole": "{:,.0f}".format,
    "share": units.percent,
    "cents": lambda amount: f"{amount:,.2f}" if amount >= 0.1 else units.figure(amount, 2),
}


class _Way(NamedTuple):
    """One way to pay for all the years."""

    name: str  # in the chart
    in_words: str
    rule: Rule
    cost: Ranged  # at present values
    spending: Sequence[Sequence[Month]]  # at present values: as expected, and at each end of any range


class _Table:
    """Records lines for each year and for all of them, and keeps their figures as the rows of a table."""

    def __init__(self, ledger: Ledger, total_cost: TotalCost) -> None:
        self.ledger, self.total_cost, self.years = ledger, total_cost, range(len(total_cost.years))
        self.rows: Rows = []

    def row(self, label: str, figures: Sequence[float | None], kind: str = "whole", *, is_total: bool = False) -> None:
        """Keeps a row, which has a figure for each year and then one for all of them."""
        cells = ["" if each is None else _SHOWN[kind](each) for each in figures]
        self.rows.append({"label": label, "cells": cells, "figures": figures, "kind": kind, "is_total": is_total})

    def add_year(self, rule: Rule, year: int, figure: Ranged, **operands: Operand) -> None:
        of_year = rule._replace(
            key=f"year {year + 1}/{rule.key}", label=f"{rule.label.removesuffix(', in all')}, year {year + 1}"
        )
        self.ledger.ranged(of_year, figure, "calculated", **operands)

    def add_sum(self, rule: Rule, figures: Sequence[Ranged], *, is_total: bool = False) -> None:
        in_all, values = added(*figures), [each.value for each in figures]
        self.ledger.ranged(rule._replace(template=rules.OVER_THE_YEARS.template), in_all, each=summed(values))
        self.row(rule.label, [*values, in_all.value], is_total=is_total)

    def add_present_value(self, rule: Rule, figures: Sequence[Ranged]) -> Ranged:
        """Returns the cost at present values, which is recorded where there is a discount rate."""
        discounts = [self.total_cost.discount(year) for year in self.years]
        parts = [each.times(1 / discount) for each, discount in zip(figures, discounts, strict=True)]
        value = Ranged(*map(round, added(*parts)))
        if self.total_cost.inputs.discount_rate:
            terms = (
                f"{as_written(each.value)} ÷ {as_written(by)}" for each, by in zip(figures, discounts, strict=True)
            )
            self.ledger.ranged(rules.PRESENT_VALUES[rule.key], value, each=" + ".join(terms))
            self.row(rules.PRESENT_VALUES[rule.key].label, [*[None] * len(figures), value.value])
        return value


def add_total_cost(ledger: Ledger, total_cost: TotalCost) -> None:
    """Records the lines and the tables `cost_by_year`, `cumulative_cost` and `total_cost_words`."""
    table = _Table(ledger, total_cost)
    has_costs = total_cost.owning or total_cost.rents or total_cost.api_bills
    title = f"Costs in {ledger.prices.currency}" if has_costs else "GPUs"
    table.rows.append({"label": title, "cells": [*(f"Year {n + 1}" for n in table.years), "In all"]})
    _add_growth(table, total_cost)
    owned = _add_owning(table, total_cost.owning) if total_cost.owning else None
    rivals = [
        _add_rival(table, name, in_words, rule, per_month)
        for name, in_words, rule, per_month in (
            ("Rent", "renting", rules.RENTED, total_cost.rents),
            ("API", "the API", rules.API, total_cost.api_bills),
        )
        if per_month
    ]
    add_assumptions(ledger, total_cost)
    add_doubts(ledger, total_cost)
    is_fair = owned is not None and not total_cost.short_years
    verdict = _verdict(ledger, total_cost, owned, rivals, is_fair=is_fair)
    growth = list(_growth_in_words(total_cost))
    ledger.comparisons[:0] = [verdict, *growth] if has_costs else growth or [verdict]
    ledger.tables["total_cost_words"] = lambda: [{"verdict": verdict, "covers": coverage(total_cost)}]
    ledger.tables["cost_by_year"] = table.rows.copy
    if owned or rivals:
        evens = [(each, break_even(owned.spending[0], each.spending[0])) for each in rivals if owned and is_fair]
        ways = [each for each in (owned, *rivals) if each]
        ledger.tables["cumulative_cost"] = partial(_chart_rows, ways, evens, total_cost)


def _growth_in_words(total_cost: TotalCost) -> Iterator[str]:
    """Yields how the years differ from the deal as stated, which every other figure is for."""
    gpus = [each.order.gpus for each in total_cost.years]
    if set(gpus) != {total_cost.order.gpus}:
        other = max(gpus) if max(gpus) > gpus[0] else min(gpus)
        later = f", and year {gpus.index(other) + 1} takes {other:,}" * (other != gpus[0])
        first = f"Year 1 takes {units.count(gpus[0], 'GPU')}{later}"
        yield f"{first}. The machines, and their price or monthly rent, are for 100% of the demand."


def _add_growth(table: _Table, total_cost: TotalCost) -> None:
    years = total_cost.years
    if total_cost.order.monthly:
        table.row("Share of the demand", [*(each.adoption for each in years), None], "share")
    table.row(rules.GPUS.label, [*(each.order.gpus for each in years), None])
    bought = []
    for year, top_ups in enumerate(total_cost.gpus_bought):
        table.add_year(rules.GPUS, year, exactly(years[year].order.gpus), gpus=years[year].order.gpus)
        bought.append(exactly(sum(each.amount for each in top_ups)))
        gaps = " + ".join(_gap(as_written(each.needed), each.held) for each in top_ups)
        table.add_year(rules.GPUS_BOUGHT, year, bought[-1], each=gaps or "0")
    table.add_sum(rules.GPUS_BOUGHT, bought)


def _gap(needed: str, held: float) -> str:
    return f"{needed} − {as_written(held)}" if held else needed


def _operands(owning: Owning, part: str, year: int) -> dict[str, Operand]:
    if part in (*CAPITAL, "licences"):
        gaps = (_gap(f"round({each.asset.working})", each.top_up.held) for each in owning.bought_in(year, part))
        return {"each": " + ".join(gaps) or "0"}
    return {
        **owning.running[year]._asdict(),
        "price": owning.mean_under_support(year),
        "administrators": owning.administrators(year),
        "each": owning.administrator_per_year,
        "runs": owning.total_cost.runs_in(year),
        "training": owning.training_rent,
    }


def _add_parts(table: _Table, owning: Owning, names: Sequence[str], rule: Rule) -> list[int]:
    """Returns each year's sum of these parts. A part that costs nothing in any year has no row."""
    costs = {name: [owning.part(name, year) for year in table.years] for name in names}
    costs = {name: by_year for name, by_year in costs.items() if any(by_year)}
    for name, by_year in costs.items():
        for year, cost in enumerate(by_year):
            table.add_year(rules.PARTS[name], year, exactly(cost), **_operands(owning, name, year))
        table.add_sum(rules.PARTS[name], list(map(exactly, by_year)))
    parts = [[by_year[year] for by_year in costs.values()] for year in table.years]
    for year, own in enumerate(parts):
        table.add_year(rule, year, exactly(sum(own)), each=summed(own) or "0")
    table.add_sum(rule, [exactly(sum(own)) for own in parts], is_total=True)
    return list(map(sum, parts))


def _add_owning(table: _Table, owning: Owning) -> _Way:
    ledger, total_cost = table.ledger, owning.total_cost
    capital, running = (
        _add_parts(table, owning, CAPITAL, rules.CAPITAL),
        _add_parts(table, owning, RUNNING, rules.RUNNING),
    )
    owned = [exactly(capital[year] + running[year]) for year in table.years]
    for year, figure in enumerate(owned):
        table.add_year(rules.OWNED, year, figure, capital=capital[year], running=running[year])
    table.add_sum(rules.OWNED, owned, is_total=True)
    if employees := total_cost.employees:
        shares, in_all, months = [], added(*owned).value, MONTHS * len(owned)
        for year, figure in enumerate(owned):
            shares.append(figure.times(1 / employees / MONTHS))
            table.add_year(rules.PER_EMPLOYEE, year, shares[-1], owned=figure.value, employees=employees, months=MONTHS)
        ledger.add(rules.PER_EMPLOYEE, in_all / employees / months, owned=in_all, employees=employees, months=months)
        table.row(rules.PER_EMPLOYEE.label, [*(each.value for each in shares), in_all / employees / months], "cents")
    if left := owning.life_left:
        terms = " + ".join(f"{as_written(price)} × {as_written(share)}" for price, share in left)
        ledger.add(rules.LIFE_LEFT, round(sum(price * share for price, share in left)), each=terms)
    cost = table.add_present_value(rules.OWNED, owned)
    return _Way("Buy", "owning", rules.OWNED, cost, [total_cost.discounted(owning.spending)])


def _add_rival(table: _Table, name: str, in_words: str, rule: Rule, per_month: Sequence[Ranged]) -> _Way:
    total_cost, costs = table.total_cost, []
    training = total_cost.training_rent or 0
    for year, monthly in enumerate(per_month):
        runs = total_cost.runs_in(year)
        costs.append(Ranged(*(round(MONTHS * each + runs * training) for each in monthly)))
        table.add_year(rule, year, costs[-1], monthly=monthly.value, runs=runs, training=training)
    table.add_sum(rule, costs, is_total=True)
    spending = [total_cost.discounted(total_cost.with_training(end)) for end in zip(*per_month, strict=True)]
    return _Way(name, in_words, rule, table.add_present_value(rule, costs), spending)


def _verdict(ledger: Ledger, total_cost: TotalCost, owned: _Way | None, rivals: list[_Way], *, is_fair: bool) -> str:
    """Returns the sentences that sum up the years, and records the break-evens that they name."""
    inputs, gpus = total_cost.inputs, [each.order.gpus for each in total_cost.years]
    opening = f"Over {units.count(len(gpus), 'year')}"
    ways = [each for each in (owned, *rivals) if each]
    if not ways:
        later = "in every year" if len(set(gpus)) == 1 else f"at first and {gpus[-1]:,} in the last year"
        return f"{opening}, it takes {units.count(gpus[0], 'GPU')} {later}."
    currency, costs = ledger.prices.currency, []
    for way in ways:
        about, verb = "about " * (not way.cost.is_measured), " costs" * (way is ways[0])
        costs.append(f"{way.in_words}{verb} {about}{short_money(way.cost.value, currency)}")
    opening += f", discounted at {units.percent(inputs.discount_rate)}" if inputs.discount_rate else ""
    said = f"{opening}, {units.listed(costs)}."
    verdicts = [_against(ledger, owned, rival) for rival in rivals] if owned and is_fair else []
    if verdicts == [f"does not beat {each.in_words}" for each in rivals] and verdicts[1:]:
        verdicts = ["beats neither renting nor the API"]
    is_mixed = len({each.startswith("beats") for each in verdicts}) > 1
    return f"{said} In that time, owning {(', but ' if is_mixed else ' and ').join(verdicts)}." if verdicts else said


def _against(ledger: Ledger, owned: _Way, rival: _Way) -> str:
    evens = [break_even(owned.spending[0], each) for each in rival.spending]
    expected, _, if_high = evens
    if not (expected and (months := months_until(evens))):
        return f"{'may not' if if_high else 'does not'} beat {rival.in_words}"
    ledger.ranged(rules.BREAK_EVENS[rival.rule.key], months, "calculated", **expected._asdict())
    return f"beats {rival.in_words} {after(months.value)}"


def _chart_rows(ways: Sequence[_Way], evens: Sequence[tuple[_Way, Crossing | None]], total_cost: TotalCost) -> Rows:
    rows = []
    for way in ways:
        *corners, end = cumulative(way.spending[0])
        rows += [*(point(way.name, *each) for each in corners), point(way.name, *end, _LINE_NAMES[way.name])]
    marked = (
        (even.months, even.spent, f"Beats {rival.in_words} {after(even.months)}") for rival, even in evens if even
    )
    rows += [point(EVEN, *each) for each in sorted(marked)]
    of_all = {"currency": total_cost.order.prices.currency, "is_discounted": bool(total_cost.inputs.discount_rate)}
    return [row | of_all for row in rows]
