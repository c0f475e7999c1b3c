"""The replicas that stated GPUs hold, and the spares that a workload keeps on machines of its own."""

from nodehour.text.rounding import round_up
from nodehour.workload import Placement


def replicas_held(gpus: int, gpus_per_replica: int, gpus_per_machine: int) -> int:
    """Returns the replicas that `gpus` hold when they fill machines one after another."""
    full_machines, left_over = divmod(gpus, gpus_per_machine)
    if gpus_per_replica > gpus_per_machine:
        return full_machines // round_up(gpus_per_replica / gpus_per_machine)
    return full_machines * (gpus_per_machine // gpus_per_replica) + left_over // gpus_per_replica


def with_spares_among(stated: Placement, redundancy: str) -> tuple[Placement, int]:
    """Returns the stated placement, and how many of its replicas must count as spare."""
    if redundancy == "server":
        return stated, min(stated.replicas, max(1, stated.gpus_per_machine // stated.gpus_per_replica))
    return stated, int(redundancy == "replica")


def with_spares_added(needed: Placement, redundancy: str) -> tuple[Placement, int]:
    """Returns the placement with its spares, and their number. On shared machines the site adds them instead."""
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
