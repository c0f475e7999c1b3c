"""Published LoRA and QLoRA runs, each beside a full fine-tune with the same model, batch and kernels."""

from functools import cache

from pydantic import BaseModel

from nodehour.catalog.table import read_table


class AdapterTiming(BaseModel, frozen=True):
    method: str
    full_tokens_per_s: float
    adapter_tokens_per_s: float
    source_url: str


@cache
def adapter_timings(method: str) -> tuple[AdapterTiming, ...]:
    return tuple(row for row in read_table("adapter_timings.csv", AdapterTiming) if row.method == method)
