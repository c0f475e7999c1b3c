"""Constants fitted to public measurements. `python -m nodehour.evidence.vllm_memory --fit` writes them."""

from functools import cache

from pydantic import BaseModel

from nodehour.paths import DATA

RUNTIME_FILE = DATA / "fitted_runtime_memory.json"


class RuntimeMemory(BaseModel, frozen=True):
    context_bytes: float  # held outside PyTorch on a GPU with no NCCL
    bytes_per_logit: float  # for each sequence and vocabulary entry, over all the sampler's copies
    bytes_per_activation: float  # for each token in the batch and each unit of the hidden size
    bytes_per_routed_activation: float  # the same again for each expert that a token is sent to
    source_url: str


@cache
def runtime_memory() -> RuntimeMemory:
    return RuntimeMemory.model_validate_json(RUNTIME_FILE.read_bytes())
