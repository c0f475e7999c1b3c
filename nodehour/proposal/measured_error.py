"""Nodehour's error against public measurements, in a buyer's words."""

from functools import cache

from nodehour.evidence.left_out import left_out_points, score
from nodehour.evidence.orders import CLOSE, score_counts, stored_deployments
from nodehour.workload import Kind

_SPEED = {"training": "tokens_per_s_per_gpu", "serving": "output_tokens_per_s"}


@cache
def measured_error(kind: Kind) -> str:
    speed = score([each for each in left_out_points(kind) if each.measure.column == _SPEED[kind]])
    assert speed.median_error and speed.p90_error, "the shipped runs are predicted"
    sentence = (
        f"Over {speed.answered:,} public {kind} runs, half of our predicted speeds were within "
        f"{speed.median_error:.0%} of the measured one, and nine in ten within {speed.p90_error:.0%}."
    )
    if kind == "training":
        return sentence
    every, alike = (score_counts(stored_deployments(), publishers_alike=each) for each in (False, True))
    return (
        f"{sentence} In {every.close:.0%} of {every.runs:,} measured deployments, our GPU count was within a factor "
        f"of {CLOSE:g} of the real one; in {every.far_under:.0%} it was under half. "
        "With each publisher counted alike, those shares are "
        f"{alike.close:.0%} and {alike.far_under:.0%}."
    )
