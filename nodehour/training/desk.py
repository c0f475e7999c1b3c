"""The training desk: arithmetic that a buyer can redo on paper."""

from collections.abc import Iterable

from nodehour.scenario.custom import Term
from nodehour.text.rounding import round_up, within
from nodehour.text.units import SECONDS_PER_HOUR, TERA

TOKENS_PER_PARAMETER = 20  # arXiv 2203.15556; a pre-training figure
ON_DEMAND_BELOW_SHARE = 0.25


def compute_flops(active_parameters: float, tokens: float, fraction: float = 1) -> float:
    """Returns 6ND (arXiv 2001.08361). `fraction` is an adapter method's share of full training."""
    return 6 * active_parameters * tokens * fraction


def gpu_hours(flops: float, effective_tflops: float, margin: float) -> float:
    return flops / (effective_tflops * TERA) / SECONDS_PER_HOUR * (1 + margin)


def gpus_within(hours_allowed: float, gpu_hours: float, gpus_per_node: int) -> int:
    """Returns the fewest GPUs, in whole nodes, that finish in time."""
    return round_up(gpu_hours / hours_allowed, gpus_per_node)


def shortest_term(terms: Iterable[Term], wall_clock_hours: float) -> Term | None:
    covering = (term for term in terms if within(wall_clock_hours, term.hours))
    return min(covering, key=lambda term: term.hours, default=None)
