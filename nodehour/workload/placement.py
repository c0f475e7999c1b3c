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
        """The machines that it fills. A replica that fits one machine is never split over two."""
        if self.spans_machines:
            return self.replicas * round_up(self.gpus_per_replica / self.gpus_per_machine)
        return round_up(self.replicas / (self.gpus_per_machine // self.gpus_per_replica))
