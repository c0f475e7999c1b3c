"""Whether an engine runs a model on a chip at all, whatever the shape of the replica."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from nodehour.catalog import Chip
from nodehour.catalog.engine_support import SupportRule, generation_of, support_rule
from nodehour.model import Architecture, Attention, CompressedAttention, FormatName, LatentAttention
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.work import stored_format, usual_cache


def cache_on(service: Service, chip: Chip) -> Literal["bf16", "fp8"]:
    """Returns the cache's precision: as stated, or else the checkpoint's own if the engine takes that on the chip."""
    engine, model = service.inputs.engine, service.model.architecture
    if engine.kv_cache or usual_cache(model, service.weights) == "bf16":
        return engine.kv_cache or "bf16"
    return "bf16" if _obstacles(engine.name, _fp8_cache_features(model), generation_of(chip)) else "fp8"


def obstacles(service: Service, chip: Chip) -> tuple[SupportRule, ...]:
    """Returns the engine's rules that forbid this service on the chip, or leave it in doubt."""
    engine = service.inputs.engine
    features = _features(service.model.architecture, service.weights, cache_on(service, chip))
    return _obstacles(engine.name, (*features, "offload") if engine.offload_gb else features, generation_of(chip))


def refusal(service: Service, chip: Chip) -> SupportRule | None:
    """Returns the rule by which the engine cannot run this service on the chip, if there is one."""
    return next((rule for rule in obstacles(service, chip) if rule.support == "fails"), None)


@lru_cache(maxsize=1024)
def _obstacles(engine: str, features: tuple[str, ...], generation: str | None) -> tuple[SupportRule, ...]:
    rules = (support_rule(engine, feature, generation) for feature in features)
    return tuple(rule for rule in rules if rule and rule.support != "runs")


@lru_cache(maxsize=256)
def _features(model: Architecture, weights: FormatName, kv_cache: str) -> tuple[str, ...]:
    """Returns what the service asks of an engine, as data/engine_support.csv names it."""
    with_cache = _fp8_cache_features(model) if kv_cache == "fp8" else ()
    of_model = "any model", f"family {model.family}", *_attention_features(model)
    named = (*of_model, *_weight_features(model, weights), *with_cache)
    return tuple(dict.fromkeys(named))


def _fp8_cache_features(model: Architecture) -> tuple[str, ...]:
    return tuple(f"{kind} with an fp8 cache" for kind in _attention_features(model))


def _attention_features(model: Architecture) -> Iterator[str]:
    for layer, _ in model.layer_kinds:
        mixer = layer.mixer
        if isinstance(mixer, CompressedAttention) or (isinstance(mixer, LatentAttention) and mixer.top_tokens):
            yield "sparse attention"
        elif isinstance(mixer, LatentAttention) and not mixer.expanded_cache:
            yield "latent attention"
        elif isinstance(mixer, Attention) and mixer.sinks:
            yield "attention sinks"


def _weight_features(model: Architecture, weights: FormatName) -> Iterator[str]:
    checkpoint = model.quantisation
    method = checkpoint.method if weights == checkpoint.weights.name else ""
    if method:
        yield from (method, f"{method} {weights}")
    for layer, _ in model.layer_kinds:
        for matrix in layer.matrices:
            stored = stored_format(model, weights, layer, matrix)
            # 8-bit integers in groups are unpacked by the kernels that unpack 4-bit ones.
            name = "int4" if stored.name == "int8" and stored.group_size else stored.name
            yield from (name, f"{name} experts") if matrix.role == "experts" else (name,)
