"""Fits the engine's runtime memory to vLLM's start-up logs, and scores serving memory against them.

`python -m nodehour.evidence.vllm_memory` prints the table in docs/accuracy.md, and
`python -m nodehour.evidence.refit memory` writes the fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from pydantic import BaseModel

from nodehour.catalog import builtin_catalog
from nodehour.catalog.fitted import RuntimeMemory, runtime_memory
from nodehour.catalog.table import read_table
from nodehour.evidence.markdown import markdown_table
from nodehour.model import WEIGHT_FORMATS, Architecture
from nodehour.scenario.serving import Serving
from nodehour.serving.replica.memory import ReplicaMemory, memory_for
from nodehour.serving.replica.runtime import active_experts, default_batch
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.text.units import GIB

# Earlier versions profiled a far larger batch, and took 3 to 5 GiB more for it.
_FIRST_VERSION = (0, 17)


class StartupLog(BaseModel, frozen=True):
    model: str
    chip: str
    tp: int
    pp: int
    weights: str
    kv_cache: str
    memory_utilisation: float | None = None
    vllm_version: str = "0"
    weights_gib: float | None = None
    kv_gib: float
    activation_gib: float | None = None
    non_torch_gib: float | None = None
    credit: str = ""

    @property
    def architecture(self) -> Architecture:
        return builtin_catalog().models[self.model].architecture


def usable_logs() -> list[StartupLog]:
    """Returns the logs of recent versions, less those with FP32 weights, which a scenario cannot state."""
    return [
        log
        for log in read_table("measured/vllm_memory.csv", StartupLog)
        if tuple(map(int, log.vllm_version.split("."))) >= _FIRST_VERSION and log.weights in WEIGHT_FORMATS
    ]


def fit(logs: Sequence[StartupLog]) -> RuntimeMemory:
    profiled = [log for log in logs if log.activation_gib]
    sizes = []
    for log in profiled:
        tokens, sequences = default_batch(builtin_catalog().chips[log.chip])
        model = log.architecture
        activations = tokens * model.hidden_size
        sizes.append((sequences * model.vocab_size, activations, activations * active_experts(model)))
    taken = [(log.activation_gib or 0) * GIB for log in profiled]
    (per_logit, per_activation, per_routed), *_ = np.linalg.lstsq(np.array(sizes, dtype=float), np.array(taken))
    context_gib = median(log.non_torch_gib for log in logs if log.non_torch_gib and log.tp == log.pp == 1)
    return RuntimeMemory(
        context_bytes=round(context_gib * GIB),
        bytes_per_logit=round(per_logit, 2),
        bytes_per_activation=round(per_activation, 2),
        bytes_per_routed_activation=round(per_routed, 2),
        source_url=f"https://github.com/{profiled[0].credit}",
    )


def predict(log: StartupLog, runtime: str, fitted: RuntimeMemory) -> ReplicaMemory:
    engine = {"kv_cache": log.kv_cache, "memory_utilisation": log.memory_utilisation, "runtime": runtime}
    serving = Serving.model_validate({"model": log.model, "weights": log.weights, "engine": engine})
    catalog = builtin_catalog()
    return memory_for(
        service_for(serving, catalog), catalog.chips[log.chip], ReplicaShape(log.tp, log.pp), fitted=fitted
    )


@dataclass(frozen=True)
class MemoryErrors:
    """Each list holds predicted ÷ logged − 1 for each log."""

    weights: list[float]
    kv_measured: list[float]
    kv_model_left_out: list[float]
    kv_budget: list[float]


def score(logs: Sequence[StartupLog]) -> MemoryErrors:
    def weights_error(log: StartupLog, logged_gib: float) -> float:
        memory = predict(log, "measured", runtime_memory())
        predicted = memory.weights.bytes_per_gpu + memory.metadata_bytes + memory.weights.padding_bytes_per_gpu
        return predicted / GIB / logged_gib - 1

    def kv_error(log: StartupLog, runtime: str, fitted: RuntimeMemory) -> float:
        return predict(log, runtime, fitted).kv_pool_bytes(users=1) / GIB / log.kv_gib - 1

    return MemoryErrors(
        weights=[weights_error(log, log.weights_gib) for log in logs if log.weights_gib],
        kv_measured=[kv_error(log, "measured", runtime_memory()) for log in logs],
        kv_model_left_out=[kv_error(log, "measured", fit([o for o in logs if o.model != log.model])) for log in logs],
        kv_budget=[kv_error(log, "budget", runtime_memory()) for log in logs],
    )


def report() -> str:
    errors = score(usable_logs())
    rows = {
        "Weights per GPU": errors.weights,
        "KV capacity, `runtime: measured`": errors.kv_measured,
        "The same, each model left out of the fit": errors.kv_model_left_out,
        "KV capacity, the default budget": errors.kv_budget,
    }
    table = [
        [name, str(len(each)), f"{median(map(abs, each)):.2%}", f"{min(each):+.1%}", f"{max(each):+.1%}"]
        for name, each in rows.items()
    ]
    return markdown_table(["Quantity", "Logs", "Median error", "Furthest under", "Furthest over"], table)


if __name__ == "__main__":
    print(report())
