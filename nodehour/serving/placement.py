"""How replicas lie across machines."""

from typing import NamedTuple

from nodehour.text.rounding import round_up
from nodehour.text.units import count


class Placement(NamedTuple):
    replicas: int
    gpus_per_replica: int
    gpus_per_machine: int

    def __str__(self) -> str:
        return f"{count(self.replicas, 'replica')} of {count(self.gpus_per_replica, 'GPU')}"

    @property
    def gpus(self) -> int:
        return self.replicas * self.gpus_per_replica

    @property
    def spans_machines(self) -> bool:
        return self.gpus_per_replica > self.gpus_per_machine

    @property
    def machines(self) -> int:
        """A replica that fits one machine is never split over two."""
        if self.spans_machines:
            return self.replicas * round_up(self.gpus_per_replica / self.gpus_per_machine)
        return round_up(self.replicas / (self.gpus_per_machine // self.gpus_per_replica))

    def machines_if_spread(self, most_on_a_machine: int | None) -> int:
        """Packed, unless that puts more replicas on one machine than may be lost with it."""
        return max(self.machines, round_up(self.replicas / most_on_a_machine) if most_on_a_machine else 0)


def replicas_held(gpus: int, gpus_per_replica: int, gpus_per_machine: int) -> int:
    """The replicas that `gpus` hold when they fill machines one after another."""
    full_machines, left_over = divmod(gpus, gpus_per_machine)
    if gpus_per_replica > gpus_per_machine:
        return full_machines // round_up(gpus_per_replica / gpus_per_machine)
    return full_machines * (gpus_per_machine // gpus_per_replica) + left_over // gpus_per_replica


def with_spares_among(stated: Placement, redundancy: str) -> tuple[Placement, int]:
    if redundancy == "server":
        return stated, min(stated.replicas, max(1, stated.gpus_per_machine // stated.gpus_per_replica))
    return stated, int(redundancy == "replica")


def with_spares_added(needed: Placement, redundancy: str) -> tuple[Placement, int]:
    if redundancy == "server" and not needed.spans_machines:
        # Spread evenly over one more machine, the replicas leave fewer on any one than when packed. They never come to
        # fewer than the machines before that one could hold, or one replica more would make the count fall.
        machines, on_a_full_one = needed.machines, needed.gpus_per_machine // needed.gpus_per_replica
        replicas = max(
            needed.replicas + round_up(needed.replicas / machines), on_a_full_one * machines * (machines > 1)
        )
        each = round_up(replicas / (machines + 1))
        return Placement(replicas, needed.gpus_per_replica, each * needed.gpus_per_replica), replicas - needed.replicas
    spare = int(redundancy != "none")
    return needed._replace(replicas=needed.replicas + spare), spare
