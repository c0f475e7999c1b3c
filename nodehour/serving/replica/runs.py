"""The shipped serving runs as the product uses them: how much evidence stands behind a case, and the nearest runs."""

import csv
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from heapq import nsmallest
from typing import Literal, NamedTuple

from nodehour.catalog import builtin_catalog
from nodehour.catalog.paths import DATA
from nodehour.model import Architecture, Attention, CompressedAttention, LatentAttention
from nodehour.scenario.engine import ENGINES
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.work import ReplicaSetup

EVIDENCE_FILE = DATA / "serving_publishers_by_trait.json"
_ENOUGH_PUBLISHERS = 2  # a trait with fewer gets a remark
_UNKNOWN_TRAIT_VARIANCE = 0.5  # added to that of a well-measured case; n publishers leave 1 ÷ (1 + n) of it
_EXPERTS_SPREAD = 1.4  # experts' kernels vary far more between engines and versions than dense ones
_LONG_PROMPT, _VERY_LONG_PROMPT = 10_000, 40_000
_SMALL_MODEL = 5e9

BenchmarkKind = Literal["closed_loop", "static_batch", "saturated"]
_BENCHMARK_KINDS = {
    "closed_loop": "a fixed number of users",
    "static_batch": "static batches",
    "saturated": "saturating load",
}


class PublishedServing(NamedTuple):
    cells: Mapping[str, str]
    setup: ReplicaSetup


class PublisherCounts(NamedTuple):
    """This counts the publishers who measured each trait, and not the runs, which share their publisher's tuning."""

    counts: Counter[str]

    @classmethod
    def of(cls, runs: Iterable[tuple[str, ReplicaSetup, BenchmarkKind]]) -> "PublisherCounts":
        """Returns the counts for runs given as publisher, setup and kind of benchmark."""
        seen = {(publisher, trait) for publisher, setup, load in runs for trait in traits(setup, load)}
        return cls(Counter(trait for _, trait in seen))

    def spread(self, setup: ReplicaSetup, load: BenchmarkKind = "closed_loop") -> float:
        """Returns how many times wider the range is, in logarithms, than that of a well-measured dense model."""
        unknown = sum(1 / (1 + self.counts[trait]) for trait in traits(setup, load))
        return math.sqrt(1 + _UNKNOWN_TRAIT_VARIANCE * unknown) * (_EXPERTS_SPREAD if setup.model.experts else 1)

    def gaps(self, setup: ReplicaSetup, load: BenchmarkKind = "closed_loop") -> list[str]:
        return [trait for trait in traits(setup, load) if self.counts[trait] < _ENOUGH_PUBLISHERS]


def traits(setup: ReplicaSetup, load: BenchmarkKind) -> list[str]:
    """Returns what could make a case unlike the others, each worded to follow "few measured runs or none have"."""
    model, shape = setup.model, setup.shape
    has = {
        f"the {setup.chip.name}": True,
        f"the {ENGINES.get(setup.engine, setup.engine)} engine": True,
        _BENCHMARK_KINDS[load]: True,
        f"{setup.weights.upper()} weights": True,
        f"{model_kind(model)} models": True,
        "models under 5B parameters": model.parameters < _SMALL_MODEL,
        f"prompts over {_LONG_PROMPT:,} tokens": _LONG_PROMPT < setup.prompt_tokens <= _VERY_LONG_PROMPT,
        f"prompts over {_VERY_LONG_PROMPT:,} tokens": setup.prompt_tokens > _VERY_LONG_PROMPT,
        "pipeline stages": shape.pp > 1,
        "a replica across machines": shape.gpus > setup.gpus_per_machine,
        "offloaded weights": setup.offload_bytes > 0,
        f"{setup.chip.vendor} engines from before 2025": setup.engine_age_years > 0,
    }
    return [trait for trait, at_percentile in has.items() if at_percentile]


def model_kind(model: Architecture) -> str:
    mixers = [layer.mixer for layer, _ in model.layer_kinds if layer.mixer]
    if any(not isinstance(mixer, Attention | LatentAttention | CompressedAttention) for mixer in mixers):
        return "linear-attention"
    if any(getattr(mixer, "top_tokens", None) for mixer in mixers):
        return "sparse-attention"
    if any(isinstance(mixer, LatentAttention) for mixer in mixers):
        return "latent-attention"
    return "expert" if model.experts else "dense"


@cache
def undoubted_runs(study_name: str) -> tuple[PublishedServing, ...]:
    """Returns a study's undoubted runs. They are read cell by cell, since a page waits for them."""
    catalog = builtin_catalog()
    with (DATA / "measured" / f"{study_name}_runs.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["chip"] in catalog.chips and row["model"] in catalog.models]

    def setup(row: Mapping[str, str]) -> ReplicaSetup:
        chip, model = catalog.chips[row["chip"]], catalog.models[row["model"]].architecture
        weights = row["weights"].replace("fp16", "bf16")
        shape = ReplicaShape(int(row["tp"]), int(row["pp"]), row["attention_dp"] == "yes")
        shape = shape._replace(drafts=int(float(row.get("draft_tokens") or bool(row.get("speculative_method")))))
        shape = shape._replace(pool="decode") if row.get("disaggregated") == "yes" else shape
        lengths = int(row["prompt_tokens"]), int(row["output_tokens"])
        return ReplicaSetup(model, weights, row["kv_cache"], chip, shape, chip.gpus_per_machine, *lengths)  # type: ignore[arg-type]

    return tuple(PublishedServing(row, setup(row)) for row in rows if not row["doubt"])


@cache
def shipped_publisher_counts() -> PublisherCounts:
    """Returns the counts that the refit stored, since reading every run would slow the first answer."""
    return PublisherCounts(Counter(json.loads(EVIDENCE_FILE.read_bytes())))


def _log_distance(*weighted_ratios: tuple[float, float]) -> float:
    return sum(weight * abs(math.log(ratio)) for weight, ratio in weighted_ratios)


def _distance(run: PublishedServing, setup: ReplicaSetup) -> float:
    """Returns how unlike a run is, whatever its size and load. A factor of e in a size counts about as a chip does."""
    other, cells = run.setup, run.cells
    unlike = (other.chip.id != setup.chip.id) + 0.5 * (other.weights != setup.weights)
    unlike += 0.6 * (cells["load"] != "closed_loop") + 0.3 * (cells["engine"] != setup.engine)
    return unlike + _log_distance(
        (1, other.model.active_parameters / setup.model.active_parameters),
        (0.5, other.model.parameters / setup.model.parameters),
        (0.5, other.chip.bandwidth_tb_s / setup.chip.bandwidth_tb_s),
        (0.3, other.prompt_tokens / setup.prompt_tokens),
        (0.2, other.output_tokens / setup.output_tokens),
    )


def nearest_runs(setup: ReplicaSetup, users: int, count: int = 5) -> list[PublishedServing]:
    """Returns the nearest runs of one replica that give a throughput, with techniques if the setup has any."""

    def distance(run: PublishedServing) -> float:
        load = (0.7, run.setup.shape.gpus / setup.shape.gpus), (0.4, float(run.cells["concurrency"] or users) / users)
        unlike = len(set(run.setup.shape.techniques) ^ set(setup.shape.techniques))
        return _distance(run, setup) + _log_distance(*load) + 0.5 * unlike

    runs = (run for run in undoubted_runs(setup.shape.study) if run.cells["output_tokens_per_s"])
    return nsmallest(count, (run for run in runs if int(run.cells["gpus"]) == run.setup.shape.gpus), key=distance)


def nearest_deployments(setup: ReplicaSetup, user_tokens_per_s: float, count: int = 8) -> list[PublishedServing]:
    """Returns the nearest closed-loop runs of any size that give both a throughput and a speed per user."""

    def distance(run: PublishedServing) -> float:
        speed = _log_distance((0.2, float(run.cells["tpot_ms"]) / 1e3 * user_tokens_per_s))
        unlike = len(set(run.setup.shape.techniques) ^ set(setup.shape.techniques))
        return _distance(run, setup) + speed + 0.5 * unlike + 2 * (run.setup.model.parameters != setup.model.parameters)

    runs = (run for run in (*undoubted_runs("serving"), *undoubted_runs("techniques")) if run.cells["tpot_ms"])
    timed = (run for run in runs if run.cells["output_tokens_per_s"] and run.cells["load"] == "closed_loop")
    return nsmallest(count, timed, key=distance)
