"""The load on a deployment: users at once, or a rate of arrivals."""

from typing import NamedTuple

from nodehour.scenario.serving import Serving
from nodehour.text.rounding import round_up


class Load(NamedTuple):
    """A load is users at once, perhaps with a least throughput, or a rate of arrivals, which implies its own."""

    users: int | None = None
    tokens_per_s: float | None = None
    requests_per_s: float | None = None

    @property
    def is_rate(self) -> bool:
        return self.requests_per_s is not None

    @property
    def is_stated(self) -> bool:
        return any(self)

    @property
    def size(self) -> float:
        """Returns requests per second for a rate, and otherwise users at once, which is also the unit of capacity."""
        return self.requests_per_s or self.users or 1


def load_of(inputs: Serving, rate: float | None = None) -> Load:
    """Returns the load that the inputs state. `rate` replaces theirs, to ask about lighter or heavier use."""
    rate, target = rate or inputs.peak_requests_per_s, inputs.target_tokens_per_s
    if not rate:
        return Load(inputs.users or inputs.light_users or None, target)
    tokens_per_s = max(rate * inputs.output_tokens, target or 0)
    if inputs.users or inputs.request_s:
        return Load(inputs.users or round_up(rate * (inputs.request_s or 0)), tokens_per_s)
    return Load(requests_per_s=max(rate, (target or 0) / inputs.output_tokens))
