"""An estate of a hundred uses against one of ten, each as far as its JSON export."""

from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

from benchmarks.results import Result, within
from benchmarks.sizing import cold_median
from nodehour import size

_MODELS = ("meta-llama/Llama-3.3-70B-Instruct", "meta-llama/Llama-3.1-8B-Instruct")
_KINDS = (
    {"preset": "chat", "staff": 400},
    {"preset": "rag", "requests_per_day": 2_000},
    {"preset": "chat", "users": 3},
    {"preset": "completion", "requests_per_day": 9_000},
    {"preset": "batch", "documents_per_night": 1_000},
)


def estate(uses: int, *, share: bool) -> dict[str, Any]:
    """Returns a priced deal with a host. Its uses are of two models and five kinds, and no two have one demand."""
    serving = [
        {name: value + place if isinstance(value, int) else value for name, value in _KINDS[place % 5].items()}
        | {"name": f"Use {place + 1}", "model": _MODELS[place % 2], "chip": "h200", "weights": "fp8"}
        for place in range(uses)
    ]
    pricing = {"rates": [{"chip": "h200", "per_gpu_hour": 3}]}
    return {"serving": serving, "share_replicas": share, "share_machines": True, "host": {}, "pricing": pricing}


def uses() -> Iterator[Result]:
    def seconds(share: bool, count: int) -> float:
        deal = estate(count, share=share)
        return cold_median(lambda _: size(deal).to_dict(), 1)

    for share, name in ((False, "100 uses, apart"), (True, "100 uses, sharing replicas")):
        rounds = (map(partial(seconds, share), (10, 100)) for _ in range(5))
        ten_s, hundred_s = map(median, zip(*rounds, strict=True))
        yield within(name, hundred_s, "10 uses", ten_s, 15)
