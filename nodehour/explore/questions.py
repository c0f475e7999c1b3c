"""The open questions, ranked by how far each answer could move the deal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nodehour.explore.sensitivity import Swing, Tornado
from nodehour.result.summary import Sheet
from nodehour.scenario.presets import SpeedTargets
from nodehour.text import units
from nodehour.text.money import short_money


@dataclass(frozen=True)
class Asked:
    text: str
    stake: str  # empty where no swing was worked out
    reach: tuple[float, ...]  # money over the run or a year, if all has a price; then GPUs; then what breaks ties


def ranked_questions(workloads: Sequence[tuple[Sheet, Tornado | None]], currency: str) -> list[Asked]:
    """Returns the sheets' own questions, and one for each default that moves the answer."""
    asked = []
    by_money = all(tornado.base.cost for _, tornado in workloads if tornado)
    for sheet, tornado in workloads:
        swings = {swing.assumption.name: swing for swing in tornado.swings} if tornado else {}
        own = {_swung_by(question.field): question.text for question in sheet.questions}
        further = {name: swing.assumption.question for name, swing in swings.items() if any(swing.reach[:2])}
        for name, text in (further | own).items():
            if text and tornado and (swing := swings.get(name)):
                reach = reach_in_deal(swing, tornado, by_money=by_money)
                asked.append(Asked(sheet.named(text), _stake(swing, tornado, currency), reach))
            elif text:
                asked.append(Asked(sheet.named(text), "", ()))
    return sorted({each.text: each for each in asked}.values(), key=lambda each: each.reach, reverse=True)


def reach_in_deal(swing: Swing, tornado: Tornado, *, by_money: bool) -> tuple[float, ...]:
    """Returns the swing's size, in terms that compare with those of other workloads."""
    number, cost, load = swing.reach
    money = cost * (tornado.base.cost or 0) * (12 if tornado.is_monthly else 1) * by_money
    return money, number * tornado.gpus, cost, load


def _swung_by(field: str) -> str:
    """Returns the assumption that a question about this input would settle."""
    name = re.sub(r"^\w+\.", "", field).removesuffix(".tokens_per_s")
    return "response" if name in SpeedTargets._fields else name


def _stake(swing: Swing, tornado: Tornado, currency: str) -> str:
    outcomes = (swing.base, *swing.outcomes.values())
    numbers, costs = [each.number for each in outcomes], [each.cost for each in outcomes if each.cost]
    spans = []
    if min(numbers) < max(numbers):
        spans.append(f"{min(numbers):,} to {units.count(max(numbers), tornado.noun)}")
    if costs and min(costs) < max(costs):
        spans.append(f"{short_money(min(costs), currency)} to {short_money(max(costs), currency)}")
        spans[-1] += " per month" * tornado.is_monthly
    return ", ".join(spans) or "No change"
