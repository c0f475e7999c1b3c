"""How one replica is split over GPUs."""

from collections import Counter
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from nodehour.model import Architecture, Layer
from nodehour.text.units import count

Stage = tuple[tuple[Layer, int], ...]  # each kind of layer, and how many of it


class ReplicaShape(NamedTuple):
    tp: int
    pp: int
    attention_dp: bool = False  # the TP group then splits only the experts, and its users
    drafts: int = 0  # the tokens that speculation guesses in each step
    pool: Literal["", "prefill", "decode"] = ""  # the one job of a worker in a disaggregated deployment

    @property
    def split(self) -> "ReplicaShape":
        """Returns only how the weights are split."""
        return ReplicaShape(self.tp, self.pp, self.attention_dp) if self.drafts or self.pool else self

    @property
    def is_plain(self) -> bool:
        return not (self.attention_dp or self.drafts or self.pool)

    @property
    def study(self) -> str:
        """Returns the name of the measured runs whose errors give its ranges."""
        return "serving" if self.is_plain else "techniques"

    @property
    def techniques(self) -> tuple[str, ...]:
        """Returns the techniques that it uses, as `serving.techniques` names them."""
        used = {"expert_parallel": self.attention_dp, "disaggregation": self.pool, "speculation": self.drafts}
        return tuple(name for name, is_used in used.items() if is_used)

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
        split = f"{'DP' if self.attention_dp else 'TP'} {self.tp}" + (f" × PP {self.pp}" if self.pp > 1 else "")
        return f"{split} with {count(self.drafts, 'draft')}" if self.drafts else split


def fills_machines(gpus: int, gpus_per_machine: int) -> bool:
    return gpus_per_machine % gpus == 0 or gpus % gpus_per_machine == 0


def stages(model: Architecture, pp: int) -> list[Stage]:
    """Returns the layers of each stage. As in vLLM, the remainder goes backwards from the last stage but one."""
    if pp == 1:
        return [model.layer_kinds]
    each, remainder = divmod(len(model.layers), pp)
    sizes = (each + (pp - 1 - remainder <= stage < pp - 1) for stage in range(pp))
    return [tuple(Counter(model.layers[start:end]).items()) for start, end in pairwise(accumulate(sizes, initial=0))]
