"""The assumptions behind a workload, each with two other values that it could well take."""

from collections.abc import Iterator
from dataclasses import dataclass

from nodehour.explore.changes import Changes
from nodehour.scenario.fields import field_spec
from nodehour.scenario.scaling import DEMAND_FIELDS, demand_times
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import Training
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.calibration import benchmark_lengths
from nodehour.serving.replica.speed import Speed
from nodehour.serving.usage import is_usage_assumed
from nodehour.text import units
from nodehour.text.rounding import round_up
from nodehour.training.run import TrainingRun, desk_utilisation

IF_STATED, IF_NOT_STATED = (0.75, 1.25), (0.5, 2)
HOW_FAR = (
    "A stated figure is moved by a quarter each way, and one that is not stated is halved and doubled. Utilisation "
    "and a benchmark span their predicted ranges. The other spans are for ranking, and are not odds."
)


@dataclass(frozen=True)
class Assumption:
    name: str  # of the input
    label: str
    question: str  # empty once the buyer has stated it
    trials: dict[str, Changes]  # by how each value reads


def _tried(inputs: Training | Serving, name: str, question: str, *values: object) -> Assumption:
    field = field_spec(type(inputs), name)

    def read(value: object) -> str:
        return (
            units.show(value, field.unit).removesuffix(" tokens")
            if isinstance(value, int | float)
            else field.choices.get(value, str(value))
        )

    trials: dict[str, Changes] = {read(value): {name: value} for value in values if value != getattr(inputs, name)}
    return Assumption(name, field.label, "" if inputs.stated(name) else question, trials)


def _scaled(inputs: Training | Serving, name: str, question: str = "", value: float | None = None) -> Assumption:
    field = field_spec(type(inputs), name)
    least, most = field.limits or (0, float("inf"))
    values = [(value or getattr(inputs, name)) * each for each in (IF_STATED if inputs.stated(name) else IF_NOT_STATED)]
    values = [round_up(each) if field.kind == "count" else each for each in values]
    return _tried(inputs, name, question, *(min(most, max(least, each)) for each in values))


def training_assumptions(run: TrainingRun) -> Iterator[Assumption]:
    inputs, window = run.job.inputs, run.job.window
    if inputs.flops:
        yield _tried(inputs, "flops_basis", "Are the FLOPs counted at peak, or achieved?", "peak", "achieved")
    elif inputs.text_gb:
        yield _scaled(inputs, "text_gb")
        yield _scaled(inputs, "epochs", "How many passes will the run make over the text?")
        yield _tried(inputs, "bytes_per_token", "How many bytes per token does a sample of the text give?", 3, 5)
    else:
        yield _scaled(inputs, "tokens", "How many tokens will the run see?", run.job.tokens)
    if not inputs.at_peak:
        asked = "What utilisation has the team reached on a like chip?"
        if forecast := run.forecast:
            shares = (round(desk_utilisation(run, speed), 2) or 0.01 for speed in (forecast.slow, forecast.fast))
            trials = {units.percent(share, 3): {"utilisation": share, "speed": None} for share in shares}
            question = "" if inputs.stated("utilisation") else asked
            yield Assumption("utilisation", field_spec(Training, "utilisation").label, question, dict(trials))
        else:
            yield _tried(inputs, "utilisation", asked, *(inputs.utilisation * each for each in IF_STATED))
        yield _scaled(inputs, "margin", "How much time went on restarts, checkpoints and evaluations in past runs?")
    if inputs.method != "full" and not (inputs.flops or run.sized_on):
        yield _tried(inputs, "lora_fraction", "Has the team timed adapters against full training?", 0.5, 1)
    yield from (_scaled(inputs, name) for name in ("weeks", "months") if inputs.stated(name))
    if window.has_start_range and window.earliest_start:
        trial = {f"{window.earliest_start.day} {window.earliest_start:%b}": {"latest_start": window.earliest_start}}
        yield Assumption("latest_start", "Start", "Can the earliest start be made firm?", dict(trial))
        if inputs.allowed_hours:
            yield _tried(
                inputs, "weeks_from", "From which start is the time counted?", "earliest_start", "actual_start"
            )


def _benchmark(plan: ServingPlan, speed: Speed) -> Assumption:
    """Returns what the plan would become if one replica were measured at either end of its predicted range."""
    users = plan.users_per_replica
    run = {"chip": plan.chip.id, "gpus": plan.shape.gpus, "users": users, **benchmark_lengths(plan.service.inputs)}
    if not plan.shape.is_plain:
        run |= {"pp": plan.shape.pp, "attention_dp": plan.shape.attention_dp, "draft_tokens": plan.shape.drafts}
    predicted = speed.with_users(users).tokens_per_s
    ends = {"slow end": predicted.low, "quick end": predicted.high}
    trials: dict[str, Changes] = {end: {"measured": {**run, "tokens_per_s": rate}} for end, rate in ends.items()}
    return Assumption("measured", "A benchmark", "", trials)


def _usage(inputs: Serving) -> Assumption:
    if is_usage_assumed(inputs):
        return _tried(inputs, "usage", "How many requests will an employee make in a day?", "light", "heavy")
    return _scaled(inputs, f"{inputs.staff_rule}_active_share", "What share of the staff will really use it?")


def serving_assumptions(now: Deployment) -> Iterator[Assumption]:
    service, plan, inputs = now.service, now.plan, now.service.inputs
    if not inputs.gpus and (stated := [name for name in DEMAND_FIELDS if inputs.stated(name)]):
        label = "Tokens" if inputs.token_fields else field_spec(Serving, stated[0]).label
        yield Assumption(stated[0], label, "", {f"{each - 1:+.0%}": demand_times(inputs, each) for each in IF_STATED})
    if inputs.staff and not inputs.stated("users"):
        yield _usage(inputs)
    if inputs.token_fields:
        yield _scaled(inputs, "peak_factor", "How far above the mean is the busiest hour?")
    narrower = {"bf16": "fp8", "fp8": "int4", "int8": "int4"}.get(service.weights)
    if narrower:
        yield _tried(inputs, "weights", f"Would {narrower.upper()} weights be good enough?", narrower)
    if not plan:
        yield _scaled(inputs, "headroom", "How much memory do the cache and the runtime need?")
        return
    if plan.speed and plan.works and not (inputs.measured or plan.choice.prefill):
        yield _benchmark(plan, plan.speed)
    if inputs.length_from_ratio != "prompt_tokens":
        yield _scaled(inputs, "prompt_tokens", "How long is a typical prompt, with its history and documents?")
    if inputs.length_from_ratio != "output_tokens":
        yield _scaled(inputs, "output_tokens", "How long is a typical reply, with any reasoning?")
    yield from (_scaled(inputs, name) for name in ("first_token_s", "user_tokens_per_s") if inputs.stated(name))
    if inputs.cache_hit_rate:
        yield _scaled(inputs, "cache_hit_rate", "How much of each prompt repeats an earlier one?")
    if plan.targets.names:
        yield _tried(inputs, "percentile", "Must the targets hold for 95 requests in 100?", "mean", "p95")
    yield _tried(inputs, "response", "Must replies feel instant?", "any", "instant")
    if not now.site_adds_spares:
        yield _tried(inputs, "redundancy", "Must it keep going when a server fails?", "none", "server")
    if service.kv_cache != "fp8":
        question = "" if inputs.engine.stated("kv_cache") else "Would an FP8 cache be good enough?"
        yield Assumption("engine.kv_cache", "KV cache", question, {"FP8": {"engine.kv_cache": "fp8"}})
