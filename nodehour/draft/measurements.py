"""A benchmark of the serving workload in view: what it is filed with, and what sizing as it was run would change."""

from collections.abc import Mapping
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.serving.deployment import Deployment
from nodehour.serving.replica.calibration import benchmark_lengths
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.work import usual_cache

MEASURED = "serving.measured"
LENGTHS = ("prompt_tokens", "output_tokens", "shared_prefix_tokens")


def served(draft: Draft) -> dict[str, Any]:
    """The model, engine and precision in use, under the names that a measurement gives them."""
    service = service_for(draft.value("serving"), draft.catalog)
    precision = {"weights": service.weights, "kv_cache": service.kv_cache}
    return {"model": service.model.name, "engine": service.inputs.engine.name, **precision}


def replica_on_screen(draft: Draft) -> dict[str, Any]:
    deployment = draft.sized("serving").workloads[draft.in_view]
    assert isinstance(deployment, Deployment)
    plan, replica = deployment.plan, {"chip": draft.value("serving.chip")}
    if plan is None:
        return {**replica, "gpus": deployment.placement.gpus_per_replica}
    shape = {"gpus": plan.shape.gpus, "pp": plan.shape.pp, "attention_dp": plan.shape.attention_dp or None}
    return {**replica, **shape, "draft_tokens": plan.shape.drafts or None, "users": plan.users_per_replica or None}


def is_of_the_model_in_use(draft: Draft) -> bool:
    return service_for(draft.value("serving"), draft.catalog).measured is not None


def record_speed(draft: Draft, tokens_per_s: Any) -> None:
    """Files a typed speed with what is on screen, unless it corrects a measurement of the same model."""
    path = f"{MEASURED}.tokens_per_s"
    if tokens_per_s is None:
        draft.edit(path, None, {MEASURED: None})
    elif is_of_the_model_in_use(draft):
        draft.edit(path, tokens_per_s)
    else:
        on_screen = served(draft) | benchmark_lengths(draft.value("serving")) | replica_on_screen(draft)
        measured = {name: value for name, value in on_screen.items() if value is not None}
        draft.edit(path, tokens_per_s, {MEASURED: {**measured, "tokens_per_s": tokens_per_s}})


def changes_to_match(draft: Draft, measured: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """By path, the value in use and the one to state, for each input in which the workload differs from the run.

    A precision that is the checkpoint's own is left not stated, so that it does not stay on for later models.
    """
    now, in_use, changes = draft.value("serving"), served(draft), {}
    service = service_for(now, draft.catalog)
    model = service.model.architecture
    if measured["model"] != in_use["model"]:
        changes["serving.model"] = in_use["model"], measured["model"]
        model = draft.catalog.models[measured["model"]].architecture
    own = {"weights": model.quantisation.weights.name, "kv_cache": usual_cache(model, measured["weights"])}
    for name, path in (("weights", "serving.weights"), ("kv_cache", "serving.engine.kv_cache")):
        if measured[name] != (draft.value(path) or own[name]):
            changes[path] = in_use[name], None if measured[name] == own[name] else measured[name]
    wanted = {name: measured.get(name, 0) for name in ("chip", *LENGTHS)} | {"engine.name": measured["engine"]}
    if now.cache_hit_rate and wanted["shared_prefix_tokens"] == now.cached_tokens:
        del wanted["shared_prefix_tokens"]  # the prefix stood for the hits
    elif now.cache_hit_rate:
        wanted["cache_hit_rate"] = 0
    for name, value in wanted.items():
        old = draft.catalog.chip(now.chip, "chip").id if name == "chip" else draft.value(f"serving.{name}")
        if old != value:
            changes[f"serving.{name}"] = old, value
    return changes


def add_measurement(draft: Draft, measured: Mapping[str, Any], *, changes_workload: bool) -> None:
    """Adds an imported run. The workload stays as it is, unless it is to be sized as the run was measured."""
    changes = {path: new for path, (_, new) in changes_to_match(draft, measured).items() if changes_workload}
    said = "The measurement took the place of the last." if draft.value(MEASURED) else "The measurement was added."
    leaving = {}
    if "serving.model" in changes:
        leaving = draft.stated_values(f"serving.{name}" for name in MODEL_FIELDS)
        changes = dict.fromkeys(leaving) | changes
    with draft.one_step():
        draft.change({MEASURED: dict(measured), **changes}, said + " The workload now matches it." * bool(changes))
        draft.put_aside(leaving)
