"""What the engine itself holds on each GPU, beside weights and cache."""

from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.catalog.fitted import RuntimeMemory
from nodehour.model import Architecture
from nodehour.scenario.engine import Engine
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.text.units import GB, GIB, MIB

_CONTEXT_BUDGET_GB = {"Ampere": 1.2, "Ada": 1.2, "Hopper": 2.2, "CDNA": 2.2, "Blackwell": 3.0}
_GPUS_WITHOUT_BUFFERS, _BUFFER_BYTES, _BUFFER_TOKENS = 8, 8, 128


class Runtime(NamedTuple):
    context_bytes: float
    nccl_bytes: float
    batch_tokens: int
    batch_sequences: int
    activation_bytes: float
    logits_bytes_per_sequence: float
    reserved_bytes: float

    def tensor_buffer_bytes(self, users: int) -> float:
        return self.activation_bytes + max(users, self.batch_sequences) * self.logits_bytes_per_sequence


def context_budget_gb(chip: Chip) -> float:
    """Returns a planning budget for the context, not a measurement. A chip of another family gets the largest."""
    return _CONTEXT_BUDGET_GB.get(chip.architecture.partition(" ")[0], max(_CONTEXT_BUDGET_GB.values()))


def default_batch(chip: Chip) -> tuple[int, int]:
    """Returns the tokens and sequences in vLLM's largest batch (`get_batch_defaults` in engine/arg_utils.py)."""
    if chip.visible_bytes >= 160 * GIB:
        return 16_384, 1_024
    if chip.visible_bytes >= 70 * GIB and chip.architecture != "Ampere":
        return 8_192, 1_024
    return 2_048, 256


def active_experts(model: Architecture) -> int:
    return model.experts.active if model.experts else 0


def all_to_all_bytes(model: Architecture, shape: ReplicaShape) -> float:
    """Returns DeepEP's buffers for decoding, which experts need once they are spread beyond a usual node."""
    if not model.experts or shape.caches <= _GPUS_WITHOUT_BUFFERS:
        return 0
    return _BUFFER_BYTES * model.experts.count * _BUFFER_TOKENS * model.hidden_size


def runtime_for(model: Architecture, chip: Chip, engine: Engine, gpus: int, fitted: RuntimeMemory) -> Runtime:
    tokens, sequences = default_batch(chip)
    tokens = engine.batch_tokens or tokens
    if engine.context_gb is not None:
        context_bytes = engine.context_gb * GB
    else:
        context_bytes = fitted.context_bytes if engine.runtime == "measured" else context_budget_gb(chip) * GB
    bytes_per_activation = fitted.bytes_per_activation + active_experts(model) * fitted.bytes_per_routed_activation
    manual_gb = engine.tensor_buffers_gb
    return Runtime(
        context_bytes=context_bytes,
        nccl_bytes=engine.nccl_channels * engine.nccl_buffers * engine.nccl_buffer_mib * MIB if gpus > 1 else 0,
        batch_tokens=tokens,
        batch_sequences=engine.batch_sequences or sequences,
        activation_bytes=tokens * model.hidden_size * bytes_per_activation if manual_gb is None else manual_gb * GB,
        logits_bytes_per_sequence=model.logits * fitted.bytes_per_logit if manual_gb is None else 0,
        reserved_bytes=engine.reserved_gb * GB,
    )
