"""A layout with every setting fixed: one, or many at once as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from nodehour.scenario.cluster import Recompute
from nodehour.training.layout.shape import Numbers

RECOMPUTES: tuple[Recompute, ...] = get_args(Recompute)
NO_RECOMPUTE, SELECTIVE, FULL = map(RECOMPUTES.index, ("none", "selective", "full"))


class Split(NamedTuple):
    """GPUs = TP × CP × PP × DP, innermost first. EP divides the GPUs of one stage."""

    tp: Numbers
    cp: Numbers
    pp: Numbers
    dp: Numbers
    ep: Numbers
    virtual_stages: Numbers
    micro_batch: Numbers
    micro_batches: Numbers
    zero_stage: Numbers
    recompute: Numbers  # a place in RECOMPUTES

    @property
    def size(self) -> int:
        """Returns how many layouts the arrays hold."""
        return np.size(self.tp)

    @property
    def gpus(self) -> Numbers:
        return self.tp * self.cp * self.pp * self.dp

    @property
    def stage_gpus(self) -> Numbers:
        """Returns the GPUs of one stage of one copy. Under EP, several data-parallel ranks share a set of experts."""
        gpus: Numbers = np.maximum(self.tp * self.cp, self.expert_ways)
        return gpus

    @property
    def copy_gpus(self) -> Numbers:
        return self.stage_gpus * self.pp

    @property
    def global_batch(self) -> Numbers:
        return self.dp * self.micro_batch * self.micro_batches

    @property
    def replicas(self) -> Numbers:
        """Returns how many GPUs hold the same weights. ZeRO shards among them."""
        return self.dp * self.cp

    @property
    def expert_ways(self) -> Numbers:
        """Returns how many ways a layer's experts are split, between them and inside each."""
        ways: Numbers = np.minimum(self.ep * self.tp, self.tp * self.replicas)
        return ways

    @property
    def expert_replicas(self) -> Numbers:
        return self.tp * self.replicas / self.expert_ways

    @property
    def replica_span(self) -> Numbers:
        """Returns how many neighbouring GPUs the replicas are spread over."""
        return np.where(self.dp > 1, self.gpus, self.tp * self.cp)

    @property
    def ways(self) -> dict[str, Any]:
        """Returns TP, CP, PP and DP by name, as the operands of a rule."""
        return {"tp": self.tp, "cp": self.cp, "pp": self.pp, "dp": self.dp}

    def where(self, is_chosen: Numbers) -> "Split":
        return self.take(np.flatnonzero(is_chosen))

    def take(self, places: NDArray[np.intp]) -> "Split":
        return Split(*[np.asarray(column)[places] for column in self])

    def at(self, place: int) -> "Split":
        return self.each_at([place])[0]

    def each_at(self, places: Sequence[int]) -> list["Split"]:
        chosen = np.array(places, dtype=int)
        return list(map(Split._make, np.array([np.asarray(column)[chosen] for column in self], dtype=int).T.tolist()))

    def __str__(self) -> str:
        experts = f", EP {self.ep:,}" if self.ep > 1 else ""
        return f"TP {self.tp:,} × CP {self.cp:,} × PP {self.pp:,} × DP {self.dp:,}{experts}"
