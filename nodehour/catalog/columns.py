"""Says which field each column of a user's table is read as, and which of the unread ones may change a price."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from pydantic import BaseModel

from nodehour.catalog.cells import Kind, column_name, is_known
from nodehour.catalog.commitment import read_commitment
from nodehour.catalog.grid import Choices, Grid
from nodehour.errors import quoted
from nodehour.text.numerals import CURRENCY_SIGNS, split_currency

_GPU_COUNT = "num_gpus n_gpus ngpus gpu_count number_of_gpus no_of_gpus num_gpu accelerator_count num_accelerators"
# Other headings that a field goes by, the likeliest first. A column that has the field's own name always wins.
OTHER_HEADINGS = {
    "chip": "gpu gpu_type gpu_model gpu_name chip_name accelerator accelerator_name accelerator_type hardware device",
    "gpus": f"{_GPU_COUNT} num_devices world_size",
    "max_gpus": f"most_gpus gpus {_GPU_COUNT}",
    "model": "model_name model_id",
    "parameters": "params num_params n_params num_parameters total_parameters",
    "active_parameters": "active_params",
    "sequence_length": "seq_len seq_length sequence_len context_length",
    "tp": "tp_size tensor_parallel tensor_parallel_size tensor_model_parallel_size",
    "pp": "pp_size pipeline_parallel pipeline_parallel_size pipeline_model_parallel_size",
    "cp": "cp_size context_parallel context_parallel_size",
    "ep": "ep_size expert_parallel expert_parallel_size expert_model_parallel_size",
    "micro_batch": "micro_batch_size mbs",
    "global_batch": "global_batch_size gbs",
    "precision": "dtype",
    "weights": "quantization quantisation weight_dtype precision dtype",
    "kv_cache": "kv_cache_dtype kv_dtype",
    "engine": "backend",
    "concurrency": "max_concurrency concurrent_users concurrent_requests users",
    "prompt_tokens": "input_tokens context_tokens request_tokens input_length input_len isl prompt_length prompt_len "
    "tokens_in num_prefill_tokens num_prompt_tokens num_input_tokens input_token_count prompt_token_count",
    "output_tokens": "completion_tokens generated_tokens response_tokens output_length output_len osl response_length "
    "tokens_out num_decode_tokens num_output_tokens num_generated_tokens output_token_count candidates_token_count",
    "output_tokens_per_s": "output_throughput output_tokens_per_second output_tok_s output_tokens_s output_tps",
    "tokens_per_s_per_gpu": "tokens_s_gpu tokens_sec_gpu tok_s_gpu tokens_per_sec_per_gpu tokens_per_second_per_gpu",
    "ttft_ms": "mean_ttft_ms",
    "tpot_ms": "mean_tpot_ms",
    "timestamp": "ts arrival_time arrived_at arrival start_time started_at created_at created date_time time_generated "
    "create_time creation_time event_time request_time request_start received_at logged_at time_local time offset "
    "time_offset t start date",
    "item": "sku part_number part_no order_code product_code code id",
    "code": "part_number part_no order_code product_code sku",
    "unit_price": "price price_each price_per_unit list_price net_price",
    "currency": "ccy cur curr currency_code",
    "memory_gb": "vram_gb gpu_memory_gb vram gpu_memory memory",
    "power_w": "tdp_w",
}
_PERCENT = ("%", "pct", "percent", "percentage")
_DISCOUNT = {"discount", "disc", "rebate", "rabatt", "remise"}
_NOT_THE_DISCOUNT = "max maximum min minimum vs amount price after before code id level group category approved"
_PRICE_WORDS = (
    "price prices pricing rate rates fee fees charge discount discounted disc rebate rabatt remise markup uplift "
    "surcharge multiplier factor net off currency ccy fx term commit commitment committed contract duration upfront "
    "prepaid spot reserved preemptible uom pack laufzeit"
)
# With one of these words, a heading is about something other than what the buyer pays for the row.
_ASIDE_WORDS = (
    "note notes comment comments remark remarks source url link date valid validity until expiry expires updated "
    "owner contact id ref reference number reason approved lead delivery warranty support availability available sla "
    "margin msrp rrp old previous last competitor saving savings storage egress ingress setup network bandwidth data "
    "transfer utilisation utilization uptime max description status vs weight"
)
_FIGURE_OR_UNIT = r"(?i)^\W*\d|\b(yes|true|gpu|node|instance|hour|day|week|month|year|pack|box|spot|reserved)"
_EXAMPLES = 3


class Column(NamedTuple):
    """How one column of a file was read. `read_as` is empty for one that was not."""

    heading: str
    read_as: str
    examples: tuple[str, ...] = ()
    may_change_price: bool = False  # it was not read, and the user has not said that it may be left out
    is_left_out: bool = False  # by the user
    doubt: str = ""  # why only the user can say how to read it

    @property
    def needs_a_choice(self) -> bool:
        return self.may_change_price or bool(self.doubt)


class Survey(NamedTuple):
    """What a user is shown of a table before it is used. A column may be read as any of `targets`."""

    sheets: tuple[str, ...]
    sheet: str | None
    columns: tuple[Column, ...]
    targets: tuple[str, ...]


class Match(NamedTuple):
    field: str = ""
    sign: str = ""  # which the heading lends to its cells, as in "Discount, %" or "Unit price (€)"
    distance: int = 0  # 0 for the user's choice, 1 for the field's own name, and more for its other headings
    doubt: str = ""  # why it has no field, where the heading has two meanings


class FreelyHeaded(BaseModel, ABC):
    """A row of a table whose headings are phrases that no list could hold, so that it matches them itself."""

    @classmethod
    @abstractmethod
    def matches(cls, header: Sequence[str], choices: Choices) -> list[Match]:
        """Returns what each heading says, before the user's choices are put in their place."""


def match_headings(
    header: Sequence[str], kinds: Mapping[str, Kind], choices: Choices, own: Sequence[Match] = ()
) -> list[Match]:
    """Returns the field of each heading. Of two that suit one field the nearer has it, and equals both keep it."""
    matches = []
    for place, heading in enumerate(header):
        found, chosen = own[place] if own else _match(heading, kinds), choices.for_heading(heading)
        if chosen is not None:
            wanted = _match(chosen, kinds)
            found = Match(wanted.field, wanted.sign or _sign_for(heading, kinds.get(wanted.field)))
        matches.append(found)
    nearest = {each.field: each.distance for each in sorted(matches, key=lambda each: -each.distance)}
    return [each if each.doubt or each.distance == nearest[each.field] else Match() for each in matches]


def heading_words(heading: str) -> list[str]:
    """Returns the heading's words in lower case, so that "SpotPrice" gives spot and price."""
    return column_name(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading[:200])).split("_")


def is_discount(words: Collection[str]) -> bool:
    return not _DISCOUNT.isdisjoint(words) and _words(f"{_NOT_THE_DISCOUNT} {_ASIDE_WORDS}").isdisjoint(words)


def is_aside(heading: str) -> bool:
    return not _words(_ASIDE_WORDS).isdisjoint(heading_words(heading))


def may_change_price(heading: str, cells: Collection[str]) -> bool:
    """Returns whether an unread column looks as if it bears on the price, by its heading or by what it holds."""
    filled = {cell for cell in cells if is_known(cell)}
    words = set(heading_words(heading))
    if not filled or is_aside(heading) or words & {"cost", "list", "vat", "tax"}:
        return False
    if words & _words(_PRICE_WORDS) or words in ({"per"}, {"unit"}):
        return any(_is_about_money(cell) or re.search(_FIGURE_OR_UNIT, cell) for cell in filled - {"1"}) or (
            filled == {"1"} and is_discount(words)
        )
    return all(map(_is_about_money, filled))


def examples_of(cells: Iterable[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for cell in filter(None, cells):
        found[cell[:80]] = None
        if len(found) == _EXAMPLES:
            break
    return tuple(found)


def check_targets(grid: Grid, choices: Choices, columns: Iterable[Column], targets: Sequence[str]) -> None:
    """Raises InputError where a user chose to read a column as something that is not known."""
    for column in columns:
        if (chosen := choices.for_heading(column.heading)) and not column.read_as:
            problem = f"it cannot be read as {quoted(chosen)}; accepted: " + ", ".join(targets)
            raise grid.error(grid.header_number, column.heading, problem)


def check_unread_columns(grid: Grid, columns: Iterable[Column]) -> None:
    """Raises InputError for the first unread column that may change a price, or whose meaning is in doubt."""
    for column in columns:
        if column.needs_a_choice:
            holds, why = ", ".join(map(quoted, column.examples)), column.doubt or "yet it may change a price"
            problem = f"it holds {holds} and is not read, {why}. Map it or leave it out"
            raise grid.error(grid.header_number, column.heading, problem)


def unread_note(name: str, columns: Iterable[Column], expected: Collection[str] = ()) -> list[str]:
    """Returns one line that names the unread columns, or none. Those `expected` are known to be of no use."""
    unread = [
        quoted(column.heading)
        for column in columns
        if not (column.read_as or column.is_left_out or column_name(column.heading) in expected)
    ]
    return [f"{name}: columns not read: {', '.join(unread)}"] if unread else []


def _is_about_money(cell: str) -> bool:
    return bool(
        cell.upper() in CURRENCY_SIGNS or cell.endswith("%") or split_currency(cell)[1] or read_commitment(cell)
    )


def _match(heading: str, kinds: Mapping[str, Kind]) -> Match:
    if heading in kinds:
        return Match(heading, "", 1)
    name, _, sign = re.sub(r"[(\[,_]|(?=[%€£])", " ", heading[:200]).rstrip(" )]").rpartition(" ")
    field, distance = _field_named(name.removesuffix(" in"), kinds)
    if field and (sign := _sign_for(sign, kinds[field])):
        return Match(field, sign, distance)
    field, distance = _field_named(heading, kinds)
    return Match(field, _sign_for(heading, kinds[field]) if field and distance > 1 else "", distance)


def _sign_for(text: str, kind: Kind | None) -> str:
    words = re.findall(r"[A-Za-z]{0,2}\$|[A-Za-z]+|\S", text[:200])
    if kind in ("share", "discount"):
        return "%" * any(word.lower() in _PERCENT for word in words)
    return next((word for word in words if word.upper() in CURRENCY_SIGNS), "") if kind == "money" else ""


def _field_named(heading: str, kinds: Mapping[str, Kind]) -> tuple[str, int]:
    name = column_name(heading)
    if name in kinds:
        return name, 1
    if "#" in heading and name in ("gpu", "gpus", "of_gpus"):
        name = "num_gpus"
    joined = name.replace("_", "")
    if own := next((field for field in kinds if field.replace("_", "") == joined), None):
        return own, 1
    if "discount" in kinds and is_discount(heading_words(heading)):
        return "discount", 2
    return next((pair for pair in _fields_by_heading().get(joined, ()) if pair[0] in kinds), ("", 0))


@cache
def _fields_by_heading() -> Mapping[str, list[tuple[str, int]]]:
    fields: dict[str, list[tuple[str, int]]] = {}
    for field, headings in OTHER_HEADINGS.items():
        for distance, heading in enumerate(headings.split(), 2):
            fields.setdefault(heading.replace("_", ""), []).append((field, distance))
    return fields


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())
