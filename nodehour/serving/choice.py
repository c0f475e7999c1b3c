"""One way to serve a load: replicas of a shape, with the pool that reads their prompts if they only decode."""

from bisect import bisect_left
from typing import NamedTuple

from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.replica.capacity import Candidate, RangeEnd
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.prefill import PrefillPool
from nodehour.serving.replica.targets import Targets
from nodehour.text.rounding import round_down, within
from nodehour.workload import Placement


class ShapeChoice(NamedTuple):
    candidate: Candidate
    placement: Placement  # spares included
    spare_replicas: int
    prefill: PrefillPool | None = None

    @property
    def gpus(self) -> int:
        """Returns the GPUs of both pools."""
        return self.placement.gpus + self.prefill.placement.gpus if self.prefill else self.placement.gpus

    @property
    def techniques(self) -> tuple[str, ...]:
        """Returns the techniques that either pool uses."""
        shape = self.candidate.shape
        if not self.prefill:
            return () if shape.is_plain else shape.techniques
        used = *shape.techniques, *self.prefill.worker.candidate.shape.techniques
        return tuple(name for name in TECHNIQUES if name in used)

    @property
    def working_replicas(self) -> int:
        """Returns the replicas left after the failure that the plan must survive."""
        return max(1, self.placement.replicas - self.spare_replicas)

    @property
    def has_spares(self) -> bool:
        return self.placement.replicas > self.spare_replicas

    def requests_per_s(self, load: Load) -> float:
        """Returns the rate of prompts. Users at once are taken to ask again as fast as these replicas write."""
        speed, working = self.candidate.speed, self.working_replicas
        if load.requests_per_s or speed is None:
            return load.requests_per_s or 0
        users = min(load.users or 1, working * speed.slots)
        each = max(1, users / working)
        rate = users / each * speed.steady(each - 1).requests_per_s
        return max(rate, (load.tokens_per_s or 0) / speed.setup.output_tokens)

    def most_load(self, targets: Targets, end: RangeEnd) -> float:
        """Returns the users, or requests a second, that the slower pool allows."""
        decoded = self.working_replicas * self.candidate.capacity(targets, end).load
        if not self.prefill:
            return decoded
        read = self.prefill.capacity(targets, end)
        if self.candidate.service.load.is_rate:
            return min(decoded, read)
        tried = range(1, round_down(decoded) + 1)
        return bisect_left(tried, True, key=lambda users: not within(self.requests_per_s(Load(users)), read))

    def most_tokens_per_s(self, targets: Targets, end: RangeEnd) -> float:
        written = self.working_replicas * self.candidate.tokens_per_s(targets, end)
        if not self.prefill:
            return written
        return min(written, self.prefill.capacity(targets, end) * self.candidate.service.inputs.output_tokens)

    def carries(self, load: Load, targets: Targets, end: RangeEnd) -> bool:
        needed = self.candidate.replicas_for(load, targets, end)
        if needed is None or needed > self.working_replicas:
            return False
        return not self.prefill or within(self.requests_per_s(load), self.prefill.capacity(targets, end))

    def times_carried(self, load: Load, targets: Targets, end: RangeEnd) -> float:
        """Returns how many times over the working replicas carry the load."""
        times = self.most_load(targets, end) / load.size
        return min(times, self.most_tokens_per_s(targets, end) / load.tokens_per_s) if load.tokens_per_s else times
