"""Every reader of users' input as a function of bytes, with a small sample that it takes."""

import io
import json
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from PIL import Image
from pydantic import TypeAdapter, ValidationError

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.grid import NO_CHOICES
from nodehour.catalog.letterhead import read_logo
from nodehour.catalog.own_files import with_files
from nodehour.evidence.benchmarks import read_benchmarks
from nodehour.evidence.predict import predict_runs
from nodehour.evidence.slmtrainbench.grid import BenchGrid
from nodehour.evidence.slmtrainbench.runs import read_runs
from nodehour.evidence.training_import import read_own_runs
from nodehour.export.portable import portable
from nodehour.imports.api_prices import read_api_prices
from nodehour.imports.request_log import read_request_log
from nodehour.imports.uses.reader import read_uses
from nodehour.scenario.fields import Count, Day, Money, Quantity, Share, Switch, Text
from nodehour.scenario.pinned import pin_set_content, read_pins_or_scenario
from nodehour.scenario.stored import read_file, read_json, read_token, write_token
from nodehour.text import units


@dataclass(frozen=True)
class Reader:
    read: Callable[[bytes], Any]  # gives what was read, ready for JSON, or raises InputError
    sample: Callable[[int], bytes]  # a file of so many rows
    most_rows: int = 10_000  # the larger size that is timed


_TYPES = [TypeAdapter(kind) for kind in (Quantity, Money, Count, Share, Day, Text, Switch)]
_LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
_CONFIG = {
    **{"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32},
    **{"num_key_value_heads": 8, "intermediate_size": 14336, "vocab_size": 128256},
}


def _typed(content: bytes) -> list[Any]:
    values = []
    for text in content.decode(errors="replace").split("\n"):
        for kind in _TYPES:
            with suppress(ValidationError):
                values.append(kind.validate_python(units.without_unit(text, "GB")))
    return values


def _config(content: bytes) -> list[Any]:
    model = nodehour.read_model(read_json(content, "config"))
    sizes = [model.parameters, model.active_parameters, model.kv_bytes(8_192), model.state_bytes]
    return [*sizes, sum(model.quantised_parameters.values()), model.to_confirm]


def _pins(content: bytes) -> dict[str, Any]:
    found = read_pins_or_scenario(content)
    return pin_set_content(found) if isinstance(found, tuple) else found.as_stated()


def _own_rows(kind: str, content: bytes) -> list[Any]:
    before = builtin_catalog()
    after = with_files(before, {f"{kind}.csv": content})
    rows = getattr(after, kind).items()
    return [row.model_dump() for key, row in rows if row is not getattr(before, kind).get(key)]


def _sized_with(kind: str, content: bytes, *, as_many_parts: bool = False) -> dict[str, Any]:
    """As on an upload, which is taken only if the deal can be sized with it."""
    parts = {"parts.csv": READERS["parts"].sample(content.count(b"\n") - 1)} if as_many_parts else {}
    catalog = with_files(builtin_catalog(), {f"{kind}.csv": content, **parts})
    deal = {"serving": {"model": _LLAMA, "users": 64}, "host": {}, "pricing": {}}
    return portable(nodehour.size(deal, catalog=catalog), catalog).to_dict()


def _slmtrainbench(content: bytes) -> list[Any]:
    grid = BenchGrid(read_runs(content, "runs.csv"))
    figures = [grid.at(gpu, 1e9, 1_500) for gpu in grid.gpus]
    return [[place, asdict(cell)] for place, cell in grid.cells.items()] + [each and asdict(each) for each in figures]


def _csv(header: str, row: Callable[[int], str]) -> Callable[[int], bytes]:
    return lambda rows: "\n".join([header, *map(row, range(rows)), ""]).encode()


def _scenario(rows: int) -> dict[str, Any]:
    dates = {"earliest_start": "2027-01-18", "deadline": "2027-02-15"}
    return {
        "customer": "Zoë & Co",
        "training": {"parameters": 13e9, "tokens": 300e9, "chip": "h100-sxm", "utilisation": 0.4, **dates},
        "serving": {"model": _LLAMA, "users": 1_200, "preset": "chat", "engine": {"attention_dp": False}},
        "custom_parts": [{"id": f"p{n}", "name": "Rail kit", "kind": "other"} for n in range(rows)],
        "custom_prices": [{"item": f"p{n}", "unit_price": 1_250.5 + n} for n in range(rows)],
    }


def _quantised(rows: int) -> bytes:
    ignore = ["re:.*down_proj", "model.layers.*.self_attn", *(f"model.layers.{n}.mlp.up_proj" for n in range(rows))]
    return json.dumps(_CONFIG | {"quantization_config": {"quant_method": "fp8", "ignore": ignore}}, indent=1).encode()


def _bench_serve(rows: int) -> bytes:
    run = {"backend": "vllm", "model_id": _LLAMA, "completed": 200, "max_concurrency": 32, "mean_tpot_ms": 12.5}
    run |= {"total_input_tokens": 204_800, "total_output_tokens": 51_200, "mean_ttft_ms": 80.25}
    return "\n".join(json.dumps(run | {"output_throughput": 2_400.5 + n}) for n in range(rows)).encode()


def _request_log(content: bytes) -> dict[str, Any]:
    return read_request_log(content, "log").log.model_dump()


def _mooncake(rows: int) -> bytes:
    requests = ({"timestamp": 700 * n, "input_length": 1_200 + n % 900, "output_length": 50} for n in range(rows))
    return "\n".join(map(json.dumps, requests)).encode()


def _litellm(rows: int) -> bytes:
    chat = {"mode": "chat", "input_cost_per_token": 2.5e-06, "output_cost_per_token": 1e-05}
    return json.dumps({f"model-{n}": chat for n in range(rows)}, indent=1).encode()


def _png(rows: int) -> bytes:
    Image.linear_gradient("L").resize((900, rows)).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def _svg(rows: int) -> bytes:
    shapes = "\n".join(f'<circle cx="{n % 120}" cy="20" r="9" fill="teal"/>' for n in range(rows))
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40">\n{shapes}\n</svg>\n'.encode()


def _priced(n: int) -> str:
    return f"dgx-h100,H100,{250_000.5 + n % 2},0.1,{('USD', 'EUR')[n % 2]}"


READERS = {
    "typed": Reader(_typed, _csv("15 Feb 2027\n40%\n€2,50\n2 TB\nyes", lambda n: f"{n}.5k")),
    "scenario": Reader(
        lambda content: read_file(content).as_stated(), lambda rows: json.dumps(_scenario(rows), indent=1).encode(), 500
    ),
    "link": Reader(
        lambda content: read_token(content.decode(errors="replace")).as_stated(),
        lambda rows: write_token(_scenario(rows)).encode(),
        500,
    ),
    # A changed byte only ever breaks a link's checksum, so this one packs what it is given, and sizes it too.
    "sized link": Reader(
        lambda content: nodehour.size(read_token(urlsafe_b64encode(zlib.compress(content)).decode())).to_dict(),
        lambda rows: json.dumps(_scenario(rows) | {"host": {}}).encode(),
        500,
    ),
    "pins": Reader(
        _pins, lambda rows: json.dumps({"pins": [{"name": "A", "scenario": _scenario(rows)}] * 2}).encode(), 500
    ),
    "config": Reader(_config, _quantised, 100_000),
    "chips": Reader(
        partial(_own_rows, "chips"),
        _csv("id,name,memory_gb,bandwidth_tb_s,bf16_tflops,per_node", lambda n: f"z{n},Zed {n},96,4.8,1979.5,4"),
    ),
    "servers": Reader(
        partial(_own_rows, "servers"),
        _csv("id,name,chips,max_gpus,power_kw,liquid_cooled", lambda n: f"s{n},Box {n},H100|l4:10,8,10.2,yes"),
    ),
    "parts": Reader(
        partial(_own_rows, "parts"),
        _csv(
            "id,name,kind,size,code", lambda n: f"p{n},Câble {n},{('cpu', 'dimm', 'drive')[n % 3]},{16 + n % 64},X-{n}"
        ),
    ),
    "prices": Reader(partial(_own_rows, "prices"), _csv("item,chip,unit_price,discount,currency", _priced)),
    "rates": Reader(
        partial(_own_rows, "rates"),
        _csv(
            "chip,per_gpu_hour,term,kind,provider,as_of",
            lambda n: f"H100,{2.55 + n % 3},3m,on_demand,Cloud {n},2026-11-{13 + n % 9}",
        ),
    ),
    "cloud prices": Reader(
        partial(_own_rows, "rates"),
        _csv(
            "InstanceType,AcceleratorName,AcceleratorCount,vCPUs,Price,SpotPrice,Region",
            lambda n: f"big.{n},{('H100', 'A100-80GB', 'V9')[n % 3]},8,96,{32.5 + n % 7},11.25,us-{n % 4}",
        ),
    ),
    "wide rates": Reader(
        partial(_own_rows, "rates"),
        _csv("GPU,Provider,On demand,1 year,Discount", lambda n: f"H100 PCIe,Cloud {n},{3.25 + n % 3},2.5,0.1"),
    ),
    "request csv": Reader(
        _request_log,
        _csv(
            "timestamp,context_tokens,generated_tokens",
            lambda n: f"{datetime(2026, 3, 14) + timedelta(seconds=7 * n)},{1_200 + n % 900},{50 + n % 70}",
        ),
        100_000,
    ),
    "request json": Reader(_request_log, _mooncake, 100_000),
    "uses": Reader(
        lambda content: read_uses(content, "uses.csv", NO_CHOICES, builtin_catalog()).workloads(),
        _csv(
            "Use case,Users,Queries per user per day,Input tokens,Output tokens,Hours,Model,Latency",
            lambda n: f"Use {n},{2_500 + n},{4.5 + n % 7},8k,350,{('9-17', '24x7')[n % 2]},Llama 3.3 70B,<2 s",
        ),
        100,
    ),
    "api prices": Reader(lambda content: read_api_prices(content, "prices.json").prices, _litellm),
    "serving json": Reader(lambda content: list(map(asdict, read_benchmarks(content, "runs.json"))), _bench_serve),
    "serving csv": Reader(
        lambda content: list(map(asdict, read_benchmarks(content, "runs.csv"))),
        _csv(
            "model,chip,gpus,weights,concurrency,output_tokens_per_s,ttft_ms",
            lambda n: f"{_LLAMA},H100,2,fp8,{n + 1},{2_400.5 + n},80.25",
        ),
    ),
    "training csv": Reader(
        lambda content: [run.measured for run in read_own_runs(content, "runs.csv", builtin_catalog())],
        _csv(
            "name,chip,gpus,parameters,sequence_length,precision,tp,tokens_per_s_per_gpu",
            lambda n: f"run {n},H100,64,8000000000,8192,bf16,2,{9_100.5 + n}",
        ),
    ),
    "predict training": Reader(
        lambda content: predict_runs(content, "runs.csv"),
        _csv("model,chip,gpus,sequence_length,tp,recompute", lambda n: f"{_LLAMA},H100,64,{4_096 + n},2,full"),
        1_000,
    ),
    "predict rl": Reader(
        lambda content: predict_runs(content, "runs.csv"),
        _csv(
            "model,algorithm,chip,gpus,samples_per_step,response_tokens,max_tokens",
            lambda n: f"{_LLAMA},grpo,H100,64,512,{1_024 + n},4096",
        ),
        1_000,
    ),
    "predict encoder": Reader(
        lambda content: predict_runs(content, "runs.csv"),
        _csv("task,parameters,hidden,chip,input_tokens", lambda n: f"embedding,335000000,1024,L4,{128 + n}"),
        1_000,
    ),
    "predict serving": Reader(
        lambda content: predict_runs(content, "runs.csv"),
        _csv(
            "model,chip,gpus,weights,prompt_tokens,output_tokens,concurrency",
            lambda n: f"{_LLAMA},H100,2,fp8,{1_024 + n},256,32",
        ),
        1_000,
    ),
    "slmtrainbench": Reader(
        _slmtrainbench,
        _csv(
            "gpu_name,status,model_label,actual_unique_parameters,sequence_length,batch_size,stable,"
            "tokens_per_second,model_flops_utilization_pct,peak_allocated_gb",
            lambda n: f"GPU {n // 200},complete,1B,1000000000,{1_024 << n % 2},{n % 200 + 1},true,30100.5,35.5,20.25",
        ),
    ),
    "logo png": Reader(lambda content: len(read_logo(content, "logo.png")), _png, 20_000),
    "logo svg": Reader(lambda content: len(read_logo(content, "logo.svg")), _svg),
}
READERS |= {
    f"sized {kind}": Reader(partial(_sized_with, kind), READERS[kind].sample, 2_000)
    for kind in ("servers", "parts", "rates")
}
READERS["sized servers and parts"] = Reader(
    partial(_sized_with, "servers", as_many_parts=True), READERS["servers"].sample, 2_000
)
