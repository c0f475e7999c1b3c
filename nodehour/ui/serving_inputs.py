"""The Serving page's inputs, which follow what the buyer knows: users, a throughput, or hardware."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nodehour.scenario.presets import PRESETS
from nodehour.scenario.serving import PRESET_FIELDS
from nodehour.summary import Sheet
from nodehour.ui import widgets
from nodehour.ui.hardware import chip_select, term_picker
from nodehour.ui.markup import note
from nodehour.ui.modes import Mode, mode_picker
from nodehour.ui.session import current_deal

_PLAN_INPUTS = tuple(f"serving.{name}" for name in ("users", "gpus", "replicas", "engine.tp", "engine.pp"))
_MODES = {
    "Users": Mode("serving.users", 100, excludes=("serving.gpus",)),
    "Throughput": Mode("serving.target_tokens_per_s", 2_000, excludes=_PLAN_INPUTS),
    "GPUs owned": Mode("serving.gpus", 8),
}


def precision(sheet: Sheet) -> None:
    widgets.segments("serving.weights", assumed=str(sheet.lines["serving.weights"].value).lower())


def demand(sheet: Sheet) -> None:
    help = "Users and owned GPUs are checked against real memory. Throughput uses the rule of thumb and a benchmark."
    mode = mode_picker("Size by", _MODES, help)
    widgets.slider(_MODES[mode].lead)
    if "serving_plan.gpus" in sheet.lines:
        _workload()
        widgets.section("Demand and benchmark", partial(_demand_details, sheet, mode))
        widgets.section("Shape and engine", partial(_engine, sheet))
    else:
        widgets.slider("serving.headroom")
        _benchmark(sheet)
    widgets.section("Term", _term)


def _workload() -> None:
    deal = current_deal()

    def adopt(preset: str | None) -> None:
        # Picking a preset means taking its lengths; dropping it leaves any that were stated.
        cleared = dict.fromkeys(f"serving.{name}" for name in PRESET_FIELDS) if preset else {}
        deal.edit("serving.preset", preset, cleared)

    widgets.segments("serving.preset", edit=adopt)
    preset, prefix = deal.value("serving.preset"), deal.value("serving.shared_prefix_tokens")
    note((PRESETS[preset].assumes if preset else "") + f" Shared prefix: {prefix:,} tokens.")
    widgets.inputs("serving", "prompt_tokens", "output_tokens")


def _demand_details(sheet: Sheet, mode: str) -> None:
    widgets.inputs("serving", "shared_prefix_tokens", "user_tokens_per_s")
    if mode != "Users":
        widgets.box("serving.users")
    if mode != "Throughput":
        widgets.box("serving.target_tokens_per_s")
    _benchmark(sheet)
    widgets.slider("serving.headroom")


def _benchmark(sheet: Sheet) -> None:
    deal, path = current_deal(), "serving.measured.tokens_per_s"
    replica = sheet.lines.get("serving_plan.gpus_per_replica") or sheet.lines["serving_desk.gpus_per_replica"]

    def record(tokens_per_s: Any) -> None:
        if tokens_per_s is None:
            deal.edit(path, None, {"serving.measured": None})
        elif deal.value("serving.measured"):
            deal.edit(path, tokens_per_s)
        else:
            # The figure is kept with the hardware on screen, which then stays put when the chip is changed.
            hardware = {"serving.measured.chip": deal.value("serving.chip"), "serving.measured.gpus": replica.value}
            deal.edit(path, tokens_per_s, hardware)

    widgets.box(path, edit=record, placeholder="From a benchmark of one replica")
    if deal.value("serving.measured"):
        chip_select("serving.measured.chip")
        widgets.box("serving.measured.gpus")


def _engine(sheet: Sheet) -> None:
    topics: dict[str, Callable[[], None]] = {
        "Shape": _shape,
        "Cache": partial(_cache, sheet),
        "Weights and runtime": _runtime,
    }
    widgets.tabs("engine topic", topics)


def _shape() -> None:
    widgets.inputs("serving", "engine.tp", "engine.pp", "replicas", "gpus_per_machine", "engine.attention_dp")


def _cache(sheet: Sheet) -> None:
    in_use = sheet.lines.get("serving.engine.kv_cache")
    widgets.segments("serving.engine.kv_cache", assumed=str(in_use.value).lower() if in_use else None)
    widgets.inputs(
        "serving.engine",
        "memory_utilisation",
        "windows",
        "kv_scales",
        "kv_group_size",
        "block_tokens",
        "block_entry_bytes",
    )


def _runtime() -> None:
    widgets.inputs(
        "serving.engine",
        *("group_size", "scale_bytes", "zero_point_bits", "metadata_share"),
        "runtime",
        *("context_gb", "tensor_buffers_gb", "batch_tokens", "batch_sequences"),
        *("nccl_channels", "nccl_buffers", "nccl_buffer_mib"),
        *("reserved_gb", "offload_gb"),
    )


def _term() -> None:
    term_picker()
    widgets.day("serving.start")
