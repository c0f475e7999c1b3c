"""What a programme's stages come to on so many GPUs, and how late they may start."""

from collections.abc import Iterator
from datetime import timedelta

from nodehour.cost.prices import Prices
from nodehour.cost.programmes import cost_of
from nodehour.explore.reverse.answer import Answer
from nodehour.text import units
from nodehour.text.money import worked_money
from nodehour.text.rounding import round_up, within
from nodehour.training.programme.schedule import Schedule
from nodehour.training.report.programme.headline import headline


def programme_answers(schedule: Schedule, prices: Prices) -> Iterator[Answer]:
    cost = cost_of(schedule, prices) if schedule.predicted else None
    costs = f" The term costs {worked_money(cost, prices.currency)}." if cost else ""
    yield Answer(f"What would {units.count(schedule.gpus, 'GPU')} do?", headline(schedule) + costs, ())
    deadline, hours = schedule.first_job.inputs.deadline, schedule.confident_hours
    if deadline and schedule.predicted and within(hours, schedule.first_job.terms[-1].hours):
        last = units.day(deadline - timedelta(round_up(hours / units.HOURS_PER_DAY)))
        text = f"By {last}, to be {units.percent(schedule.confidence)} likely to meet the deadline."
        yield Answer("When must the first stage start?", text, ())
