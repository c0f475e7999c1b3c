"""Scores the GPU count against deployments that were measured, and calibrates its range.

A closed-loop run shows that so many GPUs carried so many users at certain speeds. The plan is asked for ten times those
users, at speeds 10% looser, and may choose any shape. The ratio is its count ÷ ten times the run's GPUs. A good shape
can honestly come out somewhat under 1; far under promises too much, and far over loses the deal.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nodehour.catalog import builtin_catalog
from nodehour.catalog.fitted import Range
from nodehour.catalog.paths import DATA
from nodehour.evidence.fitting import RANGE_TAIL, range_from_logs
from nodehour.evidence.left_out import left_out_constants
from nodehour.evidence.markdown import markdown_table
from nodehour.evidence.serving_study import STUDY, weight_name
from nodehour.evidence.study import AnyStudy, read_cells, studies
from nodehour.evidence.weighting import publisher_weights, weighted_quantile
from nodehour.scenario.engine import ENGINES
from nodehour.scenario.serving import Serving
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.plan import plan_for
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.technique_timing import TechniqueConstants
from nodehour.serving.replica.timing import SpeedConstants

DEPLOYMENTS_FILES = {"serving": DATA / "left_out_orders.csv", "techniques": DATA / "left_out_orders_techniques.csv"}
COPIES, SLACK, FEWEST_USERS = 10, 1.1, 16
CLOSE, FAR = 1.5, 2
CORE_RUNS = "Core runs"  # those whose ids begin with s
SCORE_TITLES = ("Runs", "Median ratio", "Within 1.5 ×", "Over 2 ×", "Under half", "In range")
_TECHNIQUES_OF = {
    "dp_attention": "expert_parallel",
    "ep": "expert_parallel",
    "disagg": "disaggregation",
    "speculative": "speculation",
}
_QUEUED_SHARE = 0.3  # of a request's time, spent waiting for its first token
_NO_COUNT = 100  # the ratio that stands for a run whose speeds were thought out of reach


class PlannedDeployment(NamedTuple):
    cells: Mapping[str, str]  # of the run
    gpus: int | None  # planned without the run's publisher; None where its speeds were thought out of reach
    spread: float  # how many times wider than usual its range is
    is_like_a_plan: bool  # its engine is current and all its users had a seat; only such runs calibrate the range

    @property
    def study(self) -> AnyStudy:
        return studies()["techniques" if "technique" in self.cells else "serving"]

    @property
    def publisher(self) -> str:
        return self.cells["publisher"]

    @property
    def set_up(self) -> tuple[str, ...]:
        return self.study.set_up_of(self.cells)

    @property
    def measured_gpus(self) -> int:
        return COPIES * int(self.cells["gpus"])

    @property
    def ratio(self) -> float:
        return self.gpus / self.measured_gpus if self.gpus else math.inf


class CountScore(NamedTuple):
    runs: int
    median: float
    close: float  # the share within 1.5 times
    far_over: float  # more than twice too many, or no count at all
    far_under: float
    in_range: float

    @property
    def cells(self) -> list[str]:
        """Returns its row of the table that SCORE_TITLES heads."""
        return [f"{self.runs:,}", f"{self.median:.2f}", *(f"{share:.0%}" for share in self[2:])]


def _is_a_deployment(cells: Mapping[str, str]) -> bool:
    has_speeds = cells["load"] == "closed_loop" and cells["ttft_ms"] and cells["tpot_ms"]
    return bool(has_speeds and float(cells["concurrency"]) >= FEWEST_USERS and cells.get("technique") != "prefix")


def _request(cells: Mapping[str, str]) -> Serving:
    engine = {"name": cells["engine"] if cells["engine"] in ENGINES else "vllm"}
    return Serving.model_validate(
        {
            **{name: cells[name] for name in ("model", "chip", "prompt_tokens", "output_tokens")},
            "weights": weight_name(cells["weights"]),
            "engine": engine | ({"kv_cache": "fp8"} if cells["kv_cache"] == "fp8" else {}),
            "techniques": [_TECHNIQUES_OF[each] for each in cells.get("technique", "").split("+") if each],
            "users": int(COPIES * float(cells["concurrency"])),
            "first_token_s": SLACK * float(cells["ttft_ms"]) / 1e3,
            "user_tokens_per_s": 1e3 / float(cells["tpot_ms"]) / SLACK,
        }
    )


def _is_like_a_plan(cells: Mapping[str, str]) -> bool:
    if "technique" in cells:  # such a run seldom states its limit on sequences, so its queue shows only in its times
        waiting_ms, writing_ms = float(cells["ttft_ms"]), float(cells["tpot_ms"]) * float(cells["output_tokens"])
        return waiting_ms < _QUEUED_SHARE * (waiting_ms + writing_ms)
    case = STUDY.run(cells).case
    return bool(case and case.users <= case.seats and case.setup.engine_age_years <= 0)


def plan_deployments(study_name: str = "serving") -> list[PlannedDeployment]:
    """Returns every deployment, planned with the constants that were fitted without its publisher."""
    catalog, constants = builtin_catalog(), left_out_constants(STUDY.name)
    of_techniques = left_out_constants("techniques")

    def planned(cells: Mapping[str, str]) -> PlannedDeployment:
        service = service_for(_request(cells), catalog)._replace(
            constants=SpeedConstants(**constants[cells["publisher"]]),
            technique_constants=TechniqueConstants(**own) if (own := of_techniques.get(cells["publisher"])) else None,
        )
        plan = plan_for(service, catalog.chip(cells["chip"], "chip"))
        is_like_a_plan = _is_like_a_plan(cells)
        if not plan.meets_targets:
            return PlannedDeployment(cells, None, 1.0, is_like_a_plan)
        return PlannedDeployment(cells, plan.gpus, round(plan.choice.candidate.spread, 3), is_like_a_plan)

    return [planned(cells) for cells in studies()[study_name].rows if _is_a_deployment(cells)]


@cache
def stored_deployments(study_name: str = "serving") -> tuple[PlannedDeployment, ...]:
    """Returns `plan_deployments()` as the refit stored it, so that a page need not wait for it."""
    rows = {cells["id"]: cells for cells in studies()[study_name].rows}
    return tuple(
        PlannedDeployment(
            rows[row["id"]],
            int(row["gpus"]) if row["gpus"] else None,
            float(row["spread"]),
            row["is_like_a_plan"] == "1",
        )
        for row in read_cells(DEPLOYMENTS_FILES[study_name])
    )


def count_range_from(deployments: Sequence[PlannedDeployment]) -> Range:
    """Returns the 80% range of measured ÷ planned GPUs, over the deployments that are like a plan."""
    counted = [each for each in deployments if each.is_like_a_plan]
    errors = [-math.log(min(each.ratio, _NO_COUNT)) / each.spread for each in counted]
    weights = publisher_weights(counted)
    if counted[0].study is not STUDY:
        # Of three publishers, one has five untuned runs, which alone would set an end. So each set-up counts alike.
        rows = Counter(each.set_up for each in counted)
        weights = np.array([1 / rows[each.set_up] for each in counted])
    return range_from_logs(*(weighted_quantile(errors, weights, share) for share in (RANGE_TAIL, 1 - RANGE_TAIL)))


@cache
def _range_without(publisher: str, study_name: str) -> Range:
    return count_range_from([each for each in stored_deployments(study_name) if each.publisher != publisher])


def is_in_range(deployment: PlannedDeployment) -> bool:
    """Returns whether the measured GPUs lie in the range that the other publishers' deployments give."""
    others = _range_without(deployment.publisher, deployment.study.name)
    low, high = others.around(deployment.gpus or math.nan, deployment.spread)
    return low <= deployment.measured_gpus <= high


def score_counts(deployments: Sequence[PlannedDeployment], *, publishers_alike: bool = False) -> CountScore:
    ratios = np.array([each.ratio for each in deployments])
    weights = publisher_weights(deployments) if publishers_alike else np.full(len(deployments), 1 / len(deployments))
    shares = (
        (ratios >= 1 / CLOSE) & (ratios <= CLOSE),
        ratios > FAR,
        ratios < 1 / FAR,
        list(map(is_in_range, deployments)),
    )
    middle = float(np.quantile(ratios, 0.5, method="inverted_cdf", weights=weights))
    return CountScore(len(deployments), middle, *(float(weights @ np.array(each)) for each in shares))


def technique_scores() -> dict[str, CountScore]:
    """Returns the scores of the deployments that used a technique, planned with the same techniques allowed."""
    deployments = stored_deployments("techniques")

    def using(technique: str) -> list[PlannedDeployment]:
        return [
            each for each in deployments if technique in map(_TECHNIQUES_OF.get, each.cells["technique"].split("+"))
        ]

    return {
        "With any technique": score_counts(deployments),
        "With any, each publisher alike": score_counts(deployments, publishers_alike=True),
        "With any, like a plan": score_counts([each for each in deployments if each.is_like_a_plan]),
        **{f"With {label.lower()}": score_counts(using(name)) for name, label in TECHNIQUES.items()},
    }


def count_scores_table() -> str:
    rows = [[name, *score.cells] for name, score in (count_scores() | technique_scores()).items()]
    return markdown_table(["Deployments", *SCORE_TITLES], rows)


def count_scores() -> dict[str, CountScore]:
    """Returns the scores of all the deployments, chosen and weighted in several ways, and then each publisher's."""
    deployments = stored_deployments()
    publishers = Counter(each.publisher for each in deployments)
    return {
        "All": score_counts(deployments),
        CORE_RUNS: score_counts([each for each in deployments if each.cells["id"].startswith("s")]),
        "All, each publisher alike": score_counts(deployments, publishers_alike=True),
        "Like a plan, each publisher alike": score_counts(
            [each for each in deployments if each.is_like_a_plan], publishers_alike=True
        ),
        **{
            name: score_counts([each for each in deployments if each.publisher == name])
            for name, _ in publishers.most_common()
        },
    }
