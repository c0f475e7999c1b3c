"""From hardware to the serving demand that it carries."""

from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.explore.changes import changed
from nodehour.explore.reverse.answer import Answer
from nodehour.scenario.scaling import DEMAND_FIELDS
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import Deployment, deploy
from nodehour.serving.plan import plan_at_full_load
from nodehour.serving.replica.service import service_for
from nodehour.serving.report.answer import demand_in_words, plan_answer
from nodehour.serving.report.fixes import shape_changes
from nodehour.serving.report.sheet import serving_sheet
from nodehour.text import units

_QUESTION = "How many users can this hardware serve?"
_FOR_USERS = ("serving_plan.replicas", "serving_plan.users_that_fit", "serving_plan.most_users")
_FOR_A_RATE = ("serving_plan.replicas", "serving_plan.most_requests_per_replica", "serving_speed.most_tokens_per_s")


def users_served(now: Deployment, gpus: int, catalog: Catalog) -> Answer:
    """Returns what these GPUs carry, with the model, lengths and speed targets as they stand."""
    answer = _served_at_one_site(now, gpus, catalog)
    caveat = " That is at one site, with nothing kept for its loss." * (len(now.at_each_site) > 1)
    return replace(answer, text=answer.text + caveat)


def _served_at_one_site(now: Deployment, gpus: int, catalog: Catalog) -> Answer:
    inputs = changed(now.service.inputs, {"gpus": gpus, "replicas": None})
    if now.service.load.is_rate:
        return _rate_carried(inputs, catalog)
    lengths = {"prompt_tokens": inputs.prompt_tokens, "output_tokens": inputs.output_tokens}
    there = deploy(changed(inputs, {**lengths, **dict.fromkeys(DEMAND_FIELDS)}), catalog)
    assert there.plan, "stated GPUs ask for a plan"
    text, users = plan_answer(there.plan), now.service.load.users
    if inputs.staff and users and there.plan.meets_targets and not inputs.users:
        text += f" That is about {units.rounded(inputs.staff * there.plan.most_users / users)} staff, at the same use."
    return _answer(text, there, _FOR_USERS, catalog)


def _rate_carried(inputs: Serving, catalog: Catalog) -> Answer:
    service, chip = service_for(inputs, catalog), catalog.chip(inputs.chip, "serving.chip")
    gpus = units.count(inputs.gpus or 0, f"{chip.name} GPU")
    most = plan_at_full_load(service, chip)
    if most.out_of_reach or not (most.works and most.has_spares):
        return Answer(_QUESTION, f"None: {gpus} cannot hold this model and meet all that is stated.")
    times = most.choice.times_carried(service.load, most.targets, inputs.confidence)
    text = f"About {demand_in_words(service, times)} on {gpus}, which is {units.percent(times)} of the stated demand."
    if most.choice.prefill:  # two pools cannot be stated as one shape
        return Answer(_QUESTION, text)
    shaped = changed(inputs, {name.replace("__", "."): value for name, value in shape_changes(most.shape).items()})
    return _answer(text, deploy(shaped, catalog), _FOR_A_RATE, catalog)


def _answer(text: str, there: Deployment, keys: tuple[str, ...], catalog: Catalog) -> Answer:
    lines = serving_sheet(there, catalog).lines
    return Answer(_QUESTION, text, tuple(lines[key] for key in keys if key in lines))
