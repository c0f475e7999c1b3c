"""How one replica is split over GPUs."""

from collections import Counter
from itertools import accumulate, pairwise
from typing import NamedTuple

from nodehour.model import Architecture, Layer

Stage = tuple[tuple[Layer, int], ...]  # each kind of layer, and how many of it


class ReplicaShape(NamedTuple):
    tp: int
    pp: int
    attention_dp: bool = False  # the TP group then splits only the experts, and its users

    @property
    def gpus(self) -> int:
        return self.tp * self.pp

    @property
    def attention_tp(self) -> int:
        return 1 if self.attention_dp else self.tp

    @property
    def caches(self) -> int:
        """Returns how many separate KV caches the replica's users are shared among."""
        return self.tp if self.attention_dp else 1

    def __str__(self) -> str:
        return f"{'DP' if self.attention_dp else 'TP'} {self.tp}" + (f" × PP {self.pp}" if self.pp > 1 else "")


def fills_machines(gpus: int, gpus_per_machine: int) -> bool:
    return gpus_per_machine % gpus == 0 or gpus % gpus_per_machine == 0


def stages(model: Architecture, pp: int) -> list[Stage]:
    """Returns the layers of each stage. As in vLLM, the remainder goes backwards from the last stage but one."""
    if pp == 1:
        return [model.layer_kinds]
    each, remainder = divmod(len(model.layers), pp)
    sizes = (each + (pp - 1 - remainder <= stage < pp - 1) for stage in range(pp))
    return [tuple(Counter(model.layers[start:end]).items()) for start, end in pairwise(accumulate(sizes, initial=0))]
