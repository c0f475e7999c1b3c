"""The Serving page's inputs, which follow what the buyer knows: users, staff, a rate or hardware."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.modes import Mode
from nodehour.result.summary import Sheet
from nodehour.scenario.demand import TOKENS_A_DAY, TOKENS_A_MONTH
from nodehour.scenario.presets import PRESETS
from nodehour.scenario.schedule import NOT_OF_BATCH_WORK
from nodehour.scenario.serving import PRESET_FIELDS, Serving
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.targets import Targets
from nodehour.text import units
from nodehour.ui.kit import folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.hardware import term_picker
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.offers import fixed_out_of_sight
from nodehour.ui.serving import demand_inputs, techniques
from nodehour.ui.serving.encoding import retrieval_offer
from nodehour.ui.serving.measurement import measurement_inputs
from nodehour.ui.serving.request_log import request_log_box

_USERS, _OWNED, _STAFF, _RATE = (f"serving.{name}" for name in ("users", "gpus", "staff", "requests_per_s"))
_A_DAY, _A_MONTH = ([f"serving.{name}" for name in names] for names in (TOKENS_A_DAY, TOKENS_A_MONTH))
_SHAPE = tuple(f"serving.{name}" for name in ("replicas", "engine.tp", "engine.pp"))
_DAILY = "serving.requests_per_day"
_NIGHTLY, _HOURS = "serving.documents_per_night", "serving.hours"
_DEMANDS = (_NIGHTLY, _USERS, _OWNED, _STAFF, _RATE, _DAILY, *_A_DAY, *_A_MONTH)
_NOT_NIGHTLY = (
    *(path for path in _DEMANDS if path not in (_NIGHTLY, _OWNED)),
    *(f"serving.{name}" for name in NOT_OF_BATCH_WORK),
)
_NO_PRESET = "none"


def _demand_mode(firsts: dict[str, float]) -> Mode:
    (lead, first_value), *companions = firsts.items()
    return Mode(lead, first_value, tuple(path for path in _DEMANDS if path not in firsts), dict(companions))


def _no_hours(draft: Draft) -> dict[str, None]:
    """Returns the change that unsets the hours, since a window for batch work is not when people ask."""
    return {_HOURS: None}


_MODES = {
    "Users at once": _demand_mode({_USERS: 100}),
    "Staff": _demand_mode({_STAFF: 1_000}),
    "Requests per second": _demand_mode({_RATE: 10}),
    "Requests per day": _demand_mode({_DAILY: 20_000}),
    "Tokens per day": _demand_mode(dict(zip(_A_DAY, (500e6, 100e6), strict=True))),
    "Tokens per month": _demand_mode(dict(zip(_A_MONTH, (10e9, 2e9), strict=True))),
    "Documents per night": Mode(_NIGHTLY, 50_000, _NOT_NIGHTLY, entering=_no_hours, leaving=_no_hours),
    "GPUs owned": Mode(_OWNED, 8),
    "Throughput": Mode("serving.target_tokens_per_s", 2_000, (*_DEMANDS, *_SHAPE)),
}


def precision(sheet: Sheet) -> None:
    widgets.segments("serving.weights", assumed=str(sheet.lines["serving.weights"].value).lower())


def demand(sheet: Sheet) -> None:
    draft = current_draft()
    help = "What the buyer knows. Throughput uses the rule of thumb and a benchmark; the others get a full plan."
    grid = st.grid(2, min_column_width=160, gap=("xsmall", "small"))
    with grid.cell():
        mode = widgets.mode_picker("Size by", _MODES, help, as_list=True)
    with grid.cell():
        _workload_picker()
    # A file may state a demand beside users or owned GPUs, so each is shown wherever it is stated.
    for path in dict.fromkeys((_MODES[mode].lead, _RATE, _DAILY, _NIGHTLY)):
        if path not in (_STAFF, *_A_DAY, *_A_MONTH) and (path == _MODES[mode].lead or draft.is_stated(path)):
            widgets.slider(path)
    if mode == "Staff" or draft.is_stated(_STAFF):
        demand_inputs.staff()
    if draft.is_stated(_NIGHTLY):
        widgets.two_to_a_row([_HOURS, *[_OWNED] * (mode != "GPUs owned")])
    if draft.is_stated(_DAILY):
        widgets.two_to_a_row(["serving.busy_hour_share", "serving.burst_factor"])
    if totals := draft.value("serving.token_fields") or {
        "Tokens per day": TOKENS_A_DAY,
        "Tokens per month": TOKENS_A_MONTH,
    }.get(mode):
        demand_inputs.token_totals(sheet, totals)
    fixed_out_of_sight((*_SHAPE, "serving.engine.kv_cache"))
    if mode == "GPUs owned" and not draft.is_stated(_NIGHTLY):
        widgets.box(_USERS, placeholder=_users_placeholder())
    if "serving_plan.gpus" in sheet.lines or draft.is_stated(_NIGHTLY):
        as_sized = service_for(draft.value("serving"), draft.catalog).inputs  # the model changes some defaults
        note(_assumed_in_words(as_sized))
        folds.section("Lengths, cache hits and request log", partial(_request_details, as_sized))
        folds.section("Targets and spares", partial(_demand_details, mode, as_sized))
        if techniques.is_about_techniques(sheet):
            folds.section("Techniques", techniques.technique_inputs)
        folds.section("Your benchmark", measurement_inputs)
        folds.section("Shape and engine", partial(_engine, sheet))
    else:
        widgets.slider("serving.headroom")
        measurement_inputs()
    sells = techniques.states_selling_prices() or "frontier_by_technique" in sheet.tables
    if sells:
        folds.section("Selling prices", techniques.selling_prices)
    folds.section("Term", partial(_term, with_prices=not sells))


def _users_placeholder() -> str:
    aside = current_draft().set_aside.get("serving.users")
    return "As many as fit" + (f"; {aside:,} set aside" if isinstance(aside, int) else "")


def _workload_picker() -> None:
    draft = current_draft()

    def adopt(draft: Draft, choice: str | None) -> None:
        # Picking a preset means taking its lengths; dropping it leaves any that were stated.
        preset = None if choice == _NO_PRESET else choice
        typed = [path for name in PRESET_FIELDS if preset and draft.is_stated(path := f"serving.{name}")]
        if typed:
            draft.change({"serving.preset": preset, **dict.fromkeys(typed)}, "The preset replaced your lengths.")
        else:
            draft.edit("serving.preset", preset)

    options = {**widgets.field_of("serving.preset").choices, _NO_PRESET: "None of these"}
    widgets.select("serving.preset", options, partial(draft.value, "serving.preset"), edit=adopt)


def _replies() -> bool:
    """Whether the model writes replies, which an embedder or a reranker does not."""
    draft = current_draft()
    return service_for(draft.value("serving"), draft.catalog).model.architecture.generates


def _lengths(as_sized: Serving) -> None:
    widgets.slider("serving.prompt_tokens")
    if _replies() or current_draft().is_stated("serving.output_tokens"):
        widgets.slider("serving.output_tokens", assumed=as_sized.output_tokens)


def _assumed_in_words(as_sized: Serving) -> str:
    """The lengths and targets that the answer rests on, whose inputs are folded away."""
    draft, targets = current_draft(), Targets.of(as_sized)
    out = f" and {as_sized.output_tokens:,} out" if _replies() else ""
    hits = f", with {units.percent(as_sized.cache_hit_rate)} cache hits" if as_sized.cache_hit_rate else ""
    sentences = [f"A request is {units.show(as_sized.prompt_tokens, 'tokens')} in{out}{hits}."]
    if length := draft.value("serving.length_from_ratio"):
        sentences.append(f"The {length.removesuffix('_tokens')} follows from the tokens in and out.")
    if targets.names:
        is_own = any(draft.is_stated(f"serving.{name}") for name in (*targets.names, "response"))
        whose = "Targets" if is_own else "For this use case"
        sentences.append(f"{whose}: {' and '.join(map(targets.wanted, targets.names))}.")
    return " ".join(sentences)


def _request_details(as_sized: Serving) -> None:
    if as_sized.preset:
        note(PRESETS[as_sized.preset].assumes)
    _lengths(as_sized)
    retrieval_offer()
    request_log_box()
    widgets.inputs("serving", "cache_hit_rate", "shared_prefix_tokens", "longest_context_tokens", "prompt_spread")


def _speed_target(as_sized: Serving) -> None:
    draft = current_draft()
    targets = Targets.of(as_sized)
    own = [f"serving.{name}" for name in targets.names if draft.is_stated(f"serving.{name}")]
    # Picking one means taking its targets; while the user's or the workload's stand, none is shown as chosen.
    widgets.segments(
        "serving.response",
        edit=lambda draft, response: draft.edit("serving.response", response, dict.fromkeys(own if response else ())),
        blank_until_stated=bool(targets.names),
    )


def _demand_details(mode: str, as_sized: Serving) -> None:
    has_reply_speed = _replies() or bool(as_sized.user_tokens_per_s)
    if has_reply_speed or current_draft().is_stated("serving.response"):
        _speed_target(as_sized)
    widgets.inputs("serving", "first_token_s", *["user_tokens_per_s"] * has_reply_speed, "percentile", "confidence")
    if mode != "Throughput" and not as_sized.documents_per_night:
        widgets.box("serving.target_tokens_per_s")
    if not as_sized.documents_per_night and (len(current_draft().servings) > 1 or as_sized.stated("hours")):
        widgets.box(_HOURS)
    widgets.segments("serving.redundancy")
    widgets.slider("serving.headroom")


def _engine(sheet: Sheet) -> None:
    topics: dict[str, Callable[[], None]] = {
        "Shape": _shape,
        "Cache": partial(_cache, sheet),
        "Weights and runtime": _runtime,
    }
    if not techniques.is_about_techniques(sheet):
        topics["Techniques"] = techniques.technique_inputs
    folds.tabs("engine topic", topics)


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


def _term(*, with_prices: bool) -> None:
    term_picker()
    widgets.day("serving.start")
    if with_prices:
        techniques.selling_prices()
