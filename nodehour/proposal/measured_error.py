"""Nodehour's error against public measurements, in a buyer's words."""

from functools import cache

from nodehour.encoding.sized import SizedEncoding
from nodehour.evidence.left_out import left_out_points, score
from nodehour.evidence.orders import CLOSE, score_counts, stored_deployments
from nodehour.serving.deployment import Deployment
from nodehour.training.programme.sized import Programme
from nodehour.workload import SizedWorkload

# By study: the measure that sizing rests on, and what its runs are called.
_SCORED = {
    "encoder": ("items_per_s", "runs of text encoders"),
    "training": ("tokens_per_s_per_gpu", "training runs"),
    "rl": ("step_s", "runs of reinforcement learning"),
    "serving": ("output_tokens_per_s", "serving runs"),
    "techniques": ("output_tokens_per_s", "serving runs with expert parallelism, disaggregation or speculation"),
}


def studies_behind(workload: SizedWorkload) -> list[str]:
    """Returns the names of the studies whose error bears on the workload."""
    if isinstance(workload, Deployment):
        return ["techniques" if workload.plan and workload.plan.techniques else "serving"]
    if isinstance(workload, SizedEncoding):
        return ["encoder"]
    has_rl = isinstance(workload, Programme) and any(each.objective == "grpo" for each in workload.stated)
    return ["training", "rl"] if has_rl else ["training"]


@cache
def measured_error(study: str) -> str:
    column, runs = _SCORED[study]
    speed = score([each for each in left_out_points(study) if each.measure.column == column])
    assert speed.median_error and speed.p90_error, "the shipped runs are predicted"
    sentence = (
        f"Over {speed.answered:,} public {runs}, half of our predicted speeds were within "
        f"{speed.median_error:.0%} of the measured one, and nine in ten within {speed.p90_error:.0%}."
    )
    if study != "serving":
        return sentence
    every, alike = (score_counts(stored_deployments(), publishers_alike=each) for each in (False, True))
    return (
        f"{sentence} In {every.close:.0%} of {every.runs:,} measured deployments, our GPU count was within a factor "
        f"of {CLOSE:g} of the real one; in {every.far_under:.0%} it was under half. "
        "With each publisher counted alike, those shares are "
        f"{alike.close:.0%} and {alike.far_under:.0%}."
    )
