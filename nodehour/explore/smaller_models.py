"""The best-scoring models that carry a workload's demand on fewer GPUs."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from nodehour.catalog.chosen import choose_model
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.catalog.model_scores import ModelScores, model_scores
from nodehour.catalog.models import ModelRecord
from nodehour.cost.buying import Buying
from nodehour.errors import InputError
from nodehour.model import WEIGHT_FORMATS, Architecture
from nodehour.result.summary import Fix
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.scaling import has_demand
from nodehour.scenario.serving import Serving
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.sizing.sized import Sized, work_out
from nodehour.workload import SizedWorkload, WorkloadId
from nodehour.workload.machines import NO_ENTRY

_SHOWN = 5
# What was stated of the present model, and would be wrong of another.
_OF_THE_MODEL = ("config", "parameters", "measured", "replicas", "engine.tp", "engine.pp", "engine.attention_dp")


class ModelOption(NamedTuple):
    """The deal on one model. The GPUs and the rent are those of all its serving, since workloads may share them."""

    title: str
    scores: ModelScores | None
    gpus: int
    rent: float | None
    purchase: float | None
    adoption: Fix | None  # None for the model in use


def scores_of(sized: Sized, id: WorkloadId) -> ModelScores | None:
    name = _inputs(sized, id).model
    return model_scores().get(sized.catalog.model(name, "serving.model").id) if name else None


def scored_modes(scores: ModelScores | None) -> list[bool]:
    """Returns whether each way in which the model can be compared is with reasoning."""
    return [each for each in (False, True) if scores is None or scores.gpqa(reasoning=each) is not None]


def smaller_models(sized: Sized, id: WorkloadId, *, reasoning: bool) -> list[ModelOption]:
    """Returns the model in use and then the cheaper ones, best score first. With no demand there are none."""
    inputs = _inputs(sized, id)
    model = choose_model(inputs, sized.catalog, "serving")
    if not (has_demand(inputs) and model.architecture.generates):
        return []
    now = _option(_sized_for_demand(sized, id, {}), model.title, scores_of(sized, id), None)

    # One use alone on another model would only give up the replicas that it shares.
    alike = (use for use, each in sized.stated.items() if _is_same_model(each.workload.inputs, inputs))
    uses = list(alike) if sized.scenario.share_replicas else [id]
    whose = f" in the {len(uses):,} uses of {model.title}" * (len(uses) > 1)

    def cheaper() -> Iterator[ModelOption]:
        scored = [(score, each) for each in model_scores().values() if (score := each.gpqa(reasoning=reasoning))]
        for _, scores in sorted(scored, key=lambda pair: -pair[0]):
            record = sized.catalog.models.get(scores.model)
            if record is None or not _is_worth_sizing(record.architecture, model.architecture, inputs):
                continue
            changes = {name: value for use in uses for name, value in _swap(sized, use, record).items()}
            try:
                there = _sized_for_demand(sized, id, changes)
            except InputError:
                continue  # such as a technique that this model does not have
            title = name_in_a_sentence(record.id)
            option = _option(there, title, scores, Fix(f"{title}{whose}.", changes))
            if option.gpus < now.gpus and not any(each.shortfalls for each in _changed_workloads(there, sized)):
                yield option

    return [now, *islice(cheaper(), _SHOWN)]


def _changed_workloads(there: Sized, now: Sized) -> list[SizedWorkload]:
    """Returns the workloads that the swap has changed."""
    return [each for id, each in there.workloads.items() if each is not now.workloads.get(id)]


def _is_worth_sizing(other: Architecture, own: Architecture, inputs: Serving) -> bool:
    is_smaller = other.parameters < own.parameters or other.active_parameters < own.active_parameters
    return is_smaller and inputs.longest_tokens <= (other.max_context or inputs.longest_tokens)


def _is_same_model(other: object, own: Serving) -> bool:
    return isinstance(other, Serving) and all(getattr(other, name) == getattr(own, name) for name in MODEL_FIELDS)


def _swap(sized: Sized, id: WorkloadId, record: ModelRecord) -> dict[str, Any]:
    workload, inputs = sized.stated[id].workload, _inputs(sized, id)
    changes: dict[str, Any] = {**dict.fromkeys(_OF_THE_MODEL), "model": record.id}
    if inputs.weights and WEIGHT_FORMATS[inputs.weights].bits > record.architecture.quantisation.weights.bits:
        changes["weights"] = None  # widening a checkpoint brings nothing back
    return {f"{workload.path}.{name}": value for name, value in changes.items()} | _machines_freed(sized, id)


def _machines_freed(sized: Sized, id: WorkloadId) -> dict[str, Any]:
    stated = sized.stated[id]
    is_fixed = stated.inputs.machines and stated.path != NO_ENTRY
    return {f"{stated.path}.machines": None} if is_fixed and not _inputs(sized, id).gpus else {}


def _inputs(sized: Sized, id: WorkloadId) -> Serving:
    inputs = sized.stated[id].workload.inputs
    assert isinstance(inputs, Serving), "only serving has a model that could be swapped"
    return inputs


def _sized_for_demand(sized: Sized, id: WorkloadId, changes: dict[str, Any]) -> Sized:
    """Returns the changed deal on the GPUs that its demand needs, even where it states those that it has."""
    stated = sized.stated[id]
    if _inputs(sized, id).gpus:
        changes = changes | {f"{stated.workload.path}.gpus": None, f"{stated.workload.path}.replicas": None}
        changes |= {f"{stated.path}.machines": None} if stated.inputs.machines else {}
    scenario = with_changes(sized.scenario.as_stated(), changes)
    return work_out(scenario, sized.base_catalog, sized.cache.for_trial("smaller model"))


def _option(there: Sized, title: str, scores: ModelScores | None, adoption: Fix | None) -> ModelOption:
    order = there.order
    return ModelOption(
        title, scores, sum(each.gpus for each in order.monthly), order.rent, Buying(order).price, adoption
    )
