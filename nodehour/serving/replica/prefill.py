"""A worker that only reads prompts: its first token at a rate, and the highest rate that meets the target."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from nodehour.serving.replica.capacity import Candidate, RangeEnd
from nodehour.serving.replica.speed import MOST_UTILISATION
from nodehour.serving.replica.steady import Delay, EarlierWait
from nodehour.serving.replica.targets import DECODE_SHARE, Targets
from nodehour.serving.replica.technique_timing import TechniqueReplica
from nodehour.text.rounding import within
from nodehour.workload import Placement

_STEPS = 512  # of the share of time for which it is busy; one fixed grid, so that a harder target cannot give more


class PrefillWorker:
    """Prompts reach a worker at random, whether the demand is users at once or a rate."""

    def __init__(self, candidate: Candidate) -> None:
        assert candidate.speed and isinstance(candidate.speed.replica, TechniqueReplica), "it holds a request"
        self.candidate, self.replica, self._scale = candidate, candidate.speed.replica, candidate.speed.scale
        self._arrivals = candidate.service.arrivals
        self._busy_shares: dict[float | None, float] = {}

    @cached_property
    def most_requests_per_s(self) -> float:
        return self._scale.tokens_per_s / self.replica.prefill_s

    @cached_property
    def _shared_step_s(self) -> float:
        return self.replica.shared_step_s

    def wait(self, busy_share: float) -> EarlierWait:
        """Returns the time until a decode worker has a request's cache, by Pollaczek and Khinchine's formulas."""
        replica, spread, percentile = self.replica, self._arrivals.prompt_spread, self._arrivals.percentile
        each_s, backlog, second_moment = replica.prefill_s, busy_share / (1 - busy_share), 1 + spread**2
        queue_s = backlog * each_s * second_moment / 2 + busy_share * self._shared_step_s
        variance = (spread * replica.lone_prompt_s) ** 2 + queue_s**2 + backlog * each_s**2 * second_moment**3 / 3
        reading = Delay(replica.lone_prompt_s + queue_s, variance)
        at_percentile_s = reading.quantile_s(percentile) if percentile else reading.mean_s
        return EarlierWait(reading.mean_s + replica.handover_s, at_percentile_s + replica.handover_s)

    def capacity(self, targets: Targets, end: RangeEnd) -> float:
        """Returns the requests a second that it takes within its share of the first-token target."""
        return self._busy_share(targets.first_token_s) * self.most_requests_per_s * self.candidate.count_factor(end)

    def _busy_share(self, first_token_s: float | None) -> float:
        if first_token_s is None:
            return MOST_UTILISATION
        allowed_s = (1 - DECODE_SHARE) * first_token_s / self._scale.first_token_s

        def is_too_slow(step: int) -> bool:
            return not within(self.wait(MOST_UTILISATION * step / _STEPS).at_percentile_s, allowed_s)

        if first_token_s not in self._busy_shares:
            steps = bisect_left(range(1, _STEPS + 1), True, key=is_too_slow)
            self._busy_shares[first_token_s] = MOST_UTILISATION * steps / _STEPS
        return self._busy_shares[first_token_s]


class PrefillPool(NamedTuple):
    worker: PrefillWorker
    placement: Placement  # spares included
    spare_workers: int

    @property
    def working_workers(self) -> int:
        return self.placement.replicas - self.spare_workers

    def capacity(self, targets: Targets, end: RangeEnd) -> float:
        return self.working_workers * self.worker.capacity(targets, end)

    def wait(self, requests_per_s: float) -> EarlierWait:
        busy_share = requests_per_s / self.working_workers / self.worker.most_requests_per_s
        return self.worker.wait(min(MOST_UTILISATION, busy_share))
