"""Fits the constants of expert parallelism, disaggregation and speculation to data/measured/techniques_runs.csv.

The serving study's constants are held as they are, so no run here moves the prediction for a plain replica.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from nodehour.catalog import builtin_catalog
from nodehour.catalog.engine_support import generation_of
from nodehour.errors import InputError
from nodehour.evidence import serving_study
from nodehour.evidence.serving_study import ServingCase, ServingSettings, Size, timing_columns
from nodehour.evidence.study import BatchPredictor, FittedConstant, Study, Values
from nodehour.scenario.techniques import USUAL_DRAFTS
from nodehour.serving.replica.drafting import usual_acceptance_length
from nodehour.serving.replica.pool_benchmark import Workers, pools_closed_loop
from nodehour.serving.replica.runs import shipped_publisher_counts
from nodehour.serving.replica.technique_timing import (
    TechniqueConstants,
    TechniqueReplica,
    TechniqueWork,
    technique_work_for,
)
from nodehour.serving.replica.timing import SpeedConstants, Timing
from nodehour.serving.replica.work import ReplicaWork
from nodehour.text import units

_SHARE, _TIMES, _US = "share of peak", "×", "µs"
CONSTANTS = (
    FittedConstant("all_to_all_us", _US, "Latency of an all-to-all over NVLink", 20, 2, 200, 0.5),
    FittedConstant("decode_all_to_all_us", _US, "The same in a worker that only decodes", 20, 2, 200, 0.5),
    FittedConstant("all_to_all_efficiency", _SHARE, "Link bandwidth reached in an all-to-all", 0.8, 0.2, 1, 0.3),
    FittedConstant(
        "expert_imbalance", "share", "More work on the busiest GPU for each doubling of the GPUs", 0.08, 0.005, 1, 0.7
    ),
    FittedConstant("whole_experts", _TIMES, "Multiplying in whole experts, against TP's slices", 1.2, 0.5, 2, 0.3),
    FittedConstant("rank_balance", "exponent", "Requests bunch on GPUs at 1, and spread at infinity", 2, 1, 8, 0.5),
    FittedConstant("gathering_steps", "steps", "How long they gather prompts to read together", 10, 1, 100, 0.7),
    FittedConstant("lockstep_us", _US, "More in each layer while data-parallel GPUs keep in step", 20, 1, 300, 0.7),
    FittedConstant("amd_all_to_all", _TIMES, "The time of an all-to-all on AMD, against NVIDIA", 1.5, 0.5, 6, 0.5),
    FittedConstant("draft_pass_us", _US, "Sampling and launching for each drafted token", 400, 20, 5e3, 0.7),
    FittedConstant("draft_sequence_us", _US, "CPU time for each drafted token of each sequence", 10, 0.5, 300, 0.7),
    FittedConstant("transfer_efficiency", _SHARE, "Link bandwidth reached in moving a cache", 0.5, 0.05, 1, 0.5),
    FittedConstant("handover_ms", "ms", "Routing a request from a prefill worker to a decode one", 60, 2, 1e3, 0.7),
    FittedConstant("prefill_pool_speed", _TIMES, "Reading prompts in a worker tuned only for that", 1, 0.4, 1.6, 0.2),
    FittedConstant(
        "decode_pool_layers", _TIMES, "The time of small kernels in a worker tuned only to decode", 0.9, 0.3, 1.5, 0.3
    ),
)
_DATED_SPECULATION_SPREAD = 3  # engines from before 2025 could lose most of their speed to it; no plan uses one
_NO_SPECULATION = ("", "none", "no", "false", "off")


class TechniqueSettings(ServingSettings, frozen=True):
    """In a disaggregated run, `tp` and `attention_dp` are the decode worker's."""

    disaggregated: bool = False
    prefill_workers: Size | None = None
    prefill_gpus: Size | None = None
    prefill_tp: Size | None = None
    prefill_attention_dp: bool = False
    prefill_chip: str = ""
    decode_workers: Size | None = None
    decode_gpus: Size | None = None
    decode_tp: Size | None = None
    decode_attention_dp: bool = False
    speculative_method: str = ""
    draft_tokens: Annotated[int, Field(ge=0, le=64)] | None = None
    acceptance_length: Annotated[float, Field(ge=1, le=65)] | None = None
    cached_prefix_share: Annotated[float, Field(ge=0, le=1)] = 0
    max_running: Annotated[float, Field(ge=1, le=1e8)] | None = None

    @property
    def drafts(self) -> int:
        if self.draft_tokens is not None:
            return self.draft_tokens
        return 0 if self.speculative_method.lower() in _NO_SPECULATION else USUAL_DRAFTS


class _Figures(NamedTuple):
    """These are a run's load and workers. The load is one copy's, or the whole of a disaggregated run's."""

    is_closed_loop: float
    median: Any
    users: float
    seats: float
    requests: float
    copies: float
    prefill_workers: float


@dataclass(frozen=True)
class TechniqueCase:
    replica: ServingCase  # the one that decodes
    added: TechniqueWork
    prefill_work: ReplicaWork  # the replica's own, unless the run is disaggregated
    prefill_added: TechniqueWork
    figures: _Figures

    @property
    def is_disaggregated(self) -> bool:
        return bool(self.replica.setup.shape.pool)


def prepare(run: TechniqueSettings) -> TechniqueCase:
    if not (run.disaggregated or run.prefill_gpus):
        case = _worker(run)
        added = technique_work_for(case.setup, case.work)
        load = case.load == "closed_loop", case.median, case.users, case.seats, case.requests, case.copies, 1
        return TechniqueCase(case, added, case.work, added, _Figures(*load))
    prefill_tp, prefill_workers = _pool("prefill", run.prefill_tp, run.prefill_workers, run.prefill_gpus)
    decode_tp, decode_workers = _pool("decode", run.decode_tp or run.tp, run.decode_workers, run.decode_gpus)

    def worker(pool: str, tp: int, attention_dp: bool, chip: str) -> ServingCase:
        alone = {"gpus": tp, "tp": tp, "pp": 1, "attention_dp": attention_dp, "chip": chip}
        return _worker(run.model_copy(update=alone), pool)

    prefill = worker("prefill", prefill_tp, run.prefill_attention_dp, run.prefill_chip or run.chip)
    decode = worker("decode", decode_tp, run.decode_attention_dp or run.attention_dp, run.chip)
    load = True, decode.median, decode.users, decode.seats, decode.requests, decode_workers, prefill_workers
    added, prefill_added = (technique_work_for(each.setup, each.work) for each in (decode, prefill))
    return TechniqueCase(decode, added, prefill.work, prefill_added, _Figures(*load))


def _pool(name: str, tp: int | None, workers: int | None, gpus: int | None) -> tuple[int, int]:
    """Returns the GPUs in a worker and the number of workers, from any two of those and their product."""
    if gpus and (tp or workers) and not gpus % (workers or tp or 1):
        workers = workers or gpus // (tp or 1)
        return gpus // workers, workers
    if tp and workers and not gpus:
        return tp, workers
    accepted = f"two of {name}_gpus, {name}_workers and {name}_tp, in whole workers"
    raise InputError(f"{name}_gpus", f"got {gpus or 'a blank'}; accepted: for a disaggregated run, {accepted}")


def _worker(run: TechniqueSettings, pool: Any = "") -> ServingCase:
    setup = serving_study.setup_of(run)
    setup = replace(
        setup,
        shape=setup.shape._replace(drafts=run.drafts, pool=pool),
        acceptance_length=run.acceptance_length or usual_acceptance_length(run.drafts),
        gathers_prompts=setup.engine == "trtllm",  # vLLM and SGLang need a flag for it, as a plan's commands have
        cached_tokens=round(run.cached_prefix_share * run.prompt_tokens),
    )
    case = serving_study.case_of(run, setup, shares_prompt=run.cached_prefix_share == 1)
    if run.cached_prefix_share == 1:  # one prompt for all, which a step reads once
        own = run.output_tokens / (2 * run.prompt_tokens + run.output_tokens)
        case = replace(case, work=case.work._replace(cache_read_s=own * case.work.cache_read_s))
    return replace(case, seats=min(case.seats, run.max_running or case.seats))


def _timing(parts: Sequence[Any], constants: Values, *, is_disaggregated: bool) -> dict[str, Any]:
    """Returns the predicted columns for `_parts` of one run, or for arrays of them."""
    work, added, prefill_work, prefill_added, run = parts
    plain = SpeedConstants(*map(constants.__getitem__, SpeedConstants._fields))
    own = TechniqueConstants(*map(constants.__getitem__, TechniqueConstants._fields))
    replica, load = TechniqueReplica(work, plain, added, own), (run.users, run.seats, run.requests, run.median)
    if is_disaggregated:
        prefill = Workers(TechniqueReplica(prefill_work, plain, prefill_added, own), run.prefill_workers)
        return timing_columns(pools_closed_loop(prefill, Workers(replica, run.copies), *load), 1)
    either = replica.closed_loop(*load), replica.all_at_once(run.requests, run.seats)
    return timing_columns(Timing(*np.where(run.is_closed_loop, *either)), run.copies)


def _parts(case: TechniqueCase) -> tuple[Any, ...]:
    return case.replica.work, case.added, case.prefill_work, case.prefill_added, case.figures


def predict(case: TechniqueCase, constants: Values) -> Values:
    columns = _timing(_parts(case), constants, is_disaggregated=case.is_disaggregated)
    return {column: float(figure) for column, figure in columns.items()}


def batch(cases: Sequence[TechniqueCase]) -> BatchPredictor:
    is_disaggregated = np.array([case.is_disaggregated for case in cases])
    tables = [(type(each[0]), np.array(each, dtype=float)) for each in zip(*map(_parts, cases), strict=True)]
    rows = {kind: is_disaggregated == kind for kind in (False, True)}
    arrays = {kind: [named(*table[rows[kind]].T.copy()) for named, table in tables] for kind in rows}

    def predict_all(constants: Values) -> dict[str, Any]:
        columns: defaultdict[str, Any] = defaultdict(lambda: np.empty(len(cases)))
        for kind, parts in arrays.items():
            for column, figures in _timing(parts, constants, is_disaggregated=kind).items():
                columns[column][rows[kind]] = figures
        return columns

    return predict_all


def spread(_: Sequence[tuple[str, TechniqueCase]]) -> Callable[[TechniqueCase], float]:
    """Returns the widening for what the plain runs lack, since most of a prediction rests on their constants."""

    def of(case: TechniqueCase) -> float:
        setup = case.replica.setup
        dated = _DATED_SPECULATION_SPREAD if setup.shape.drafts and setup.engine_age_years else 1
        return dated * shipped_publisher_counts().spread(setup, case.replica.load)

    return of


def model_family(cells: Mapping[str, str]) -> str:
    return next((each for each in ("DeepSeek", "Llama") if each.lower() in cells["model"].lower()), "others")


def chip_family(cells: Mapping[str, str]) -> str:
    chip = builtin_catalog().chips.get(cells["chip"])
    generation = chip and generation_of(chip)
    return "Blackwell" if generation == "Blackwell" else "AMD" if chip and chip.vendor == "AMD" else "others"


def kind(case: TechniqueCase) -> str:
    setup = case.replica.setup
    return " + ".join(setup.shape.techniques).replace("_", " ") or (
        "cache hits" if setup.cached_tokens else "experts kept whole"
    )


def describe(run: TechniqueSettings) -> str:
    used = {
        "data-parallel attention": run.attention_dp,
        f"{units.count(run.prefill_gpus or 0, 'GPU')} for prefill": run.disaggregated,
        units.count(run.drafts, "draft"): run.drafts,
        f"{run.cached_prefix_share:.0%} cache hits": run.cached_prefix_share,
    }
    return ", ".join([serving_study.describe(run), *(words for words, is_used in used.items() if is_used)])


STUDY = Study(
    name="techniques",
    subject="Serving technique",
    base=serving_study.STUDY,
    measures=tuple(replace(measure, peers={}) for measure in serving_study.STUDY.measures),
    families={"model": model_family, "chip": chip_family},
    constants=CONSTANTS,
    settings=TechniqueSettings,
    prepare=prepare,
    predict=predict,
    kind=kind,
    kind_title="Technique",
    needs_only_base=lambda case: case.replica.setup.shape.is_plain,
    describe=describe,
    set_up=(*serving_study.STUDY.set_up, "disaggregated", "speculative_method"),
    spread=spread,
    has_outliers=True,
    batch=batch,
)
