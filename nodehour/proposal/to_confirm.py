"""The assumptions that move the deal most, for the buyer to confirm."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from nodehour.explore.exploration import Exploration
from nodehour.explore.questions import reach_in_deal
from nodehour.explore.sensitivity import Outcome, Swing, Tornado, first_stage_tornado
from nodehour.proposal.needs import value_in_words
from nodehour.scenario.fields import FieldSpec, field_spec
from nodehour.scenario.stages import OF_THE_RESERVATION
from nodehour.serving.deployment import Deployment
from nodehour.text import units
from nodehour.text.money import short_money
from nodehour.training.programme.sized import Programme
from nodehour.training.sized import SizedTraining
from nodehour.workload import WorkloadId

_ASKED = 3


class ToConfirm(NamedTuple):
    workload: WorkloadId
    name: str  # of the input
    field: FieldSpec
    question: str
    assumed: str
    is_stated: bool
    otherwise: list[str]  # what other values would give
    unsets: tuple[str, ...]  # the inputs that would overrule a new value


def most_telling(explored: Exploration) -> list[ToConfirm]:
    """Returns the three numbers or choices that move the money most or, where that is not known, the GPUs."""
    tornadoes = {id: tornado for id in explored.largest if (tornado := _tornado(explored, id))}
    by_money = all(tornado.base.cost for tornado in tornadoes.values())
    found = [
        (reach_in_deal(swing, tornado, by_money=by_money), each)
        for id, tornado in tornadoes.items()
        for swing in tornado.swings
        for each in _to_confirm(explored, id, tornado, swing)
    ]
    in_order = [each for _, each in sorted(found, key=lambda pair: pair[0], reverse=True)]
    if len(explored.largest) < len(explored.workloads):  # many uses would all ask the same question
        in_order = [each for each in in_order if each is next(one for one in in_order if one.name == each.name)]
    return in_order[:_ASKED]


def _tornado(explored: Exploration, id: WorkloadId) -> Tornado | None:
    workload = explored.sized.workloads[id]
    if isinstance(workload, Programme):
        return first_stage_tornado(workload, explored.sized.catalog, explored.prices)
    return explored.tornado(id)


def value_in_use(explored: Exploration, id: WorkloadId, name: str) -> Any:
    """Returns the value that the workload was sized on, which the sizing chooses where some inputs are not stated."""
    workload = explored.sized.workloads[id]
    if isinstance(workload, Deployment) and name == "weights":
        return workload.service.weights
    run = workload.run if isinstance(workload, SizedTraining) else None
    if isinstance(workload, Programme) and workload.schedule:
        run = workload.schedule.plans[0].run
    if run and name in ("tokens", "utilisation"):
        return run.job.tokens if name == "tokens" else round(run.utilisation, 3)
    return getattr(explored.sized.stated[id].workload.inputs, name)


def _to_confirm(explored: Exploration, id: WorkloadId, tornado: Tornado, swing: Swing) -> Iterator[ToConfirm]:
    """Yields the swing's input, if a slider can hold it. A benchmark is left to the acceptance test."""
    inputs, assumption = explored.sized.stated[id].workload.inputs, swing.assumption
    name = assumption.name
    if name not in type(inputs).model_fields:
        return
    field, value = field_spec(type(inputs), name), value_in_use(explored, id, name)
    if value is None or field.kind not in ("choice", "count", "quantity", "share"):
        return
    otherwise = [f"{tried}: {_gives(each, tornado, explored)}" for tried, each in swing.outcomes.items()]
    if tornado.noun == "GPU" and tornado.base.number != tornado.gpus:
        otherwise.insert(0, f"Sized afresh, as it is: {_gives(tornado.base, tornado, explored)}")
    unsets = tuple(other for other, new in next(iter(assumption.trials.values())).items() if new is None)
    assumed = value_in_words(type(inputs), name, value)
    question = assumption.question or field.help
    if len(stages := explored.sized.stated[id].workload.stages) > 1 and name not in OF_THE_RESERVATION:
        question += f" This is for the first of the {len(stages)} stages."
    yield ToConfirm(id, name, field, question, assumed, bool(inputs.stated(name)), otherwise, unsets)


def _gives(outcome: Outcome, tornado: Tornado, explored: Exploration) -> str:
    cost = f", rent of {short_money(outcome.cost, explored.prices.currency)}" if outcome.cost else ""
    return units.count(outcome.number, tornado.noun) + cost + " per month" * bool(cost and tornado.is_monthly)
