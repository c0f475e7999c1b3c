"""The Serving page's inputs, which follow what the buyer knows: users, staff, tokens or hardware."""

from collections.abc import Callable
from functools import partial

from nodehour import units
from nodehour.scenario.presets import INSTANT, PRESETS
from nodehour.scenario.serving import PRESET_FIELDS
from nodehour.summary import Sheet
from nodehour.ui import demand_inputs, widgets
from nodehour.ui.hardware import term_picker
from nodehour.ui.markup import note
from nodehour.ui.measurement import measurement_inputs
from nodehour.ui.modes import Mode, mode_picker
from nodehour.ui.notices import fixed_out_of_sight
from nodehour.ui.session import current_deal

_PLAN_INPUTS = tuple(f"serving.{name}" for name in ("users", "gpus", "replicas", "engine.tp", "engine.pp"))
_STAFF, _TOKENS_IN, _TOKENS_OUT = "serving.staff", "serving.input_tokens_per_month", "serving.output_tokens_per_month"
_MODES = {
    "Users": Mode("serving.users", 100, excludes=("serving.gpus", _STAFF, _TOKENS_IN, _TOKENS_OUT)),
    "Staff": Mode(_STAFF, 1_000, excludes=("serving.users", "serving.gpus", _TOKENS_IN, _TOKENS_OUT)),
    "Tokens a month": Mode(
        _TOKENS_IN, 10e9, ("serving.users", "serving.gpus", _STAFF), {_TOKENS_OUT: 2e9}, short_name="Monthly"
    ),
    "Throughput": Mode(
        "serving.target_tokens_per_s", 2_000, (*_PLAN_INPUTS, _STAFF, _TOKENS_IN, _TOKENS_OUT), short_name="Tokens/s"
    ),
    "GPUs owned": Mode("serving.gpus", 8, short_name="Owned"),
}


def precision(sheet: Sheet) -> None:
    widgets.segments("serving.weights", assumed=str(sheet.lines["serving.weights"].value).lower())


def demand(sheet: Sheet) -> None:
    help = (
        "Users at once, staff with access, tokens a month and GPUs owned are checked for memory and speed. "
        "Tokens/s uses the rule of thumb and a benchmark."
    )
    mode = mode_picker("Size by", _MODES, help)
    if mode not in ("Staff", "Tokens a month"):
        widgets.slider(_MODES[mode].lead)
    # A file may state these beside users or owned GPUs.
    if mode == "Staff" or current_deal().is_stated(_STAFF):
        demand_inputs.staff(sheet)
    if mode == "Tokens a month" or current_deal().value("serving.is_monthly"):
        demand_inputs.tokens_a_month(sheet)
    fixed_out_of_sight(f"serving.{name}" for name in ("replicas", "engine.tp", "engine.pp"))
    if mode == "GPUs owned":
        widgets.box("serving.users", placeholder=_users_placeholder())
    if "serving_plan.gpus" in sheet.lines:
        _speed_target()
        _workload()
        widgets.section("Targets and spares", partial(_demand_details, mode))
        widgets.section("Your benchmark", partial(measurement_inputs, sheet))
        widgets.section("Shape and engine", partial(_engine, sheet))
    else:
        widgets.slider("serving.headroom")
        measurement_inputs(sheet)
    widgets.section("Term", _term)


def _users_placeholder() -> str:
    aside = current_deal().parked.get("serving.users")
    return "As many as fit" + (f"; {aside:,} set aside" if isinstance(aside, int) else "")


def _workload() -> None:
    deal = current_deal()

    def adopt(preset: str | None) -> None:
        # Picking a preset means taking its lengths; dropping it leaves any that were stated.
        typed = [path for name in PRESET_FIELDS if preset and deal.is_stated(path := f"serving.{name}")]
        if typed:
            deal.replace_inputs({"serving.preset": preset, **dict.fromkeys(typed)}, "The preset replaced your lengths.")
        else:
            deal.edit("serving.preset", preset)

    widgets.segments("serving.preset", edit=adopt)
    preset, prefix = deal.value("serving.preset"), deal.value("serving.shared_prefix_tokens")
    assumes = PRESETS[preset].assumes if preset else ""
    if length := deal.value("serving.length_from_ratio"):
        assumes = f"The {length.removesuffix('_tokens')} follows from the month's tokens in and out."
    note(f"{assumes} Shared prefix: {prefix:,} tokens.")
    demand_inputs.retrieval()
    widgets.inputs("serving", "prompt_tokens", "output_tokens")


def _speed_target() -> None:
    deal = current_deal()
    own = [f"serving.{name}" for name in INSTANT if deal.is_stated(f"serving.{name}")]
    # Picking one means taking its targets; while the user's own stand, neither is shown as chosen.
    widgets.segments(
        "serving.response",
        edit=lambda response: deal.edit("serving.response", response, dict.fromkeys(own if response else ())),
        blank_until_stated=bool(own),
    )
    if own:
        fields = {path: widgets.field_of(path) for path in own}
        note(" ".join(f"{each.label}: {units.show(deal.value(path), each.unit)}." for path, each in fields.items()))


def _demand_details(mode: str) -> None:
    widgets.inputs("serving", "first_token_s", "user_tokens_per_s", "shared_prefix_tokens")
    if mode != "Throughput":
        widgets.box("serving.target_tokens_per_s")
    widgets.segments("serving.redundancy")
    widgets.slider("serving.headroom")


def _engine(sheet: Sheet) -> None:
    topics: dict[str, Callable[[], None]] = {
        "Shape": _shape,
        "Cache": partial(_cache, sheet),
        "Weights and runtime": _runtime,
    }
    widgets.tabs("engine topic", topics)


def _shape() -> None:
    widgets.inputs(
        "serving", "engine.tp", "engine.pp", "replicas", "gpus_per_machine", "engine.attention_dp", "engine.name"
    )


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
