"""A serving plan: one shape of replica on one chip, and the users that its replicas can serve."""

from dataclasses import dataclass
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.rounding import round_up
from nodehour.serving.memory import Memory
from nodehour.serving.placement import Placement, replicas_held
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape
from nodehour.serving.speed import Estimate, Speed
from nodehour.serving.targets import (
    Verdict,
    at_least,
    latency_verdicts,
    throughput_to_hold,
    users_to_give,
)


@dataclass(frozen=True)
class Plan:
    service: Service
    chip: Chip
    shape: Shape
    placement: Placement  # spares included
    problem: str | None  # why the shape cannot run
    memory: Memory | None  # None exactly when there is a problem
    speed: Speed | None  # None where not one user fits
    most_users_per_replica: int  # within memory, and within the speed targets that can be met at all
    spare_replicas: int
    passed_over: "Plan | None" = None  # on fewer GPUs, but too slow for the search to choose it

    @property
    def working_replicas(self) -> int:
        """Those left after the failure that the plan must survive."""
        return max(1, self.placement.replicas - self.spare_replicas)

    @property
    def users_that_fit(self) -> int:
        return self.working_replicas * self.memory.users_that_fit if self.memory else 0

    @property
    def most_users(self) -> int:
        return self.working_replicas * self.most_users_per_replica

    @property
    def users_per_replica(self) -> int:
        """On the busiest replica. Where no users are stated, as many as it can take."""
        users = self.service.inputs.users
        if not users:
            return max(1, self.most_users_per_replica)
        return max(round_up(users / self.working_replicas), self.users_for_peak)

    @cached_property
    def users_for_peak(self) -> int:
        """On a replica. Requests that come at a set rate pile up until it answers them as fast; 0 with no such rate."""
        inputs = self.service.inputs
        if not (self.speed and inputs.peak_requests_per_s and self.target_tokens_per_s):
            return 0
        each = inputs.peak_requests_per_s * inputs.output_tokens / self.working_replicas
        return users_to_give(self.speed, each, self.most_users_per_replica)

    @property
    def users_per_cache(self) -> int:
        return round_up(self.users_per_replica / self.shape.caches)

    @cached_property
    def estimate(self) -> Estimate | None:
        """Of the busiest replica."""
        return self.speed.at(self.users_per_replica) if self.speed else None

    @cached_property
    def full_estimate(self) -> Estimate | None:
        """Of a replica with all the users that it can take."""
        return self.speed.at(self.most_users_per_replica) if self.speed else None

    @property
    def replica_tokens_per_s(self) -> float | None:
        return self.estimate.tokens_per_s.value if self.estimate else None

    @cached_property
    def target_tokens_per_s(self) -> float | None:
        return throughput_to_hold(self.service.inputs, self.speed)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """For each target that is set, by the name of its input."""
        if self.estimate is None or self.full_estimate is None:
            return {}
        verdicts, total = latency_verdicts(self.service.inputs, self.estimate), self.target_tokens_per_s
        if total:
            verdicts["target_tokens_per_s"] = at_least(self.full_estimate.tokens_per_s, total / self.working_replicas)
        return verdicts

    @property
    def worst_verdict(self) -> Verdict:
        return max(self.verdicts.values(), default=Verdict.MET)

    @cached_property
    def lone_verdicts(self) -> dict[str, Verdict]:
        """The best that this shape can do for each first-token or per-user target, however many replicas it has."""
        return latency_verdicts(self.service.inputs, self.speed.at(1)) if self.speed else {}

    @property
    def user_tokens_per_s(self) -> float:
        return self.estimate.user_tokens_per_s.value if self.estimate else 0

    @property
    def meets_targets(self) -> bool:
        return not any(self.verdicts.values())

    @property
    def has_users_at_target(self) -> bool:
        """Whether a first-token or per-user target is set, and `most_users` get it."""
        verdicts = latency_verdicts(self.service.inputs, self.full_estimate) if self.full_estimate else {}
        return bool(verdicts) and not any(verdicts.values())

    @property
    def holds_users(self) -> bool:
        return self.users_that_fit >= (self.service.inputs.users or 1)

    @property
    def has_spares(self) -> bool:
        return self.placement.replicas > self.spare_replicas

    @property
    def within_owned(self) -> bool:
        owned, placement = self.service.inputs.gpus, self.placement
        return not owned or placement.replicas <= replicas_held(owned, self.shape.gpus, placement.gpus_per_machine)

    @property
    def works(self) -> bool:
        """In memory, whatever its speed."""
        return self.holds_users and self.within_owned
