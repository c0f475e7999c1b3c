"""From hardware to the serving demand that it carries."""

import math

from nodehour import units
from nodehour.catalog import Catalog
from nodehour.deal.changes import DEMAND, changed, more_demand
from nodehour.deal.reverse.answer import Answer
from nodehour.errors import InputError
from nodehour.scenario.serving import PRESET_FIELDS, Serving
from nodehour.serving.answer import plan_answer
from nodehour.serving.deployment import Deployment, deploy
from nodehour.serving.sheet import serving_sheet

_QUESTION = "How many users can this hardware serve?"
_FOR_USERS = ("serving_plan.replicas", "serving_plan.users_that_fit", "serving_plan.most_users")
_FOR_A_RATE = ("serving_plan.replicas", "serving_speed.most_tokens_per_s")
_FURTHEST = 2**16  # times the stated demand, either way
_HALVINGS = 11  # which settle it to about 1%


def users_served(now: Deployment, gpus: int, catalog: Catalog) -> Answer:
    """With the model, lengths and speed targets as they stand."""
    inputs = changed(now.service.inputs, {"gpus": gpus, "replicas": None})
    if inputs.peak_requests_per_s:
        return _rate_carried(inputs, catalog)
    lengths = {name: getattr(inputs, name) for name in PRESET_FIELDS}
    there = deploy(changed(inputs, {**lengths, **dict.fromkeys(DEMAND)}), catalog)
    assert there.plan, "stated GPUs ask for a plan"
    text = plan_answer(there.plan)
    if inputs.staff and inputs.users and there.plan.works and not inputs.stated("users"):
        staff = inputs.staff * there.plan.most_users / inputs.users
        text += f" That is about {units.rounded(staff)} staff, at the same use."
    return _answer(text, there, _FOR_USERS, catalog)


def _rate_carried(inputs: Serving, catalog: Catalog) -> Answer:
    """Requests that come at a set rate run out of speed before they run out of memory."""

    def carrying(factor: float) -> Deployment | None:
        try:
            there = deploy(changed(inputs, more_demand(inputs, factor)), catalog)
        except InputError:  # past a limit on the demand
            return None
        return there if there.plan and there.plan.works and there.plan.meets_targets else None

    low, high, most = 1 / _FURTHEST, float(_FURTHEST), None
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        if there := carrying(middle):
            low, most = middle, there
        else:
            high = middle
    gpus = units.count(inputs.gpus or 0, f"{catalog.chip(inputs.chip, 'chip').name} GPU")
    if most is None:
        return Answer(_QUESTION, f"None for sure: {gpus} cannot hold this model and meet its speed targets.")
    carried = most.service.inputs
    sides = {"in": carried.input_tokens_per_month, "out": carried.output_tokens_per_month}
    month = " and ".join(f"{units.compact(tokens, 2)} tokens {side}" for side, tokens in sides.items() if tokens)
    demand = f"{units.rounded(carried.staff)} staff" if carried.staff else f"{month} a month"
    text = (
        f"About {demand} on {gpus}, which is {units.percent(low)} of the stated demand and "
        f"{units.count(carried.users or 0, 'user')} at once, at the cautious end of the predicted speed."
    )
    return _answer(text, most, _FOR_A_RATE, catalog)


def _answer(text: str, there: Deployment, keys: tuple[str, ...], catalog: Catalog) -> Answer:
    lines = serving_sheet(there, catalog).lines
    return Answer(_QUESTION, text, tuple(lines[key] for key in keys if key in lines))
