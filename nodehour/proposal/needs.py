"""What the buyer asked of each workload, in their own figures, beside what is proposed for it."""

from collections.abc import Iterator
from typing import NamedTuple

from nodehour.encoding.report.words import indexing_in_words, task_in_words, tasks_in_words
from nodehour.encoding.sized import SizedEncoding
from nodehour.scenario.fields import Inputs, field_spec
from nodehour.scenario.stages import FIRST_TITLE
from nodehour.scenario.training import Training
from nodehour.serving.deployment import Deployment
from nodehour.serving.pooling import SharedUse
from nodehour.serving.report.answer import demand_served
from nodehour.text import units
from nodehour.training.job import Job
from nodehour.training.programme.sized import Programme
from nodehour.training.sized import SizedTraining
from nodehour.workload import SizedWorkload, WorkloadId

_OF_SERVING = """preset usage prompt_tokens output_tokens longest_context_tokens response first_token_s
    user_tokens_per_s percentile hours redundancy weights gpus term start"""
_OF_RESERVATION = "weeks months earliest_start latest_start deadline gpus term"
_OF_TRAINING = f"method epochs {_OF_RESERVATION}"


class Need(NamedTuple):
    workload: WorkloadId
    purpose: str  # such as "serve Llama 3.3 70B to 2,000 staff"
    details: list[str]  # only what was stated
    proposed: str
    likely_range: str
    is_sized: bool  # and not only a starting shape
    uses: int = 1  # that it stands for


def need_of(id: WorkloadId, workload: SizedWorkload, answer: str) -> Need:
    if isinstance(workload, Deployment):
        details, is_sized = _stated(workload.service.inputs, _OF_SERVING), bool(workload.plan or workload.desk.is_sized)
        return Need(id, _to_serve(workload), list(details), answer, _range_of_count(workload), is_sized)
    if isinstance(workload, SizedEncoding):
        return _of_encoding(id, workload, answer)
    if isinstance(workload, Programme):
        return _of_programme(id, workload, answer)
    assert isinstance(workload, SizedTraining)
    details = _stated(workload.job.inputs, _OF_TRAINING)
    return Need(id, _to_train(workload.job), list(details), answer, _range_of_time(workload), bool(workload.pools))


def need_of_replicas(id: WorkloadId, use: SharedUse) -> Need:
    """Returns one need for all the uses that share replicas with this one, which is the first of them."""
    uses, gpus = len(use.replicas.demands), units.count(use.gpus, f"{use.chip.name} GPU")
    purpose, proposed = f"serve {use.service.model.title}", f"They share {gpus}."
    return Need(id, purpose, [], proposed, _range_of_count(use), True, uses)


def _of_encoding(id: WorkloadId, encoding: SizedEncoding, answer: str) -> Need:
    details = [*map(task_in_words, encoding.tasks), *filter(None, map(indexing_in_words, encoding.model_sets))]
    _, least, most = map(round, encoding.likely_gpus)
    return Need(id, f"run {tasks_in_words(encoding.tasks)}", details, answer, _likely_to_need(least, most), True)


def _of_programme(id: WorkloadId, programme: Programme, answer: str) -> Need:
    stages = programme.stated
    models = " and ".join(dict.fromkeys(each.job.model.title for each in programme.jobs))
    purpose = f"train {models} in {len(stages)} stages" if len(stages) > 1 else f"train {models}"
    details = [f"{each.name or FIRST_TITLE}: {_length(each)}" for each in stages]
    hours = programme.schedule and programme.schedule.predicted
    likely = _likely_to_take(hours.low, hours.high) if hours else ""
    return Need(id, purpose, [*details, *_stated(stages[0], _OF_RESERVATION)], answer, likely, bool(programme.pools))


def _length(stage: Training) -> str:
    runs = f", {stage.repeats:,} times" * (stage.repeats > 1)
    if stage.objective == "grpo":
        return f"{units.count(stage.rl.steps, 'step')} of GRPO{runs}"
    if stage.pairs:
        return f"{units.count(stage.pairs, 'pair')}{runs}"
    return (f"{units.compact(stage.given_tokens)} tokens" if stage.given_tokens else "length to confirm") + runs


def value_in_words(inputs: type[Inputs], name: str, value: object) -> str:
    field = field_spec(inputs, name)
    if isinstance(value, int | float):
        return units.show(value, field.unit)
    return field.choices.get(value) or units.show(str(value), field.unit)


def _stated(inputs: Inputs, names: str) -> Iterator[str]:
    for name in filter(inputs.stated, names.split()):
        field, value = field_spec(type(inputs), name), getattr(inputs, name)
        repeats_label = field.unit and isinstance(value, int | float) and units.is_named_in(field.unit, field.label)
        yield f"{field.label}: {units.figure(value) if repeats_label else value_in_words(type(inputs), name, value)}"


def _to_serve(deployment: Deployment) -> str:
    return f"serve {deployment.service.model.title} {demand_served(deployment.service)}".rstrip()


def _to_train(job: Job) -> str:
    inputs = job.inputs
    trained = f"{'train' if inputs.method == 'full' else 'fine-tune'} {job.model.title}"
    return f"{trained} {inputs.amount_in_words}".rstrip()


def _range_of_count(deployment: Deployment) -> str:
    if deployment.is_batch_work or not deployment.pools:  # the range is of its time, or stands beside another use
        return ""
    counts = [each.plan.counts for each in deployment.at_each_site if each.plan and each.plan.counts]
    return _likely_to_need(sum(each.hopeful.gpus for each in counts), sum(each.cautious.gpus for each in counts))


def _likely_to_need(least: int, most: int) -> str:
    return f"The need is likely to lie between {least:,} and {most:,} GPUs." if least < most else ""


def _range_of_time(training: SizedTraining) -> str:
    forecast = training.run_to_order and training.run_to_order.forecast
    if not forecast or forecast.is_measured:
        return ""
    return _likely_to_take(forecast.fast_hours, forecast.slow_hours)


def _likely_to_take(least_hours: float, most_hours: float) -> str:
    return f"At predicted speeds it is likely to take {units.duration_span(least_hours, most_hours)}."
