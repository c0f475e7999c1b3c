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
from nodehour.evidence.study import read_cells
from nodehour.evidence.weighting import publisher_weights, weighted_quantile
from nodehour.scenario.engine import ENGINES
from nodehour.scenario.serving import Serving
from nodehour.serving.plan import plan_for
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.timing import SpeedConstants

DEPLOYMENTS_FILE = DATA / "left_out_orders.csv"
COPIES, SLACK, FEWEST_USERS = 10, 1.1, 16
CLOSE, FAR = 1.5, 2
CORE_RUNS = "Core runs"  # those whose ids begin with s
SCORE_TITLES = ("Runs", "Median ratio", "Within 1.5 ×", "Over 2 ×", "Under half", "In range")
_NO_COUNT = 100  # the ratio that stands for a run whose speeds were thought out of reach


class PlannedDeployment(NamedTuple):
    cells: Mapping[str, str]  # of the run
    gpus: int | None  # planned without the run's publisher; None where its speeds were thought out of reach
    spread: float  # how many times wider than usual its range is
    is_like_a_plan: bool  # its engine is current and all its users had a seat; only such runs calibrate the range

    @property
    def publisher(self) -> str:
        return self.cells["publisher"]

    @property
    def set_up(self) -> tuple[str, ...]:
        return STUDY.set_up_of(self.cells)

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
    return bool(has_speeds and float(cells["concurrency"]) >= FEWEST_USERS)


def _request(cells: Mapping[str, str]) -> Serving:
    engine = {"name": cells["engine"] if cells["engine"] in ENGINES else "vllm"}
    return Serving.model_validate(
        {
            **{name: cells[name] for name in ("model", "chip", "prompt_tokens", "output_tokens")},
            "weights": weight_name(cells["weights"]),
            "engine": engine | ({"kv_cache": "fp8"} if cells["kv_cache"] == "fp8" else {}),
            "users": int(COPIES * float(cells["concurrency"])),
            "first_token_s": SLACK * float(cells["ttft_ms"]) / 1e3,
            "user_tokens_per_s": 1e3 / float(cells["tpot_ms"]) / SLACK,
        }
    )


def plan_deployments() -> list[PlannedDeployment]:
    """Returns every deployment, planned with the constants that were fitted without its publisher."""
    catalog, constants = builtin_catalog(), left_out_constants(STUDY.name)

    def planned(cells: Mapping[str, str]) -> PlannedDeployment:
        service = service_for(_request(cells), catalog)._replace(
            constants=SpeedConstants(**constants[cells["publisher"]])
        )
        plan = plan_for(service, catalog.chip(cells["chip"], "chip"))
        case = STUDY.run(cells).case
        is_like_a_plan = bool(case and case.users <= case.seats and case.setup.engine_age_years <= 0)
        if not plan.meets_targets:
            return PlannedDeployment(cells, None, 1.0, is_like_a_plan)
        return PlannedDeployment(cells, plan.placement.gpus, round(plan.choice.candidate.spread, 3), is_like_a_plan)

    return [planned(cells) for cells in STUDY.rows if _is_a_deployment(cells)]


@cache
def stored_deployments() -> tuple[PlannedDeployment, ...]:
    """Returns `plan_deployments()` as the refit stored it, so that a page need not wait for it."""
    rows = {cells["id"]: cells for cells in STUDY.rows}
    return tuple(
        PlannedDeployment(
            rows[row["id"]],
            int(row["gpus"]) if row["gpus"] else None,
            float(row["spread"]),
            row["is_like_a_plan"] == "1",
        )
        for row in read_cells(DEPLOYMENTS_FILE)
    )


def count_range_from(deployments: Sequence[PlannedDeployment]) -> Range:
    """Returns the 80% range of measured ÷ planned GPUs, over the deployments that are like a plan."""
    counted = [each for each in deployments if each.is_like_a_plan]
    errors, weights = (
        [-math.log(min(each.ratio, _NO_COUNT)) / each.spread for each in counted],
        publisher_weights(counted),
    )
    return range_from_logs(*(weighted_quantile(errors, weights, share) for share in (RANGE_TAIL, 1 - RANGE_TAIL)))


@cache
def _range_without(publisher: str) -> Range:
    return count_range_from([each for each in stored_deployments() if each.publisher != publisher])


def is_in_range(deployment: PlannedDeployment) -> bool:
    """Returns whether the measured GPUs lie in the range that the other publishers' deployments give."""
    low, high = _range_without(deployment.publisher).around(deployment.gpus or math.nan, deployment.spread)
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


def count_scores_table() -> str:
    rows = [[name, *score.cells] for name, score in count_scores().items()]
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
