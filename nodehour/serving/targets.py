"""Speed targets: whether an estimate meets them, and how many users a replica can take within them."""

from bisect import bisect_left
from collections.abc import Callable
from enum import IntEnum

from nodehour.ranged import Ranged
from nodehour.rounding import within
from nodehour.scenario.serving import Serving
from nodehour.serving.speed import Estimate, Speed


class Verdict(IntEnum):
    MET = 0  # even at the cautious end of the range
    LIKELY = 1  # at the predicted figure
    UNLIKELY = 2  # only at the hopeful end
    MISSED = 3


def at_least(figure: Ranged, target: float) -> Verdict:
    return Verdict(sum(not within(target, each) for each in figure))


def at_most(figure: Ranged, target: float) -> Verdict:
    return Verdict(sum(not within(each, target) for each in figure))


def latency_verdicts(inputs: Serving, estimate: Estimate) -> dict[str, Verdict]:
    """For each target that is set, by the name of its input."""
    verdicts = {}
    if inputs.first_token_s:
        verdicts["first_token_s"] = at_most(estimate.first_token_s, inputs.first_token_s)
    if inputs.user_tokens_per_s:
        verdicts["user_tokens_per_s"] = at_least(estimate.user_tokens_per_s, inputs.user_tokens_per_s)
    return verdicts


def users_within_targets(speed: Speed, inputs: Serving) -> int:
    """Each target is held as well as it is for one user alone; one that a lone user is unlikely to get is set aside."""
    if not (inputs.first_token_s or inputs.user_tokens_per_s):
        return speed.seats
    alone = {name: best for name, best in latency_verdicts(inputs, speed.at(1)).items() if best <= Verdict.LIKELY}

    def too_slow(users: int) -> bool:
        verdicts = latency_verdicts(inputs, speed.at(users))
        return any(verdicts[name] > best for name, best in alone.items())

    return _last_before(too_slow, speed.seats) if too_slow(speed.seats) else speed.seats


def throughput_to_hold(inputs: Serving, speed: Speed | None) -> float | None:
    """None where speed targets that can be met already keep requests as short as the users at once assume."""
    first_token_s, tokens_per_s = inputs.first_token_s, inputs.user_tokens_per_s
    implied = inputs.peak_requests_per_s and not (inputs.stated("target_tokens_per_s") or inputs.stated("users"))
    if implied and speed and first_token_s and tokens_per_s:
        short_enough = within(first_token_s + inputs.output_tokens / tokens_per_s, inputs.request_s or 0)
        if short_enough and max(latency_verdicts(inputs, speed.at(1)).values()) <= Verdict.LIKELY:
            return None
    return inputs.target_tokens_per_s


def users_to_give(speed: Speed, tokens_per_s: float, most: int) -> int:
    """The fewest users at once with which a replica is predicted to give a throughput; `most` if it cannot."""
    return min(most, 1 + _last_before(lambda users: within(tokens_per_s, speed.at(users).tokens_per_s.value), most))


def _last_before(fails: Callable[[int], bool], most: int) -> int:
    return bisect_left(range(1, most + 1), True, key=fails)
